/* gpu_sort(). */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "port/pg_bitutils.h"
#include "utils/array.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/options.h"
#include "base/task_pool.h"
#include "diagonal/solver.h"
#include "kernels/diagonal/sort_types.h"

/* What the host takes for one byte of keys in one layer of the network. */
#define HOST_MS_PER_BYTE 0.1e-6

extern const Diagonal diagonal_sort32;
extern const Diagonal diagonal_sort64;

static uint32
count_numbers(ArrayType *array, int count)
{
	const bits8 *present = ARR_NULLBITMAP(array);

	if (present == NULL)
		return count;

	uint32 whole = pg_popcount((const char *) present, count / 8);

	return count % 8 == 0 ? whole
						  : whole + pg_number_of_ones[present[count / 8] % (1 << count % 8)];
}

/* A list of `count` elements, of which the first `numbers` are still to be written. */
static ArrayType *
new_list(Oid type, int count, uint32 numbers, size_t size)
{
	bool has_nulls = numbers < (uint32) count;
	size_t header = has_nulls ? ARR_OVERHEAD_WITHNULLS(1, count) : ARR_OVERHEAD_NONULLS(1);
	ArrayType *list = palloc(header + size);

	memset(list, 0, header);
	SET_VARSIZE(list, header + size);
	list->ndim = 1;
	list->dataoffset = has_nulls ? header : 0;
	list->elemtype = type;
	ARR_DIMS(list)[0] = count;
	ARR_LBOUND(list)[0] = 1;
	if (has_nulls)
	{
		bits8 *present = (bits8 *) (ARR_LBOUND(list) + 1);

		memset(present, 0xFF, numbers / 8);
		present[numbers / 8] = (1 << numbers % 8) - 1;
	}
	return list;
}

/* The same array with elements of another integer type, which they must fit. */
static ArrayType *
convert_integers(ArrayType *array, Oid type)
{
	bool widens = type == INT4OID;
	Datum *values;
	bool *nulls;
	int count;

	deconstruct_array(array, ARR_ELEMTYPE(array), widens ? 2 : 4, true,
					  widens ? TYPALIGN_SHORT : TYPALIGN_INT, &values, &nulls, &count);
	return construct_md_array(values, nulls, 1, &count, (int[]){1}, type, widens ? 4 : 2, true,
							  widens ? TYPALIGN_INT : TYPALIGN_SHORT);
}

static ArrayType *
sort_array(FunctionCallInfo fcinfo, ArrayType *array)
{
	static const char *const networks[] = {
		[NETWORK_BITONIC] = "bitonic", [NETWORK_ODD_EVEN] = "odd_even", NULL};
	Oid type = ARR_ELEMTYPE(array);
	Options *options = options_begin(PG_GETARG_JSONB_P(1));
	SortParameters parameters = {.network =
									 option_choice(options, "network", networks, NETWORK_BITONIC),
								 .is_float = type == FLOAT4OID || type == FLOAT8OID};

	options_finish(options);
	if (!parameters.is_float && type != INT4OID && type != INT8OID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot sort an array of type %s", format_type_be(type)),
				errhint("Cast it to an array of integer, bigint, real or double precision."));

	bool is_narrow = type == INT4OID || type == FLOAT4OID;
	Method method = {.single = is_narrow ? &diagonal_sort32 : &diagonal_sort64};
	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	uint32 numbers = count_numbers(array, count);
	size_t size = (size_t) numbers * (is_narrow ? 4 : 8);
	double layers = pow(log2(numbers + 1), 2) / 2;
	Solver *solver = solver_begin(fcinfo, &method, HOST_MS_PER_BYTE * size * layers);
	ArrayType *sorted =
		count > 0 ? new_list(type, count, numbers, size) : construct_empty_array(type);

	if (numbers > 0)
	{
		buffer_set(solver->output, ARR_DATA_PTR(array), size);
		solver_add(solver, numbers, 0, 0);
		solver_solve(solver, &method, &parameters);
		copy_on_threads(ARR_DATA_PTR(sorted), solver_output(solver, size), size);
	}
	solver->run->stats.bytes = size;
	solver->run->stats.rows = count;
	solver_end(solver);
	return sorted;
}

/* Drivers send a list of small numbers as smallint[]. */
PG_FUNCTION_INFO_V1(gpu_sort);
Datum
gpu_sort(PG_FUNCTION_ARGS)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);

	if (ARR_ELEMTYPE(array) != INT2OID)
		PG_RETURN_ARRAYTYPE_P(sort_array(fcinfo, array));
	PG_RETURN_ARRAYTYPE_P(
		convert_integers(sort_array(fcinfo, convert_integers(array, INT4OID)), INT2OID));
}
