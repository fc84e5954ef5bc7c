/*
 * Finding duplicates.
 *
 * Entries reach an index in the order of their keys, but the duplicate to report is the first in
 * the source, as with COPY. So one that is found is only noted. From then on nothing is entered,
 * and the entries that wait are searched for an earlier one.
 */
#ifndef GPUXML_STORE_INDEX_UNIQUE_H
#define GPUXML_STORE_INDEX_UNIQUE_H

#include "store/index/page.h"

/* The first duplicate that is known so far, in any index of a load. */
typedef struct Duplicate
{
	MemoryContext context;
	IndexTuple entry; /* NULL if none is known */
	Relation index;
	Relation table;
} Duplicate;

typedef struct UniqueCheck
{
	const KeyOrder *order;
	Relation table;
	Duplicate *first;
} UniqueCheck;

/* Whether the index forbids another row with this entry's key. */
static inline bool
must_be_unique(const KeyOrder *order, IndexTuple entry)
{
	if (!order->index->rd_index->indisunique)
		return false;
	if (IndexTupleHasNulls(entry) && HAS_DISTINCT_NULLS(order->index))
		for (uint32 i = 0; i < order->column_count; i++)
			if (entry_is_null(entry, i))
				return false;
	return true;
}

/* Whether the entry would be reported, if it proved to be a duplicate. */
extern bool would_be_first(const UniqueCheck *check, IndexTuple entry);

extern void note_duplicate(const UniqueCheck *check, IndexTuple entry);

/*
 * Notes the duplicates among sorted entries whose keys can lie only on this leaf. It says how many
 * entries it has judged, stopping before one that depends on a transaction in progress.
 */
extern uint32 check_against_leaf(const UniqueCheck *check, const LockedLeaf *leaf,
								 const IndexTuple *entries, uint32 count);

/* Raises the error that nbtree would. No page may be locked. */
extern void raise_duplicate(const Duplicate *duplicate) __attribute__((noreturn));

#endif
