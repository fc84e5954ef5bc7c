/*
 * One target of a load: everything that COPY does to a row between reading and storing it.
 *
 * Core's CopyFrom() would do the same, but it pulls text, for one table at a time, and before
 * PostgreSQL 16 sends rows to a foreign table singly. So the executor is called from here.
 *
 * Rows wait in their leaves and are stored together. Whatever could see the table (a BEFORE
 * trigger, a volatile default) or is about to fail first has the waiting rows stored.
 */
#include "postgres.h"

#include "access/tupconvert.h"
#include "executor/execPartition.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "foreign/fdwapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/defaults.h"
#include "store/leaf.h"
#include "store/sink.h"

/* A step fills this many pages, so that the device is not kept waiting for its next launch. */
#define STEP_PAGES 32

/* It takes at most this many rows that need work of their own. */
#define STEP_ROWS 256

#define MAX_WAITING_BYTES (128 * BLCKSZ)

struct Sink
{
	LoadState *load;
	EState *estate;
	ResultRelInfo *info;
	ModifyTableState *modify;
	PartitionTupleRouting *routing; /* NULL unless the target is partitioned */
	Defaults *defaults;
	int column_count;
	TupleTableSlot *given;  /* a row as the source gave it */
	TupleTableSlot *filled; /* and with its defaults */

	List *leaves;
	Leaf *plain; /* the only leaf, if it asks nothing of a row before storing it but NOT NULL */

	List *busy;   /* the leaves in which rows wait */
	Leaf **order; /* the leaf of each waiting row, if the target is partitioned */
	uint32 waiting_rows;
	size_t waiting_bytes;
	int64 rows_loaded;
};

/* The leaf is kept where COPY keeps its buffer. */
static Leaf *
leaf_of(Sink *sink, ResultRelInfo *info)
{
	if (info->ri_CopyMultiInsertBuffer == NULL)
	{
		Leaf *leaf =
			leaf_begin(sink->load, sink->estate, info, sink->modify->mt_transition_capture);

		sink->leaves = lappend(sink->leaves, leaf);
		info->ri_CopyMultiInsertBuffer = (void *) leaf;
	}
	return (Leaf *) info->ri_CopyMultiInsertBuffer;
}

static void
begin_foreign(ModifyTableState *modify, ResultRelInfo *info)
{
	const FdwRoutine *wrapper = info->ri_FdwRoutine;

	if (wrapper->BeginForeignInsert != NULL)
		wrapper->BeginForeignInsert(modify, info);
	info->ri_BatchSize = 1;
	if (wrapper->GetForeignModifyBatchSize != NULL && wrapper->ExecForeignBatchInsert != NULL)
		info->ri_BatchSize = wrapper->GetForeignModifyBatchSize(info);
}

Sink *
sink_begin(LoadState *load, EState *estate, const Target *target)
{
	Relation rel = target->rel;
	ResultRelInfo *info = makeNode(ResultRelInfo);
	ModifyTableState *modify = makeNode(ModifyTableState);
	Sink *sink = palloc(sizeof(Sink));

	*sink = (Sink){
		.load = load,
		.estate = estate,
		.info = info,
		.modify = modify,
		.defaults = defaults_create(rel, target->attnums),
		.column_count = list_length(target->attnums),
		.given = ExecInitExtraTupleSlot(estate, RelationGetDescr(rel), &TTSOpsHeapTuple),
		.filled = ExecInitExtraTupleSlot(estate, RelationGetDescr(rel), &TTSOpsVirtual),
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
	{
		sink->routing = ExecSetupPartitionTupleRouting(estate, rel);
		sink->order = palloc(MAX_WAITING_ROWS * sizeof(Leaf *));
		return sink;
	}

	Leaf *leaf = leaf_of(sink, info);

	if (rel->rd_rel->relkind == RELKIND_RELATION && !rel->rd_rel->relispartition &&
		!leaf->one_at_a_time && !leaf->has_generated && !leaf->has_checks)
		sink->plain = leaf;
	return sink;
}

void
sink_fire_before_statement(Sink *sink)
{
	ExecBSInsertTriggers(sink->estate, sink->info);
}

bool
sink_takes_compressed(const Sink *sink)
{
	const ResultRelInfo *info = sink->info;
	TupleDesc desc = RelationGetDescr(info->ri_RelationDesc);

	if (sink->routing != NULL || info->ri_RelationDesc->rd_tableam != GetHeapamTableAmRoutine() ||
		((Leaf *) linitial(sink->leaves))->has_before_trigger)
		return false;

	/* Whether an entry fits an index depends on who compressed the value. */
	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		const IndexInfo *index = info->ri_IndexRelationInfo[i];

		for (int column = 0; column < index->ii_NumIndexAttrs; column++)
		{
			AttrNumber attnum = index->ii_IndexAttrNumbers[column];

			if (attnum <= 0 || TupleDescAttr(desc, attnum - 1)->attlen < 0)
				return false;
		}
	}
	return true;
}

void
sink_flush(Sink *sink)
{
	uint32 row = sink->load->row;
	bool has_after_work = false;
	ListCell *cell;

	if (sink->waiting_rows == 0)
		return;
	foreach (cell, sink->busy)
	{
		sink->rows_loaded += leaf_store(lfirst(cell));
		has_after_work |= ((Leaf *) lfirst(cell))->has_after_work;
	}

	/* In file order, so that the first duplicate is the one reported and triggers fire in turn. */
	for (uint32 i = 0; i < sink->waiting_rows && has_after_work; i++)
	{
		Leaf *leaf = sink->order != NULL ? sink->order[i] : linitial(sink->leaves);

		if (leaf->has_after_work)
			leaf_finish_row(leaf);
	}
	foreach (cell, sink->busy)
		rows_clear(&((Leaf *) lfirst(cell))->rows);
	list_free(sink->busy);
	sink->busy = NIL;
	sink->waiting_rows = 0;
	sink->waiting_bytes = 0;
	sink->load->row = row;
	MemoryContextReset(sink->load->brief);
}

/* Adds rows of a batch, from `first` on, to those that wait in a leaf. */
static void
add_rows(Sink *sink, Leaf *leaf, const HeapTupleHeader *tuples, const uint32 *lengths, uint32 first,
		 uint32 count)
{
	size_t bytes_before = leaf->rows.bytes;

	if (leaf->rows.count == 0)
		sink->busy = lappend(sink->busy, leaf);
	if (sink->order != NULL)
		sink->order[sink->waiting_rows] = leaf;
	rows_add(&leaf->rows, tuples, lengths, first, count, sink->estate->es_query_cxt);
	sink->waiting_rows += count;
	sink->waiting_bytes += leaf->rows.bytes - bytes_before;
}

/*
 * Storing the waiting rows resets the per-row memory, so the row at hand first gets its own copy
 * of any value from there.
 */
static void
flush_ahead_of(Sink *sink, TupleTableSlot *slot)
{
	if (sink->waiting_rows == 0)
		return;
	ExecMaterializeSlot(slot);
	sink_flush(sink);
}

static TupleTableSlot *
fill_defaults(Sink *sink, const bool *missing)
{
	TupleTableSlot *given = sink->given;
	TupleTableSlot *filled = sink->filled;
	int count = given->tts_tupleDescriptor->natts;

	slot_getallattrs(given);
	ExecClearTuple(filled);
	memcpy(filled->tts_values, given->tts_values, count * sizeof(Datum));
	memcpy(filled->tts_isnull, given->tts_isnull, count * sizeof(bool));
	defaults_fill(sink->defaults, missing, GetPerTupleExprContext(sink->estate), filled->tts_values,
				  filled->tts_isnull);
	filled->tts_tableOid = given->tts_tableOid;
	return ExecStoreVirtualTuple(filled);
}

/* Finds the row's leaf, and gives the row the leaf's order of columns. */
static Leaf *
route_row(Sink *sink, TupleTableSlot **slot)
{
	if (sink->routing == NULL)
		return linitial(sink->leaves);

	ResultRelInfo *info =
		ExecFindPartition(sink->modify, sink->info, sink->routing, *slot, sink->estate);
	TupleConversionMap *map = ROOT_TO_CHILD_MAP(info, sink->estate);

	if (map != NULL)
		*slot = execute_attr_map_slot(map->attrMap, *slot, info->ri_PartitionTupleSlot);
	(*slot)->tts_tableOid = RelationGetRelid(info->ri_RelationDesc);
	return leaf_of(sink, info);
}

/* Like ExecConstraints(), but it does not raise a violation, and may say false when in doubt. */
static bool
passes_constraints(Sink *sink, Leaf *leaf, TupleTableSlot *slot)
{
	TupleDesc desc = slot->tts_tupleDescriptor;
	ExprContext *context = GetPerTupleExprContext(sink->estate);
	ExprState **checks = CHECK_CONSTRAINT_STATES(leaf->info);

	for (int i = 0; i < desc->natts && leaf->not_null != NULL; i++)
		if (!att_isnull(i, leaf->not_null) && slot_attisnull(slot, i + 1))
			return false;
	if (!leaf->has_checks)
		return true;
	context->ecxt_scantuple = slot;
	for (int i = 0; i < RelationGetDescr(leaf->info->ri_RelationDesc)->constr->num_check; i++)
		if (checks == NULL || !ExecCheck(checks[i], context))
			return false;
	return true;
}

static void
check_row(Sink *sink, Leaf *leaf, TupleTableSlot *slot)
{
	ResultRelInfo *info = leaf->info;

	if (!passes_constraints(sink, leaf, slot))
	{
		flush_ahead_of(sink, slot);
		ExecConstraints(info, slot, sink->estate);
	}

	/* Routing has seen to the partition's bounds, unless a trigger has changed the row since. */
	if (info->ri_RelationDesc->rd_rel->relispartition &&
		(sink->routing == NULL || leaf->has_before_trigger) &&
		!ExecPartitionCheck(info, slot, sink->estate, false))
	{
		flush_ahead_of(sink, slot);
		ExecPartitionCheckEmitError(info, slot, sink->estate);
	}
}

/* Takes a row up to the point of storing it. Returns its leaf, or NULL if a trigger took it. */
static Leaf *
prepare_row(Sink *sink, TupleTableSlot **slot)
{
	Leaf *leaf = route_row(sink, slot);

	if (leaf->one_at_a_time)
		flush_ahead_of(sink, *slot);
	if (leaf->has_before_trigger && !ExecBRInsertTriggers(sink->estate, leaf->info, *slot))
		return NULL;
	if (leaf->has_instead_trigger)
	{
		ExecIRInsertTriggers(sink->estate, leaf->info, *slot);
		sink->rows_loaded++;
		load_used_route(sink->load, ROUTE_COPY);
		return NULL;
	}
	if (leaf->has_generated)
		ExecComputeStoredGenerated(leaf->info, sink->estate, *slot, CMD_INSERT);
	check_row(sink, leaf, *slot);
	return leaf;
}

static void
take_row(Sink *sink, const TupleBatch *batch, uint32 row)
{
	const bool *missing =
		batch->missing != NULL ? batch->missing + (size_t) row * sink->column_count : NULL;
	DefaultsNeed need = defaults_look(sink->defaults, missing);
	HeapTupleData given = {.t_len = batch->lengths[row],
						   .t_tableOid = RelationGetRelid(sink->info->ri_RelationDesc),
						   .t_data = batch->tuples[row]};
	HeapTuple tuple = &given;

	CHECK_FOR_INTERRUPTS();
	if (need == DEFAULTS_IN_TURN)
		sink_flush(sink);
	sink->load->row = row;
	ResetPerTupleExprContext(sink->estate);
	ExecStoreHeapTuple(&given, sink->given, false);

	TupleTableSlot *slot = need != DEFAULTS_NONE ? fill_defaults(sink, missing) : sink->given;
	Leaf *leaf = prepare_row(sink, &slot);

	if (leaf != NULL && (slot != sink->given || leaf->has_before_trigger || leaf->has_generated))
	{
		MemoryContext caller = MemoryContextSwitchTo(sink->load->brief);

		/* A trigger or a default can give a value that lies in some other TOAST table. */
		tuple = ExecCopySlotHeapTuple(slot);
		leaf->rows.may_need_toast |= HeapTupleHasExternal(tuple);
		MemoryContextSwitchTo(caller);
	}
	ExecClearTuple(sink->given);
	if (leaf == NULL)
		return;
	add_rows(sink, leaf, &tuple->t_data, &tuple->t_len, row, 1);
	if (leaf->one_at_a_time || sink->waiting_rows == MAX_WAITING_ROWS ||
		sink->waiting_bytes >= MAX_WAITING_BYTES)
		sink_flush(sink);
}

/* A batch with no verifier was formed in the backend. */
static void
verify_rows(const TupleBatch *batch, uint32 first, uint32 count)
{
	if (batch->verifier != NULL)
		tuples_verify(batch->verifier, batch->tuples + first, batch->lengths + first, count);
}

/* How many rows from `first` on make a step and can be stored as they are. */
static uint32
count_plain_rows(Sink *sink, const TupleBatch *batch, uint32 first)
{
	const Leaf *leaf = sink->plain;

	if (leaf == NULL || batch->missing != NULL || sink->waiting_rows > 0 ||
		defaults_look(sink->defaults, NULL) != DEFAULTS_NONE)
		return 0;

	uint32 left = batch->rows - first;
	uint32 count = pages_capacity(&leaf->store.pages, batch->lengths + first, left, STEP_PAGES);

	/* A short last step would not be worth the page route. */
	if (left - count < count / 4)
		count = left;
	verify_rows(batch, first, count);
	for (uint32 i = 0; i < count && leaf->not_null != NULL; i++)
		if (!leaf_has_required_values(leaf, batch->tuples[first + i]))
			return i;
	return count;
}

uint32
sink_take(Sink *sink, const TupleBatch *batch, uint32 first)
{
	uint32 count = count_plain_rows(sink, batch, first);

	if (count > 0)
	{
		add_rows(sink, sink->plain, batch->tuples + first, batch->lengths + first, first, count);
		sink_flush(sink);
		return first + count;
	}
	count = Min(batch->rows - first, STEP_ROWS);
	verify_rows(batch, first, count);
	for (uint32 row = first; row < first + count; row++)
		take_row(sink, batch, row);
	return first + count;
}

int64
sink_rows_loaded(const Sink *sink)
{
	return sink->rows_loaded;
}

void
sink_fire_after_statement(Sink *sink)
{
	ExecASInsertTriggers(sink->estate, sink->info, sink->modify->mt_transition_capture);
}

void
sink_end(Sink *sink)
{
	const FdwRoutine *wrapper = sink->info->ri_FdwRoutine;
	ListCell *cell;

	foreach (cell, sink->leaves)
		leaf_end(lfirst(cell));
	if (wrapper != NULL && wrapper->EndForeignInsert != NULL)
		wrapper->EndForeignInsert(sink->estate, sink->info);
	if (sink->routing != NULL)
		ExecCleanupTupleRouting(sink->modify, sink->routing);
}
