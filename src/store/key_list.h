/* What foreign_keys.c, which lists distinct keys, shares with key_lookup.c, which checks them. */
#ifndef GPUXML_STORE_KEY_LIST_H
#define GPUXML_STORE_KEY_LIST_H

#include "commands/trigger.h"
#include "utils/tuplestore.h"

/* Where a key was first met. */
typedef struct KeyOrigin
{
	uint64 position; /* in the order in which PostgreSQL's triggers would fire */
	ItemPointerData tid;
	uint32 reference; /* in KeyList.references */
} KeyOrigin;

/* The keys of one constraint, from all the partitions that have it. A key may be listed twice. */
typedef struct KeyList
{
	Oid constraint; /* at the top of the partition tree */
	Oid referenced_table;
	int column_count;
	AttrNumber referenced_columns[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	bool is_match_full;
	List *references;

	TupleDesc desc; /* the key's columns, by their base types, and then the KeyOrigin's three */
	Tuplestorestate *keys;

	/* The keys that are listed already. The table starts empty again when it grows too large. */
	Bitmapset *seen_small;
	struct seen_keys_hash *seen;
} KeyList;

#define ORIGIN_COLUMNS 3

/* The constraint, as one table that takes rows has it. */
typedef struct KeyReference
{
	KeyList *list;
	uint32 number;
	Relation rel;
	Trigger *trigger;
	AttrNumber columns[INDEX_MAX_KEYS];
} KeyReference;

/* Locks the referenced row of every key, or raises the error of the first that has none. */
extern void key_lists_check(List *lists);

#endif
