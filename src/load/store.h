/* Putting tuples into one local table, by the page route or by table_multi_insert(). */
#ifndef GPUXML_LOAD_STORE_H
#define GPUXML_LOAD_STORE_H

#include "access/heapam.h"

#include "load/pages.h"

/* The routes, slowest first. A load reports the fastest that it used. */
typedef enum Route
{
	ROUTE_NONE,
	ROUTE_COPY,
	ROUTE_TUPLES,
	ROUTE_PAGES
} Route;

/* What all the tables of a load share. */
typedef struct LoadState
{
	CommandId command;
	Route route;
	int rings_left;      /* how many more tables get a ring of buffers of their own */
	MemoryContext brief; /* for what lasts until the waiting rows are stored */

	/* For error context: the row of the batch being worked on, or NO_ROW. */
	uint32 row;
	bool or_later; /* it is the first of several */
} LoadState;

#define NO_ROW PG_UINT32_MAX

/* Rows that wait to be stored, in file order. */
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

typedef struct Store
{
	LoadState *load;
	Relation rel;
	MemoryContext context;
	int options;          /* TABLE_INSERT_* */
	BulkInsertState bulk; /* may be NULL */
	TupleTableSlot **slots;
	uint32 slot_count;
	bool may_use_pages;
	bool used_pages;
	PageWriter pages;
} Store;

extern void store_begin(Store *store, LoadState *load, Relation rel);

/* Stores the rows and fills in their tids. */
extern void store_rows(Store *store, Rows *rows);
extern void store_end(Store *store);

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
