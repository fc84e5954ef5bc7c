/* One index's entries while they wait: the latest in memory, and the rest in sorted runs. */
#ifndef GPUXML_STORE_INDEX_SPOOL_H
#define GPUXML_STORE_INDEX_SPOOL_H

#include "store/index/merge.h"
#include "store/index/sort.h"

typedef struct Spool
{
	const KeyOrder *order;
	Sorter *sorter;
	MemoryContext context;
	Entries entries;
	size_t capacity;
	List *runs;
	bool by_bytes;            /* as for sort_entries() */
	const KeyOrder *bytewise; /* that of `order`, until an entry holds compressed text */

	/* Whether every entry so far has come in order. `highest` is then the last, if there is one. */
	bool ascends;
	IndexTuple highest;
	IndexTuple kept; /* a copy of it, made when the memory was last emptied */
} Spool;

/* The spool's memory will be in the current context. */
extern void spool_begin(Spool *spool, const KeyOrder *order, Sorter *sorter);

/* `row` is kept only if the key must be unique. */
extern void spool_add(Spool *spool, IndexTuple tuple, uint64 row);

/* Sorts the entries that are in memory. */
extern void spool_sort(Spool *spool);

/* Sorts them, and moves them to a new run. */
extern void spool_spill(Spool *spool, Spill *spill);

/* Forgets the entries that are in memory. spool_release() then gives the memory back. */
extern void spool_empty(Spool *spool);
extern void spool_release(Spool *spool);

#endif
