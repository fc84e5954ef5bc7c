/* gpu_align(). */
#include "postgres.h"

#include "funcapi.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "base/compat.h"
#include "base/options.h"
#include "diagonal/align_scoring.h"

/* A traceback keeps half a byte for each entry of the table. */
#define MAX_TRACED_ENTRIES ((uint64) 1 << 31)

#define HOST_MS_PER_ENTRY 0.5e-6
#define TRACE_SLOWDOWN 3

/* Narrow scores are given up once more than one in this many letters has needed a second run. */
#define LETTERS_PER_OVERFLOW 3

typedef struct Aligner
{
	AlignParameters parameters;
	int32 min_score;
	bool traceback;
	AlignMethods methods;
	ReturnSetInfo *rows;
	StringInfoData cigar;
} Aligner;

static void
read_options(Aligner *aligner, Jsonb *object)
{
	static const char *const matrices[] = {"blosum62", NULL};
	Options *options = options_begin(object);
	AlignParameters *parameters = &aligner->parameters;

	parameters->match = option_int(options, "match", 2, 1, MAX_MATCH);
	parameters->mismatch = option_int(options, "mismatch", -1, -MAX_PENALTY, 0);
	parameters->gap_open = option_int(options, "gap_open", 2, 0, MAX_PENALTY);
	parameters->gap_extend = option_int(options, "gap_extend", 1, 0, MAX_PENALTY);
	parameters->has_matrix = option_choice(options, "matrix", matrices, -1) >= 0;
	aligner->min_score = option_int(options, "min_score", 0, PG_INT32_MIN, PG_INT32_MAX);
	aligner->traceback = option_bool(options, "traceback", true);
	if (parameters->has_matrix &&
		(option_value(options, "match") != NULL || option_value(options, "mismatch") != NULL))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"matrix\" cannot be used with \"match\" or \"mismatch\""));
	options_finish(options);

	/* Otherwise a long gap would be scored as several short ones. */
	if (parameters->gap_extend > parameters->gap_open)
		option_error("gap_extend", "no more than \"gap_open\"");
}

/* Makes the cigar from steps that come last first, and counts the letters that they use. */
static Datum
make_cigar(StringInfo cigar, const char *steps, uint32 count, uint32 *in_query, uint32 *in_target)
{
	resetStringInfo(cigar);
	appendStringInfoSpaces(cigar, VARHDRSZ);
	*in_query = *in_target = 0;
	while (count > 0)
	{
		char step = steps[count - 1];
		char digits[MAXINT8LEN + 1];
		uint32 run = 0;

		for (; count > 0 && steps[count - 1] == step; count--)
			run++;
		appendBinaryStringInfo(cigar, digits, pg_ultoa_n(run, digits));
		appendStringInfoChar(cigar, step);
		*in_query += step != 'D' ? run : 0;
		*in_target += step != 'I' ? run : 0;
	}
	SET_VARSIZE(cigar->data, cigar->len);
	return PointerGetDatum(cigar->data);
}

/* `steps` is NULL without a traceback. A score of 0 aligns nothing, so it has no positions. */
static void
put_row(Aligner *aligner, int target, const Alignment *found, const char *steps)
{
	uint32 in_query = 0;
	uint32 in_target = 0;
	Datum cigar = steps == NULL
					  ? (Datum) 0
					  : make_cigar(&aligner->cigar, steps, found->steps, &in_query, &in_target);
	bool no_end = found->score == 0;
	bool no_start = no_end || steps == NULL;
	bool nulls[] = {false, false, no_start, no_end, no_start, no_end, steps == NULL};
	Datum values[] = {Int32GetDatum(target + 1),
					  Int32GetDatum(found->score),
					  Int32GetDatum(found->query_end - in_query + 1),
					  Int32GetDatum(found->query_end),
					  Int32GetDatum(found->target_end - in_target + 1),
					  Int32GetDatum(found->target_end),
					  cigar};

	tuplestore_putvalues(aligner->rows->setResult, aligner->rows->setDesc, values, nulls);
}

/* Traces the solver's batch. `wanted` has the same tasks, with each one's place among the targets.
 */
static void
trace_batch(Aligner *aligner, Solver *solver, const Task *wanted)
{
	uint32 query_length = aligner->parameters.query_length;
	uint32 count = solver->count;
	size_t room = 0;

	for (uint32 i = 0; i < count; i++)
	{
		if ((uint64) solver->tasks[i].size * query_length > MAX_TRACED_ENTRIES)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("target %u is too long to trace back against this query",
						   wanted[i].output + 1),
					errdetail("The product of the two lengths may be at most " UINT64_FORMAT ".",
							  MAX_TRACED_ENTRIES),
					errhint("Set the option \"traceback\" to false for the score and the ends."));
		solver->tasks[i].output = room;
		room += solver->tasks[i].size + query_length;
	}
	buffer_reserve(solver->output, room);

	const Alignment *found = solver_solve(solver, &aligner->methods.tracing, &aligner->parameters);
	const char *steps = solver_output(solver, room);

	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (found[i].steps > solver->tasks[i].size + query_length)
			elog(ERROR, "the device returned a malformed alignment");
		put_row(aligner, wanted[i].output, &found[i], steps + solver->tasks[i].output);
	}
}

/*
 * After a scoring pass, only the targets that passed are traced, each as far as its alignment's
 * end. A short target's steps may be as many as the query's letters, so tracing has its own
 * batches.
 */
static void
trace(Aligner *aligner, const Targets *batch, const Alignment *scored)
{
	Task *wanted = palloc(batch->count * sizeof(Task));
	size_t limit = 4 * (size_t) run_batch_size(batch->solver->run);
	uint32 count = 0;

	for (uint32 i = 0; i < batch->count; i++)
	{
		wanted[count] = batch->tasks[i];
		if (scored != NULL)
			wanted[count].size = Min(wanted[count].size, scored[i].target_end);
		count += scored == NULL || scored[i].score >= aligner->min_score;
	}
	for (uint32 first = 0, next = 0; first < count; first = next)
	{
		for (size_t room = 0; next < count && room < limit; next++)
		{
			solver_add(batch->solver, wanted[next].size, wanted[next].input, 0);
			room += wanted[next].size + aligner->parameters.query_length;
		}
		trace_batch(aligner, batch->solver, wanted + first);
	}
	pfree(wanted);
}

static void
put_scores(Aligner *aligner, const Targets *batch)
{
	const Alignment *found = batch->results;

	for (uint32 i = 0; i < batch->count; i++)
		if (found[i].score >= aligner->min_score)
			put_row(aligner, batch->tasks[i].output, &found[i], NULL);
}

/*
 * Scores the targets that overflowed again, with wider numbers. That overwrites the solver's tasks
 * and results, so the batch gets copies. Returns false if it needed none.
 */
static bool
mend_overflows(Aligner *aligner, Targets *batch)
{
	const Alignment *narrow = batch->results;
	uint32 first = 0;

	while (first < batch->count && narrow[first].score != OVERFLOWED)
		first++;
	if (first == batch->count)
		return false;

	Task *tasks = palloc(batch->count * sizeof(Task));
	Alignment *results = palloc(batch->count * sizeof(Alignment));
	uint64 letters = 0;
	uint64 overflowed = 0;

	batch->tasks = memcpy(tasks, batch->tasks, batch->count * sizeof(Task));
	batch->results = memcpy(results, narrow, batch->count * sizeof(Alignment));
	for (uint32 i = 0; i < batch->count; i++)
	{
		letters += tasks[i].size;
		if (results[i].score != OVERFLOWED)
			continue;
		overflowed += tasks[i].size;
		solver_add(batch->solver, tasks[i].size, tasks[i].input, 0);
	}
	if (overflowed * LETTERS_PER_OVERFLOW > letters)
		batch->method = &aligner->methods.scoring;

	const Alignment *wide =
		solver_solve(batch->solver, &aligner->methods.scoring, &aligner->parameters);

	for (uint32 i = first; i < batch->count; i++)
		if (results[i].score == OVERFLOWED)
			results[i] = *wide++;
	return true;
}

static void
put_scored_batch(Aligner *aligner, Targets *batch)
{
	bool is_copied = mend_overflows(aligner, batch);

	if (aligner->traceback)
		trace(aligner, batch, batch->results);
	else
		put_scores(aligner, batch);
	if (is_copied)
	{
		pfree(unconstify(Task *, batch->tasks));
		pfree(unconstify(void *, batch->results));
	}
}

PG_FUNCTION_INFO_V1(gpu_align);
Datum
gpu_align(PG_FUNCTION_ARGS)
{
	Aligner aligner = {.rows = (ReturnSetInfo *) fcinfo->resultinfo};
	Alphabet alphabet;
	Texts texts;
	Targets batch;

	read_options(&aligner, PG_GETARG_JSONB_P(2));
	InitMaterializedSRF(fcinfo, 0);
	initStringInfo(&aligner.cigar);
	texts_from_array(&texts, PG_GETARG_ARRAYTYPE_P(1));
	alphabet_init(&alphabet, PG_GETARG_TEXT_PP(0), aligner.parameters.has_matrix);
	aligner.methods = align_methods(&aligner.parameters, &alphabet);

	Method *narrow = &aligner.methods.narrow;
	bool scores_first = !aligner.traceback || aligner.min_score > 0;
	double host_ms = HOST_MS_PER_ENTRY * alphabet.query_length * texts.size;
	Solver *solver = scores_first
						 ? solver_begin(fcinfo, narrow, host_ms)
						 : solver_begin(fcinfo, &aligner.methods.tracing, TRACE_SLOWDOWN * host_ms);

	if (!scores_first)
		narrow->narrow_item = NULL;
	align_set_table(solver, &aligner.parameters, &alphabet, texts.size, narrow);
	targets_begin(&batch, &texts, solver, &alphabet.encoder, scores_first ? narrow : NULL,
				  &aligner.parameters);
	while (targets_next(&batch))
		if (scores_first)
			put_scored_batch(&aligner, &batch);
		else
			trace(&aligner, &batch, NULL);
	solver_end(solver);
	return (Datum) 0;
}
