/* gpu_replace() and gpu_replace_many(). */
#include "postgres.h"

#include "base/compat.h"
#include "launch/text/replace.h"
#include "text/encoding.h"
#include "text/replacer.h"

/* Rewriting a byte costs about as much as searching this many. */
#define COST_FACTOR 2.0

enum
{
	DOCUMENT_ARGUMENT,
	SEARCH_ARGUMENT,
	REPLACEMENT_ARGUMENT,
	OPTIONS_ARGUMENT
};

static void
check_arrays(const KeywordSet *set, ArrayType *values)
{
	int count = ArrayGetNItems(ARR_NDIM(values), ARR_DIMS(values));

	if (count != set->count)
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("search and replacement must have the same number of elements"),
				errdetail("They have %d and %d.", set->count, count));
	if (set->present < set->count || array_contains_nulls(values))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("search and replacement must not contain nulls"),
				errhint("An empty replacement deletes its keyword."));
}

/* The matcher's `extra` is a Replacer that has the call's replacements. */
static Matcher *
begin_call(FunctionCallInfo fcinfo, size_t size)
{
	Options *given = options_begin(PG_GETARG_JSONB_P(OPTIONS_ARGUMENT));
	MatchOptions options = match_options_read(given);

	options_finish(given);

	/* A reference may stand for a character that the database's encoding lacks. */
	options.needs_utf8 = options.html;

	Matcher *matcher = matcher_for_call(fcinfo, SEARCH_ARGUMENT, options);
	ArrayType *values = PG_GETARG_ARRAYTYPE_P(REPLACEMENT_ARGUMENT);

	check_arrays(matcher->set, values);
	matcher_choose_device(matcher, &program_text_replace, COST_FACTOR * (double) size);
	if (matcher->extra == NULL)
		matcher->extra = replacer_begin(matcher);
	replacer_set_values(matcher->extra, values,
						argument_is_fixed(fcinfo->flinfo, REPLACEMENT_ARGUMENT));
	return matcher;
}

static Pointer
replace_all(Matcher *matcher, Texts *texts)
{
	TextResult result;

	text_result_begin(&result, texts);
	while (matcher_next_batch(matcher, texts))
		text_result_add(&result, replacer_apply(matcher->extra));
	return DatumGetPointer(text_result_finish(&result));
}

PG_FUNCTION_INFO_V1(gpu_replace);
Datum
gpu_replace(PG_FUNCTION_ARGS)
{
	text *document = PG_GETARG_TEXT_PP(DOCUMENT_ARGUMENT);
	Matcher *matcher = begin_call(fcinfo, VARSIZE_ANY(document));
	bool respelled = matcher->set->respelled;
	Texts texts;

	if (matcher->set->distinct > 0)
	{
		texts_from_text(&texts, respelled ? respell_text(document, TO_KERNELS) : document);
		document = (text *) replace_all(matcher, &texts);
		document = respelled ? respell_text(document, FROM_KERNELS) : document;
	}
	matcher_finish(matcher);
	PG_RETURN_TEXT_P(document);
}

PG_FUNCTION_INFO_V1(gpu_replace_many);
Datum
gpu_replace_many(PG_FUNCTION_ARGS)
{
	ArrayType *documents = PG_GETARG_ARRAYTYPE_P(DOCUMENT_ARGUMENT);
	Matcher *matcher = begin_call(fcinfo, ARR_SIZE(documents));
	bool respelled = matcher->set->respelled;
	Texts texts;

	if (matcher->set->distinct > 0)
	{
		texts_from_array(&texts, respelled ? respell_array(documents, TO_KERNELS) : documents);
		documents = (ArrayType *) replace_all(matcher, &texts);
		documents = respelled ? respell_array(documents, FROM_KERNELS) : documents;
	}
	matcher_finish(matcher);
	PG_RETURN_ARRAYTYPE_P(documents);
}
