/* Entering sorted entries into a B-tree, a leaf at a time, while others use it. */
#ifndef GPUXML_STORE_INDEX_TREE_H
#define GPUXML_STORE_INDEX_TREE_H

#include "store/index/unique.h"

#define NO_ROW_NUMBER PG_UINT64_MAX

/* What all the indexes of a load share while they are filled. */
typedef struct Filling
{
	Duplicate duplicate;
	uint64 row; /* for error context: the one being entered by itself, or NO_ROW_NUMBER */
	XLogRecPtr wal_handed_over;
} Filling;

/* One pass over an index, from its lowest key to its highest. */
typedef struct TreePass TreePass;

/* Whether the index has the format that this needs: one from PostgreSQL 12 or later. */
extern bool tree_takes_passes(Relation index);

/* The pass lasts as long as the current memory context. `diversion` may be NULL. */
extern TreePass *tree_begin(const KeyOrder *order, Relation table, const Diversion *diversion,
							Filling *filling);

/* Takes the next entries in order. Duplicates are diverted, or left in Filling.duplicate. */
extern void tree_add(TreePass *pass, const Entries *entries);
extern void tree_end(TreePass *pass);

#endif
