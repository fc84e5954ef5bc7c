/* Changing a B-tree's leaves, by the rules of nbtree and with WAL records that it knows. */
#ifndef GPUXML_STORE_INDEX_WRITE_H
#define GPUXML_STORE_INDEX_WRITE_H

#include "store/extend.h"
#include "store/index/items.h"

#define MAX_SPARE_PAGES 32

typedef struct LeafWriter
{
	Relation index;
	Relation table;
	BTScanInsert key; /* any that was made for the index */

	/* Empty pages that were added to the index together, and that anyone may take. */
	bool has_used_up_free_pages;
	Extension extension;
	BlockNumber spares[MAX_SPARE_PAGES];
	uint32 spare_count;
	uint32 spares_used;
} LeafWriter;

/* Says that so many splits are sure to follow. No page may be locked. */
extern void expect_splits(LeafWriter *writer, uint32 count);

/* Deletes the items that are marked dead. */
extern void delete_dead_items(const LeafWriter *writer, const LockedLeaf *leaf);

/*
 * Gives a leaf these items, which include all that it has, splitting it if they say so. Unlocks it.
 */
extern void write_leaf(LeafWriter *writer, const LockedLeaf *leaf, const LeafItems *list);

#endif
