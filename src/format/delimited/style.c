/* The options of TSV and CSV. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/settings.h"
#include "format/delimited/style.h"

#define MAX_TEXT_SIZE 255
#define MAX_NULLS 100

/* A value of an option, in UTF-8. */
static char *
checked_text(const char *key, char *value)
{
	value = pg_server_to_any(value, (int) strlen(value), PG_UTF8);
	if (strlen(value) > MAX_TEXT_SIZE || strpbrk(value, "\r\n") != NULL)
		option_error(key, psprintf("at most %d bytes, with no line end", MAX_TEXT_SIZE));
	return value;
}

/* In UTF-8, or `fallback` if absent. */
static char *
text_option(Options *options, const char *key, char *fallback)
{
	char *value = option_string(options, key);

	return value != NULL ? checked_text(key, value) : fallback;
}

static char
only_character(const char *key, const char *value)
{
	if (strlen(value) != 1)
		option_error(key, "one ASCII character");
	return value[0];
}

static void
read_quoting(Style *style, Options *options)
{
	static const char *const formats[] = {"plain", "copy", NULL};
	bool is_copy = !style->csv && option_choice(options, "format", formats, 0) == 1;
	char *quote = text_option(options, "quote", style->csv ? "\"" : "");
	char *escape = text_option(options, "escape", NULL);
	Dialect *dialect = &style->dialect;

	style->is_quote_given = option_value(options, "quote") != NULL;
	style->is_escape_given = escape != NULL;
	style->is_format_given = style->csv || option_value(options, "format") != NULL;
	if (quote[0] == '\0')
	{
		if (escape != NULL)
			option_error("escape", "used with \"quote\"");
		dialect->quoting = is_copy ? QUOTING_BACKSLASHES : QUOTING_NONE;
		dialect->quote = dialect->escape = is_copy ? '\\' : 0;
		return;
	}
	if (is_copy)
		option_error("quote", "left out when \"format\" is \"copy\"");
	dialect->quoting = QUOTING_QUOTES;
	dialect->quote = (uint8) only_character("quote", quote);
	dialect->escape = escape != NULL ? (uint8) only_character("escape", escape) : dialect->quote;
	if (dialect->quote == ' ' || dialect->escape == ' ')
		option_error(dialect->quote == ' ' ? "quote" : "escape", "other than a space");
}

static void
add_null(Style *style, StringInfo texts, const char *null)
{
	Dialect *dialect = &style->dialect;

	if (dialect->quoting == QUOTING_QUOTES && strchr(null, (int) dialect->quote) != NULL)
		option_error("null", "free of the quote character");
	appendStringInfoChar(texts, (char) strlen(null));
	appendStringInfoString(texts, null);
	dialect->null_lengths |= LENGTH_BIT(strlen(null));
}

static void
read_nulls(Style *style, StringInfo texts, Options *options)
{
	JsonbValue *value = option_value(options, "null");
	char *form = "a string, or an array of at most " CppAsString2(MAX_NULLS) " strings";

	style->is_null_given = value != NULL;
	if (value == NULL || value->type == jbvString)
	{
		add_null(style, texts, text_option(options, "null", style->csv ? "" : "\\N"));
		return;
	}

	JsonbContainer *array = value->type == jbvBinary ? value->val.binary.data : NULL;

	if (array == NULL || !JsonContainerIsArray(array) || JsonContainerSize(array) > MAX_NULLS)
		option_error("null", form);
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
	{
		JsonbValue *item = getIthJsonbValueFromContainer(array, i);

		if (item->type != jbvString)
			option_error("null", form);
		add_null(style, texts,
				 checked_text("null", pnstrdup(item->val.string.val, item->val.string.len)));
	}
}

static void
read_texts(Style *style, Options *options)
{
	StringInfoData texts;

	initStringInfo(&texts);
	read_nulls(style, &texts, options);
	style->dialect.null_size = texts.len;
	appendStringInfoString(&texts, text_option(options, "comment", ""));
	style->dialect.comment_size = texts.len - style->dialect.null_size;
	style->texts = memcpy(palloc0(texts.len + BUFFER_SLACK), texts.data, texts.len);
	pfree(texts.data);
}

bool
style_has_in_nulls(const Style *style, char c)
{
	const uint8 *texts = (const uint8 *) style->texts;

	for (uint32 at = 0; at < style->dialect.null_size; at += 1 + texts[at])
		if (memchr(texts + at + 1, c, texts[at]) != NULL)
			return true;
	return false;
}

const char *
style_refuses_delimiter(const Style *style, char delimiter)
{
	const Dialect *dialect = &style->dialect;

	if (delimiter == '\0' || delimiter == '\r' || delimiter == '\n' || IS_HIGHBIT_SET(delimiter))
		return "one ASCII character";
	if (dialect->quoting == QUOTING_BACKSLASHES &&
		strchr("\\.abcdefghijklmnopqrstuvwxyz0123456789", delimiter) != NULL)
		return "no backslash, period, lower-case letter or digit when \"format\" is \"copy\"";
	if ((uint8) delimiter == dialect->quote || (uint8) delimiter == dialect->escape)
		return "different from the quote and escape characters";
	if (style_has_in_nulls(style, delimiter))
		return "a character that is not in the null string";
	return NULL;
}

static void
read_delimiter(Style *style, Options *options)
{
	char *given = text_option(options, "delimiter", NULL);

	style->is_delimiter_given = given != NULL;
	style->delimiter = only_character("delimiter", given != NULL ? given : style->csv ? "," : "\t");

	const char *refusal = style_refuses_delimiter(style, style->delimiter);

	if (refusal != NULL)
		option_error("delimiter", refusal);
}

static HeaderMode
read_header(Options *options)
{
	static const char *const names[] = {"auto", "true", "ignore", "false", NULL};
	JsonbValue *value = option_value(options, "header");

	if (value != NULL && value->type == jbvBool)
		return value->val.boolean ? HEADER_TRUE : HEADER_FALSE;
	if (value != NULL && value->type != jbvString)
		option_error("header", "true, false, \"auto\" or \"ignore\"");
	return option_choice(options, "header", names, HEADER_AUTO);
}

static void
read_fields(Style *style, Options *options)
{
	JsonbValue *value = option_value(options, "fields");

	if (value == NULL)
		return;

	JsonbContainer *array = value->type == jbvBinary ? value->val.binary.data : NULL;
	uint32 count = array != NULL && JsonContainerIsArray(array) ? JsonContainerSize(array) : 0;

	if (count == 0 || count > MAX_FIELDS)
		option_error("fields", psprintf("an array of 1 to %d column names and nulls", MAX_FIELDS));
	for (uint32 i = 0; i < count; i++)
	{
		JsonbValue *item = getIthJsonbValueFromContainer(array, i);
		char *name = NULL;

		if (item->type == jbvString)
			name = pnstrdup(item->val.string.val, item->val.string.len);
		else if (item->type != jbvNull)
			option_error("fields", "an array of column names and nulls");
		style->fields = lappend(style->fields, name);
	}
	style->has_fields = true;
}

void
style_read(Style *into, const Shape *shape, bool csv, Options *options)
{
	*into = (Style){.csv = csv};
	read_quoting(into, options);
	read_texts(into, options);
	read_delimiter(into, options);
	read_fields(into, options);
	value_options_read(&into->values, shape, shape != NULL,
					   into->dialect.quoting == QUOTING_BACKSLASHES, options);
	into->dialect.max_record = Min((uint32) gpuxml_max_record_size, CELL_LENGTH(NONE));
	into->dialect.trims = option_bool(options, "trim", false);
	into->is_trim_given = option_value(options, "trim") != NULL;
	if (into->dialect.trims && into->dialect.quoting == QUOTING_BACKSLASHES)
		option_error("trim", "left out when \"format\" is \"copy\"");
	if (option_value(options, "ragged") != NULL)
		into->dialect.ragged = option_bool(options, "ragged", false) ? RAGGED_TRUE : RAGGED_FALSE;
	into->header = read_header(options);
	into->skip = option_int(options, "skip", 0, 0, PG_INT64_MAX);
	into->dialect.keeps_empty_rows =
		option_bool(options, "keep_empty_rows", into->dialect.quoting == QUOTING_BACKSLASHES);
}
