/* Runs the tuple kernels over a batch of cells, a slice of bounded size at a time. */
#ifndef GPUXML_ROW_FORMER_H
#define GPUXML_ROW_FORMER_H

#include "row/layout.h"

typedef struct Former Former;

/* Consecutive rows of a CellBatch, in the backend's memory. Their lengths have been checked. */
typedef struct Slice
{
	uint32 first; /* the row of the CellBatch that formed[0] describes */
	uint32 rows;
	uint32 dropped; /* by the filter; `formed` then has only the others, none of which has flags */
	uint32 flags;   /* of all rows together */
	const FormedRow *formed;
	char *tuples;  /* what FormedRow.offset counts from */
	bool *missing; /* [rows][columns] if a row has ROW_HAS_MISSING, else NULL */
	uint32 *tags;  /* by row, or NULL */
} Slice;

/*
 * Runs a caller's own kernel over a slice's tuples, once those are queued. It returns whether it
 * has reserved `tags` and queued a word for each row. Rows that are flagged ROW_NEEDS_HOST may
 * change.
 */
typedef bool RowTagger(void *argument, Run *run, int shape, DeviceBuffer *tuples,
					   DeviceBuffer *formed, uint32 rows, DeviceBuffer *tags);

extern Former *former_create(Run *run, RowTagger *tag_rows, void *tag_argument);

/* The bytes of tuples that a slice holds, unless it is of one row. */
extern size_t former_budget(const Former *former);

/* Queues the measuring of a batch, which has to stay valid while its slices are made. */
extern void former_start(Former *former, Layout *layout, const CellBatch *cells);

/* Queues the forming of from one to `max_rows` rows, from `first` on. Rows are asked for in order.
 */
extern void former_queue_slice(Former *former, uint32 first, uint32 max_rows);

/* Waits for them. */
extern Slice former_take_slice(Former *former);

/* A program from condition_compile() for the slices to come, or NULL for none. */
extern void former_set_filter(Former *former, const StringInfoData *program);

/* Keeps the latest slice's memory as it is until a later slice has been kept. */
extern void former_keep(Former *former);

#endif
