/* One index's entries while they wait. */
#include "postgres.h"

#include "store/index/spool.h"

void
spool_begin(Spool *spool, const KeyOrder *order, Sorter *sorter)
{
	*spool = (Spool){.order = order,
					 .sorter = sorter,
					 .context = CurrentMemoryContext,
					 .by_bytes = order->columns != NULL,
					 .bytewise = order->bytewise,
					 .ascends = true};
}

/* The memory counts against the load's budget whether it is used or not, so it grows slowly. */
static pg_noinline void
grow(Spool *spool, size_t needed)
{
	Entries *entries = &spool->entries;
	bool holds_highest = spool->ascends && entries->count > 0;
	size_t highest_at = holds_highest ? (char *) spool->highest - entries->data : 0;

	spool->capacity = needed + needed / 4 + 256;
	entries->data = entries->data == NULL ? MemoryContextAlloc(spool->context, spool->capacity)
										  : repalloc(entries->data, spool->capacity);
	if (holds_highest)
		spool->highest = (IndexTuple) (entries->data + highest_at);
}

/* A key can be compressed however small it is by now, if its row came with it compressed. */
static inline bool
has_compressed_text(const KeyOrder *order, IndexTuple tuple)
{
	return IndexTupleHasVarwidths(tuple) && compare_by_bytes(order, tuple, tuple) == ORDER_UNKNOWN;
}

void
spool_add(Spool *spool, IndexTuple tuple, uint64 row)
{
	Entries *entries = &spool->entries;
	size_t size = entry_size(spool->order, tuple);

	Assert(size == MAXALIGN(size) && size <= MAX_ENTRY_SIZE);
	if (unlikely(entries->size + size > spool->capacity))
		grow(spool, entries->size + size);

	IndexTuple entry = copy_words(entries->data + entries->size, tuple, IndexTupleSize(tuple));

	if (spool->order->trailer_size > 0)
		*entry_trailer(entry) =
			must_be_unique(spool->order, entry) ? row : tid_number(&entry->t_tid);
	entries->size += size;
	entries->count++;
	spool->by_bytes = spool->by_bytes && !has_compressed_text(spool->order, tuple);
	if (spool->bytewise != NULL && has_compressed_text(spool->bytewise, tuple))
		spool->bytewise = NULL;
	if (spool->ascends && spool->highest != NULL)
		spool->ascends = entry_precedes(spool->order, spool->highest, entry);
	spool->highest = entry;
}

void
spool_sort(Spool *spool)
{
	if (spool->ascends)
		return;

	/* Kernels bring collated texts near their places, which saves most comparisons. */
	if (spool->bytewise != NULL && spool->entries.count >= MIN_KERNEL_ENTRIES)
		sort_entries(spool->sorter, spool->bytewise, &spool->entries, true);
	sort_entries(spool->sorter, spool->order, &spool->entries, spool->by_bytes);
}

void
spool_spill(Spool *spool, Spill *spill)
{
	spool_sort(spool);

	MemoryContext caller = MemoryContextSwitchTo(spool->context);
	SortedRun *run = palloc(sizeof(SortedRun));

	run->begin = spill_write(spill, spool->entries.data, spool->entries.size);
	run->end = spill->size;
	spool->runs = lappend(spool->runs, run);
	MemoryContextSwitchTo(caller);
	spool_empty(spool);
}

void
spool_empty(Spool *spool)
{
	if (spool->ascends && spool->entries.count > 0)
	{
		size_t size = entry_size(spool->order, spool->highest);

		if (spool->kept != NULL)
			pfree(spool->kept);
		spool->kept = memcpy(MemoryContextAlloc(spool->context, size), spool->highest, size);
		spool->highest = spool->kept;
	}
	spool->entries.size = 0;
	spool->entries.count = 0;
}

void
spool_release(Spool *spool)
{
	Assert(spool->entries.count == 0);
	if (spool->entries.data != NULL)
		pfree(spool->entries.data);
	spool->entries.data = NULL;
	spool->capacity = 0;
}
