/* Scans a file as a foreign table, for a query or for ANALYZE. */
#include "postgres.h"

#include "access/htup_details.h"
#include "commands/vacuum.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/sampling.h"
#include "utils/snapmgr.h"

#include "api/fdw/table.h"
#include "api/plan/estimate.h"
#include "api/plan/plan.h"
#include "base/compat.h"
#include "row/condition.h"

typedef struct FileScan
{
	const char *filename;
	Reader *reader;
	MemoryContext pass_context; /* the source and the filter of one pass over the files */
	enum
	{
		PASS_NOT_BEGUN,
		PASS_READING,
		PASS_ENDED
	} stage;
	const TupleBatch *batch;
	uint32 given;
	HeapTupleData tuple;
	Usage usage;
} FileScan;

static void
begin_scan(ForeignScanState *node, int flags)
{
	const List *private = ((ForeignScan *) node->ss.ps.plan)->fdw_private;
	ReadSpec spec = read_spec_from_nodes(list_nth(private, FILE_SCAN_SPEC));
	FileScan *scan = palloc0(sizeof(FileScan));
	Bitmapset *unused = NULL;
	ListCell *cell;

	foreach (cell, (List *) list_nth(private, FILE_SCAN_UNUSED))
		unused = bms_add_member(unused, lfirst_int(cell));
	scan->filename = strVal(list_nth(private, FILE_SCAN_FILENAME));
	scan->reader = read_spec_open(&spec, RelationGetDescr(node->ss.ss_currentRelation), unused);
	scan->pass_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml file scan", ALLOCSET_DEFAULT_SIZES);
	ItemPointerSetInvalid(&scan->tuple.t_self);
	scan->tuple.t_tableOid = RelationGetRelid(node->ss.ss_currentRelation);
	node->fdw_state = scan;
}

/* Parameters may have changed since the last pass, so the filter is compiled for each. */
static void
begin_pass(ForeignScanState *node, FileScan *scan)
{
	const ForeignScan *plan = (ForeignScan *) node->ss.ps.plan;
	List *conditions = plan->fdw_exprs;

	reader_start(scan->reader, source_from_granted_files(scan->filename));
	if (intVal(list_nth(plan->fdw_private, FILE_SCAN_MAY_STOP_EARLY)))
		reader_begin_small(scan->reader);
	if (conditions != NIL)
		reader_set_filter(scan->reader,
						  condition_compile(conditions,
											RelationGetDescr(node->ss.ss_currentRelation),
											node->ss.ps.ps_ExprContext));
	scan->stage = PASS_READING;
}

static void
end_pass(FileScan *scan)
{
	if (scan->stage == PASS_READING)
	{
		reader_confirm(scan->reader);
		reader_stop(scan->reader);
	}
	scan->stage = PASS_ENDED;
	scan->batch = NULL;
}

static bool
next_batch(ForeignScanState *node, FileScan *scan)
{
	if (scan->stage == PASS_ENDED)
		return false;

	MemoryContext caller = MemoryContextSwitchTo(scan->pass_context);

	if (scan->stage == PASS_NOT_BEGUN)
		begin_pass(node, scan);
	scan->batch = next_batch_with_usage(scan->reader, &scan->usage);
	scan->given = 0;
	if (scan->batch == NULL)
		end_pass(scan);
	MemoryContextSwitchTo(caller);
	return scan->batch != NULL;
}

static TupleTableSlot *
next_row(ForeignScanState *node)
{
	FileScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if ((scan->batch == NULL || scan->given == scan->batch->rows) && !next_batch(node, scan))
		return slot;
	scan->tuple.t_len = scan->batch->lengths[scan->given];
	scan->tuple.t_data = scan->batch->tuples[scan->given++];
	return ExecStoreHeapTuple(&scan->tuple, slot, false);
}

static void
rescan(ForeignScanState *node)
{
	FileScan *scan = node->fdw_state;

	end_pass(scan);
	MemoryContextReset(scan->pass_context);
	scan->stage = PASS_NOT_BEGUN;
}

/* Stopping may read on, and COMMIT closes a cursor with no snapshot active. */
static void
end_scan(ForeignScanState *node)
{
	FileScan *scan = node->fdw_state;

	PushActiveSnapshot(node->ss.ps.state->es_snapshot);
	end_pass(scan);
	reader_end(scan->reader);
	PopActiveSnapshot();
}

static void
explain_scan(ForeignScanState *node, ExplainState *explain)
{
	const FileScan *scan = node->fdw_state;

	ExplainPropertyText("Foreign File", scan->filename, explain);
	explain_device_filter(((ForeignScan *) node->ss.ps.plan)->fdw_exprs, &node->ss.ps, explain);
	explain_usage(scan->usage, explain);
}

/* Where a row goes in a sample of `wanted` rows, by Vitter's method, or -1 if nowhere. */
static int
place_in_sample(ReservoirState reservoir, double *rows_to_skip, double rows_before, int wanted)
{
	if (rows_before < wanted)
		return (int) rows_before;
	if (*rows_to_skip < 0)
		*rows_to_skip = reservoir_get_next_S(reservoir, rows_before, wanted);
	if ((*rows_to_skip)-- > 0)
		return -1;
	return (int) (wanted * RESERVOIR_FRACTION(reservoir));
}

static int
sample_rows(Relation rel, int level, HeapTuple *rows, int wanted, double *total, double *dead)
{
	MemoryContext caller = CurrentMemoryContext;
	MemoryContext work = AllocSetContextCreate(caller, "gpuxml analyze", ALLOCSET_DEFAULT_SIZES);

	MemoryContextSwitchTo(work);

	FileTable table = file_table_get(rel);
	Reader *reader = read_spec_open(&table.spec, RelationGetDescr(rel), NULL);
	ReservoirStateData reservoir;
	double rows_to_skip = -1;
	const TupleBatch *batch;

	*total = *dead = 0;
	reservoir_init_selection_state(&reservoir, wanted);
	reader_start(reader, source_from_granted_files(table.filename));
	while ((batch = reader_next(reader)) != NULL)
	{
		MemoryContextSwitchTo(caller);
		for (uint32 i = 0; i < batch->rows; i++, (*total)++)
		{
			int place = place_in_sample(&reservoir, &rows_to_skip, *total, wanted);

			if (place >= 0 && *total >= wanted)
				heap_freetuple(rows[place]);
			if (place >= 0)
				rows[place] = heap_copytuple(
					&(HeapTupleData){.t_len = batch->lengths[i], .t_data = batch->tuples[i]});
		}
		MemoryContextSwitchTo(work);
	}
	reader_end(reader);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
	ereport(level, errmsg("\"%s\": the files have %.0f rows, %.0f in the sample",
						  RelationGetRelationName(rel), *total, Min(*total, wanted)));
	return (int) Min(*total, wanted);
}

static bool
analyze(Relation rel, AcquireSampleRowsFunc *sample, BlockNumber *pages)
{
	double bytes = source_text_estimate(source_from_granted_files(file_table_get(rel).filename));

	*sample = sample_rows;
	*pages = (BlockNumber) Min(Max(bytes / BLCKSZ, 1), PG_INT32_MAX);
	return true;
}

PG_FUNCTION_INFO_V1(gpuxml_fdw_handler);
Datum
gpuxml_fdw_handler(PG_FUNCTION_ARGS)
{
	FdwRoutine *routines = makeNode(FdwRoutine);

	file_planning_install(routines);
	routines->BeginForeignScan = begin_scan;
	routines->IterateForeignScan = next_row;
	routines->ReScanForeignScan = rescan;
	routines->EndForeignScan = end_scan;
	routines->ExplainForeignScan = explain_scan;
	routines->AnalyzeForeignTable = analyze;
	PG_RETURN_POINTER(routines);
}
