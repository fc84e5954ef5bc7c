/* Rows that wait to be stored, in file order. */
#include "postgres.h"

#include "store/rows.h"

#define MIN_CAPACITY 64

static void *
grow(MemoryContext context, void *array, size_t size)
{
	return array != NULL ? repalloc(array, size) : MemoryContextAlloc(context, size);
}

void
rows_reserve(Rows *rows, uint32 more, MemoryContext context)
{
	if (rows->count + more <= rows->capacity)
		return;

	uint32 capacity = Max(rows->count + more, Max(2 * rows->capacity, MIN_CAPACITY));

	rows->capacity = capacity;
	rows->tuples = grow(context, rows->tuples, capacity * sizeof(HeapTupleHeader));
	rows->lengths = grow(context, rows->lengths, capacity * sizeof(uint32));
	rows->origins = grow(context, rows->origins, capacity * sizeof(uint32));
	rows->tids = grow(context, rows->tids, capacity * sizeof(ItemPointerData));
	memset(rows->tids, 0, capacity * sizeof(ItemPointerData));
}

void
rows_add(Rows *rows, const HeapTupleHeader *tuples, const uint32 *lengths, uint32 first,
		 uint32 count, MemoryContext context)
{
	uint32 at = rows->count;
	uint32 longest = 0;
	size_t bytes = 0;

	rows_reserve(rows, count, context);
	memcpy(rows->tuples + at, tuples, count * sizeof(HeapTupleHeader));
	memcpy(rows->lengths + at, lengths, count * sizeof(uint32));
	for (uint32 i = 0, *origins = rows->origins + at; i < count; i++)
	{
		origins[i] = first + i;
		bytes += lengths[i];
		longest = Max(longest, lengths[i]);
	}
	rows->count += count;
	rows->bytes += bytes;
	rows->may_need_toast |= longest > TOAST_TUPLE_THRESHOLD;
}
