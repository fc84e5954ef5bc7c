/* Takes the batches of a target that needs a real INSERT. */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"

#include "base/settings.h"
#include "store/insert/statement.h"

#define STEP_ROWS 1024

InsertLoad *
insert_begin(const Target *target, const ConflictOptions *conflict, FormatKind format)
{
	InsertLoad *load = palloc(sizeof(InsertLoad));

	*load = (InsertLoad){.target = target,
						 .action = conflict->action,
						 .arbiter = conflict_find_arbiter(conflict, target->rel),
						 .format = format,
						 .reason = target->needs_insert,
						 .spool = row_spool_create(target),
						 .estate = CreateExecutorState()};
	load->slot =
		ExecInitExtraTupleSlot(load->estate, RelationGetDescr(target->rel), &TTSOpsHeapTuple);
	load->where = ExecInitQual(target->where, NULL);
	pull_varattnos((Node *) target->where, target->range_index, &load->where_attnums);
	return load;
}

/* COPY would show its WHERE a column's default, but here defaults come later, in the statement. */
static void
check_where_has_values(const InsertLoad *load)
{
	TupleDesc desc = RelationGetDescr(load->target->rel);
	Bitmapset *lacking = bms_copy(load->where_attnums);
	ListCell *cell;

	foreach (cell, load->target->attnums)
		if (row_spool_presence(load->spool, foreach_current_index(cell)) == IN_EVERY_ROW)
			lacking =
				bms_del_member(lacking, lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if ((bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, lacking) ||
			 bms_is_member(-FirstLowInvalidHeapAttributeNumber, lacking)) &&
			!attribute->attisdropped && build_column_default(load->target->rel, i + 1) != NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("WHERE cannot test the default of column \"%s\" in this load",
						   NameStr(attribute->attname)));
	}
	bms_free(lacking);
}

void
insert_start(InsertLoad *load, const TupleBatch *batch)
{
	load->batch = batch;
	load->rows_before = load->rows_seen;
	load->rows_seen += batch->rows;
	load->next_row = 0;
	row_spool_note_columns(load->spool, batch->missing, batch->rows);
	if (load->where != NULL)
		check_where_has_values(load);
}

static bool
passes_where(InsertLoad *load, HeapTuple tuple)
{
	ExprContext *context = GetPerTupleExprContext(load->estate);

	context->ecxt_scantuple = ExecStoreHeapTuple(tuple, load->slot, false);
	return ExecQualAndReset(load->where, context);
}

void
insert_spool_row(InsertLoad *load, Reader *reader, uint32 row, bool is_repeat)
{
	const TupleBatch *batch = load->batch;
	size_t columns = list_length(load->target->attnums);

	row_spool_add(load->spool,
				  &(HeapTupleData){.t_len = batch->lengths[row], .t_data = batch->tuples[row]},
				  batch->missing != NULL ? batch->missing + row * columns : NULL,
				  (SpoolEntry){reader_row_place(reader, row), load->rows_before + row, is_repeat});
}

bool
insert_step(InsertLoad *load, Reader *reader, uint32 *row)
{
	const TupleBatch *batch = load->batch;
	uint32 first = load->next_row;

	load->next_row = Min(first + STEP_ROWS, batch->rows);
	for (*row = first; *row < load->next_row; (*row)++)
	{
		HeapTupleData tuple = {.t_len = batch->lengths[*row],
							   .t_tableOid = RelationGetRelid(load->target->rel),
							   .t_data = batch->tuples[*row]};

		if (load->where == NULL || passes_where(load, &tuple))
			insert_spool_row(load, reader, *row, false);
		else
			load->rows_excluded++;
	}
	return load->next_row < batch->rows;
}

/* Each statement checks its own foreign keys as it ends. In a cycle, one has to go first. */
static void
run_after_referenced(InsertLoad **loads, int count, InsertLoad *load)
{
	ListCell *cell;

	if (load->has_run)
		return;
	load->has_run = true;
	foreach (cell, copyObject(RelationGetFKeyList(load->target->rel)))
		for (int i = 0; i < count; i++)
			if (loads[i] != NULL && RelationGetRelid(loads[i]->target->rel) ==
										lfirst_node(ForeignKeyCacheInfo, cell)->confrelid)
				run_after_referenced(loads, count, loads[i]);
	load->rows_loaded += statement_run(load);
}

void
inserts_finish(InsertLoad **loads, int count)
{
	for (int i = 0; i < count; i++)
		if (loads[i] != NULL)
			run_after_referenced(loads, count, loads[i]);
}

void
insert_end(InsertLoad *load)
{
	if (gpuxml_profile && load->has_run)
		ereport(NOTICE,
				errmsg("the load into \"%s\" gave %lld rows to an INSERT statement",
					   RelationGetRelationName(load->target->rel),
					   (long long) row_spool_count(load->spool)),
				load->reason != NULL ? errdetail("It took them all, because %s.", load->reason)
									 : 0);
	if (load->probe != NULL)
		key_probe_end(load->probe);
	row_spool_end(load->spool);
	ExecResetTupleTable(load->estate->es_tupleTable, false);
	FreeExecutorState(load->estate);
}
