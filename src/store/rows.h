/* Rows that wait to be stored, in file order. */
#ifndef GPUXML_STORE_ROWS_H
#define GPUXML_STORE_ROWS_H

#include "access/heaptoast.h"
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

/* Makes room for `more` rows. The arrays are allocated in `context`. */
extern void rows_reserve(Rows *rows, uint32 more, MemoryContext context);

/* Adds tuples that are rows of the batch from `first` on. */
extern void rows_add(Rows *rows, const HeapTupleHeader *tuples, const uint32 *lengths, uint32 first,
					 uint32 count, MemoryContext context);

static inline void
rows_add_one(Rows *rows, HeapTupleHeader tuple, uint32 length, uint32 origin, MemoryContext context)
{
	if (unlikely(rows->count == rows->capacity))
		rows_reserve(rows, 1, context);
	rows->tuples[rows->count] = tuple;
	rows->lengths[rows->count] = length;
	rows->origins[rows->count++] = origin;
	rows->bytes += length;
	rows->may_need_toast |= length > TOAST_TUPLE_THRESHOLD;
}

/* Keeps the arrays. */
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
	Assert(row < rows->count);
	return (HeapTupleData){rows->lengths[row], rows->tids[row], rel->rd_id, rows->tuples[row]};
}

#endif
