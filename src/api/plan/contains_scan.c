/*
 * GpuContains: a sequential scan that reads ahead.
 *
 *   heap ──► earlier conditions ──► batch ──► kernels ──► later conditions ──► projection
 *
 * The first batches are small, so that LIMIT and EXISTS read little and start no device. They also
 * show how much text the table holds, which settles the device. From then on one batch is filled
 * while the device searches the other.
 *
 * For gpu_matches() the node drops no rows. It leaves each row's keywords with the keyword set,
 * where the function finds them if it is called with that very text, and otherwise searches by
 * itself.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"

#include "api/plan/plan.h"
#include "api/plan/row_batch.h"
#include "base/compat.h"
#include "base/settings.h"
#include "text/search.h"

#define FIRST_BATCH_SIZE ((size_t) 16 * 1024)
#define BATCH_GROWTH 4
#define SETTLING_BATCH_SIZE ((size_t) 1024 * 1024)

/* Copying rows is the larger part of the work, and is fastest into memory that stays in cache. */
#define USUAL_BATCH_SIZE ((size_t) 4 * 1024 * 1024)

/* Reading in one direction, from the start of the scan or from where it turned. */
typedef struct Pass
{
	ScanDirection direction;
	size_t batch_size; /* of the next batch */
	bool is_settled;
	bool at_end;
	double rows_read;
	double bytes_read;

	/* The row that the heap scan is on, or NULL; and its text, unless a batch has it. */
	HeapTuple row;
	text *value;

	RowBatch *searching;
	RowBatch *giving;
	uint32 given;
	uint32 chosen;
	KeywordLists lists; /* of `giving`, for gpu_matches() */
} Pass;

typedef struct ContainsScan
{
	CustomScanState node;
	ExprState *earlier;
	ExprState *condition; /* only for EvalPlanQual */
	ExprState *keywords;
	ExprState *document;
	ExprState *options;
	AttrNumber column; /* if that is all the document is */
	bool lists_matches;
	Verdict wanted;
	int expected_rows;

	ExprContext *reading; /* for the row that the heap scan is on */
	Matcher *matcher;
	bool has_keywords;
	bool has_null_argument;
	bool is_resting; /* the matcher has finished a pass, and its run may be gone */
	int run_number;
	RowBatch batches[2];
	Pass pass;
	HeapTupleData current; /* the row last given; t_data is NULL at either end */
	Usage usage;
} ContainsScan;

static void
forget_foreseen(ContainsScan *scan)
{
	if (scan->lists_matches && scan->matcher->set != NULL)
		scan->matcher->set->foreseen.text = 0;
}

static void
begin_pass(ContainsScan *scan, ScanDirection direction)
{
	forget_foreseen(scan);
	if (scan->pass.searching != NULL)
		run_wait(scan->matcher->run);
	scan->pass = (Pass){.direction = direction, .batch_size = FIRST_BATCH_SIZE};
}

/*
 * PostgreSQL has compiled the expressions for a virtual slot, which has no system columns. The
 * kind of slot stays open, since EvalPlanQual supplies its own for a table that it has locked. The
 * row of any other table it fetches into the scan's slot, which must then be able to pin a buffer.
 */
static void
scan_heap_tuples(ScanState *state)
{
	PlanState *plan = &state->ps;
	Relation rel = state->ss_currentRelation;
	bool is_recheck = plan->state->es_epq_active != NULL;

	ExecInitScanTupleSlot(plan->state, state, RelationGetDescr(rel),
						  is_recheck ? table_slot_callbacks(rel) : &TTSOpsHeapTuple);
	plan->scanopsfixed = false;
	plan->subPlan = NIL;
	ExecAssignScanProjectionInfo(state);
	plan->qual = ExecInitQual(plan->plan->qual, plan);
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	ContainsScan *scan = (ContainsScan *) node;
	PlanState *parent = &node->ss.ps;
	const CustomScan *plan = (CustomScan *) parent->plan;
	Expr *condition = llast(plan->custom_exprs);
	const FuncExpr *call = contains_call_in(condition);
	Expr *document = lsecond(call->args);

	scan_heap_tuples(&node->ss);
	scan->earlier = ExecInitQual(list_delete_last(list_copy(plan->custom_exprs)), parent);

	/* This also checks the right to execute the function. */
	scan->lists_matches = call->funcresulttype != BOOLOID;
	scan->condition = ExecInitQual(scan->lists_matches ? NIL : list_make1(condition), parent);
	scan->keywords = ExecInitExpr(linitial(call->args), parent);
	scan->document = ExecInitExpr(document, parent);
	scan->options = ExecInitExpr(lthird(call->args), parent);
	while (IsA(document, RelabelType))
		document = ((RelabelType *) document)->arg;
	scan->column = IsA(document, Var) ? ((Var *) document)->varattno : InvalidAttrNumber;
	scan->wanted = is_notclause(condition) ? VERDICT_FALSE : VERDICT_TRUE;
	scan->expected_rows = linitial_int(plan->custom_private);

	scan->reading = CreateExprContext(estate);
	scan->reading->ecxt_scantuple =
		ExecInitExtraTupleSlot(estate, parent->scandesc, &TTSOpsHeapTuple);
	scan->matcher = matcher_create(estate->es_query_cxt);
	begin_pass(scan, ForwardScanDirection);
}

/* No batch may be in use. */
static void
choose_device(ContainsScan *scan, double bytes)
{
	Matcher *matcher = scan->matcher;
	RunStats stats = matcher->run != NULL ? matcher->run->stats : (RunStats){0};

	search_choose_device(matcher, bytes);
	scan->is_resting = false;
	if (scan->run_number == matcher->run_number)
		return;
	matcher->run->stats = stats;
	row_batch_init(&scan->batches[0], matcher->run);
	row_batch_init(&scan->batches[1], matcher->run);
	scan->run_number = matcher->run_number;
}

static void
finish_search(ContainsScan *scan)
{
	forget_foreseen(scan);
	if (scan->matcher->run == NULL || scan->is_resting)
		return;
	matcher_finish(scan->matcher);
	scan->is_resting = true;
}

/* Like the function, the node looks at keywords and options only once it has a text. */
static void
read_keywords(ContainsScan *scan)
{
	bool no_keywords;
	bool no_options;
	Datum keywords = ExecEvalExpr(scan->keywords, scan->reading, &no_keywords);
	Datum options = ExecEvalExpr(scan->options, scan->reading, &no_options);

	scan->has_null_argument = no_keywords || no_options;

	/* For gpu_matches() the rows still have to come, and the function will not be called. */
	if (scan->has_null_argument && scan->lists_matches)
	{
		keywords = PointerGetDatum(construct_empty_array(TEXTOID));
		options = DirectFunctionCall1(jsonb_in, CStringGetDatum("{}"));
		scan->has_null_argument = false;
	}
	if (scan->has_null_argument)
		return;
	matcher_set_keywords(scan->matcher, keywords, search_options(DatumGetJsonbP(options), true));
	choose_device(scan, 0);
	scan->has_keywords = true;
}

/* The slot is of another kind only where EvalPlanQual runs the whole scan, as in a subquery. */
static void
store_row(HeapTuple row, TupleTableSlot *slot)
{
	if (likely(TTS_IS_HEAPTUPLE(slot)))
		ExecStoreHeapTuple(row, slot, false);
	else
		ExecForceStoreHeapTuple(row, slot, false);
	slot->tts_tid = row->t_self;
	slot->tts_tableOid = row->t_tableOid;
}

/* A row's text as a batch must hold it, or NULL if the row is out already. */
static inline text *
text_of_row(ContainsScan *scan, HeapTuple row)
{
	ExprContext *reading = scan->reading;
	Datum value;
	bool is_null;

	if (scan->earlier != NULL || scan->column == InvalidAttrNumber)
	{
		ResetExprContext(reading);
		store_row(row, reading->ecxt_scantuple);
		if (!ExecQual(scan->earlier, reading))
			return NULL;
		value = ExecEvalExprSwitchContext(scan->document, reading, &is_null);
	}
	else
	{
		value = heap_getattr(row, scan->column, scan->node.ss.ps.scandesc, &is_null);
		if (!is_null && scan->has_keywords && !scan->matcher->set->respelled &&
			!VARATT_IS_EXTERNAL(DatumGetPointer(value)) &&
			!VARATT_IS_COMPRESSED(DatumGetPointer(value)))
			return (text *) DatumGetPointer(value);
		ResetExprContext(reading);
	}
	if (is_null && !scan->lists_matches)
		return NULL;

	MemoryContext caller = MemoryContextSwitchTo(reading->ecxt_per_tuple_memory);
	text *prepared = NULL;

	if (!scan->has_keywords)
		read_keywords(scan);
	if (scan->has_keywords)
		prepared = search_prepare_text(scan->matcher,
									   is_null ? cstring_to_text("") : DatumGetTextPP(value));
	MemoryContextSwitchTo(caller);
	return prepared;
}

/* Moves to a row that no batch has yet. False at the end. */
static inline bool
find_row(ContainsScan *scan)
{
	Pass *pass = &scan->pass;

	while (pass->value == NULL)
	{
		if (pass->at_end || scan->has_null_argument)
			return false;
		CHECK_FOR_INTERRUPTS();
		pass->row = heap_getnext(scan->node.ss.ss_currentScanDesc, pass->direction);
		pass->at_end = pass->row == NULL;
		if (!pass->at_end)
			pass->value = text_of_row(scan, pass->row);
		pass->rows_read++;
	}
	return true;
}

/* find_row() has found its first row. */
static void
fill_batch(ContainsScan *scan, RowBatch *batch)
{
	Pass *pass = &scan->pass;
	Run *run = scan->matcher->run;
	size_t most = Min(run_batch_size(run), gpuxml_batch_size > 0 ? SIZE_MAX : USUAL_BATCH_SIZE);
	double began = clock_ms();

	row_batch_begin(batch, Min(pass->batch_size, most), pass->row, pass->value);
	while (find_row(scan) && row_batch_add(batch, pass->row, pass->value))
		pass->value = NULL;
	pass->bytes_read += (double) batch->text_bytes;
	pass->batch_size = pass->is_settled ? SIZE_MAX : pass->batch_size * BATCH_GROWTH;
	run->stats.read_ms += clock_ms() - began;
}

static void
search_batch(ContainsScan *scan, RowBatch *batch)
{
	row_batch_upload(batch);
	if (scan->lists_matches)
		search_begin_lists(scan->matcher, &batch->texts);
	else
		search_begin_verdicts(scan->matcher, &batch->texts);
	scan->pass.searching = batch;
	scan->usage.device = run_device_name(scan->matcher->run);
	scan->usage.batches++;
}

/* Returns how many rows pass, which are then the batch's first. */
static uint32
keep_wanted_rows(ContainsScan *scan, RowBatch *batch)
{
	const uint32 *verdicts = search_verdicts(scan->matcher);
	uint32 chosen = 0;

	for (uint32 i = 0; i < batch->texts.count; i++)
	{
		batch->rows[chosen] = batch->rows[i];
		chosen += verdicts[i] == scan->wanted;
	}
	InstrCountFiltered2(scan, batch->texts.count - chosen);
	return chosen;
}

/* Waits for the batch being searched, whose rows are given next. */
static void
take_verdicts(ContainsScan *scan)
{
	Pass *pass = &scan->pass;
	RowBatch *batch = pass->searching;

	if (scan->lists_matches)
		pass->lists = search_lists(scan->matcher);
	pass->chosen = scan->lists_matches ? batch->texts.count : keep_wanted_rows(scan, batch);
	pass->searching = NULL;
	pass->giving = batch;
	pass->given = 0;
}

static bool
next_batch(ContainsScan *scan)
{
	Pass *pass = &scan->pass;

	if (pass->searching == NULL)
	{
		if (scan->is_resting && scan->has_keywords && !pass->at_end)
			choose_device(scan, 0);
		if (!find_row(scan))
		{
			finish_search(scan);
			return false;
		}
		if (!pass->is_settled)
		{
			double rows_left = Max(scan->expected_rows - pass->rows_read, pass->rows_read);

			pass->is_settled = pass->batch_size >= SETTLING_BATCH_SIZE;
			choose_device(scan, VARSIZE_ANY(pass->value) +
									(pass->is_settled ? rows_left / pass->rows_read : 1) *
										pass->bytes_read);
		}
		else
			matcher_between_batches(scan->matcher);
		fill_batch(scan, &scan->batches[0]);
		search_batch(scan, &scan->batches[0]);
	}

	RowBatch *other = &scan->batches[pass->searching == &scan->batches[0]];
	bool overlaps = pass->is_settled && scan->matcher->run->type != DEVICE_HOST && find_row(scan);

	if (overlaps)
		fill_batch(scan, other);
	take_verdicts(scan);
	if (overlaps)
		search_batch(scan, other);
	return true;
}

/* A cursor has changed direction: the heap scan goes back over what it has read ahead. */
static void
turn_around(ContainsScan *scan, ScanDirection direction)
{
	HeapTuple row = scan->pass.row;

	begin_pass(scan, direction);
	while (scan->current.t_data != NULL &&
		   (row == NULL || !ItemPointerEquals(&row->t_self, &scan->current.t_self)))
	{
		CHECK_FOR_INTERRUPTS();
		row = heap_getnext(scan->node.ss.ss_currentScanDesc, direction);
		if (row == NULL)
			elog(ERROR, "the cursor's current row has gone from its scan");
	}
}

/* The text's address identifies it, since nothing else can be there until the next row. */
static void
foresee_matches(ContainsScan *scan, uint32 row)
{
	const Matcher *matcher = scan->matcher;
	KeywordLists lists = scan->pass.lists;
	bool is_null;
	Datum value = slot_getattr(scan->node.ss.ss_ScanTupleSlot, scan->column, &is_null);

	matcher->set->foreseen =
		(Foreseen){is_null ? 0 : value, matcher->options.whole_word, matcher->options.html,
				   lists.numbers + lists.starts[row], lists.starts[row + 1] - lists.starts[row]};
}

static TupleTableSlot *
next_row(ScanState *state)
{
	ContainsScan *scan = (ContainsScan *) state;
	EState *estate = state->ps.state;
	Pass *pass = &scan->pass;

	forget_foreseen(scan);
	if (state->ss_currentScanDesc == NULL)
		state->ss_currentScanDesc =
			table_beginscan(state->ss_currentRelation, estate->es_snapshot, 0, NULL);
	if (estate->es_direction != pass->direction)
		turn_around(scan, estate->es_direction);
	while (pass->given == pass->chosen)
	{
		ExecClearTuple(state->ss_ScanTupleSlot);
		scan->current.t_data = NULL;
		if (!next_batch(scan))
			return state->ss_ScanTupleSlot;
	}

	const BatchRow *row = &pass->giving->rows[pass->given++];

	scan->current =
		(HeapTupleData){.t_len = row->length,
						.t_self = row->place,
						.t_tableOid = RelationGetRelid(state->ss_currentRelation),
						.t_data = (HeapTupleHeader) (pass->giving->memory + row->offset)};
	store_row(&scan->current, state->ss_ScanTupleSlot);
	if (scan->lists_matches && TTS_IS_HEAPTUPLE(state->ss_ScanTupleSlot))
		foresee_matches(scan, pass->given - 1);
	return state->ss_ScanTupleSlot;
}

/* For a row that was updated concurrently. ExecScan() checks the later conditions. */
static bool
recheck_row(ScanState *state, TupleTableSlot *slot)
{
	ContainsScan *scan = (ContainsScan *) state;
	ExprContext *context = state->ps.ps_ExprContext;

	context->ecxt_scantuple = slot;
	return ExecQual(scan->earlier, context) && ExecQual(scan->condition, context);
}

static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static void
rescan(CustomScanState *node)
{
	ContainsScan *scan = (ContainsScan *) node;

	begin_pass(scan, ForwardScanDirection);
	scan->current.t_data = NULL;
	if (node->ss.ps.chgParam != NULL)
		scan->has_keywords = scan->has_null_argument = false;
	if (node->ss.ss_currentScanDesc != NULL)
		table_rescan(node->ss.ss_currentScanDesc, NULL);
	ExecScanReScan(&node->ss);
}

static void
end_scan(CustomScanState *node)
{
	ContainsScan *scan = (ContainsScan *) node;

	finish_search(scan);
	if (node->ss.ss_currentScanDesc != NULL)
		table_endscan(node->ss.ss_currentScanDesc);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *parallel)
{
	return table_parallelscan_estimate(node->ss.ss_currentRelation, node->ss.ps.state->es_snapshot);
}

static void
join_shared(CustomScanState *node, shm_toc *contents, void *shared)
{
	node->ss.ss_currentScanDesc = table_beginscan_parallel(node->ss.ss_currentRelation, shared);
}

static void
begin_shared(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	table_parallelscan_initialize(node->ss.ss_currentRelation, shared,
								  node->ss.ps.state->es_snapshot);
	join_shared(node, parallel->toc, shared);
}

static void
restart_shared(CustomScanState *node, ParallelContext *parallel, void *shared)
{
	table_parallelscan_reinitialize(node->ss.ss_currentRelation, shared);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	List *conditions = list_copy(((CustomScan *) node->ss.ps.plan)->custom_exprs);
	Node *batched = llast(conditions);
	bool lists_matches = ((ContainsScan *) node)->lists_matches;
	const Instrumentation *counts = node->ss.ps.instrument;

	conditions = list_delete_last(conditions);
	if (conditions != NIL)
		explain_expression("Filter Before Batch", (Node *) make_ands_explicit(conditions), node,
						   ancestors, explain);
	explain_expression(lists_matches ? "Batch Search" : "Batch Filter", batched, node, ancestors,
					   explain);
	if (!lists_matches && explain->analyze && counts != NULL && counts->nloops > 0)
		ExplainPropertyFloat("Rows Removed by Batch Filter", NULL,
							 counts->nfiltered2 / counts->nloops, 0, explain);
	explain_usage(((ContainsScan *) node)->usage, explain);
}

static const CustomExecMethods exec_methods = {.CustomName = "GpuContains",
											   .BeginCustomScan = begin_scan,
											   .ExecCustomScan = execute_scan,
											   .EndCustomScan = end_scan,
											   .ReScanCustomScan = rescan,
											   .EstimateDSMCustomScan = estimate_shared,
											   .InitializeDSMCustomScan = begin_shared,
											   .ReInitializeDSMCustomScan = restart_shared,
											   .InitializeWorkerCustomScan = join_shared,
											   .ExplainCustomScan = explain_scan};

static Node *
create_state(CustomScan *plan)
{
	return state_for_scan(sizeof(ContainsScan), &exec_methods);
}

const CustomScanMethods contains_scan_methods = {.CustomName = "GpuContains",
												 .CreateCustomScanState = create_state};
