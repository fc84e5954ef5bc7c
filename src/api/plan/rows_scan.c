/*
 * GpuRows: gives the rows of a _rows function as its reader makes them.
 *
 * A function scan stores every row, and so can repeat them. This node stores them too when the
 * executor says that it may rewind or go backwards. A correlated subquery can rescan it without
 * such a warning, so it also keeps any result that fits in work_mem. A larger one is then read a
 * second time, from the same values of the arguments, and stored for good.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

#include "api/plan/plan.h"
#include "api/rows_call.h"
#include "base/compat.h"
#include "row/condition.h"

#define MAX_ARGUMENTS 4

/* More than a tuplestore spends on a row beyond its bytes, which it may round up to double. */
#define STORED_ROW_OVERHEAD 64

typedef enum Keeping
{
	KEEP_NOTHING,
	KEEP_WHILE_SMALL,
	KEEP_ALL
} Keeping;

typedef struct RowsScan
{
	CustomScanState node;
	SetExprState *function;
	RowsCall *call;
	int columns;      /* of the function */
	int used_columns; /* up to the last that the query reads */
	bool has_ordinality;
	bool has_whole_row;
	bool goes_backwards;
	bool may_stop_early;
	Keeping usual_keeping;

	ExprContext *arguments_context; /* holds their values, and the source */
	NullableDatum arguments[MAX_ARGUMENTS];
	bool borrows_source; /* from another node of the plan */
	bool has_arguments;

	List *pushed; /* the conditions that kernels test first */

	bool is_started;
	Reader *reader; /* NULL once it has given all its rows */
	const TupleBatch *batch;
	uint32 given;
	int64 ordinal;
	HeapTupleData tuple;
	TupleTableSlot *read_slot;

	Keeping keeping;
	Tuplestorestate *store; /* every row so far, or NULL */
	int64 stored_bytes;
	TupleTableSlot *stored_slot;
	Usage usage;
} RowsScan;

static int
count_used_columns(const Plan *plan, int columns)
{
	Bitmapset *used = NULL;

	pull_varattnos((Node *) plan->targetlist, INDEX_VAR, &used);
	pull_varattnos((Node *) plan->qual, INDEX_VAR, &used);
	while (columns > 0 && !bms_is_member(columns - FirstLowInvalidHeapAttributeNumber, used))
		columns--;
	return columns;
}

bool
depends_on(Node *expression, Bitmapset *parameters)
{
	if (expression == NULL)
		return false;
	if (IsA(expression, Param) && ((Param *) expression)->paramkind == PARAM_EXEC)
		return bms_is_member(((Param *) expression)->paramid, parameters);

	/* A subquery may read any parameter. */
	return IsA(expression, SubPlan) || expression_tree_walker(expression, depends_on, parameters);
}

/*
 * Ordinality counts the rows that a filter would drop. In a lateral join documents are mostly
 * small, and the filter would be compiled and launched for each. Nor may the filter change between
 * rescans, which are served from the rows that were stored.
 */
static List *
conditions_for_kernels(const RowsScan *scan, const CustomScan *plan, TupleDesc desc)
{
	const Plan *node = &plan->scan.plan;
	Bitmapset *changing = bms_is_empty(node->extParam) ? NULL : node->allParam;
	List *pushed = NIL;
	ListCell *cell;

	if (scan->has_ordinality || list_nth_int(plan->custom_private, ROWS_PRIVATE_IS_LATERAL))
		return NIL;
	foreach (cell, node->qual)
		if (condition_is_simple(lfirst(cell), desc) && !depends_on(lfirst(cell), changing))
			pushed = lappend(pushed, lfirst(cell));
	return pushed;
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	RowsScan *scan = (RowsScan *) node;
	const CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	FuncExpr *call = linitial(plan->custom_exprs);
	int columns = list_nth_int(plan->custom_private, ROWS_PRIVATE_COLUMNS);
	TupleDesc desc =
		BlessTupleDesc(ExecTypeFromTL(list_truncate(list_copy(plan->custom_scan_tlist), columns)));

	/* This also checks the right to execute the function. */
	scan->arguments_context = CreateExprContext(estate);
	scan->function = ExecInitTableFunctionResult(&call->xpr, scan->arguments_context, &node->ss.ps);
	scan->call = rows_call_create(list_nth_int(plan->custom_private, ROWS_PRIVATE_FORMAT),
								  exprType(linitial(call->args)), desc);
	scan->columns = columns;
	scan->used_columns = count_used_columns(&plan->scan.plan, columns);
	scan->has_whole_row = list_nth_int(plan->custom_private, ROWS_PRIVATE_HAS_WHOLE_ROW);
	scan->has_ordinality = !scan->has_whole_row && list_length(plan->custom_scan_tlist) > columns;
	scan->pushed = conditions_for_kernels(scan, plan, desc);
	scan->read_slot = ExecInitExtraTupleSlot(estate, desc, &TTSOpsHeapTuple);
	scan->stored_slot = ExecInitExtraTupleSlot(estate, desc, &TTSOpsMinimalTuple);
	memset(node->ss.ss_ScanTupleSlot->tts_isnull, true, columns * sizeof(bool));

	Node *source = linitial(((FuncExpr *) scan->function->expr)->args);

	scan->borrows_source =
		get_typlen(exprType(source)) == -1 && depends_on(source, plan->scan.plan.allParam);
	scan->may_stop_early = list_nth_int(plan->custom_private, ROWS_PRIVATE_MAY_STOP_EARLY);
	scan->goes_backwards = flags & EXEC_FLAG_BACKWARD;
	scan->usual_keeping = scan->goes_backwards ? KEEP_ALL
						  : list_nth_int(plan->custom_private, ROWS_PRIVATE_IS_LATERAL)
							  ? KEEP_NOTHING
						  : flags & EXEC_FLAG_REWIND ? KEEP_ALL
													 : KEEP_WHILE_SMALL;
}

static void
evaluate_arguments(RowsScan *scan)
{
	ListCell *cell;

	ResetExprContext(scan->arguments_context);
	foreach (cell, scan->function->args)
	{
		NullableDatum *argument = &scan->arguments[foreach_current_index(cell)];

		argument->value =
			ExecEvalExprSwitchContext(lfirst(cell), scan->arguments_context, &argument->isnull);
	}
	scan->has_arguments = true;

	/* stop_reader() may read the source after the row that it came from has gone. */
	NullableDatum *source = &scan->arguments[0];

	if (scan->borrows_source && !source->isnull)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(scan->arguments_context->ecxt_per_tuple_memory);

		source->value = datumCopy(source->value, false, -1);
		MemoryContextSwitchTo(caller);
	}
}

static void
start_reader(RowsScan *scan)
{
	scan->keeping = scan->has_arguments ? KEEP_ALL : scan->usual_keeping;
	if (!scan->has_arguments)
		evaluate_arguments(scan);

	MemoryContext caller = MemoryContextSwitchTo(scan->node.ss.ps.state->es_query_cxt);

	if (scan->keeping != KEEP_NOTHING)
		scan->store = tuplestore_begin_heap(scan->goes_backwards, false, work_mem);
	scan->stored_bytes = 0;
	MemoryContextSwitchTo(scan->arguments_context->ecxt_per_tuple_memory);
	scan->reader = rows_call_start(scan->call, scan->arguments);
	if (scan->reader != NULL && scan->may_stop_early)
		reader_begin_small(scan->reader);
	if (scan->reader != NULL && scan->pushed != NIL)
		reader_set_filter(scan->reader,
						  condition_compile(scan->pushed, scan->read_slot->tts_tupleDescriptor,
											scan->arguments_context));
	MemoryContextSwitchTo(caller);
	scan->batch = NULL;
	scan->is_started = true;
}

static void
stop_reader(RowsScan *scan)
{
	if (scan->reader != NULL)
	{
		reader_confirm(scan->reader);
		reader_stop(scan->reader);
	}
	scan->reader = NULL;
}

static void
drop_store(RowsScan *scan)
{
	ExecClearTuple(scan->stored_slot);
	if (scan->store != NULL)
		tuplestore_end(scan->store);
	scan->store = NULL;
}

static bool
next_batch(RowsScan *scan)
{
	MemoryContext caller = MemoryContextSwitchTo(scan->arguments_context->ecxt_per_tuple_memory);

	scan->batch = next_batch_with_usage(scan->reader, &scan->usage);
	scan->given = 0;
	if (scan->batch == NULL)
		stop_reader(scan);
	MemoryContextSwitchTo(caller);
	return scan->batch != NULL;
}

static void
keep_row(RowsScan *scan)
{
	scan->stored_bytes += 2 * (int64) scan->tuple.t_len + STORED_ROW_OVERHEAD;
	if (scan->keeping == KEEP_WHILE_SMALL && scan->stored_bytes > (int64) work_mem * 1024 / 2)
		drop_store(scan);
	else
		tuplestore_puttuple(scan->store, &scan->tuple);
}

static TupleTableSlot *
read_row(RowsScan *scan)
{
	if (scan->reader == NULL ||
		((scan->batch == NULL || scan->given == scan->batch->rows) && !next_batch(scan)))
		return NULL;
	scan->tuple.t_len = scan->batch->lengths[scan->given];
	scan->tuple.t_data = scan->batch->tuples[scan->given++];
	if (scan->store != NULL)
		keep_row(scan);
	return ExecStoreHeapTuple(&scan->tuple, scan->read_slot, false);
}

/* A row of the function, from the store or from the reader; NULL at either end. */
static TupleTableSlot *
next_row(RowsScan *scan, bool forward)
{
	Tuplestorestate *store = scan->store;

	scan->ordinal += forward ? 1 : -1;
	if (store != NULL && !(forward && tuplestore_ateof(store)))
	{
		/* From its end, the store's first step back is to the row just given. */
		if (tuplestore_ateof(store) && scan->reader != NULL)
			tuplestore_advance(store, false);
		if (tuplestore_gettupleslot(store, forward, false, scan->stored_slot))
			return scan->stored_slot;
	}
	return forward ? read_row(scan) : NULL;
}

static void
fill_scan_slot(RowsScan *scan, TupleTableSlot *row, TupleTableSlot *slot)
{
	ExecClearTuple(slot);
	slot_getsomeattrs(row, scan->used_columns);
	for (int i = 0; i < scan->used_columns; i++)
	{
		slot->tts_values[i] = row->tts_values[i];
		slot->tts_isnull[i] = row->tts_isnull[i];
	}
	if (scan->has_ordinality || scan->has_whole_row)
	{
		MemoryContext caller =
			MemoryContextSwitchTo(scan->node.ss.ps.ps_ExprContext->ecxt_per_tuple_memory);

		slot->tts_values[scan->columns] =
			scan->has_ordinality ? Int64GetDatum(scan->ordinal) : ExecFetchSlotHeapTupleDatum(row);
		slot->tts_isnull[scan->columns] = false;
		MemoryContextSwitchTo(caller);
	}
	ExecStoreVirtualTuple(slot);
}

/* Not ExecScan(): under EvalPlanQual it takes a scan of no table for a pushed-down join. */
static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	RowsScan *scan = (RowsScan *) node;
	PlanState *plan = &node->ss.ps;
	ExprContext *context = plan->ps_ExprContext;
	TupleTableSlot *row;

	if (!scan->is_started)
		start_reader(scan);
	context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;
	while ((row = next_row(scan, !ScanDirectionIsBackward(plan->state->es_direction))) != NULL)
	{
		ResetExprContext(context);
		fill_scan_slot(scan, row, context->ecxt_scantuple);
		if (ExecQual(plan->qual, context))
			return plan->ps_ProjInfo != NULL ? ExecProject(plan->ps_ProjInfo)
											 : context->ecxt_scantuple;
		InstrCountFiltered1(plan, 1);
		CHECK_FOR_INTERRUPTS();
	}
	return NULL;
}

static void
rescan(CustomScanState *node)
{
	RowsScan *scan = (RowsScan *) node;
	Bitmapset *changed = node->ss.ps.chgParam;

	scan->ordinal = 0;
	if (changed != NULL && depends_on((Node *) scan->function->expr, changed))
		scan->has_arguments = false;
	if (scan->has_arguments && scan->store != NULL)
	{
		tuplestore_rescan(scan->store);
		return;
	}
	stop_reader(scan);
	drop_store(scan);
	scan->is_started = false;
}

static void
end_scan(CustomScanState *node)
{
	RowsScan *scan = (RowsScan *) node;

	/*
	 * Stopping may read on in the source. No snapshot is active when a cursor is closed by COMMIT
	 * or by a client's message, and a later one could show another large object.
	 */
	PushActiveSnapshot(node->ss.ps.state->es_snapshot);
	stop_reader(scan);
	drop_store(scan);
	rows_call_end(scan->call);
	PopActiveSnapshot();
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	RowsScan *scan = (RowsScan *) node;
	FuncExpr *call = (FuncExpr *) scan->function->expr;

	if (explain->verbose)
		explain_expression("Function Call", (Node *) call, node, ancestors, explain);
	else
		ExplainPropertyText("Function", get_func_name(call->funcid), explain);
	if (scan->pushed != NIL)
		explain_expression("Device Filter", (Node *) make_ands_explicit(scan->pushed), node,
						   ancestors, explain);
	explain_usage(scan->usage, explain);
}

static const CustomExecMethods exec_methods = {.CustomName = "GpuRows",
											   .BeginCustomScan = begin_scan,
											   .ExecCustomScan = execute_scan,
											   .EndCustomScan = end_scan,
											   .ReScanCustomScan = rescan,
											   .ExplainCustomScan = explain_scan};

static Node *
create_state(CustomScan *plan)
{
	return state_for_scan(sizeof(RowsScan), &exec_methods);
}

const CustomScanMethods rows_scan_methods = {.CustomName = "GpuRows",
											 .CreateCustomScanState = create_state};
