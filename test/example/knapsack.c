/* The worked example of docs/adding-a-computation.md. */
#include "postgres.h"

#include "utils/array.h"

#include "diagonal/solver.h"

#define MAX_CAPACITY 10000000

extern const Diagonal diagonal_knapsack;

PG_FUNCTION_INFO_V1(gpu_knapsack);
Datum
gpu_knapsack(PG_FUNCTION_ARGS)
{
	ArrayType *weights = PG_GETARG_ARRAYTYPE_P(0);
	ArrayType *worths = PG_GETARG_ARRAYTYPE_P(1);
	int32 capacity = PG_GETARG_INT32(2);
	int items = ArrayGetNItems(ARR_NDIM(weights), ARR_DIMS(weights));

	if (items != ArrayGetNItems(ARR_NDIM(worths), ARR_DIMS(worths)) ||
		array_contains_nulls(weights) || array_contains_nulls(worths))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("every item must have a weight and a worth"));
	for (int i = 0; i < items; i++)
		if (((const int32 *) ARR_DATA_PTR(weights))[i] < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("weights must not be negative"));
	if (capacity < 0 || capacity > MAX_CAPACITY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("capacity must be between 0 and %d", MAX_CAPACITY));

	Method method = {.single = &diagonal_knapsack};
	Solver *solver = solver_begin(fcinfo, &method, 2e-6 * items * capacity);

	buffer_set(solver->table, ARR_DATA_PTR(weights), items * sizeof(int32));
	buffer_set(solver->input, ARR_DATA_PTR(worths), items * sizeof(int32));
	solver_add(solver, capacity, 0, 0);

	int64 best = *(const int64 *) solver_solve(solver, &method, &items);

	solver_end(solver);
	PG_RETURN_INT64(best);
}
