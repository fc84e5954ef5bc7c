/* What a leaf is to hold once entries have joined its items, and where it splits if it must. */
#ifndef GPUXML_STORE_INDEX_ITEMS_H
#define GPUXML_STORE_INDEX_ITEMS_H

#include "store/index/page.h"

/* One visit to a leaf takes no more entries than two pages can hold. */
#define MAX_VISIT_ENTRIES (2 * MaxTIDsPerBTreePage)

/* Sorted entries that belong on one leaf. */
typedef struct Arrivals
{
	const IndexTuple *entries;
	uint32 count;
	uint32 usable; /* how many of them this visit may take */
	size_t room;   /* about what all of them need */
} Arrivals;

typedef struct LeafItem
{
	IndexTuple tuple;
	bool is_dead;
} LeafItem;

/* The last item, to which more tids may yet be added. */
typedef struct OpenItem
{
	IndexTuple key;
	ItemPointer tids;
	int count; /* 0 if there is no such item */
	bool is_dead;
} OpenItem;

typedef struct LeafItems
{
	const KeyOrder *order;
	bool deduplicates;
	size_t fill; /* of a page, by the index's fillfactor */

	/* The result. The tuples are the page's, the entries, or in the current memory context. */
	uint32 count;
	uint32 left_count; /* less than `count` if the page has to split */

	size_t room; /* that the items take, without the open one */
	OpenItem open;
	ItemPointerData joined_tids[MaxTIDsPerBTreePage];

	/* Each entry may also cut a posting list in two. */
	LeafItem items[MaxIndexTuplesPerPage + 2 * MAX_VISIT_ENTRIES];
} LeafItems;

extern LeafItems *leaf_items_create(const KeyOrder *order, bool deduplicates);

/*
 * Merges the first arrivals with a leaf's items, into what one page or two can hold, and says how
 * many it took. That is none only if a posting list leaves no way to split.
 */
extern uint32 leaf_items_merge(LeafItems *list, Page page, const Arrivals *arrivals);

#endif
