/* Putting tuples into one local table, by the page route or by table_multi_insert(). */
#ifndef GPUXML_STORE_STORE_H
#define GPUXML_STORE_STORE_H

#include "access/heapam.h"

#include "store/pages.h"
#include "store/rows.h"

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

static inline void
load_used_route(LoadState *load, Route route)
{
	load->route = Max(load->route, route);
}

typedef struct Store
{
	LoadState *load;
	Relation rel;
	MemoryContext context;
	BulkInsertState bulk; /* may be NULL */
	TupleTableSlot **slots;
	uint32 slot_count;
	bool may_use_pages;
	bool used_pages;
	PageWriter pages;
} Store;

extern void store_begin(Store *store, LoadState *load, Relation rel);

extern bool store_prefers_pages(const Store *store, const Rows *rows);

/* These store the rows and fill in their tids. For pages, they must have been through TOAST. */
extern void store_as_pages(Store *store, const Rows *rows);
extern void store_as_tuples(Store *store, const Rows *rows);

extern void store_end(Store *store);

#endif
