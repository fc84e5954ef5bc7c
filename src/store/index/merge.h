/* Merging sorted runs of entries from a temporary file. */
#ifndef GPUXML_STORE_INDEX_MERGE_H
#define GPUXML_STORE_INDEX_MERGE_H

#include "store/index/order.h"
#include "store/index/spill.h"

/* Each run needs this much memory while it is merged. */
#define MIN_RUN_BUFFER ((size_t) 4 * BLCKSZ)

typedef struct SortedRun
{
	off_t begin;
	off_t end;
} SortedRun;

typedef struct Merge Merge;

/*
 * The merge lasts as long as the current memory context, which the order must outlast. `runs` are
 * SortedRuns, and `by_bytes` is as for sort_entries().
 */
extern Merge *merge_begin(const KeyOrder *order, const Spill *spill, List *runs, size_t memory,
						  bool by_bytes);

/* The next entries in order, which stay valid until the next call. At the end there are none. */
extern Entries merge_next(Merge *merge);

#endif
