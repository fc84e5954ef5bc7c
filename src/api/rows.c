/* gpu_xml_rows, gpu_tsv_rows and gpu_csv_rows, as functions that return all their rows at once. */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

#include "api/rows_call.h"

PG_FUNCTION_INFO_V1(gpu_xml_rows);
PG_FUNCTION_INFO_V1(gpu_tsv_rows);
PG_FUNCTION_INFO_V1(gpu_csv_rows);

static void
end_statement(Datum call)
{
	if (IsTransactionState())
		rows_call_end((RowsCall *) DatumGetPointer(call));
}

static RowsCall *
call_for(FunctionCallInfo fcinfo, FormatKind format)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra != NULL)
		return function->fn_extra;
	if (result == NULL || !IsA(result, ReturnSetInfo) || result->expectedDesc == NULL ||
		!(result->allowedModes & SFRM_Materialize) || result->econtext->ecxt_estate == NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("this function must be called in FROM, with a column definition list"),
				errhint("Write SELECT * FROM function(...) AS t(name type, ...)."));

	MemoryContext caller = MemoryContextSwitchTo(function->fn_mcxt);
	RowsCall *call =
		rows_call_create(format, get_fn_expr_argtype(function, 0), result->expectedDesc);

	/* The scan's own ExprContext shuts down at every rescan; this one, when the executor ends. */
	RegisterExprContextCallback(CreateExprContext(result->econtext->ecxt_estate), end_statement,
								PointerGetDatum(call));
	MemoryContextSwitchTo(caller);
	function->fn_extra = call;
	return call;
}

static Datum
materialize_rows(FunctionCallInfo fcinfo, FormatKind format)
{
	Reader *reader = rows_call_start(call_for(fcinfo, format), fcinfo->args);
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);
	TupleBatch *batch;

	result->returnMode = SFRM_Materialize;
	result->setResult =
		tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(caller);
	if (reader == NULL)
		return (Datum) 0;
	while ((batch = reader_next(reader)) != NULL)
		for (uint32 i = 0; i < batch->rows; i++)
		{
			HeapTupleData tuple = {.t_len = batch->lengths[i], .t_data = batch->tuples[i]};

			CHECK_FOR_INTERRUPTS();
			tuplestore_puttuple(result->setResult, &tuple);
		}
	reader_stop(reader);
	return (Datum) 0;
}

Datum
gpu_xml_rows(PG_FUNCTION_ARGS)
{
	return materialize_rows(fcinfo, FORMAT_XML);
}

Datum
gpu_tsv_rows(PG_FUNCTION_ARGS)
{
	return materialize_rows(fcinfo, FORMAT_TSV);
}

Datum
gpu_csv_rows(PG_FUNCTION_ARGS)
{
	return materialize_rows(fcinfo, FORMAT_CSV);
}
