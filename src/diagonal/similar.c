/*
 * gpu_similar().
 *
 * The targets stay on the device, and the queries go there in batches. A query first gets room for
 * a few pairs. If it needs more, the rows stop before it, and the next batch begins there with the
 * room that each query is now known to need. So a query is searched twice at most.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "base/options.h"
#include "diagonal/letters.h"
#include "diagonal/pairs.h"
#include "diagonal/similar_texts.h"
#include "diagonal/solver.h"

#define DEFAULT_DISTANCE 2
#define FIRST_ROOM 15

/* A GPU wants this many cells at once. Where queries are fewer, each gets several lanes. */
#define WANTED_CELLS 65536
#define TARGETS_PER_LANE 1024

/* Bounds the state of a long query, of which each lane has its own. */
#define MAX_LANE_LETTERS (1 << 26)

/* What the host takes for a pair that its signatures rule out, and for a word against a letter. */
#define HOST_MS_PER_PAIR 0.3e-6
#define HOST_MS_PER_WORD 1.5e-6

extern const Diagonal diagonal_similar;

static const Method method = {.single = &diagonal_similar};

/* What is known about a query. */
typedef struct Need
{
	uint32 room; /* for each lane; 0 if it has no pairs */
	uint32 task; /* in the latest batch, if it has room */
} Need;

typedef struct SimilarJoin
{
	Pairs rows;
	SimilarParameters parameters;
	SimilarTexts queries;
	SimilarTexts targets;
	Solver *solver;
	Need *needs; /* by query */

	/* The latest batch. Its queries from `next` up to `ready` have all their pairs in `lists`. */
	uint32 next;
	uint32 ready;
	const uint64 *lists;

	/* The pairs of the query before `next`, in order. */
	uint64 *pairs;
	uint32 pair_count;
	uint32 given;
} SimilarJoin;

static bool
read_options(SimilarParameters *parameters, Jsonb *object)
{
	Options *options = options_begin(object);
	int64 top = option_int(options, "top", 0, 1, PG_INT32_MAX);
	int64 cutoff = option_int(options, "max_distance", top > 0 ? MAX_LETTERS : DEFAULT_DISTANCE, 0,
							  PG_INT32_MAX);
	bool ignore_case = option_bool(options, "ignore_case", false);

	options_finish(options);
	parameters->top = top > 0 ? top : NONE;
	parameters->cutoff = Min(cutoff, MAX_LETTERS);
	return ignore_case;
}

static double
host_ms(const SimilarJoin *join)
{
	double pairs = (double) join->queries.count * join->targets.count;
	double words = (double) join->queries.size / 64 + join->queries.count;

	if (join->parameters.cutoff > DEFAULT_DISTANCE * 2)
		return HOST_MS_PER_WORD * words * (double) join->targets.size;
	return HOST_MS_PER_PAIR * pairs;
}

static void
settle_parameters(SimilarJoin *join)
{
	SimilarParameters *parameters = &join->parameters;
	uint32 widest = join->queries.widest_letter;
	uint32 lanes =
		Min(WANTED_CELLS / Max(join->queries.count, 1), join->targets.count / TARGETS_PER_LANE);

	parameters->target_count = join->targets.count;
	parameters->longest = join->targets.longest;
	parameters->rows = widest <= 1 ? ASCII_ROWS : ROW_OF(0, widest);
	parameters->lanes = Max(Min(lanes, MAX_LANE_LETTERS / (join->queries.longest + 1)), 1);
}

/* A query's targets and room, which is no more than the targets that one lane can get. */
static SimilarQuery
plan_query(const SimilarJoin *join, uint32 number)
{
	int64 length = join->queries.items[number].length;
	uint32 cutoff = join->parameters.cutoff;
	uint32 round = join->parameters.lanes * TARGET_BLOCK;
	SimilarQuery query = {.first = similar_targets_below(&join->targets, length - cutoff)};

	query.count = similar_targets_below(&join->targets, length + cutoff + 1) - query.first;
	query.middle = similar_targets_below(&join->targets, length) - query.first;
	query.room = Min(query.count, (query.count + round - 1) / round * TARGET_BLOCK);
	query.room = Min(query.room, join->needs[number].room);
	return query;
}

/* Adds the queries that fit a batch, and returns the one after them. Sets the size of the lists. */
static uint32
pack_queries(SimilarJoin *join, size_t *list_values)
{
	Solver *solver = join->solver;
	size_t budget = run_batch_size(solver->run);
	uint32 number = join->next;
	size_t size = 0;

	*list_values = join->parameters.span = 0;
	for (; number < join->queries.count; number++)
	{
		const SimilarText *text = &join->queries.items[number];
		SimilarQuery query = plan_query(join, number);
		size_t own_size = sizeof(SimilarQuery) + TYPEALIGN(sizeof(uint64), text->size);
		size_t values = join->parameters.lanes * ((size_t) query.room + 1);

		CHECK_FOR_INTERRUPTS();
		join->needs[number] = (Need){query.room, solver->count};
		if (query.room == 0)
			continue;
		if (solver->count == 0)
			buffer_reserve(
				solver->input,
				Max(own_size,
					Min(budget, join->queries.size + join->queries.count *
														 (sizeof(SimilarQuery) + sizeof(uint64)))));
		else if (size + own_size + (*list_values + values) * sizeof(uint64) > budget)
			break;

		SimilarQuery *packed = (SimilarQuery *) ((char *) buffer_host(solver->input) + size);

		query.size = similar_text_write(text, join->queries.ignore_case, (uint8 *) (packed + 1),
										&query.signature);
		*packed = query;
		solver_add(solver, text->length, size, *list_values);
		size += own_size;
		*list_values += values;
		join->parameters.span = Max(join->parameters.span, query.count);
	}
	buffer_upload(solver->input, 0, size);
	return number;
}

static void
search_batch(SimilarJoin *join)
{
	Solver *solver = join->solver;
	size_t list_values;
	uint32 end = join->ready = pack_queries(join, &list_values);

	if (solver->count == 0)
		return;
	buffer_reserve(solver->output, list_values * sizeof(uint64));

	const uint32 *needed = solver_solve(solver, &method, &join->parameters);

	for (uint32 number = join->next; number < end; number++)
	{
		Need *need = &join->needs[number];
		uint32 room = need->room > 0 ? Min(needed[need->task], join->parameters.top) : 0;

		if (room > need->room)
			join->ready = Min(join->ready, number);
		if (room == 0 || number >= join->ready)
			need->room = room;
	}
	join->lists = solver_output(solver, list_values * sizeof(uint64));
}

#define ST_SORT sort_pairs
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Merges the lanes' lists of the next query. */
static void
gather_pairs(SimilarJoin *join)
{
	Need need = join->needs[join->next++];

	join->pair_count = join->given = 0;
	if (need.room == 0)
		return;

	const uint64 *list = join->lists + join->solver->tasks[need.task].output;

	for (uint32 lane = 0; lane < join->parameters.lanes; lane++, list += need.room + 1)
	{
		if (list[0] > need.room || list[0] > join->targets.count - join->pair_count)
			elog(ERROR, "the device returned too many pairs");
		memcpy(join->pairs + join->pair_count, list + 1, list[0] * sizeof(uint64));
		join->pair_count += list[0];
	}
	sort_pairs(join->pairs, join->pair_count);
	join->pair_count = Min(join->pair_count, join->parameters.top);
	join->solver->run->stats.rows += join->pair_count;
}

/* Returns false at the end. */
static bool
find_pair(SimilarJoin *join)
{
	while (join->given == join->pair_count)
	{
		CHECK_FOR_INTERRUPTS();
		if (join->next == join->queries.count)
			return false;
		if (join->next == join->ready)
			search_batch(join);
		else
			gather_pairs(join);
	}
	return true;
}

static bool
next_row(Pairs *rows, Datum *values, bool *nulls)
{
	SimilarJoin *join = (SimilarJoin *) rows;

	if (!find_pair(join))
	{
		join->solver->run->stats.bytes = (int64) (join->queries.size + join->targets.size);
		solver_end(join->solver);
		return false;
	}

	uint64 pair = join->pairs[join->given++];

	values[0] = UInt32GetDatum(join->queries.items[join->next - 1].number + 1);
	values[1] = UInt32GetDatum((uint32) pair + 1);
	values[2] = UInt32GetDatum(pair >> 32);
	nulls[0] = nulls[1] = nulls[2] = false;
	return true;
}

Pairs *
similar_pairs(FunctionCallInfo fcinfo)
{
	SimilarJoin *join = palloc0(sizeof(SimilarJoin));
	bool ignore_case = read_options(&join->parameters, PG_GETARG_JSONB_P(2));

	join->queries = similar_texts_read(PG_GETARG_ARRAYTYPE_P(0), ignore_case);
	join->targets = similar_texts_read(PG_GETARG_ARRAYTYPE_P(1), ignore_case);
	settle_parameters(join);

	/* With no cutoff every query has `top` pairs, if there are so many targets. */
	uint32 top = join->parameters.top;
	uint32 room = join->parameters.cutoff == MAX_LETTERS ? top : Min(top, FIRST_ROOM);

	join->needs = MemoryContextAllocHuge(CurrentMemoryContext, join->queries.count * sizeof(Need));
	for (uint32 i = 0; i < join->queries.count; i++)
		join->needs[i].room = room;
	join->pairs =
		MemoryContextAllocHuge(CurrentMemoryContext, join->targets.count * sizeof(uint64));
	join->solver = solver_create(&method, host_ms(join));
	similar_targets_upload(&join->targets, join->solver->table);
	join->rows.next = next_row;
	return &join->rows;
}

PG_FUNCTION_INFO_V1(gpu_similar);
Datum
gpu_similar(PG_FUNCTION_ARGS)
{
	FuncCallContext *call;

	if (SRF_IS_FIRSTCALL())
	{
		call = SRF_FIRSTCALL_INIT();

		MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);

		if (get_call_result_type(fcinfo, NULL, &call->tuple_desc) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");
		BlessTupleDesc(call->tuple_desc);
		call->user_fctx = similar_pairs(fcinfo);
		MemoryContextSwitchTo(caller);
	}
	call = SRF_PERCALL_SETUP();

	Pairs *rows = call->user_fctx;
	Datum values[MAX_PAIR_COLUMNS];
	bool nulls[MAX_PAIR_COLUMNS];

	if (!rows->next(rows, values, nulls))
		SRF_RETURN_DONE(call);
	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}
