/* Adds up the paths of each window in a tree, and keeps that within its limits. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "format/xml/survey_tree.h"
#include "kernels/xml/text.h"

/* A path of longer names than this might not be written down, so their parent is folded. */
#define MAX_NAME_SIZE 250
#define MAX_URI_SIZE 2048

#define MAX_DEEP_PATHS (SURVEY_MAX_PATHS / 4)

typedef struct KeyedPath
{
	uint64 key;
	SurveyPath *path;
} KeyedPath;

/* How many paths there are at each depth, and (at 0) below the limit. */
typedef struct Census
{
	int paths[SURVEY_MAX_DEPTH + 1];
} Census;

static int
compare_keys(const void *a, const void *b)
{
	return (*(const uint64 *) a > *(const uint64 *) b) -
		   (*(const uint64 *) a < *(const uint64 *) b);
}

static bool
is_listed(const SurveyLimits *limits, uint64 key)
{
	return bsearch(&key, limits->folded, limits->folded_count, sizeof(uint64), compare_keys) !=
		   NULL;
}

static void
fold_key(SurveyLimits *limits, uint64 key)
{
	int at = limits->folded_count;

	if (is_listed(limits, key))
		return;
	limits->folded = repalloc(limits->folded, ++limits->folded_count * sizeof(uint64));
	for (; at > 0 && limits->folded[at - 1] > key; at--)
		limits->folded[at] = limits->folded[at - 1];
	limits->folded[at] = key;
}

static SurveyPath *
find_path(const SurveyTree *tree, uint64 key)
{
	KeyedPath *entry = hash_search(tree->by_key, &key, HASH_FIND, NULL);

	return entry != NULL ? entry->path : NULL;
}

static SurveyPath *
enter_path(SurveyTree *tree, uint64 key)
{
	SurveyPath *path = palloc0(sizeof(SurveyPath));

	path->key = key;
	path->is_folded = is_listed(tree->limits, key);
	path->has_fields = !is_listed(tree->limits, FIELDS_OF(key));
	((KeyedPath *) hash_search(tree->by_key, &key, HASH_ENTER, NULL))->path = path;
	return path;
}

SurveyTree *
survey_tree_create(SurveyLimits *limits)
{
	SurveyTree *tree = palloc0(sizeof(SurveyTree));
	HASHCTL control = {
		.keysize = sizeof(uint64), .entrysize = sizeof(KeyedPath), .hcxt = CurrentMemoryContext};

	tree->limits = limits;
	tree->context = CurrentMemoryContext;
	tree->by_key =
		hash_create("gpuxml paths", 256, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	tree->survey = palloc0(sizeof(XmlSurvey));
	tree->survey->document = enter_path(tree, DOCUMENT_KEY);
	tree->survey->max_depth = limits->max_depth;
	tree->survey->skips_deep = limits->skips_deep;
	return tree;
}

static char *
decoded_uri(const char *text, const PathSlot *slot)
{
	Cursor cursor = cursor_over((const u8 *) text, slot->uri_begin, slot->uri_end, READ_ATTRIBUTE);
	char *uri = palloc0(slot->uri_end - slot->uri_begin + 1);

	for (uint32 size = 0, byte; (byte = next_byte(&cursor)) != TEXT_END;)
		uri[size++] = (char) byte;
	return uri;
}

/* Whether a parent takes a path of a kind that it has not had yet. */
static bool
admits(SurveyTree *tree, SurveyPath *parent, const PathSlot *slot, bool is_too_long)
{
	if (slot->kind == PATH_FIELD && list_length(parent->fields) == SURVEY_MAX_KINDS)
	{
		parent->has_fields = false;
		fold_key(tree->limits, FIELDS_OF(parent->key));
	}
	if (slot->kind != PATH_FIELD &&
		(is_too_long || list_length(parent->children) == SURVEY_MAX_KINDS))
	{
		parent->is_folded = true;
		fold_key(tree->limits, parent->key);
	}
	return !parent->is_folded && (slot->kind != PATH_FIELD || parent->has_fields);
}

/* Returns NULL for a path within what is folded. */
static SurveyPath *
add_path(SurveyTree *tree, const PathSlot *slot, uint64 key, const char *text)
{
	SurveyPath *parent = slot->kind != PATH_DEEP ? find_path(tree, slot->parent) : NULL;
	bool is_too_long = slot->name_end - slot->name_begin > MAX_NAME_SIZE ||
					   slot->uri_end - slot->uri_begin > MAX_URI_SIZE;

	if (slot->kind == PATH_DEEP && is_too_long)
		tree->limits->skips_deep = true;
	if (slot->kind == PATH_DEEP ? is_too_long
								: parent == NULL || !admits(tree, parent, slot, is_too_long))
		return NULL;

	SurveyPath *path = enter_path(tree, key);
	List **siblings = parent == NULL             ? &tree->survey->deep
					  : slot->kind == PATH_FIELD ? &parent->fields
												 : &parent->children;

	*siblings = lappend(*siblings, path);
	path->kind = slot->kind;
	path->parent = parent;
	path->depth = (int) slot->depth;
	path->name = pnstrdup(text + slot->name_begin, slot->name_end - slot->name_begin);
	path->local_name = path->name + (slot->local_begin - slot->name_begin);
	path->uri = slot->uri_end > slot->uri_begin ? decoded_uri(text, slot) : NULL;
	path->name_hash = slot->name;
	path->parent_hash = slot->parent;
	return path;
}

static int
compare_places(const void *a, const void *b)
{
	uint32 first = (*(const PathSlot *const *) a)->name_begin;
	uint32 second = (*(const PathSlot *const *) b)->name_begin;

	return (first > second) - (first < second);
}

void
survey_tree_add(SurveyTree *tree, const PathSlot *slots, uint32 count, const char *text,
				SurveyPath **paths)
{
	const PathSlot **used = palloc(count * sizeof(PathSlot *));
	MemoryContext caller = MemoryContextSwitchTo(tree->context);
	uint32 used_count = 0;

	memset(paths, 0, count * sizeof(SurveyPath *));
	for (uint32 i = 0; i < count; i++)
		if (slots[i].first != 0)
			used[used_count++] = &slots[i];

	/* In document order each path comes after its parent, and the result is the same anywhere. */
	qsort(used, used_count, sizeof(PathSlot *), compare_places);
	for (uint32 i = 0; i < used_count; i++)
	{
		const PathSlot *slot = used[i];
		uint64 key = slot->key[0] | (uint64) slot->key[1] << 32;
		SurveyPath *path = find_path(tree, key);

		if (path == NULL && (path = add_path(tree, slot, key, text)) == NULL)
			continue;
		path->count += slot->count;
		path->most = Max(path->most, Max(slot->most, 1));
		path->largest = Max(path->largest, slot->largest);
		path->seen |= slot->seen;
		paths[slot - slots] = path;
	}
	MemoryContextSwitchTo(caller);
	pfree(used);
}

static void
drop_paths(SurveyTree *tree, List **paths)
{
	ListCell *cell;

	foreach (cell, *paths)
	{
		SurveyPath *path = lfirst(cell);

		drop_paths(tree, &path->children);
		drop_paths(tree, &path->fields);
		hash_search(tree->by_key, &path->key, HASH_REMOVE, NULL);
		if (path->uri != NULL)
			pfree(path->uri);
		pfree(path->name);
		pfree(path);
	}
	list_free(*paths);
	*paths = NIL;
}

static void
prune(SurveyTree *tree, SurveyPath *path, bool is_deep, Census *census)
{
	ListCell *cell;

	if (path->is_folded)
		drop_paths(tree, &path->children);
	if (path->is_folded || !path->has_fields)
		drop_paths(tree, &path->fields);
	census->paths[is_deep ? 0 : path->depth] += 1 + list_length(path->fields);
	foreach (cell, path->children)
		prune(tree, lfirst(cell), is_deep, census);
}

/* Gives up the deepest levels. At a depth of one there is only the document left to fold. */
static void
lower_limits(SurveyLimits *limits, const Census *census)
{
	int depth = 1;
	int paths = census->paths[1];

	if (census->paths[0] > MAX_DEEP_PATHS && !limits->skips_deep)
	{
		limits->skips_deep = true;
		return;
	}
	if (limits->max_depth == 1)
		fold_key(limits, DOCUMENT_KEY);
	while (depth + 1 < limits->max_depth && (paths += census->paths[depth + 1]) <= SURVEY_MAX_PATHS)
		depth++;
	limits->max_depth = depth;
}

bool
survey_tree_prune(SurveyTree *tree)
{
	Census census = {{0}};
	ListCell *cell;

	prune(tree, tree->survey->document, false, &census);
	foreach (cell, tree->survey->deep)
		prune(tree, lfirst(cell), true, &census);
	if (tree->limits->skips_deep != tree->survey->skips_deep)
		return false;
	if (census.paths[0] <= MAX_DEEP_PATHS &&
		hash_get_num_entries(tree->by_key) - census.paths[0] <= SURVEY_MAX_PATHS)
		return true;
	lower_limits(tree->limits, &census);
	return false;
}

void
survey_limits_tighten(SurveyLimits *limits, const PathSlot *slots, uint32 count)
{
	uint64 *parents = palloc(count * sizeof(uint64));
	int folded_before = limits->folded_count;
	Census census = {{0}};
	uint32 used = 0;

	for (const PathSlot *slot = slots; slot < slots + count; slot++)
	{
		if (slot->key[1] == 0)
			continue;
		census.paths[slot->depth <= (uint32) limits->max_depth ? slot->depth : 0]++;
		if (slot->kind != PATH_DEEP)
			parents[used++] = slot->kind == PATH_FIELD ? FIELDS_OF(slot->parent) : slot->parent;
	}
	qsort(parents, used, sizeof(uint64), compare_keys);
	for (uint32 i = SURVEY_MAX_KINDS; i < used; i++)
		if (parents[i] == parents[i - SURVEY_MAX_KINDS])
			fold_key(limits, parents[i]);
	if (limits->folded_count == folded_before)
		lower_limits(limits, &census);
	pfree(parents);
}
