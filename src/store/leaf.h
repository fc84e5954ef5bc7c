/* One relation that takes a load's rows: the target itself, or one of its partitions. */
#ifndef GPUXML_STORE_LEAF_H
#define GPUXML_STORE_LEAF_H

#include "commands/trigger.h"

#include "store/index/indexes.h"
#include "store/plan.h"
#include "store/toast.h"

typedef struct Leaf
{
	LoadState *load;
	StorePlan *target_plan;
	LeafPlan plan;
	ResultRelInfo *info;
	TransitionCaptureState *capture; /* the target's, or NULL */
	TupleTableSlot *slot;
	ExprState *checks; /* NULL until the executor tests a row */

	Rows rows;       /* those that wait; the arrays are in the group's memory */
	uint32 finished; /* how many of them leaf_finish_row() has seen */

	/* What is left to do for a row once it is stored. */
	List *foreign_keys;
	bool has_after_trigger; /* or transition tables */
	bool needs_finishing;

	/* For a local table. */
	TableWriter writer;
	Toaster *toaster;
	Indexes *indexes;

	/* For a foreign table. */
	TupleTableSlot **remote_slots;
	uint32 remote_slot_count;
} Leaf;

extern Leaf *leaf_begin(LoadState *load, StorePlan *plan, ResultRelInfo *info,
						TransitionCaptureState *capture);

/*
 * Stores the waiting rows, which are part of a group of `group_bytes`, and says how many the table
 * kept. If needs_finishing, follow with leaf_finish_row() for each. The caller then clears the
 * rows.
 */
extern uint32 leaf_store(Leaf *leaf, size_t group_bytes);
extern void leaf_finish_row(Leaf *leaf);

extern void leaf_end(Leaf *leaf);

#endif
