/* The bytes of text in a source, for the planner. */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"

#include "api/plan/estimate.h"
#include "base/calls.h"
#include "base/compat.h"
#include "io/input.h"

extern Datum gpu_file(PG_FUNCTION_ARGS);
extern Datum gpu_large_object(PG_FUNCTION_ARGS);

static double
measure_reference(void *reference)
{
	Oid type = exprType(reference);
	const Const *value = (Const *) evaluate_expr(reference, type, -1, InvalidOid);

	return value->constisnull ? 0
							  : source_text_estimate(source_from_datum(value->constvalue, type));
}

/* A missing file or right is an error only if the plan runs, and still finds it so. */
static double
measure_quietly(double (*measure)(void *), void *argument)
{
	if (!CAN_BEGIN_SUBTRANSACTION())
		return -1;

	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	volatile double bytes = -1;

	BeginInternalSubTransaction(NULL);
	PG_TRY();
	{
		bytes = measure(argument);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	if (error != NULL && (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
						  ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK))
		ReThrowError(error);

	/* The server forgets a cancel that is still pending when it has planned a statement. */
	CHECK_FOR_INTERRUPTS();
	return bytes;
}

double
estimate_source(Node *source)
{
	const Const *value = IsA(source, Const) ? (Const *) source : NULL;
	bool is_reference = value != NULL && type_is_rowtype(value->consttype);

	if (is_call_of(source, "gpu_file", gpu_file) ||
		is_call_of(source, "gpu_large_object", gpu_large_object))
		is_reference = IsA(linitial(((FuncExpr *) source)->args), Const);
	if (is_reference)
		return measure_quietly(measure_reference, source);
	if (value == NULL || value->constlen != -1)
		return -1;
	return value->constisnull ? 0 : (double) toast_raw_datum_size(value->constvalue);
}

static double
measure_files(void *pattern)
{
	return source_text_estimate(source_from_granted_files(pattern));
}

double
estimate_files(char *pattern)
{
	return measure_quietly(measure_files, pattern);
}
