/* Reads a few nodes back from the device, to name them in a message. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/varlena.h"

#include "format/xml/sample.h"

#define MAX_NODES 4096
#define MAX_ATTRIBUTES 8192
#define MAX_PATHS 200
#define MAX_PATH_LENGTH 250

static List *
add_path(List *paths, char *path)
{
	ListCell *cell;

	if (list_length(paths) >= MAX_PATHS)
		return paths;
	foreach (cell, paths)
		if (strcmp(lfirst(cell), path) == 0)
			return paths;
	return lappend(paths, path);
}

static void *
fetch(DeviceBuffer *buffer, size_t first, size_t count, size_t size)
{
	void *items = palloc(count * size);

	buffer_get(buffer, first * size, count * size, items);
	return items;
}

/*
 * Paths from node `first` on. If `relative`, they begin below that node and its namesakes, and
 * take in attributes.
 */
static List *
sample(Scanner *s, uint32 first, bool relative)
{
	uint32 count = Min(s->view.node_count - first, MAX_NODES);
	XmlNode *nodes = fetch(s->nodes, first, count, sizeof(XmlNode));
	char **prefixes = palloc0(count * sizeof(char *));
	uint32 lowest = count > 0 ? Min(nodes[0].attributes, s->view.attribute_count) : 0;
	uint32 fetched = relative ? Min(s->view.attribute_count - lowest, MAX_ATTRIBUTES) : 0;
	XmlAttribute *attributes = fetch(s->attributes, lowest, fetched, sizeof(XmlAttribute));
	List *paths = NIL;

	for (uint32 i = 0; i < count; i++)
	{
		const XmlNode *node = &nodes[i];

		if (!(node->flags & NODE_ELEMENT))
			continue;

		char *name = quotable_name(s->window, node->begin + 1);
		const char *above = node->parent - first < i ? prefixes[node->parent - first]
							: relative               ? NULL
													 : "/";

		if (above == NULL &&
			(!relative || strcmp(name, quotable_name(s->window, nodes[0].begin + 1)) != 0))
			continue;
		if (above != NULL && strlen(above) + strlen(name) >= MAX_PATH_LENGTH)
			continue;
		if (above != NULL)
			paths = add_path(paths, psprintf("%s%s", above, name));
		prefixes[i] = above != NULL ? psprintf("%s%s/", above, name) : "";
		for (uint32 a = node->attributes - lowest, n = 0; n < node->attribute_count && a < fetched;
			 a++, n++)
			if (!(attributes[a].flags & NODE_DECLARES))
				paths = add_path(paths, psprintf("%s@%s", prefixes[i],
												 quotable_name(s->window, attributes[a].begin)));
	}
	return paths;
}

List *
sample_elements(Scanner *s, uint32 first)
{
	return sample(s, first, false);
}

List *
sample_members(Scanner *s, uint32 row)
{
	uint32 item;

	buffer_get(s->rows, row * sizeof(uint32), sizeof(item), &item);
	return item < s->view.node_count ? sample(s, item, true) : NIL;
}

static int
distance(const char *a, const char *b)
{
	int a_length = pg_mbcliplen(a, (int) strlen(a), MAX_PATH_LENGTH);
	int b_length = pg_mbcliplen(b, (int) strlen(b), MAX_PATH_LENGTH);

	return pg_strcasecmp(a, b) == 0 ? 0
									: varstr_levenshtein(a, a_length, b, b_length, 1, 1, 1, true);
}

static const char *
last_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	const char *name = slash != NULL ? slash + 1 : path;

	return name + (*name == '@');
}

const char *
nearest_path(const char *wanted, const List *paths)
{
	const char *nearest = NULL;
	int least = PG_INT32_MAX;
	ListCell *cell;

	/* The last name counts most: the right name at another depth is the likeliest slip. */
	foreach (cell, paths)
	{
		const char *path = lfirst(cell);
		int score = 4 * distance(last_name(wanted), last_name(path)) + distance(wanted, path);

		if (score < least)
		{
			least = score;
			nearest = path;
		}
	}
	return nearest;
}
