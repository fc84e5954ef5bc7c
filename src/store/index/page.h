/* Reading a B-tree's leaf. Its items are plain tuples, and posting lists of one key's tids. */
#ifndef GPUXML_STORE_INDEX_PAGE_H
#define GPUXML_STORE_INDEX_PAGE_H

#include "store/index/order.h"

/* What a page has for items, their line pointers and its high key. */
#define PAGE_ROOM (BLCKSZ - SizeOfPageHeaderData - MAXALIGN(sizeof(BTPageOpaqueData)))

/* A leaf that is locked for writing, and the way that led to it. */
typedef struct LockedLeaf
{
	Buffer buffer;
	Page page;
	BTStack stack;
} LockedLeaf;

static inline IndexTuple
page_item(Page page, OffsetNumber offset)
{
	return (IndexTuple) PageGetItem(page, PageGetItemId(page, offset));
}

static inline OffsetNumber
page_first_item(Page page)
{
	return P_FIRSTDATAKEY(BTPageGetOpaque(page));
}

/* NULL on the rightmost leaf. */
static inline IndexTuple
page_high_key(Page page)
{
	return P_RIGHTMOST(BTPageGetOpaque(page)) ? NULL : page_item(page, P_HIKEY);
}

/* The room that a tuple takes on a page. */
static inline size_t
item_room(IndexTuple item)
{
	return item != NULL ? MAXALIGN(IndexTupleSize(item)) + sizeof(ItemIdData) : 0;
}

static inline size_t
item_key_size(IndexTuple item)
{
	return BTreeTupleIsPosting(item) ? BTreeTupleGetPostingOffset(item) : IndexTupleSize(item);
}

static inline int
item_tid_count(IndexTuple item)
{
	return BTreeTupleIsPosting(item) ? BTreeTupleGetNPosting(item) : 1;
}

static inline ItemPointer
item_tids(IndexTuple item)
{
	return BTreeTupleIsPosting(item) ? BTreeTupleGetPosting(item) : &item->t_tid;
}

/* Whether two items hold the very same bytes for their keys, as those of one posting list must. */
static inline bool
have_same_image(IndexTuple a, IndexTuple b)
{
	size_t size = item_key_size(a);

	if (size != item_key_size(b) || IndexTupleHasNulls(a) != IndexTupleHasNulls(b))
		return false;

	/* Neighbours in an index are likeliest to differ at the end. */
	for (size_t i = size / sizeof(uint64) - 1; i > 0; i--)
		if (((const uint64 *) a)[i] != ((const uint64 *) b)[i])
			return false;
	return true;
}

/*
 * The first item from `low` on whose key is above the entry's, or else equal if `or_equal`. It is
 * one past the last item if there is none. The nearer it lies, the sooner it is found.
 */
static inline OffsetNumber
page_find(const KeyOrder *order, Page page, int low, IndexTuple entry, bool or_equal)
{
	int high = PageGetMaxOffsetNumber(page) + 1;

	for (int stride = 1; low < high; stride = Min(2 * stride, MaxOffsetNumber))
	{
		int probe = Min(low + stride - 1, (low + high) / 2);

		if (compare_keys(order, page_item(page, probe), entry) >= (or_equal ? 0 : 1))
			high = probe;
		else
			low = probe + 1;
	}
	return (OffsetNumber) low;
}

#endif
