/* Runs the tuple kernels over a batch of cells, a slice of bounded size at a time. */
#ifndef GPUXML_ROW_BUILDER_H
#define GPUXML_ROW_BUILDER_H

#include "row/layout.h"

typedef struct TupleBuilder TupleBuilder;

/* Consecutive rows of a CellBatch, in the backend's memory. Their lengths have been checked. */
typedef struct Slice
{
	uint32 first; /* the row of the CellBatch that formed[0] describes */
	uint32 rows;
	bool is_filtered; /* no row needs the backend, and `formed` has only those that passed */
	uint32 dropped;   /* by the filter */
	uint32 flags;     /* of all rows together */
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

extern TupleBuilder *builder_create(Run *run, RowTagger *tag_rows, void *tag_argument);

/* The bytes of tuples that a slice holds, unless it is of one row. */
extern size_t builder_budget(const TupleBuilder *builder);

/*
 * Queues the measuring of a batch from row `first` on. The batch has to stay valid while its slices
 * are made. Call it again after a change to the layout.
 */
extern void builder_start(TupleBuilder *builder, Layout *layout, const CellBatch *cells,
						  uint32 first);

/*
 * Queues the forming of from one to `max_rows` rows, from `first` on. Rows are asked for in order.
 * A filter does not hide the rows' clues that are wanted.
 */
extern void builder_queue_slice(TupleBuilder *builder, uint32 first, uint32 max_rows,
								uint32 wanted_clues);

/* Waits for them. */
extern Slice builder_take_slice(TupleBuilder *builder);

/* A program from condition_compile() for the slices to come, or NULL for none. */
extern void builder_set_filter(TupleBuilder *builder, const StringInfoData *program);

/* Keeps the latest slice's memory as it is until a later slice has been kept. */
extern void builder_keep(TupleBuilder *builder);

#endif
