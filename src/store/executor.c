/*
 * The executor's part in a load.
 *
 * Core's CopyFrom() would do the same, but it pulls text, for one table at a time, and before
 * PostgreSQL 16 sends rows to a foreign table singly. So the executor is called from here.
 *
 * Whatever could see the table (a BEFORE trigger, a volatile default) or is about to fail first has
 * the waiting rows stored.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/tupconvert.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "foreign/fdwapi.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/executor.h"
#include "store/tuple.h"

static void
begin_foreign(ModifyTableState *modify, ResultRelInfo *info)
{
	const FdwRoutine *wrapper = info->ri_FdwRoutine;

	if (wrapper->BeginForeignInsert != NULL)
		wrapper->BeginForeignInsert(modify, info);
	if (wrapper->GetForeignModifyBatchSize != NULL && wrapper->ExecForeignBatchInsert != NULL)
		info->ri_BatchSize = wrapper->GetForeignModifyBatchSize(info);
	else
		info->ri_BatchSize = 1;
}

void
executor_begin(InsertExecutor *executor, LoadState *load, RowGroup *group, const Target *target)
{
	EState *estate = load->estate;
	Relation rel = target->rel;
	ResultRelInfo *info = makeNode(ResultRelInfo);
	ModifyTableState *modify = makeNode(ModifyTableState);

	*executor = (InsertExecutor){
		.load = load,
		.group = group,
		.info = info,
		.modify = modify,
		.given = ExecInitExtraTupleSlot(estate, RelationGetDescr(rel), &TTSOpsHeapTuple),
		.changed = ExecInitExtraTupleSlot(estate, RelationGetDescr(rel), &TTSOpsVirtual),
	};
	ExecInitResultRelation(estate, info, target->range_index);
	CHECK_VALID_FOR_INSERT(info);
	ExecOpenIndices(info, false);

	modify->ps.state = estate;
	modify->operation = CMD_INSERT;
	modify->mt_nrels = 1;
	modify->resultRelInfo = modify->rootResultRelInfo = info;
	if (info->ri_FdwRoutine != NULL)
		begin_foreign(modify, info);
	modify->mt_transition_capture =
		MakeTransitionCaptureState(rel->trigdesc, RelationGetRelid(rel), CMD_INSERT);
	if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		executor->routing = ExecSetupPartitionTupleRouting(estate, rel);
}

/* The leaf is kept where COPY keeps its buffer. */
Leaf *
executor_leaf(InsertExecutor *executor, ResultRelInfo *info)
{
	if (info->ri_CopyMultiInsertBuffer == NULL)
	{
		Leaf *leaf = leaf_begin(executor->load, executor->plan, info,
								executor->modify->mt_transition_capture);

		executor->leaves = lappend(executor->leaves, leaf);
		info->ri_CopyMultiInsertBuffer = (void *) leaf;
	}
	return (Leaf *) info->ri_CopyMultiInsertBuffer;
}

/*
 * Puts all earlier rows into their tables and indexes. That resets the per-tuple memory, so the row
 * at hand first gets its own copy of any value from there.
 */
static void
store_rows_before(InsertExecutor *executor, TupleTableSlot *slot)
{
	if (slot != executor->given)
		ExecMaterializeSlot(slot);
	group_store(executor->group);
	index_load_flush(executor->load->indexes);
}

/* The row in a slot whose values may be replaced. */
static TupleTableSlot *
changeable(InsertExecutor *executor, TupleTableSlot *slot)
{
	TupleTableSlot *changed = executor->changed;
	int count = slot->tts_tupleDescriptor->natts;

	if (slot == changed)
		return changed;
	slot_getallattrs(slot);
	ExecClearTuple(changed);
	memcpy(changed->tts_values, slot->tts_values, count * sizeof(Datum));
	memcpy(changed->tts_isnull, slot->tts_isnull, count * sizeof(bool));
	changed->tts_tableOid = slot->tts_tableOid;
	return ExecStoreVirtualTuple(changed);
}

static TupleTableSlot *
decompress_values(InsertExecutor *executor, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(executor->load->estate));

	slot = changeable(executor, slot);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		struct varlena *value = (struct varlena *) DatumGetPointer(slot->tts_values[i]);

		if (!slot->tts_isnull[i] && TupleDescAttr(slot->tts_tupleDescriptor, i)->attlen < 0 &&
			VARATT_IS_COMPRESSED(value))
			slot->tts_values[i] = PointerGetDatum(detoast_attr(value));
	}
	MemoryContextSwitchTo(caller);
	return slot;
}

/* Finds the row's leaf, and gives the row the form that the leaf needs. */
static Leaf *
route_row(InsertExecutor *executor, HeapTuple given, TupleTableSlot **slot)
{
	EState *estate = executor->load->estate;

	if (executor->routing == NULL)
		return executor_leaf(executor, executor->info);

	ResultRelInfo *info =
		ExecFindPartition(executor->modify, executor->info, executor->routing, *slot, estate);
	TupleConversionMap *map = ROOT_TO_CHILD_MAP(info, estate);
	Leaf *leaf = executor_leaf(executor, info);

	if (leaf->plan.decompress &&
		tuple_has_compressed(given->t_data, given->t_len, executor->plan->storages))
	{
		plan_note(executor->plan, info->ri_RelationDesc,
				  "it cannot take long values as they were compressed for the target");
		*slot = decompress_values(executor, *slot);
	}
	if (map != NULL)
		*slot = execute_attr_map_slot(map->attrMap, *slot, info->ri_PartitionTupleSlot);
	(*slot)->tts_tableOid = RelationGetRelid(info->ri_RelationDesc);
	return leaf;
}

/* Like ExecConstraints(), but it does not raise a violation. */
static bool
passes_constraints(Leaf *leaf, TupleTableSlot *slot)
{
	const bits8 *not_null = leaf->plan.not_null;
	ExprContext *context = GetPerTupleExprContext(leaf->load->estate);

	for (int i = 0; i < slot->tts_tupleDescriptor->natts && not_null != NULL; i++)
		if (!att_isnull(i, not_null) && slot_attisnull(slot, i + 1))
			return false;
	if (leaf->checks == NULL && leaf->plan.checks != NIL)
		leaf->checks = ExecPrepareCheck(leaf->plan.checks, leaf->load->estate);
	context->ecxt_scantuple = slot;
	return ExecCheck(leaf->checks, context);
}

static void
check_row(InsertExecutor *executor, Leaf *leaf, TupleTableSlot *slot)
{
	EState *estate = executor->load->estate;
	ResultRelInfo *info = leaf->info;

	if (!passes_constraints(leaf, slot))
	{
		store_rows_before(executor, slot);
		ExecConstraints(info, slot, estate);
	}

	/* Routing has seen to the partition's bounds, unless a trigger has changed the row since. */
	if (info->ri_RelationDesc->rd_rel->relispartition &&
		(executor->routing == NULL || leaf->plan.has_before_trigger) &&
		!ExecPartitionCheck(info, slot, estate, false))
	{
		store_rows_before(executor, slot);
		ExecPartitionCheckEmitError(info, slot, estate);
	}
}

/* Takes a routed row up to the point of storing it. Returns false if a trigger took it. */
static bool
prepare_row(InsertExecutor *executor, Leaf *leaf, TupleTableSlot *slot)
{
	EState *estate = executor->load->estate;

	if (leaf->plan.row_by_row != NULL)
		store_rows_before(executor, slot);
	if (leaf->plan.has_before_trigger && !ExecBRInsertTriggers(estate, leaf->info, slot))
		return false;
	if (leaf->plan.has_instead_trigger)
	{
		ExecIRInsertTriggers(estate, leaf->info, slot);
		executor->group->rows_loaded++;
		plan_used_route(executor->plan, ROUTE_COPY);
		return false;
	}
	if (leaf->plan.has_generated)
		ExecComputeStoredGenerated(leaf->info, estate, slot, CMD_INSERT);
	check_row(executor, leaf, slot);
	return true;
}

static HeapTuple
form_tuple(Leaf *leaf, TupleTableSlot *slot)
{
	MemoryContext caller = MemoryContextSwitchTo(leaf->load->group_context);
	HeapTuple tuple = ExecCopySlotHeapTuple(slot);

	/* A trigger or a default can give a value that lies in some other TOAST table. */
	leaf->rows.may_need_toast |= HeapTupleHasExternal(tuple);
	MemoryContextSwitchTo(caller);
	return tuple;
}

static bool
is_excluded(InsertExecutor *executor, TupleTableSlot *slot)
{
	ExprContext *context = GetPerTupleExprContext(executor->load->estate);

	if (executor->where == NULL && executor->plan->where != NIL)
		executor->where = ExecPrepareQual(executor->plan->where, executor->load->estate);
	context->ecxt_scantuple = slot;
	return !ExecQual(executor->where, context);
}

/* Takes a row that has its defaults to its leaf. */
static Leaf *
insert_row(InsertExecutor *executor, HeapTuple given, TupleTableSlot *slot, uint32 row)
{
	Leaf *leaf = route_row(executor, given, &slot);

	if (prepare_row(executor, leaf, slot))
	{
		bool is_changed =
			slot != executor->given || leaf->plan.has_before_trigger || leaf->plan.has_generated;
		HeapTuple tuple = is_changed ? form_tuple(leaf, slot) : given;

		group_add(executor->group, leaf, tuple->t_data, tuple->t_len, row);
	}

	/* Defaults can make rows far larger than the step that they came in. */
	if (leaf->plan.row_by_row != NULL || group_is_full(executor->group))
		group_store(executor->group);
	return leaf;
}

Leaf *
executor_insert(InsertExecutor *executor, const TupleBatch *batch, uint32 row, DefaultKind defaults)
{
	HeapTupleData given = {.t_len = batch->lengths[row],
						   .t_tableOid = RelationGetRelid(executor->plan->rel),
						   .t_data = batch->tuples[row]};
	TupleTableSlot *slot = ExecStoreHeapTuple(&given, executor->given, false);
	Leaf *leaf = NULL;

	Assert(defaults != DEFAULT_IN_PLACE);
	CHECK_FOR_INTERRUPTS();
	executor->load->row = row;
	if (defaults == DEFAULT_VOLATILE || executor->plan->has_volatile_where)
		store_rows_before(executor, slot);
	ResetPerTupleExprContext(executor->load->estate);
	if (defaults != DEFAULT_CONSTANT)
	{
		slot = changeable(executor, slot);
		defaults_evaluate(executor->plan->defaults, slot->tts_values, slot->tts_isnull);
	}
	if (is_excluded(executor, slot))
		executor->rows_excluded++;
	else
		leaf = insert_row(executor, &given, slot, row);
	ExecClearTuple(executor->given);
	return leaf;
}

void
executor_end(InsertExecutor *executor)
{
	const FdwRoutine *wrapper = executor->info->ri_FdwRoutine;
	ListCell *cell;

	foreach (cell, executor->leaves)
		leaf_end(lfirst(cell));
	if (wrapper != NULL && wrapper->EndForeignInsert != NULL)
		wrapper->EndForeignInsert(executor->load->estate, executor->info);
	if (executor->routing != NULL)
		ExecCleanupTupleRouting(executor->modify, executor->routing);
}
