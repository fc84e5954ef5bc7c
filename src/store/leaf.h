/* One relation that takes a load's rows: the target itself, or one of its partitions. */
#ifndef GPUXML_STORE_LEAF_H
#define GPUXML_STORE_LEAF_H

#include "commands/trigger.h"

#include "store/ascending.h"
#include "store/toast.h"

#define MAX_WAITING_ROWS 16384

typedef struct Leaf
{
	LoadState *load;
	EState *estate;
	ResultRelInfo *info;
	TransitionCaptureState *capture; /* the target's, or NULL */
	TupleTableSlot *slot;

	bool has_before_trigger;
	bool has_instead_trigger;
	bool has_generated;
	bool has_checks;        /* CHECK constraints */
	bool has_after_work;    /* indexes, AFTER triggers or transition tables */
	bool has_after_trigger; /* or transition tables */
	bool one_at_a_time;     /* each row has to be stored before the next is looked at */
	bits8 *not_null;        /* as a tuple's null bitmap; NULL if no column is NOT NULL */

	Rows rows;
	uint32 finished; /* how many of them leaf_finish_row() has seen */

	/* For a local table. */
	Store store;
	Toaster *toaster;
	Ascending **ascending; /* by index; NULL where there is none */

	/* For a foreign table. */
	TupleTableSlot **remote_slots;
	uint32 remote_slot_count;
} Leaf;

extern Leaf *leaf_begin(LoadState *load, EState *estate, ResultRelInfo *info,
						TransitionCaptureState *capture);

/* Whether the tuple has a value in every NOT NULL column. */
static inline bool
leaf_has_required_values(const Leaf *leaf, HeapTupleHeader tuple)
{
	if (leaf->not_null == NULL || !(tuple->t_infomask & HEAP_HASNULL))
		return true;
	for (int i = 0; i < BITMAPLEN(leaf->slot->tts_tupleDescriptor->natts); i++)
		if (leaf->not_null[i] & ~tuple->t_bits[i])
			return false;
	return true;
}

/*
 * Stores the waiting rows, and says how many were taken. If has_after_work, follow with
 * leaf_finish_row() for each. The caller then clears the rows.
 */
extern uint32 leaf_store(Leaf *leaf);
extern void leaf_finish_row(Leaf *leaf);

extern void leaf_end(Leaf *leaf);

#endif
