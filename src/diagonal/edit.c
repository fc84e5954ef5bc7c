/* gpu_edit_distance() and gpu_edit_distance_many(). */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/memutils.h"

#include "base/compat.h"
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

typedef struct Measure
{
	Alphabet alphabet;
	EditParameters parameters;
	Solver *solver;
	Targets targets;
} Measure;

static void
begin_measure(Measure *measure, FunctionCallInfo fcinfo, const text *query, Texts *texts)
{
	Alphabet *alphabet = &measure->alphabet;

	alphabet_init(alphabet, query, false);

	uint32 words = (alphabet->query_length + 63) / 64;

	measure->parameters = (EditParameters){alphabet->query_length, words, alphabet->is_wide};
	measure->solver = solver_begin(fcinfo, &method, HOST_MS_PER_WORD * words * texts->size);
	set_table(measure->solver, alphabet, words);
	targets_begin(&measure->targets, texts, measure->solver, &alphabet->encoder, &method,
				  &measure->parameters);
}

PG_FUNCTION_INFO_V1(gpu_edit_distance);
Datum
gpu_edit_distance(PG_FUNCTION_ARGS)
{
	text *a = PG_GETARG_TEXT_PP(0);
	text *b = PG_GETARG_TEXT_PP(1);

	/* The table grows with the query. */
	bool is_a_shorter = VARSIZE_ANY_EXHDR(a) < VARSIZE_ANY_EXHDR(b);
	Measure measure;
	Texts one;

	texts_from_text(&one, is_a_shorter ? b : a);
	begin_measure(&measure, fcinfo, is_a_shorter ? a : b, &one);
	targets_next(&measure.targets);

	int32 distance = *(const int32 *) measure.targets.results;

	solver_end(measure.solver);
	PG_RETURN_INT32(distance);
}

PG_FUNCTION_INFO_V1(gpu_edit_distance_many);
Datum
gpu_edit_distance_many(PG_FUNCTION_ARGS)
{
	Measure measure;
	Texts texts;

	texts_from_array(&texts, PG_GETARG_ARRAYTYPE_P(1));
	begin_measure(&measure, fcinfo, PG_GETARG_TEXT_PP(0), &texts);

	ArrayType *distances = targets_collect(&measure.targets, INT4OID);

	solver_end(measure.solver);
	PG_RETURN_ARRAYTYPE_P(distances);
}
