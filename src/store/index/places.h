/* Numbers for a load's rows, from which their places in the source can be found later. */
#ifndef GPUXML_STORE_INDEX_PLACES_H
#define GPUXML_STORE_INDEX_PLACES_H

#include "lib/stringinfo.h"

#include "read/reader.h"
#include "store/index/spill.h"

/* The reader's latest batch, and the names that error context gives with its rows. */
typedef struct NamedBatch
{
	Reader *reader;
	uint32 rows;
	const char *format;
	const char *table;
} NamedBatch;

typedef struct Places
{
	MemoryContext context;
	uint64 count;       /* of the rows that have numbers */
	StringInfoData log; /* of the latest rows */
	uint64 log_first;
	List *segments; /* earlier logs, which are in the file */
	Spill spill;
} Places;

/* What the places need is allocated in the current memory context. */
extern void places_begin(Places *places);

/* Gives consecutive numbers to the rows of a batch, and returns the first. */
extern uint64 places_add(Places *places, const NamedBatch *batch);

/* Moves what is in memory to a file. */
extern void places_spill(Places *places);

/* These forget the rows whose places are in the file, and those whose places are in memory. */
extern void places_drop_spilled(Places *places);
extern void places_drop_latest(Places *places);

/* These call errcontext() about a row of the batch, or about one with a number. */
extern void name_batch_row(const NamedBatch *batch, uint32 row);
extern void name_numbered_row(const Places *places, uint64 number);

#endif
