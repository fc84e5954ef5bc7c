/* Rows that wait to be stored, in file order. */
#ifndef GPUXML_STORE_ROWS_H
#define GPUXML_STORE_ROWS_H

#include "access/htup.h"
#include "utils/rel.h"

typedef struct Rows
{
	HeapTupleHeader *tuples;
	uint32 *lengths;
	uint32 *origins; /* rows of the batch */
	ItemPointer tids;
	uint32 count;
	uint32 capacity;
	size_t bytes;
	bool may_need_toast;
} Rows;

/* Adds tuples that are rows of the batch from `first` on. The arrays grow in `context`. */
extern void rows_add(Rows *rows, const HeapTupleHeader *tuples, const uint32 *lengths, uint32 first,
					 uint32 count, MemoryContext context);

static inline void
rows_clear(Rows *rows)
{
	rows->count = 0;
	rows->bytes = 0;
	rows->may_need_toast = false;
}

static inline HeapTupleData
rows_tuple(const Rows *rows, uint32 row, Relation rel)
{
	return (HeapTupleData){rows->lengths[row], rows->tids[row], rel->rd_id, rows->tuples[row]};
}

#endif
