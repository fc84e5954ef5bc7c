/* One relation that takes a load's rows: the target itself, or one of its partitions. */
#include "postgres.h"

#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/foreign_keys.h"
#include "store/leaf.h"

/* A foreign table gets no larger batches than this, whatever it asks for. */
#define MAX_REMOTE_ROWS 16384

static void
begin_local(Leaf *leaf)
{
	ResultRelInfo *info = leaf->info;
	Relation rel = info->ri_RelationDesc;
	const char *row_by_row = leaf->plan.row_by_row != NULL ? leaf->plan.row_by_row
														   : leaf->target_plan->indexes_row_by_row;
	const char *reason = NULL;

	writer_begin(&leaf->writer, leaf->load, rel, leaf->plan.route == ROUTE_PAGES);
	leaf->toaster = toaster_begin(&leaf->writer);
	leaf->indexes = indexes_begin(leaf->load->indexes, info, row_by_row);

	/* Code that runs between the rows may change earlier ones, which only an event follows. */
	if (row_by_row == NULL)
		leaf->foreign_keys = foreign_keys_take_over(leaf->load->foreign_keys, info, &reason);
	plan_note(leaf->target_plan, rel, reason);
}

Leaf *
leaf_begin(LoadState *load, StorePlan *plan, ResultRelInfo *info, TransitionCaptureState *capture)
{
	Relation rel = info->ri_RelationDesc;
	Leaf *leaf = palloc(sizeof(Leaf));

	*leaf = (Leaf){
		.load = load,
		.target_plan = plan,
		.plan = plan_leaf(plan, load->estate, info),
		.info = info,
		.capture = capture,
		.slot = ExecInitExtraTupleSlot(load->estate, RelationGetDescr(rel), &TTSOpsHeapTuple),
	};
	if (rel->rd_rel->relkind == RELKIND_RELATION)
		begin_local(leaf);
	leaf->has_after_trigger = capture != NULL || has_after_row_trigger(info);
	if (leaf->has_after_trigger)
		plan_note(plan, rel, "each row is queued for triggers");
	return leaf;
}

static uint32
remote_batch_size(const Leaf *leaf)
{
	return Min(Max(leaf->info->ri_BatchSize, 1), MAX_REMOTE_ROWS);
}

static void
reserve_remote_slots(Leaf *leaf, uint32 count)
{
	if (leaf->remote_slots == NULL)
		leaf->remote_slots = palloc(remote_batch_size(leaf) * sizeof(TupleTableSlot *));
	while (leaf->remote_slot_count < count)
		leaf->remote_slots[leaf->remote_slot_count++] = ExecInitExtraTupleSlot(
			leaf->load->estate, leaf->slot->tts_tupleDescriptor, &TTSOpsHeapTuple);
}

/* Sends one batch, and says how many rows the foreign table kept. */
static uint32
send_rows(Leaf *leaf, uint32 first, uint32 count)
{
	ResultRelInfo *info = leaf->info;
	HeapTuple tuples = MemoryContextAlloc(leaf->load->group_context, count * sizeof(HeapTupleData));
	TupleTableSlot **kept;
	TupleTableSlot *only;
	int kept_count = (int) count;

	reserve_remote_slots(leaf, count);
	for (uint32 i = 0; i < count; i++)
	{
		tuples[i] = rows_tuple(&leaf->rows, first + i, info->ri_RelationDesc);
		ExecStoreHeapTuple(&tuples[i], leaf->remote_slots[i], false);
	}
	leaf->load->row = leaf->rows.origins[first];
	leaf->load->or_later = count > 1;
	if (info->ri_BatchSize > 1)
		kept = info->ri_FdwRoutine->ExecForeignBatchInsert(
			leaf->load->estate, info, leaf->remote_slots, leaf->remote_slots, &kept_count);
	else
	{
		only = info->ri_FdwRoutine->ExecForeignInsert(leaf->load->estate, info,
													  leaf->remote_slots[0], NULL);
		kept = &only;
		kept_count = only != NULL;
	}
	for (int i = 0; i < kept_count && leaf->has_after_trigger; i++)
	{
		kept[i]->tts_tableOid = RelationGetRelid(info->ri_RelationDesc);
		ExecARInsertTriggers(leaf->load->estate, info, kept[i], NIL, leaf->capture);
	}
	leaf->load->or_later = false;
	for (uint32 i = 0; i < count; i++)
		ExecClearTuple(leaf->remote_slots[i]);
	return kept_count;
}

static uint32
store_remotely(Leaf *leaf)
{
	uint32 count = leaf->rows.count;
	uint32 batch = remote_batch_size(leaf);
	uint32 kept = 0;

	for (uint32 first = 0; first < count; first += batch)
		kept += send_rows(leaf, first, Min(batch, count - first));
	return kept;
}

/* The plan's route, unless these rows had better go into pages that the table already has. */
static Route
choose_route(Leaf *leaf, size_t group_bytes)
{
	if (leaf->plan.route != ROUTE_PAGES)
		return leaf->plan.route;

	const char *reason = writer_avoids_pages(&leaf->writer, &leaf->rows, group_bytes);

	plan_note(leaf->target_plan, leaf->info->ri_RelationDesc, reason);
	return reason != NULL ? ROUTE_TUPLES : ROUTE_PAGES;
}

uint32
leaf_store(Leaf *leaf, size_t group_bytes)
{
	Route route = choose_route(leaf, group_bytes);

	Assert(leaf->rows.count > 0 && leaf->rows.bytes <= group_bytes);
	plan_used_route(leaf->target_plan, route);
	if (leaf->info->ri_FdwRoutine != NULL)
		return store_remotely(leaf);
	if (route == ROUTE_PAGES)
	{
		/* Indexes and triggers are served from the rows as they were. */
		Rows toasted = toast_rows(leaf->toaster, &leaf->rows);

		writer_insert_pages(&leaf->writer, &toasted);
	}
	else
		writer_insert_tuples(&leaf->writer, &leaf->rows);
	indexes_add(leaf->indexes, &leaf->rows);
	leaf->finished = 0;
	leaf->needs_finishing =
		leaf->foreign_keys != NIL || leaf->has_after_trigger || indexes_need_rows(leaf->indexes);
	return leaf->rows.count;
}

void
leaf_finish_row(Leaf *leaf)
{
	EState *estate = leaf->load->estate;
	uint32 row = leaf->finished++;
	HeapTupleData tuple = rows_tuple(&leaf->rows, row, leaf->info->ri_RelationDesc);
	bool needs_indexing = indexes_need_rows(leaf->indexes);
	List *to_recheck = NIL;

	leaf->load->row = leaf->rows.origins[row];
	if (leaf->foreign_keys != NIL)
		foreign_keys_add(leaf->load->foreign_keys, leaf->foreign_keys, &tuple);
	if (!needs_indexing && !leaf->has_after_trigger)
		return;
	CHECK_FOR_INTERRUPTS();
	ResetPerTupleExprContext(estate);
	ExecStoreHeapTuple(&tuple, leaf->slot, false);
	if (needs_indexing)
		to_recheck = INSERT_INDEX_TUPLES(leaf->info, leaf->slot, estate);
	if (leaf->has_after_trigger)
		ExecARInsertTriggers(estate, leaf->info, leaf->slot, to_recheck, leaf->capture);
	list_free(to_recheck);
	ExecClearTuple(leaf->slot);
}

void
leaf_end(Leaf *leaf)
{
	Assert(leaf->rows.count == 0);
	if (leaf->writer.rel == NULL)
		return;
	plan_note(leaf->target_plan, leaf->writer.rel, indexes_slow_reason(leaf->indexes));
	toaster_end(leaf->toaster);
	writer_end(&leaf->writer);
}
