/* Drops the formed tuples that a query's conditions rule out, before they leave the device. */
#ifndef GPUXML_ROW_FILTER_H
#define GPUXML_ROW_FILTER_H

#include "lib/stringinfo.h"

#include "device/device.h"
#include "kernels/tuple/tuple_types.h"

typedef struct TupleFilter TupleFilter;

/* The tuples that may pass, in the backend's memory. */
typedef struct PassedTuples
{
	uint32 rows;
	uint32 flags; /* of all rows, as far as they were wanted */
	size_t size;
	const FormedRow *formed;
	char *tuples;
} PassedTuples;

/* Lives in the run's context. */
extern TupleFilter *tuple_filter_create(Run *run);

/* `program` is from condition_compile(). */
extern void tuple_filter_set(TupleFilter *filter, const StringInfoData *program);

/* Of the rows' clues, only the `wanted_clues` count. */
extern void tuple_filter_queue(TupleFilter *filter, DeviceBuffer *tuples, DeviceBuffer *formed,
							   uint32 rows, uint32 wanted_clues);

/*
 * Waits, and copies what passed into the buffers of set 0 or 1. Returns false if the backend has
 * work to do on some row, in which case it needs them all: a bad value is an error in any row.
 */
extern bool tuple_filter_take(TupleFilter *filter, int set, PassedTuples *passed);

#endif
