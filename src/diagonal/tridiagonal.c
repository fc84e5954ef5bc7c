/* gpu_tridiagonal(). */
#include "postgres.h"

#include <math.h>

#include "utils/array.h"

#include "base/compat.h"
#include "base/task_pool.h"
#include "diagonal/solver.h"
#include "kernels/diagonal/tridiagonal_types.h"

/*
 * The host takes 20 ns for an equation, but a device saves only part of that: copying to and from
 * it takes the rest.
 */
#define HOST_MS_PER_EQUATION 10e-6

enum
{
	LOWER,
	MAIN,
	UPPER,
	RHS,
	ARRAYS
};

static const char *const names[ARRAYS] = {"lower", "diagonal", "upper", "rhs"};

extern const Diagonal diagonal_tridiagonal;

static const Method method = {.single = &diagonal_tridiagonal, .needs_double = true};

typedef struct Systems
{
	const float8 *numbers[ARRAYS];
	uint32 count;
	uint32 size; /* of each */
} Systems;

static bool
is_ignored(const Systems *systems, int which, uint32 i)
{
	return (which == LOWER && i % systems->size == 0) ||
		   (which == UPPER && i % systems->size == systems->size - 1);
}

/* NULL may stand in the places that are ignored. */
static const float8 *
numbers_of(const Systems *systems, int which, ArrayType *array)
{
	const float8 *stored = (const float8 *) ARR_DATA_PTR(array);
	const bits8 *present = ARR_NULLBITMAP(array);
	uint32 count = systems->count * systems->size;

	if (present == NULL)
		return stored;

	float8 *numbers = palloc0(count * sizeof(float8));

	for (uint32 i = 0; i < count; i++)
		if (present[i / 8] & (1 << i % 8))
			numbers[i] = *stored++;
		else if (!is_ignored(systems, which, i))
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("array \"%s\" must not contain nulls", names[which]));
	return numbers;
}

static void
read_systems(Systems *systems, ArrayType **arrays)
{
	int dimensions = ARR_NDIM(arrays[MAIN]);
	const int *lengths = ARR_DIMS(arrays[MAIN]);

	if (dimensions > 2)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("array \"%s\" must have one or two dimensions", names[MAIN]));
	systems->count = dimensions == 2 ? lengths[0] : dimensions;
	systems->size = dimensions > 0 ? lengths[dimensions - 1] : 0;
	for (int which = 0; which < ARRAYS; which++)
	{
		if (ARR_NDIM(arrays[which]) != dimensions ||
			memcmp(ARR_DIMS(arrays[which]), lengths, dimensions * sizeof(int)) != 0)
			ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
					errmsg("arrays \"%s\" and \"%s\" differ in shape", names[which], names[MAIN]),
					errhint("All four arrays have an element for each equation. The first of "
							"\"lower\" and the last of \"upper\" are ignored."));
		systems->numbers[which] = numbers_of(systems, which, arrays[which]);
	}
}

/* A number that is not finite spoils the checks, so it is looked for only after they fail. */
static void
refuse(const Systems *systems, uint32 system, TridiagonalVerdict verdict)
{
	for (int which = 0; which < ARRAYS; which++)
		for (uint32 i = 0; i < systems->size; i++)
			if (!isfinite(systems->numbers[which][system * systems->size + i]) &&
				!is_ignored(systems, which, i))
				ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("element %u of \"%s\" in system %u is not finite", i + 1,
							   names[which], system + 1));
	if (verdict == SYSTEM_SINGULAR)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("system %u is singular, nearly singular, or needs pivoting", system + 1),
				errdetail("Cyclic reduction does not exchange rows."));
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("system %u cannot be solved accurately", system + 1),
			errdetail("The solution overflows, or its residual is too large."));
}

static void
solve_batch(Solver *solver, const Systems *systems, uint32 first, uint32 count, float8 *solutions)
{
	TridiagonalParameters parameters = {.pitch = count * systems->size};
	size_t size = parameters.pitch * sizeof(float8);
	double began = clock_ms();

	buffer_reserve(solver->input, ARRAYS * size);
	buffer_reserve(solver->output, size);
	for (int which = 0; which < ARRAYS; which++)
	{
		copy_on_threads((char *) buffer_host(solver->input) + which * size,
						systems->numbers[which] + first * systems->size, size);
		buffer_upload(solver->input, which * size, size);
	}
	for (uint32 i = 0; i < count; i++)
		solver_add(solver, systems->size, i * systems->size, i * systems->size);
	solver->run->stats.read_ms += clock_ms() - began;

	const uint8 *verdicts = solver_solve(solver, &method, &parameters);

	for (uint32 i = 0; i < count; i++)
		if (verdicts[i] != SYSTEM_SOLVED)
			refuse(systems, first + i, verdicts[i]);
	copy_on_threads(solutions + first * systems->size, solver_output(solver, size), size);
	solver->run->stats.bytes += ARRAYS * size;
	solver->run->stats.rows += count;
}

PG_FUNCTION_INFO_V1(gpu_tridiagonal);
Datum
gpu_tridiagonal(PG_FUNCTION_ARGS)
{
	ArrayType *arrays[ARRAYS];
	Systems systems;

	for (int which = 0; which < ARRAYS; which++)
		arrays[which] = PG_GETARG_ARRAYTYPE_P(which);
	read_systems(&systems, arrays);

	Solver *solver =
		solver_begin(fcinfo, &method, HOST_MS_PER_EQUATION * systems.count * systems.size);
	uint32 batch = run_batch_size(solver->run) / (ARRAYS * sizeof(float8)) / Max(systems.size, 1);
	int dimensions = ARR_NDIM(arrays[RHS]);
	size_t header = ARR_OVERHEAD_NONULLS(dimensions);
	size_t size = header + (size_t) systems.count * systems.size * sizeof(float8);
	ArrayType *result = palloc(size);

	memset(result, 0, header);
	memcpy(result, arrays[RHS], sizeof(ArrayType) + 2 * dimensions * sizeof(int));
	SET_VARSIZE(result, size);
	result->dataoffset = 0;
	batch = Max(batch, 1);
	for (uint32 first = 0; first < systems.count; first += batch)
		solve_batch(solver, &systems, first, Min(batch, systems.count - first),
					(float8 *) ARR_DATA_PTR(result));
	solver_end(solver);
	PG_RETURN_ARRAYTYPE_P(result);
}
