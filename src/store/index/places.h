/* Numbers for a load's rows, from which their places in the source can be found later. */
#ifndef GPUXML_STORE_INDEX_PLACES_H
#define GPUXML_STORE_INDEX_PLACES_H

#include "lib/stringinfo.h"

#include "read/locate.h"
#include "store/index/spill.h"

/* The reader's latest batch, and the names that error context gives with its rows. */
typedef struct NamedBatch
{
	Reader *reader;
	uint32 rows;
	int64 rows_before; /* in earlier batches for the same table */
	const char *format;
	const char *table;
} NamedBatch;

typedef struct Places
{
	MemoryContext context;
	uint64 count;       /* of the rows that have numbers */
	StringInfoData log; /* of the latest rows */
	uint64 log_first;
	StringInfoData starts; /* where each batch begins in that log */
	List *segments;        /* earlier logs, which are in the file */
	Spill spill;
} Places;

/* A row's place, and what else is told about it. Only its line is known, not its byte offset. */
typedef struct Anchor
{
	RowPlace place;
	int64 ordinal; /* among the rows for its table, from 0 */
	const char *format;
	const char *table;
	size_t file_size; /* with its terminator; 0 if there is no file */
} Anchor;

/* Finds rows in ascending order of their numbers. It starts as zeroes. */
typedef struct PlaceCursor
{
	Anchor row;
	const char *at; /* in a log */
	uint64 next;    /* the number of the row there */
	uint64 end;     /* of the log's rows */
	char *segment;  /* the log, if it was read from the file */
} PlaceCursor;

/* What the places need is allocated in the current memory context. */
extern void places_begin(Places *places);

/* Gives consecutive numbers to the rows of a batch, and returns the first. */
extern uint64 places_add(Places *places, const NamedBatch *batch);

/* Moves what is in memory to a file. */
extern void places_spill(Places *places);

/* These forget the rows whose places are in the file, and those whose places are in memory. */
extern void places_drop_spilled(Places *places);
extern void places_drop_latest(Places *places);

/* The result lasts until the next call. The cursor allocates in the current memory context. */
extern const Anchor *places_find(const Places *places, PlaceCursor *cursor, uint64 number);

/* These call errcontext() about a row of the batch, or about one with a number. */
extern void name_batch_row(const NamedBatch *batch, uint32 row);
extern void name_numbered_row(const Places *places, uint64 number);

#endif
