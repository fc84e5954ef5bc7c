/* gpu_edit_distance() and gpu_edit_distance_many(). */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "compat.h"
#include "diagonal/letters.h"
#include "kernels/diagonal/edit_types.h"

/* What the host takes for one word of the query against one letter of a target. */
#define HOST_MS_PER_WORD 2.5e-6

extern const Diagonal diagonal_edit;
extern const Diagonal diagonal_edit_gang;

static const Method method = {
	.single = &diagonal_edit, .ganged = &diagonal_edit_gang, .max_ganged_size = MAX_LETTERS};

static void
set_table(Solver *solver, const Alphabet *alphabet, uint32 words)
{
	size_t size = (size_t) alphabet->size * words * sizeof(u64);

	if (size > MaxAllocSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("query is too long for so many different characters"),
				errdetail("It has %u characters, of %u kinds outside ASCII.",
						  alphabet->query_length, alphabet->other_count));
	buffer_reserve(solver->table, size);

	u64 *table = buffer_host(solver->table);

	memset(table, 0, size);
	for (uint32 i = 0; i < alphabet->query_length; i++)
		table[(size_t) alphabet->query[i] * words + i / 64] |= (u64) 1 << i % 64;
	buffer_upload(solver->table, 0, size);
}

/* Puts each target's distance in its place. */
static void
measure(FunctionCallInfo fcinfo, const text *query, Targets *targets)
{
	Alphabet alphabet;

	alphabet_init(&alphabet, query, false);

	EditParameters parameters = {.query_length = alphabet.query_length,
								 .words = (alphabet.query_length + 63) / 64,
								 .is_wide = alphabet.is_wide};
	Solver *solver =
		solver_begin(fcinfo, &method, HOST_MS_PER_WORD * parameters.words * targets->bytes);

	set_table(solver, &alphabet, parameters.words);
	while (targets_next(targets, solver, &alphabet.encoder))
	{
		const int32 *distances = solver_solve(solver, &method, &parameters);

		for (int i = targets->first; i < targets->next; i++)
			if (!targets->nulls[i])
				targets->values[i] = Int32GetDatum(*distances++);
	}
	solver_end(solver);
}

PG_FUNCTION_INFO_V1(gpu_edit_distance);
Datum
gpu_edit_distance(PG_FUNCTION_ARGS)
{
	text *a = PG_GETARG_TEXT_PP(0);
	text *b = PG_GETARG_TEXT_PP(1);

	/* The table grows with the query. */
	bool is_a_shorter = VARSIZE_ANY_EXHDR(a) < VARSIZE_ANY_EXHDR(b);
	text *target = is_a_shorter ? b : a;
	Datum value = PointerGetDatum(target);
	bool is_null = false;
	Targets one = {
		.values = &value, .nulls = &is_null, .count = 1, .bytes = VARSIZE_ANY_EXHDR(target)};

	measure(fcinfo, is_a_shorter ? a : b, &one);
	return value;
}

PG_FUNCTION_INFO_V1(gpu_edit_distance_many);
Datum
gpu_edit_distance_many(PG_FUNCTION_ARGS)
{
	Targets targets;

	targets_from_array(&targets, PG_GETARG_ARRAYTYPE_P(1));
	measure(fcinfo, PG_GETARG_TEXT_PP(0), &targets);
	PG_RETURN_ARRAYTYPE_P(targets_finish(&targets, INT4OID));
}
