/*
 * The rows of one target that are ready and wait in their leaves, to be stored together.
 *
 * Storing goes leaf by leaf, so that each fills whole pages. What has to follow row by row is then
 * done in file order: the first bad key is the one reported, and triggers fire in turn.
 */
#ifndef GPUXML_STORE_GROUP_H
#define GPUXML_STORE_GROUP_H

#include "store/leaf.h"

/*
 * A step fills about this many pages, so that the device is not kept waiting for its next launch.
 */
#define STEP_PAGES 32

typedef struct RowGroup
{
	LoadState *load;
	List *leaves; /* those in which rows wait */
	uint32 rows;
	size_t bytes;

	Leaf **order; /* the leaf of each row, if the target is partitioned */
	uint32 order_capacity;

	/* How far storing has come. */
	int leaves_stored;
	uint32 rows_finished;
	bool needs_finishing;

	int64 rows_loaded; /* in all groups so far */
} RowGroup;

extern void group_init(RowGroup *group, LoadState *load, bool is_partitioned);
extern void group_grow_order(RowGroup *group);

/* The tuple has to last until the group is stored. `row` is its place in the batch. */
static inline void
group_add(RowGroup *group, Leaf *leaf, HeapTupleHeader tuple, uint32 length, uint32 row)
{
	Assert(group->leaves_stored == 0);
	if (leaf->rows.count == 0)
		group->leaves = lappend(group->leaves, leaf);
	if (group->order != NULL)
	{
		if (unlikely(group->rows == group->order_capacity))
			group_grow_order(group);
		group->order[group->rows] = leaf;
	}
	rows_add_one(&leaf->rows, tuple, length, row, group->load->group_context);
	group->rows++;
	group->bytes += length;
}

/* The same for consecutive rows of a batch, where the target is not partitioned. */
extern void group_add_rows(RowGroup *group, Leaf *leaf, const TupleBatch *batch, uint32 first,
						   uint32 count);

/* Whether waiting for more rows would gain little, or take too much memory. */
extern bool group_is_full(const RowGroup *group);

/* Does a short piece of the storing. Returns false once the group is empty again. */
extern bool group_store_step(RowGroup *group);

/* Does all of it. It resets the per-tuple memory. */
extern void group_store(RowGroup *group);

#endif
