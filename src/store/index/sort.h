/* Sorting entries that are in memory. */
#ifndef GPUXML_STORE_INDEX_SORT_H
#define GPUXML_STORE_INDEX_SORT_H

#include "store/index/order.h"

/* Fewer entries are not worth a launch. */
#define MIN_KERNEL_ENTRIES 128

/* A larger sort would gain little, and one step of it could hold off a cancel. */
#define MAX_SORT_MEMORY ((size_t) 256 * 1024 * 1024)

/* The memory that sorting takes beside the entries themselves. */
static inline size_t
sort_memory(const Entries *entries)
{
	return entries->size + entries->count * (2 * sizeof(SortItem) + 3 * sizeof(uint32));
}

/* What any number of sorts share. It holds no buffers between them. */
typedef struct Sorter Sorter;

/* The sorter lasts as long as the current memory context. */
extern Sorter *sorter_create(void);

/* Reports the kernels' times under gpuxml.profile. More sorts may follow. */
extern void sorter_finish(Sorter *sorter);

/*
 * Sorts entries in place, as entry_precedes() says. `by_bytes` says that the order has `columns`
 * and that no entry holds compressed text, which lets kernels do the work.
 */
extern void sort_entries(Sorter *sorter, const KeyOrder *order, const Entries *entries,
						 bool by_bytes);

#endif
