/*
 * The executor's part in a load: everything that COPY does to a row between reading and storing it.
 *
 * A row comes here if the kernels could not finish it or are in doubt about it, or if it is the
 * first for its partition. So all errors of constraints and routing are PostgreSQL's own.
 */
#ifndef GPUXML_STORE_EXECUTOR_H
#define GPUXML_STORE_EXECUTOR_H

#include "store/group.h"

typedef struct InsertExecutor
{
	LoadState *load;
	StorePlan *plan;
	RowGroup *group;
	ResultRelInfo *info;
	ModifyTableState *modify;
	struct PartitionTupleRouting *routing; /* NULL unless the target is partitioned */
	TupleTableSlot *given;                 /* a row as the source gave it */
	TupleTableSlot *changed;               /* and with some values replaced */
	List *leaves;
	ExprState *where; /* NULL until it is needed */
	int64 rows_excluded;
} InsertExecutor;

/* Sets the target up as COPY does, and fires nothing. The caller then sets `plan`. */
extern void executor_begin(InsertExecutor *executor, LoadState *load, RowGroup *group,
						   const Target *target);

/* The leaf of the target or of one of its partitions, which is begun on first use. */
extern Leaf *executor_leaf(InsertExecutor *executor, ResultRelInfo *info);

/*
 * Takes a row of the batch to its leaf, which it returns, and adds it to the group unless a trigger
 * takes it. Returns NULL if WHERE excludes the row. `defaults` is the kind of those that the row
 * still lacks, DEFAULT_CONSTANT for none.
 */
extern Leaf *executor_insert(InsertExecutor *executor, const TupleBatch *batch, uint32 row,
							 DefaultKind defaults);

extern void executor_end(InsertExecutor *executor);

#endif
