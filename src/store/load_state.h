/* What all the tables of a load share. */
#ifndef GPUXML_STORE_LOAD_STATE_H
#define GPUXML_STORE_LOAD_STATE_H

#include "nodes/execnodes.h"
#include "storage/buf.h"

/* The ways to store rows, slowest first. A load reports the fastest that it used. */
typedef enum Route
{
	ROUTE_NONE,
	ROUTE_COPY,   /* a row at a time, or in a foreign table's batches */
	ROUTE_TUPLES, /* table_multi_insert() */
	ROUTE_PAGES   /* heap pages that the load fills itself */
} Route;

#define NO_ROW PG_UINT32_MAX

typedef struct LoadState
{
	EState *estate;
	CommandId command;
	struct IndexLoad *indexes;
	struct ForeignKeys *foreign_keys;
	BufferAccessStrategy ring;   /* the page route's, for all tables; NULL until it is taken */
	int rings_left;              /* how many more tables get their own on the other routes */
	MemoryContext group_context; /* for what lasts until the waiting rows are stored */

	/* For error context: the row of the batch being worked on, or NO_ROW. */
	uint32 row;
	bool or_later; /* it is the first of several */
} LoadState;

#endif
