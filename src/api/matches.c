/* gpu_matches(). */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "text/search.h"

#define ST_SORT sort_numbers
#define ST_ELEMENT_TYPE uint32
#define ST_COMPARE(a, b) ((int) *(a) - (int) *(b))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int
compare_numbers(const void *a, const void *b)
{
	return (int) *(const uint32 *) a - (int) *(const uint32 *) b;
}

static void
find_offsets(KeywordSet *set)
{
	const bits8 *present = ARR_NULLBITMAP(set->array);
	uint32 *offsets = MemoryContextAlloc(set->context, set->count * sizeof(uint32));
	uint32 offset = 0;

	for (int i = 0; i < set->count; i++)
	{
		offsets[i] = offset;
		if (present == NULL || (present[i / 8] & (1 << i % 8)))
			offset += INTALIGN(VARSIZE_ANY(ARR_DATA_PTR(set->array) + offset));
	}
	set->offsets = offsets;
}

/* Counts a keyword and its repeats, and lists them from elements[count] on if that is given. */
static uint32
add_equals(const KeywordSet *set, int keyword, uint32 *elements, uint32 count)
{
	for (; keyword >= 0; keyword = set->next_equal[keyword], count++)
		if (elements != NULL)
			elements[count] = keyword;
	return count;
}

static uint32
list_elements(const KeywordSet *set, const uint32 *keywords, uint32 keyword_count, uint32 *elements)
{
	uint32 count = add_equals(set, set->first_empty, elements, 0);

	for (uint32 i = 0; i < keyword_count; i++)
		count = add_equals(set, (int) keywords[i], elements, count);
	return count;
}

/* The elements of the set's array that the numbers of a KeywordLists stand for. */
static ArrayType *
make_matches(KeywordSet *set, bool needs_all, const uint32 *numbers, uint32 count)
{
	if (count == 0 && set->first_empty < 0)
		return construct_empty_array(TEXTOID);

	uint32 *keywords = MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(uint32));

	memcpy(keywords, numbers, count * sizeof(uint32));
	sort_numbers(keywords, count);
	count = qunique(keywords, count, sizeof(uint32), compare_numbers);
	if (needs_all && count < (uint32) set->distinct)
		return construct_empty_array(TEXTOID);

	uint32 length = list_elements(set, keywords, count, NULL);
	Datum *values = palloc(length * sizeof(Datum));
	uint32 *elements = keywords;

	if (length > count)
	{
		elements = palloc(length * sizeof(uint32));
		list_elements(set, keywords, count, elements);
		sort_numbers(elements, length);
	}
	if (set->offsets == NULL)
		find_offsets(set);
	for (uint32 i = 0; i < length; i++)
		values[i] = PointerGetDatum(ARR_DATA_PTR(set->array) + set->offsets[elements[i]]);
	return construct_array(values, (int) length, TEXTOID, -1, false, TYPALIGN_INT);
}

PG_FUNCTION_INFO_V1(gpu_matches);
Datum
gpu_matches(PG_FUNCTION_ARGS)
{
	Matcher *matcher = matcher_for_call(fcinfo, 0, search_options(PG_GETARG_JSONB_P(2), true));
	MatchOptions options = matcher->options;
	Foreseen foreseen = matcher->set->foreseen;
	Texts texts;

	if (foreseen.text == PG_GETARG_DATUM(1) && foreseen.whole_word == options.whole_word &&
		foreseen.html == options.html)
		PG_RETURN_ARRAYTYPE_P(
			make_matches(matcher->set, options.all, foreseen.numbers, foreseen.count));

	text *value = PG_GETARG_TEXT_PP(1);

	search_choose_device(matcher, VARSIZE_ANY(value));
	texts_from_text(&texts, search_prepare_text(matcher, value));
	packed_next(&matcher->batch, &texts);
	search_begin_lists(matcher, &matcher->batch);

	KeywordLists lists = search_lists(matcher);
	ArrayType *matches = make_matches(matcher->set, options.all, lists.numbers, lists.starts[1]);

	matcher_finish(matcher);
	PG_RETURN_ARRAYTYPE_P(matches);
}
