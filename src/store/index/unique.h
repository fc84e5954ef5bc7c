/*
 * Finding duplicates.
 *
 * Entries reach an index in the order of their keys, but the duplicate to report is the first in
 * the source, as with COPY. So one that is found is only noted. From then on nothing is entered,
 * and the entries that wait are searched for an earlier one.
 */
#ifndef GPUXML_STORE_INDEX_UNIQUE_H
#define GPUXML_STORE_INDEX_UNIQUE_H

#include "access/tableam.h"

#include "store/index/diverted.h"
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
	const Diversion *diversion; /* NULL if a duplicate is an error */
	uint64 refusals;

	/* Made when the first row is looked at. */
	MemoryContext context;
	IndexFetchTableData *fetch;
	TupleTableSlot *slot;
} UniqueCheck;

extern void unique_check_end(UniqueCheck *check);

/* Whether the entry would be reported, if it proved to be a duplicate. */
extern bool would_be_first(const UniqueCheck *check, IndexTuple entry);

/* Notes a duplicate, or diverts it. `is_of_this_load` is about the row that has the key. */
extern void refuse_entry(UniqueCheck *check, IndexTuple entry, bool is_of_this_load);

/*
 * Refuses the duplicates among sorted entries whose keys can lie only on this leaf, and sets them
 * to NULL. It says how many entries it has judged, stopping before one that depends on a
 * transaction in progress.
 */
extern uint32 check_against_leaf(UniqueCheck *check, const LockedLeaf *leaf, IndexTuple *entries,
								 uint32 count);

/*
 * Looks for one entry's key on every leaf that may have it, and waits for any transaction that it
 * depends on. If another row has the key, it refuses the entry and returns false. `key` is the
 * entry's, with no tid. No page may be locked.
 */
extern bool check_against_index(UniqueCheck *check, IndexTuple entry, BTScanInsert key);

/* Raises the error that nbtree would. No page may be locked. */
extern void raise_duplicate(const Duplicate *duplicate) __attribute__((noreturn));

#endif
