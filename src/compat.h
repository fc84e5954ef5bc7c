/* Every difference between the supported PostgreSQL majors, 14 to 18. */
#ifndef GPUXML_COMPAT_H
#define GPUXML_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM < 150000
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#define FirstUnpinnedObjectId FirstBootstrapObjectId
#endif

#if PG_VERSION_NUM < 150001
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

/* For a function with OUT parameters; `flags` must be 0. */
static inline void
InitMaterializedSRF(FunctionCallInfo fcinfo, bits32 flags)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (result == NULL || !IsA(result, ReturnSetInfo) || !(result->allowedModes & SFRM_Materialize))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("set-valued function called in context that cannot accept a set"));

	MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);

	get_call_result_type(fcinfo, NULL, &result->setDesc);
	result->returnMode = SFRM_Materialize;
	result->setResult =
		tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(caller);
}
#endif

#if PG_VERSION_NUM >= 170000
#define CAN_BEGIN_SUBTRANSACTION() true
#else
#define CAN_BEGIN_SUBTRANSACTION() (!IsInParallelMode())
#endif

#include "fmgr.h"
#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#endif

/* Calls an input function. Returns its error if it can report that softly, and else raises it. */
static inline ErrorData *
input_function_call_softly(FmgrInfo *input, char *text, Oid parameter, int32 typmod, Datum *value)
{
#if PG_VERSION_NUM >= 160000
	ErrorSaveContext saved = {.type = T_ErrorSaveContext, .details_wanted = true};

	InputFunctionCallSafe(input, text, parameter, typmod, (Node *) &saved, value);
	return saved.error_data;
#else
	*value = InputFunctionCall(input, text, parameter, typmod);
	return NULL;
#endif
}

#endif
