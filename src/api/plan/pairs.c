/*
 * GpuPairs: gives the rows of gpu_align() and gpu_similar() while the device works on later ones. A
 * function scan would first store them all, which can take longer than a GPU takes to find them.
 *
 * The node stores them too where the executor may rewind or go backwards. If it is rescanned with
 * the same arguments and no such warning, it works them out once more and stores them then.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/plan/plan.h"
#include "base/compat.h"
#include "diagonal/pairs.h"

extern Datum gpu_align(PG_FUNCTION_ARGS);
extern Datum gpu_similar(PG_FUNCTION_ARGS);

typedef Pairs *PairsBegin(FunctionCallInfo fcinfo);

typedef struct PairsScan
{
	CustomScanState node;
	SetExprState *function;
	PairsBegin *begin;
	int flags;

	ExprContext *arguments_context; /* holds their values */
	bool has_arguments;

	MemoryContext context; /* of `pairs` and `store` */
	bool is_started;
	Pairs *pairs; /* NULL once it has given all its rows */
	Tuplestorestate *store;
	TupleTableSlot *stored_slot;
} PairsScan;

static PairsBegin *
begin_of(const Node *call)
{
	return is_call_of(call, "gpu_align", gpu_align)       ? align_pairs
		   : is_call_of(call, "gpu_similar", gpu_similar) ? similar_pairs
														  : NULL;
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list, List *clauses,
		  List *children)
{
	const RangeTblFunction *function = linitial(root->simple_rte_array[rel->relid]->functions);
	TupleDesc desc = get_expr_result_tupdesc(function->funcexpr, false);
	CustomScan *plan = scan_for_path(path, target_list, extract_actual_clauses(clauses, false),
									 &pairs_scan_methods);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);
		Var *value = makeVar(rel->relid, i + 1, column->atttypid, column->atttypmod,
							 column->attcollation, 0);

		plan->custom_scan_tlist =
			lappend(plan->custom_scan_tlist, makeTargetEntry((Expr *) value, i + 1, NULL, false));
	}
	plan->custom_exprs = list_make1(function->funcexpr);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "GpuPairs",
											   .PlanCustomPath = plan_scan};

/*
 * A row mark means that EvalPlanQual may ask for a row again, which only a function scan can give.
 */
void
pairs_replace_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table)
{
	const RangeTblFunction *function = linitial(table->functions);
	ListCell *cell;

	if (list_length(table->functions) > 1 || begin_of(function->funcexpr) == NULL ||
		table->funcordinality || get_plan_rowmark(root->rowMarks, rel->relid) != NULL ||
		uses_whole_row(rel))
		return;
	foreach (cell, rel->pathlist)
		if (((Path *) lfirst(cell))->pathtype == T_FunctionScan)
			lfirst(cell) = path_in_place_of(lfirst(cell), &path_methods);
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	PairsScan *scan = (PairsScan *) node;
	Expr *call = linitial(((CustomScan *) node->ss.ps.plan)->custom_exprs);

	/* This also checks the right to execute the function. */
	scan->arguments_context = CreateExprContext(estate);
	scan->function = ExecInitTableFunctionResult(call, scan->arguments_context, &node->ss.ps);
	scan->begin = begin_of((Node *) call);
	scan->flags = flags;
	scan->context = AllocSetContextCreate(CurrentMemoryContext, "GpuPairs", ALLOCSET_DEFAULT_SIZES);
	scan->stored_slot = ExecInitExtraTupleSlot(
		estate, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
}

static void
evaluate_arguments(PairsScan *scan)
{
	ListCell *cell;

	ResetExprContext(scan->arguments_context);
	foreach (cell, scan->function->args)
	{
		NullableDatum *argument = &scan->function->fcinfo->args[foreach_current_index(cell)];

		argument->value =
			ExecEvalExprSwitchContext(lfirst(cell), scan->arguments_context, &argument->isnull);
	}
	scan->has_arguments = true;
}

static void
start(PairsScan *scan)
{
	FunctionCallInfo fcinfo = scan->function->fcinfo;
	bool stores = scan->has_arguments || (scan->flags & (EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD));

	if (!scan->has_arguments)
		evaluate_arguments(scan);
	scan->is_started = true;
	for (int i = 0; i < fcinfo->nargs; i++)
		if (fcinfo->args[i].isnull)
			return;

	MemoryContext caller = MemoryContextSwitchTo(scan->context);

	scan->pairs = scan->begin(fcinfo);
	if (stores)
	{
		scan->store = tuplestore_begin_heap(scan->flags & EXEC_FLAG_BACKWARD, false, work_mem);
		pairs_store(scan->pairs, scan->store, scan->stored_slot->tts_tupleDescriptor);
		scan->pairs = NULL;
	}
	MemoryContextSwitchTo(caller);
}

static bool
next_row(PairsScan *scan, TupleTableSlot *slot)
{
	bool forward = !ScanDirectionIsBackward(scan->node.ss.ps.state->es_direction);

	ExecClearTuple(slot);
	if (scan->store != NULL)
	{
		if (!tuplestore_gettupleslot(scan->store, forward, false, scan->stored_slot))
			return false;
		ExecCopySlot(slot, scan->stored_slot);
		return true;
	}
	if (scan->pairs != NULL && !scan->pairs->next(scan->pairs, slot->tts_values, slot->tts_isnull))
		scan->pairs = NULL;
	if (scan->pairs != NULL)
		ExecStoreVirtualTuple(slot);
	return scan->pairs != NULL;
}

/* Not ExecScan(): under EvalPlanQual it takes a scan of no table for a pushed-down join. */
static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	PairsScan *scan = (PairsScan *) node;
	PlanState *plan = &node->ss.ps;
	ExprContext *context = plan->ps_ExprContext;
	TupleTableSlot *slot = context->ecxt_scantuple = node->ss.ss_ScanTupleSlot;

	if (!scan->is_started)
		start(scan);
	while (next_row(scan, slot))
	{
		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		if (ExecQual(plan->qual, context))
			return plan->ps_ProjInfo != NULL ? ExecProject(plan->ps_ProjInfo) : slot;
		InstrCountFiltered1(plan, 1);
	}
	return NULL;
}

static void
stop(CustomScanState *node)
{
	PairsScan *scan = (PairsScan *) node;

	ExecClearTuple(scan->stored_slot);
	if (scan->store != NULL)
		tuplestore_end(scan->store);
	scan->store = NULL;
	scan->pairs = NULL;
	scan->is_started = false;
	MemoryContextReset(scan->context);
}

static void
rescan(CustomScanState *node)
{
	PairsScan *scan = (PairsScan *) node;
	Bitmapset *changed = node->ss.ps.chgParam;

	if (changed != NULL && depends_on((Node *) scan->function->expr, changed))
		scan->has_arguments = false;
	if (scan->has_arguments && scan->store != NULL)
		tuplestore_rescan(scan->store);
	else
		stop(node);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	FuncExpr *call = (FuncExpr *) ((PairsScan *) node)->function->expr;

	if (explain->verbose)
		explain_expression("Function Call", (Node *) call, node, ancestors, explain);
	else
		ExplainPropertyText("Function", get_func_name(call->funcid), explain);
}

static const CustomExecMethods exec_methods = {.CustomName = "GpuPairs",
											   .BeginCustomScan = begin_scan,
											   .ExecCustomScan = execute_scan,
											   .EndCustomScan = stop,
											   .ReScanCustomScan = rescan,
											   .ExplainCustomScan = explain_scan};

static Node *
create_state(CustomScan *plan)
{
	return state_for_scan(sizeof(PairsScan), &exec_methods);
}

const CustomScanMethods pairs_scan_methods = {.CustomName = "GpuPairs",
											  .CreateCustomScanState = create_state};
