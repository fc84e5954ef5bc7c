/* Duplicates that are no error, and go to a handler in place of the index. */
#ifndef GPUXML_STORE_INDEX_DIVERTED_H
#define GPUXML_STORE_INDEX_DIVERTED_H

#include "access/itup.h"

#include "store/index/places.h"

/*
 * Takes a stored row whose key another row has, and has to delete it. `ordinal` counts the rows of
 * all its table's batches, from 0. `is_of_this_load` is about the other row. The place's file name
 * lasts only for the call. No page is locked, but the table's indexes are still incomplete.
 */
typedef void DuplicateHandler(void *argument, ItemPointer tid, RowPlace place, int64 ordinal,
							  bool is_of_this_load);

/* The rows that wait for their handlers, from all the indexes of a load. */
typedef struct DivertedRows
{
	MemoryContext context;
	CommandId command; /* that stores the load's rows */
	struct DivertedRow *rows;
	size_t count;
	size_t capacity;
} DivertedRows;

/* Where one index's duplicates go. */
typedef struct Diversion
{
	DuplicateHandler *handler;
	void *argument;
	DivertedRows *waiting;
} Diversion;

extern void divert_entry(const Diversion *diversion, IndexTuple entry, bool is_of_this_load);
extern size_t diverted_memory(const DivertedRows *diverted);

/* Hands the rows over in the order of the source. During each call, *row has the row's number. */
extern void deliver_diverted(DivertedRows *diverted, const Places *places, uint64 *row);

#endif
