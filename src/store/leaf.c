/* One relation that takes a load's rows: the target itself, or one of its partitions. */
#include "postgres.h"

#include "executor/executor.h"
#include "foreign/fdwapi.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "store/leaf.h"

static bits8 *
not_null_bitmap(TupleDesc desc)
{
	bits8 *bits = NULL;

	for (int i = 0; i < desc->natts; i++)
	{
		if (!TupleDescAttr(desc, i)->attnotnull)
			continue;
		if (bits == NULL)
			bits = palloc0(BITMAPLEN(desc->natts));
		bits[i / BITS_PER_BYTE] |= 1 << i % BITS_PER_BYTE;
	}
	return bits;
}

static void
begin_local(Leaf *leaf)
{
	ResultRelInfo *info = leaf->info;
	TupleDesc desc = RelationGetDescr(info->ri_RelationDesc);

	leaf->has_checks = desc->constr != NULL && desc->constr->num_check > 0;
	leaf->not_null = not_null_bitmap(desc);
	leaf->has_after_work = info->ri_NumIndices > 0 || leaf->has_after_trigger;
	store_begin(&leaf->store, leaf->load, info->ri_RelationDesc);
	leaf->toaster = toaster_begin(&leaf->store);
	leaf->ascending = palloc0(info->ri_NumIndices * sizeof(Ascending *));
	for (int i = 0; i < info->ri_NumIndices && !leaf->one_at_a_time; i++)
		leaf->ascending[i] =
			ascending_begin(info->ri_IndexRelationDescs[i], info->ri_IndexRelationInfo[i], desc);
}

Leaf *
leaf_begin(LoadState *load, EState *estate, ResultRelInfo *info, TransitionCaptureState *capture)
{
	TupleDesc desc = RelationGetDescr(info->ri_RelationDesc);
	const TriggerDesc *triggers = info->ri_TrigDesc;
	Leaf *leaf = palloc(sizeof(Leaf));

	*leaf = (Leaf){
		.load = load,
		.estate = estate,
		.info = info,
		.capture = capture,
		.slot = ExecInitExtraTupleSlot(estate, desc, &TTSOpsHeapTuple),
		.has_before_trigger = triggers != NULL && triggers->trig_insert_before_row,
		.has_instead_trigger = triggers != NULL && triggers->trig_insert_instead_row,
		.has_after_trigger =
			capture != NULL || (triggers != NULL && triggers->trig_insert_after_row),
		.has_generated = desc->constr != NULL && desc->constr->has_generated_stored,
	};
	leaf->one_at_a_time = leaf->has_before_trigger || leaf->has_instead_trigger ||
						  (info->ri_FdwRoutine != NULL && info->ri_BatchSize <= 1) ||
						  gpuxml_route == ROUTE_SETTING_COPY;
	if (info->ri_RelationDesc->rd_rel->relkind == RELKIND_RELATION)
		begin_local(leaf);
	return leaf;
}

static void
reserve_remote_slots(Leaf *leaf, uint32 count)
{
	if (leaf->remote_slots == NULL)
		leaf->remote_slots = palloc(Min(Max(leaf->info->ri_BatchSize, 1), MAX_WAITING_ROWS) *
									sizeof(TupleTableSlot *));
	while (leaf->remote_slot_count < count)
		leaf->remote_slots[leaf->remote_slot_count++] =
			ExecInitExtraTupleSlot(leaf->estate, leaf->slot->tts_tupleDescriptor, &TTSOpsHeapTuple);
}

/* Sends one batch, and says how many rows the foreign table kept. */
static uint32
send_rows(Leaf *leaf, uint32 first, uint32 count)
{
	ResultRelInfo *info = leaf->info;
	HeapTuple tuples = MemoryContextAlloc(leaf->load->brief, count * sizeof(HeapTupleData));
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
		kept = info->ri_FdwRoutine->ExecForeignBatchInsert(leaf->estate, info, leaf->remote_slots,
														   leaf->remote_slots, &kept_count);
	else
	{
		only =
			info->ri_FdwRoutine->ExecForeignInsert(leaf->estate, info, leaf->remote_slots[0], NULL);
		kept = &only;
		kept_count = only != NULL;
	}
	for (int i = 0; i < kept_count && leaf->has_after_trigger; i++)
	{
		kept[i]->tts_tableOid = RelationGetRelid(info->ri_RelationDesc);
		ExecARInsertTriggers(leaf->estate, info, kept[i], NIL, leaf->capture);
	}
	leaf->load->or_later = false;
	for (uint32 i = 0; i < count; i++)
		ExecClearTuple(leaf->remote_slots[i]);
	return kept_count;
}

static Route
store_locally(Leaf *leaf)
{
	for (int i = 0; i < leaf->info->ri_NumIndices; i++)
		if (leaf->ascending[i] != NULL)
			ascending_restart(leaf->ascending[i]);
	leaf->finished = 0;
	if (store_prefers_pages(&leaf->store, &leaf->rows))
	{
		/* Indexes and triggers are served from the rows as they were. */
		Rows toasted = toast_rows(leaf->toaster, &leaf->rows);

		store_as_pages(&leaf->store, &toasted);
		return ROUTE_PAGES;
	}
	store_as_tuples(&leaf->store, &leaf->rows);
	return leaf->one_at_a_time ? ROUTE_COPY : ROUTE_TUPLES;
}

uint32
leaf_store(Leaf *leaf)
{
	uint32 count = leaf->rows.count;
	uint32 batch = Max(leaf->info->ri_BatchSize, 1);
	uint32 kept = 0;

	if (leaf->info->ri_FdwRoutine == NULL)
	{
		load_used_route(leaf->load, store_locally(leaf));
		return count;
	}
	load_used_route(leaf->load, ROUTE_COPY);
	for (uint32 first = 0; first < count; first += batch)
		kept += send_rows(leaf, first, Min(batch, count - first));
	return kept;
}

/* Hides from the executor the indexes that have the row already. Returns whether any lacks it. */
static bool
choose_indexes(Leaf *leaf, uint32 row)
{
	ResultRelInfo *info = leaf->info;
	bool any = false;

	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		IndexInfo *index = info->ri_IndexRelationInfo[i];

		if (leaf->ascending[i] != NULL)
			index->ii_ReadyForInserts = !ascending_insert(leaf->ascending[i], &leaf->rows, row);
		any |= index->ii_ReadyForInserts;
	}
	return any;
}

void
leaf_finish_row(Leaf *leaf)
{
	uint32 row = leaf->finished++;
	List *to_recheck = NIL;

	leaf->load->row = leaf->rows.origins[row];

	bool needs_indexing = choose_indexes(leaf, row);

	if (!needs_indexing && !leaf->has_after_trigger)
		return;

	HeapTupleData tuple = rows_tuple(&leaf->rows, row, leaf->info->ri_RelationDesc);

	CHECK_FOR_INTERRUPTS();
	ResetPerTupleExprContext(leaf->estate);
	ExecStoreHeapTuple(&tuple, leaf->slot, false);
	if (needs_indexing)
		to_recheck = INSERT_INDEX_TUPLES(leaf->info, leaf->slot, leaf->estate);
	if (leaf->has_after_trigger)
		ExecARInsertTriggers(leaf->estate, leaf->info, leaf->slot, to_recheck, leaf->capture);
	list_free(to_recheck);
	ExecClearTuple(leaf->slot);
}

void
leaf_end(Leaf *leaf)
{
	if (leaf->store.rel == NULL)
		return;
	toaster_end(leaf->toaster);
	store_end(&leaf->store);
}
