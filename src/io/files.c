/* The server files of a source. */
#include "postgres.h"

#include <sys/stat.h>

#include "catalog/pg_authid.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/timestamp.h"

#include "base/task_pool.h"
#include "io/pattern.h"
#include "io/source.h"

#define FILES_PER_TASK 256
#define NS_PER_MICROSECOND 1000

/* What stat() found, beyond what a SourceFile keeps. */
typedef struct Finding
{
	int error;
	mode_t mode;
} Finding;

typedef struct Inspection
{
	Source *source;
	Finding *findings;
} Inspection;

static Finding
inspect_file(SourceFile *file)
{
	struct stat status;

	if (stat(file->path, &status) != 0)
		return (Finding){errno, 0};
	file->size = status.st_size;
	file->modified = ((int64) status.st_mtim.tv_sec -
					  (int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY) *
						 USECS_PER_SEC +
					 status.st_mtim.tv_nsec / NS_PER_MICROSECOND;
	return (Finding){0, status.st_mode};
}

bool
source_file_stat(SourceFile *file)
{
	return inspect_file(file).error == 0;
}

static void
inspect_files(void *argument, uint32 task)
{
	const Inspection *inspection = argument;
	int first = (int) task * FILES_PER_TASK;

	for (int i = first; i < Min(first + FILES_PER_TASK, inspection->source->count); i++)
		inspection->findings[i] = inspect_file(&inspection->source->files[i]);
}

static void
check_is_regular(const SourceFile *file, Finding finding)
{
	errno = finding.error;
	if (finding.error != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\" for reading: %m", file->name));
	if (S_ISDIR(finding.mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a directory", file->name),
				errhint("Name its files with a pattern, such as \"*.xml\"."));
	if (!S_ISREG(finding.mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a regular file", file->name),
				errhint("Send a stream with COPY FROM STDIN."));
}

static List *
paths_for(const char *pattern, bool may_match_nothing)
{
	struct stat status;

	/* A file whose very name has a wildcard in it is that file alone. */
	if (stat(pattern, &status) == 0)
		return list_make1(pstrdup(pattern));

	List *paths = pattern_expand(pattern);

	if (paths == NIL && !may_match_nothing)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE), errmsg("no file matches \"%s\"", pattern),
				errhint("gpu_file reads files on the server. For a file on the client, use "
						"psql's \\copy."));
	return paths;
}

static void
take_paths(Source *source, List *paths)
{
	Inspection inspection = {source, palloc(list_length(paths) * sizeof(Finding))};

	source->count = list_length(paths);
	source->files = palloc(source->count * sizeof(SourceFile));
	for (int i = 0; i < source->count; i++)
		source->files[i].path = list_nth(paths, i);
	tasks_run(inspect_files, &inspection, (source->count + FILES_PER_TASK - 1) / FILES_PER_TASK);
	for (int i = 0; i < source->count; i++)
	{
		SourceFile *file = &source->files[i];

		CHECK_FOR_INTERRUPTS();
		file->name = path_for_message(file->path);
		check_is_regular(file, inspection.findings[i]);
		source->size += file->size;
	}
	pfree(inspection.findings);
}

void
source_check_file_rights(void)
{
	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read server files"),
				errdetail("gpu_file needs the privileges of the role \"pg_read_server_files\"."),
				errhint("Anyone can send a file with psql's \\copy, or as a bytea value."));
}

static Source *
match_patterns(List *patterns, bool may_match_nothing)
{
	Source *source = palloc0(sizeof(Source));
	List *paths = NIL;
	ListCell *cell;

	foreach (cell, patterns)
	{
		CHECK_FOR_INTERRUPTS();
		paths = list_concat(paths, paths_for(lfirst(cell), may_match_nothing));
	}
	source->kind = SOURCE_FILES;
	source->patterns = patterns;
	source->pattern = list_length(patterns) == 1 ? linitial(patterns) : NULL;
	take_paths(source, paths);
	return source;
}

Source *
source_from_files(const char *pattern)
{
	return source_from_patterns(list_make1(pstrdup(pattern)), false);
}

Source *
source_of_files(const SourceFile *files, int count)
{
	Source *source = palloc0(sizeof(Source));

	source->kind = SOURCE_FILES;
	source->count = count;
	source->files = palloc(count * sizeof(SourceFile));
	for (int i = 0; i < count; i++)
	{
		source->files[i] = files[i];
		source->size += files[i].size;
	}
	return source;
}

Source *
source_from_patterns(List *patterns, bool may_match_nothing)
{
	source_check_file_rights();
	return match_patterns(patterns, may_match_nothing);
}

Source *
source_from_granted_files(const char *pattern)
{
	return match_patterns(list_make1(pstrdup(pattern)), false);
}
