/* gpu_align(). */
#include "postgres.h"

#include "funcapi.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/options.h"
#include "diagonal/align_scoring.h"
#include "diagonal/pairs.h"

/* A traceback keeps half a byte for each entry of the table. */
#define MAX_TRACED_ENTRIES ((uint64) 1 << 31)

#define HOST_MS_PER_ENTRY 0.5e-6
#define TRACE_SLOWDOWN 3

/* Narrow scores are given up once more than one in this many letters has needed a second run. */
#define LETTERS_PER_OVERFLOW 3

typedef struct Aligner
{
	Pairs rows;
	AlignParameters parameters;
	int32 min_score;
	bool traceback;
	AlignMethods methods;
	Alphabet alphabet;
	Texts texts;
	Solver *solver;

	Targets batch;
	MemoryContext batch_context;

	/* The batch's targets that still wait for a traceback. */
	const Task *untraced;
	uint32 untraced_count;

	/* The rows that are ready. A task's `output` is its place among the targets. */
	const Task *tasks;
	const Alignment *found;
	const char *steps; /* with a traceback; the solver's tasks say where each row's are */
	uint32 count;
	uint32 given;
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

/* A score of 0 aligns nothing, so it has no positions. */
static void
make_row(Aligner *aligner, uint32 row, Datum *values, bool *nulls)
{
	const Alignment *found = &aligner->found[row];
	uint32 in_query = 0;
	uint32 in_target = 0;

	values[6] = 0;
	if (aligner->traceback)
		values[6] =
			make_cigar(&aligner->cigar, aligner->steps + aligner->batch.solver->tasks[row].output,
					   found->steps, &in_query, &in_target);
	values[0] = UInt32GetDatum(aligner->tasks[row].output + 1);
	values[1] = Int32GetDatum(found->score);
	values[2] = UInt32GetDatum(found->query_end - in_query + 1);
	values[3] = UInt32GetDatum(found->query_end);
	values[4] = UInt32GetDatum(found->target_end - in_target + 1);
	values[5] = UInt32GetDatum(found->target_end);
	nulls[0] = nulls[1] = false;
	nulls[2] = nulls[4] = found->score == 0 || !aligner->traceback;
	nulls[3] = nulls[5] = found->score == 0;
	nulls[6] = !aligner->traceback;
}

/* A short target's steps may be as many as the query's letters, so tracing has its own batches. */
static void
trace_some(Aligner *aligner)
{
	Solver *solver = aligner->batch.solver;
	const Task *tasks = aligner->untraced;
	uint32 query_length = aligner->parameters.query_length;
	size_t limit = 4 * (size_t) run_batch_size(solver->run);
	size_t room = 0;
	uint32 count = 0;

	for (; count < aligner->untraced_count && room < limit; count++)
	{
		if ((uint64) tasks[count].size * query_length > MAX_TRACED_ENTRIES)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("target %u is too long to trace back against this query",
						   tasks[count].output + 1),
					errdetail("The product of the two lengths may be at most " UINT64_FORMAT ".",
							  MAX_TRACED_ENTRIES),
					errhint("Set the option \"traceback\" to false for the score and the ends."));
		solver_add(solver, tasks[count].size, tasks[count].input, room);
		room += tasks[count].size + query_length;
	}
	buffer_reserve(solver->output, room);
	aligner->found = solver_solve(solver, &aligner->methods.tracing, &aligner->parameters);
	aligner->steps = solver_output(solver, room);
	for (uint32 i = 0; i < count; i++)
		if (aligner->found[i].steps > tasks[i].size + query_length)
			elog(ERROR, "the device returned a malformed alignment");
	aligner->tasks = tasks;
	aligner->count = count;
	aligner->untraced += count;
	aligner->untraced_count -= count;
}

/*
 * After a scoring pass, only the targets that passed are traced, as far as their alignments' ends.
 */
static void
choose_traced(Aligner *aligner, const Targets *batch)
{
	const Alignment *scored = batch->method != NULL ? batch->results : NULL;
	Task *wanted = MemoryContextAlloc(aligner->batch_context, batch->count * sizeof(Task));
	uint32 count = 0;

	for (uint32 i = 0; i < batch->count; i++)
	{
		wanted[count] = batch->tasks[i];
		if (scored != NULL)
			wanted[count].size = Min(wanted[count].size, scored[i].target_end);
		count += scored == NULL || scored[i].score >= aligner->min_score;
	}
	aligner->untraced = wanted;
	aligner->untraced_count = count;
}

/*
 * Scores the targets that overflowed again, with wider numbers. That overwrites the solver's tasks
 * and results, so the batch gets copies.
 */
static void
mend_overflows(Aligner *aligner, Targets *batch)
{
	const Alignment *narrow = batch->results;
	uint32 first = 0;

	while (first < batch->count && narrow[first].score != OVERFLOWED)
		first++;
	if (first == batch->count)
		return;

	Task *tasks = MemoryContextAlloc(aligner->batch_context, batch->count * sizeof(Task));
	Alignment *results =
		MemoryContextAlloc(aligner->batch_context, batch->count * sizeof(Alignment));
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
}

/* Gets further rows ready, which may be none. Returns false at the end. */
static bool
find_rows(Aligner *aligner)
{
	Targets *batch = &aligner->batch;

	aligner->given = aligner->count = 0;
	if (aligner->untraced_count > 0)
	{
		trace_some(aligner);
		return true;
	}
	MemoryContextReset(aligner->batch_context);
	if (!targets_next(batch))
		return false;
	if (batch->method != NULL)
		mend_overflows(aligner, batch);
	if (aligner->traceback)
		choose_traced(aligner, batch);
	else
	{
		aligner->tasks = batch->tasks;
		aligner->found = batch->results;
		aligner->count = batch->count;
	}
	return true;
}

static bool
next_row(Pairs *rows, Datum *values, bool *nulls)
{
	Aligner *aligner = (Aligner *) rows;

	do
	{
		CHECK_FOR_INTERRUPTS();
		for (; aligner->given < aligner->count; aligner->given++)
			if (aligner->found[aligner->given].score >= aligner->min_score)
			{
				make_row(aligner, aligner->given++, values, nulls);
				return true;
			}
	} while (find_rows(aligner));
	solver_end(aligner->solver);
	return false;
}

Pairs *
align_pairs(FunctionCallInfo fcinfo)
{
	Aligner *aligner = palloc0(sizeof(Aligner));
	Alphabet *alphabet = &aligner->alphabet;
	Texts *texts = &aligner->texts;
	Method *narrow = &aligner->methods.narrow;

	read_options(aligner, PG_GETARG_JSONB_P(2));
	initStringInfo(&aligner->cigar);
	texts_from_array(texts, PG_GETARG_ARRAYTYPE_P(1));
	alphabet_init(alphabet, PG_GETARG_TEXT_PP(0), aligner->parameters.has_matrix);
	aligner->methods = align_methods(&aligner->parameters, alphabet);
	aligner->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpu_align batch", ALLOCSET_SMALL_SIZES);
	aligner->rows.next = next_row;

	bool scores_first = !aligner->traceback || aligner->min_score > 0;
	double host_ms = HOST_MS_PER_ENTRY * alphabet->query_length * texts->size;

	if (!scores_first)
		narrow->narrow_item = NULL;
	aligner->solver =
		scores_first ? solver_begin(fcinfo, narrow, host_ms)
					 : solver_begin(fcinfo, &aligner->methods.tracing, TRACE_SLOWDOWN * host_ms);
	align_set_table(aligner->solver, &aligner->parameters, alphabet, texts->size, narrow);
	targets_begin(&aligner->batch, texts, aligner->solver, &alphabet->encoder,
				  scores_first ? narrow : NULL, &aligner->parameters);
	return &aligner->rows;
}

PG_FUNCTION_INFO_V1(gpu_align);
Datum
gpu_align(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	pairs_store(align_pairs(fcinfo), result->setResult, result->setDesc);
	return (Datum) 0;
}
