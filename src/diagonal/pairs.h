/*
 * The rows of gpu_align() and gpu_similar(), one at a time, for those functions and for GpuPairs.
 */
#ifndef GPUXML_DIAGONAL_PAIRS_H
#define GPUXML_DIAGONAL_PAIRS_H

#include "fmgr.h"
#include "utils/tuplestore.h"

#define MAX_PAIR_COLUMNS 7

typedef struct Pairs
{
	/* Gives a row, which is good until the next. After it returns false it must not be called. */
	bool (*next)(struct Pairs *pairs, Datum *values, bool *nulls);
} Pairs;

/* These take the function's arguments. To stop early, reset the context that was current. */
extern Pairs *align_pairs(FunctionCallInfo fcinfo);
extern Pairs *similar_pairs(FunctionCallInfo fcinfo);

static inline void
pairs_store(Pairs *pairs, Tuplestorestate *store, TupleDesc desc)
{
	Datum values[MAX_PAIR_COLUMNS];
	bool nulls[MAX_PAIR_COLUMNS];

	while (pairs->next(pairs, values, nulls))
		tuplestore_putvalues(store, desc, values, nulls);
}

#endif
