/* The rows of one target that are ready and wait in their leaves, to be stored together. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "store/group.h"

/* A group is full with this much for each of its leaves, which is one round of the page route. */
#define BYTES_PER_LEAF (16 * BLCKSZ)

/* The least leaves room for a foreign table's batches, and the most bounds re-formed rows. */
#define MIN_GROUP_BYTES (1024 * 1024)
#define MAX_GROUP_BYTES (32 * 1024 * 1024)

/* A step finishes this many rows. */
#define STEP_ROWS 4096

void
group_init(RowGroup *group, LoadState *load, bool is_partitioned)
{
	*group = (RowGroup){.load = load};
	if (!is_partitioned)
		return;
	group->order_capacity = STEP_ROWS;
	group->order = palloc(group->order_capacity * sizeof(Leaf *));
}

void
group_grow_order(RowGroup *group)
{
	group->order_capacity *= 2;
	group->order = repalloc(group->order, group->order_capacity * sizeof(Leaf *));
}

void
group_add_rows(RowGroup *group, Leaf *leaf, const TupleBatch *batch, uint32 first, uint32 count)
{
	Assert(group->order == NULL && group->leaves_stored == 0 && first + count <= batch->rows);
	if (count == 0)
		return;
	if (leaf->rows.count == 0)
		group->leaves = lappend(group->leaves, leaf);
	rows_add(&leaf->rows, batch->tuples + first, batch->lengths + first, first, count,
			 group->load->group_context);
	group->rows = leaf->rows.count;
	group->bytes = leaf->rows.bytes;
}

bool
group_is_full(const RowGroup *group)
{
	size_t wanted = (size_t) list_length(group->leaves) * BYTES_PER_LEAF;

	return group->bytes >= Min(Max(wanted, MIN_GROUP_BYTES), MAX_GROUP_BYTES);
}

static void
store_leaves(RowGroup *group)
{
	size_t bytes = 0;

	while (group->leaves_stored < list_length(group->leaves) && bytes < STEP_PAGES * BLCKSZ)
	{
		Leaf *leaf = list_nth(group->leaves, group->leaves_stored++);

		CHECK_FOR_INTERRUPTS();
		group->rows_loaded += leaf_store(leaf, group->bytes);
		group->needs_finishing |= leaf->needs_finishing;
		bytes += leaf->rows.bytes;
	}
}

static void
finish_rows(RowGroup *group)
{
	uint32 end = Min(group->rows_finished + STEP_ROWS, group->rows);

	for (uint32 i = group->rows_finished; i < end; i++)
	{
		Leaf *leaf = group->order != NULL ? group->order[i] : linitial(group->leaves);

		if (leaf->needs_finishing)
			leaf_finish_row(leaf);
	}
	group->rows_finished = end;
}

static void
clear(RowGroup *group)
{
	ListCell *cell;

	foreach (cell, group->leaves)
	{
		Leaf *leaf = lfirst(cell);

		Assert(!leaf->needs_finishing || leaf->finished == leaf->rows.count);
		leaf->rows = (Rows){0};
	}
	list_free(group->leaves);
	*group = (RowGroup){.load = group->load,
						.order = group->order,
						.order_capacity = group->order_capacity,
						.rows_loaded = group->rows_loaded};
	MemoryContextReset(group->load->group_context);
}

bool
group_store_step(RowGroup *group)
{
	if (group->leaves_stored < list_length(group->leaves))
		store_leaves(group);
	else if (group->needs_finishing)
		finish_rows(group);
	if (group->leaves_stored < list_length(group->leaves) ||
		(group->needs_finishing && group->rows_finished < group->rows))
		return true;
	clear(group);
	return false;
}

void
group_store(RowGroup *group)
{
	uint32 row = group->load->row;

	while (group->rows > 0)
		group_store_step(group);
	group->load->row = row;
}
