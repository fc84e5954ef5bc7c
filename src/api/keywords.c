/* gpu_contains() and its relatives. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/tuplestore.h"

#include "base/compat.h"
#include "text/search.h"

#define MAX_RESULT_ELEMENTS ((int64) (MaxAllocSize / sizeof(Datum)))

/* A row of gpu_keyword_hits(), less the text's number. */
typedef struct Hit
{
	int keyword;
	uint32 position;
	uint32 hits;
} Hit;

static Matcher *
begin_call(FunctionCallInfo fcinfo, bool has_match)
{
	return matcher_for_call(fcinfo, 0, search_options(PG_GETARG_JSONB_P(2), has_match));
}

static void
open_text(Matcher *matcher, Texts *texts, text *value)
{
	search_choose_device(matcher, VARSIZE_ANY(value));
	texts_from_text(texts, search_prepare_text(matcher, value));
}

static void
open_array(Matcher *matcher, Texts *texts, ArrayType *array)
{
	search_choose_device(matcher, ARR_SIZE(array));
	texts_from_array(texts, search_prepare_array(matcher, array));
}

PG_FUNCTION_INFO_V1(gpu_contains);
Datum
gpu_contains(PG_FUNCTION_ARGS)
{
	Matcher *matcher = begin_call(fcinfo, true);
	Texts texts;

	open_text(matcher, &texts, PG_GETARG_TEXT_PP(1));
	packed_next(&matcher->batch, &texts);
	search_begin_verdicts(matcher, &matcher->batch);

	Verdict verdict = search_verdicts(matcher)[0];

	matcher_finish(matcher);
	fcinfo->isnull = verdict == VERDICT_NULL;
	PG_RETURN_BOOL(verdict == VERDICT_TRUE);
}

static bool
is_present(const ArrayType *array, int i)
{
	return array == NULL || !ARR_HASNULL(array) || (ARR_NULLBITMAP(array)[i / 8] & (1 << (i % 8)));
}

static int
count_present(const ArrayType *array, int count)
{
	int present = 0;

	if (array == NULL || !ARR_HASNULL(array))
		return count;
	for (int i = 0; i < count; i++)
		present += is_present(array, i);
	return present;
}

/* All false, or NULL where the text or the keyword is. One text gives one dimension. */
static ArrayType *
make_matrix(const KeywordSet *set, const Texts *texts)
{
	int dimensions = texts->array != NULL ? 2 : 1;
	int cells = texts->count * set->count;
	int values = count_present(texts->array, texts->count) * set->present;
	size_t header = values < cells ? ARR_OVERHEAD_WITHNULLS(dimensions, cells)
								   : ARR_OVERHEAD_NONULLS(dimensions);
	ArrayType *matrix = palloc0(header + values);

	SET_VARSIZE(matrix, header + values);
	matrix->ndim = dimensions;
	matrix->dataoffset = values < cells ? (int32) header : 0;
	matrix->elemtype = BOOLOID;
	ARR_DIMS(matrix)[0] = texts->count;
	ARR_DIMS(matrix)[dimensions - 1] = set->count;
	ARR_LBOUND(matrix)[0] = ARR_LBOUND(matrix)[dimensions - 1] = 1;
	for (int i = 0; values < cells && i < texts->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (is_present(texts->array, i))
			array_bitmap_copy(ARR_NULLBITMAP(matrix), i * set->count, ARR_NULLBITMAP(set->array), 0,
							  set->count);
	}
	return matrix;
}

/* Sets a keyword and its repeats in a row, which has no room for NULLs. */
static void
mark_keyword(const KeywordSet *set, bool *row, int keyword)
{
	for (; keyword >= 0; keyword = set->next_equal[keyword])
		row[set->places != NULL ? set->places[keyword] : keyword] = true;
}

static Datum
search_matrix(Matcher *matcher, Texts *texts)
{
	const KeywordSet *set = matcher->set;
	Packed *batch = &matcher->batch;

	if ((int64) texts->count * set->count > MAX_RESULT_ELEMENTS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a matrix of %d texts by %d keywords is larger than an array can be",
					   texts->count, set->count),
				errhint("gpu_keyword_hits() lists only the pairs that match."));
	if (texts->count == 0 || set->count == 0)
	{
		matcher_finish(matcher);
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(BOOLOID));
	}

	ArrayType *matrix = make_matrix(set, texts);
	bool *row = (bool *) ARR_DATA_PTR(matrix);

	while (matcher_next_batch(matcher, texts))
	{
		Found found = search_pairs(matcher, batch, false);

		for (uint32 i = 0; i < batch->count; i++, row += set->present)
		{
			mark_keyword(set, row, set->first_empty);
			for (uint32 slot = found.tables[i]; slot < found.tables[i + 1]; slot++)
				mark_keyword(set, row, pair_keyword(matcher, &found.pairs[slot]));
		}
	}
	matcher_finish(matcher);
	PG_RETURN_ARRAYTYPE_P(matrix);
}

PG_FUNCTION_INFO_V1(gpu_contains_each);
Datum
gpu_contains_each(PG_FUNCTION_ARGS)
{
	Matcher *matcher = begin_call(fcinfo, false);
	Texts texts;

	open_text(matcher, &texts, PG_GETARG_TEXT_PP(1));
	return search_matrix(matcher, &texts);
}

PG_FUNCTION_INFO_V1(gpu_contains_matrix);
Datum
gpu_contains_matrix(PG_FUNCTION_ARGS)
{
	Matcher *matcher = begin_call(fcinfo, false);
	Texts texts;

	open_array(matcher, &texts, PG_GETARG_ARRAYTYPE_P(1));
	return search_matrix(matcher, &texts);
}

#define ST_SORT sort_hits
#define ST_ELEMENT_TYPE Hit
#define ST_COMPARE(a, b) ((a)->keyword - (b)->keyword)
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Lists a keyword and its repeats from `end` on, and gives the new end. */
static Hit *
add_hits(const KeywordSet *set, Hit *end, Hit hit)
{
	for (; hit.keyword >= 0; hit.keyword = set->next_equal[hit.keyword])
		*end++ = hit;
	return end;
}

/* `hits` has room for every keyword. */
static void
store_hits(Matcher *matcher, Found found, uint32 i, Hit *hits, ReturnSetInfo *result)
{
	const KeywordSet *set = matcher->set;
	Hit *end = hits;

	if (set->first_empty >= 0)
		end = add_hits(set, end, (Hit){set->first_empty, 1, found.lengths[i] + 1});
	for (const Pair *pair = found.pairs + found.tables[i]; pair < found.pairs + found.tables[i + 1];
		 pair++)
		end = add_hits(set, end,
					   (Hit){pair_keyword(matcher, pair), NONE - pair->first + 1, pair->hits});
	sort_hits(hits, end - hits);
	for (const Hit *hit = hits; hit < end; hit++)
	{
		Datum values[] = {Int32GetDatum(matcher->batch.numbers[i] + 1),
						  Int32GetDatum(hit->keyword + 1), UInt32GetDatum(hit->position),
						  UInt32GetDatum(hit->hits)};
		bool nulls[lengthof(values)] = {0};

		CHECK_FOR_INTERRUPTS();
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
}

PG_FUNCTION_INFO_V1(gpu_keyword_hits);
Datum
gpu_keyword_hits(PG_FUNCTION_ARGS)
{
	Matcher *matcher = begin_call(fcinfo, false);
	Hit *hits = palloc(matcher->set->count * sizeof(Hit));
	Texts texts;

	InitMaterializedSRF(fcinfo, 0);
	open_array(matcher, &texts, PG_GETARG_ARRAYTYPE_P(1));
	while (matcher_next_batch(matcher, &texts))
	{
		Found found = search_pairs(matcher, &matcher->batch, true);

		for (uint32 i = 0; i < matcher->batch.count; i++)
			store_hits(matcher, found, i, hits, (ReturnSetInfo *) fcinfo->resultinfo);
	}
	matcher_finish(matcher);
	pfree(hits);
	return (Datum) 0;
}
