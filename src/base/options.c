/* The `options jsonb` argument. */
#include "postgres.h"

#include "nodes/value.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/varlena.h"

#include "base/compat.h"
#include "base/option_table.h"
#include "base/options.h"

struct Options
{
	Jsonb *object;
	List *known; /* the keys asked for so far */
};

Options *
options_begin(Jsonb *object)
{
	Options *options = palloc0(sizeof(Options));

	if (object != NULL && !JB_ROOT_IS_OBJECT(object))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be a JSON object"));
	options->object = object != NULL && JB_ROOT_COUNT(object) > 0 ? object : NULL;
	return options;
}

static bool
is_among(const char *key, const List *known)
{
	ListCell *cell;

	foreach (cell, known)
		if (strcmp(lfirst(cell), key) == 0)
			return true;
	return false;
}

static void
refuse_other_keys(Jsonb *object, const List *known)
{
	if (object == NULL)
		return;

	JsonbIterator *iterator = JsonbIteratorInit(&object->root);
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		if (token != WJB_KEY)
			continue;

		char *key = pnstrdup(value.val.string.val, value.val.string.len);

		if (!is_among(key, known))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("unknown option \"%s\"", key), errhint_closest(key, known));
	}
}

void
options_finish(Options *options)
{
	refuse_other_keys(options->object, options->known);
}

void
options_check_names(Jsonb *object, int scopes)
{
	refuse_other_keys(options_begin(object)->object, option_names(scopes));
}

JsonbValue *
option_value(Options *options, const char *key)
{
	if (options->object == NULL)
		return NULL;
	options->known = lappend(options->known, unconstify(char *, key));

	JsonbValue *value =
		getKeyJsonValueFromContainer(&options->object->root, key, (int) strlen(key), NULL);

	return value != NULL && value->type != jbvNull ? value : NULL;
}

void
option_error(const char *key, const char *expected)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("option \"%s\" must be %s", key, expected));
}

bool
option_bool(Options *options, const char *key, bool fallback)
{
	JsonbValue *value = option_value(options, key);

	if (value == NULL)
		return fallback;
	if (value->type != jbvBool)
		option_error(key, "true or false");
	return value->val.boolean;
}

int64
option_int(Options *options, const char *key, int64 fallback, int64 min, int64 max)
{
	JsonbValue *value = option_value(options, key);

	if (value == NULL)
		return fallback;
	if (value->type == jbvNumeric)
	{
		char *digits = numeric_normalize(value->val.numeric);
		char *end;

		errno = 0;

		int64 number = strtoll(digits, &end, 10);

		if (errno == 0 && *end == '\0' && number >= min && number <= max)
			return number;
	}
	option_error(key, psprintf("an integer from %lld to %lld", (long long) min, (long long) max));
}

char *
option_string(Options *options, const char *key)
{
	JsonbValue *value = option_value(options, key);

	if (value == NULL)
		return NULL;
	if (value->type != jbvString)
		option_error(key, "a string");
	return pnstrdup(value->val.string.val, value->val.string.len);
}

List *
option_column_names(Options *options, const char *key)
{
	JsonbValue *array = option_value(options, key);
	List *names = NIL;

	if (array == NULL)
		return NIL;

	JsonbContainer *container = array->type == jbvBinary ? array->val.binary.data : NULL;
	int count =
		container != NULL && JsonContainerIsArray(container) ? JsonContainerSize(container) : 0;

	for (int i = 0; i < count; i++)
	{
		JsonbValue *name = getIthJsonbValueFromContainer(container, i);

		if (name->type == jbvString)
			names =
				lappend(names, makeString(pnstrdup(name->val.string.val, name->val.string.len)));
	}
	if (count == 0 || list_length(names) < count)
		option_error(key, "an array of one or more column names");
	return names;
}

int
option_choice(Options *options, const char *key, const char *const *choices, int fallback)
{
	char *value = option_string(options, key);
	StringInfoData expected;

	if (value == NULL)
		return fallback;
	initStringInfo(&expected);
	for (int i = 0; choices[i] != NULL; i++)
	{
		if (strcmp(value, choices[i]) == 0)
			return i;
		if (i > 0)
			appendStringInfoString(&expected, choices[i + 1] != NULL ? ", " : " or ");
		appendStringInfo(&expected, "\"%s\"", choices[i]);
	}
	option_error(key, expected.data);
}

char *
json_string(const char *string)
{
	StringInfoData json;

	initStringInfo(&json);
	escape_json(&json, string);
	return json.data;
}

Jsonb *
options_with(Jsonb *object, const char *key, const char *json)
{
	char *text = psprintf("{%s: %s}", json_string(key), json);
	Datum pair = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));

	return DatumGetJsonbP(
		object == NULL ? pair : DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(object), pair));
}

Options *
options_copy(const Options *options)
{
	Options *copy = palloc(sizeof(Options));

	*copy = (Options){options->object, list_copy(options->known)};
	return copy;
}

void
options_set(Options *options, const char *key, const char *json)
{
	options->object = options_with(options->object, key, json);
}

const char *
closest_word(const char *word, const List *candidates)
{
	int length = (int) strlen(word);
	int best = Min(length / 2 + 1, 4) + 1;
	const char *closest = NULL;
	ListCell *cell;

	foreach (cell, candidates)
	{
		const char *candidate = lfirst(cell);
		int distance =
			pg_strcasecmp(word, candidate) == 0
				? 0
				: varstr_levenshtein_less_equal(word, length, candidate, (int) strlen(candidate), 1,
												1, 1, best, true);

		if (distance < best)
		{
			best = distance;
			closest = candidate;
		}
	}
	return closest;
}

int
errhint_closest(const char *word, const List *candidates)
{
	const char *closest = closest_word(word, candidates);

	return closest != NULL ? errhint("Perhaps you meant \"%s\".", closest) : 0;
}
