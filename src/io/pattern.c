/*
 * Expands a pattern one component at a time.
 *
 * glob() cannot be cancelled, and takes a name that it may not look up for one that is not there,
 * which would leave a folder's rows out without a word.
 */
#include "postgres.h"

#include <fnmatch.h>
#include <sys/stat.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"

#include "io/pattern.h"

#define SPECIAL_CHARACTERS "*?[\\"

const char *
path_for_message(const char *path)
{
	if (pg_verifymbstr(path, (int) strlen(path), true))
		return path;

	char *name = pstrdup(path);

	for (char *c = name; *c != '\0'; c++)
		if (IS_HIGHBIT_SET(*c))
			*c = '?';
	return name;
}

static bool
means_absent(int error)
{
	return error == ENOENT || error == ENOTDIR;
}

static bool
exists(const char *path)
{
	struct stat status;

	if (lstat(path, &status) == 0)
		return true;
	if (!means_absent(errno))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\" for reading: %m", path_for_message(path)));
	return false;
}

/* `folder` is empty or ends in a slash. */
static List *
add_matches(List *paths, const char *folder, const char *component)
{
	const char *place = folder[0] != '\0' ? folder : ".";
	const char *name = path_for_message(place);
	DIR *listing = AllocateDir(place);

	if (listing == NULL && means_absent(errno))
		return paths;
	for (struct dirent *entry; (entry = ReadDir(listing, name)) != NULL;)
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
			fnmatch(component, entry->d_name, FNM_PERIOD) == 0)
			paths = lappend(paths, psprintf("%s%s", folder, entry->d_name));
	}
	FreeDir(listing);
	return paths;
}

/* Leads each of `paths` one component further. */
static List *
descend(List *paths, const char *separator, const char *component, bool is_last)
{
	List *found = NIL;
	ListCell *cell;

	foreach (cell, paths)
	{
		char *folder = psprintf("%s%s", (char *) lfirst(cell), separator);
		char *path = psprintf("%s%s", folder, component);

		CHECK_FOR_INTERRUPTS();
		if (strpbrk(component, SPECIAL_CHARACTERS) != NULL)
			found = add_matches(found, folder, component);
		else if (!is_last || exists(path))
			found = lappend(found, path);
		pfree(folder);
	}
	list_free_deep(paths);
	return found;
}

static int
compare_paths(const ListCell *a, const ListCell *b)
{
	CHECK_FOR_INTERRUPTS();
	return strcmp(lfirst(a), lfirst(b));
}

List *
pattern_expand(const char *pattern)
{
	List *paths = list_make1(pstrdup(""));

	for (const char *at = pattern; paths != NIL; at++)
	{
		size_t length = strcspn(at, "/");

		paths = descend(paths, at == pattern ? "" : "/", pnstrdup(at, length), at[length] == '\0');
		at += length;
		if (*at == '\0')
			break;
	}
	list_sort(paths, compare_paths);
	return paths;
}

char *
pattern_for_path(const char *path)
{
	char *pattern = palloc(2 * strlen(path) + 1);
	char *end = pattern;

	for (; *path != '\0'; path++)
	{
		if (strchr(SPECIAL_CHARACTERS, *path) != NULL)
			*end++ = '\\';
		*end++ = *path;
	}
	*end = '\0';
	return pattern;
}
