/* A cell's text as its type's input function wants it. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/pg_locale.h"

#include "kernels/tuple/words.h"
#include "row/elements.h"
#include "row/number_text.h"
#include "row/pattern.h"
#include "row/spelling.h"

static bool
respells_values(const ColumnType *type)
{
	return type->pattern != NULL || (type->is_styled && !holds_dates(type));
}

/* Patterns know only the marks of lc_numeric. */
static void
swap_marks(char *text)
{
	for (; *text != '\0'; text++)
		*text = *text == ',' ? '.' : *text == '.' ? ',' : *text;
}

static char *
respell_by_pattern(const ColumnType *type, const ValueOptions *options, char *text)
{
	static const NumberSyntax plain = {.decimal = {'.', 1, 0}};
	TypeFamily family = type->entry->family;

	if (family == FAMILY_DATE || family == FAMILY_NONE)
		return pattern_read(type, text);
	if (given_style(options, type->column, false) == STYLE_COMMA &&
		(strpbrk(type->pattern, "Dd") == NULL ||
		 strcmp(PGLC_localeconv()->decimal_point, ",") != 0))
		swap_marks(text);

	char *number = pattern_read(type, text);

	/* V scales the number, and the digits of quoted text are no part of it. */
	if (strpbrk(type->pattern, "Vv\"") == NULL && !is_shown_by(number, text))
		return NULL;
	if (family == FAMILY_INTEGER)
		return respell_number(spelling_copy(number, (uint32) strlen(number)), &plain, true);
	return family == FAMILY_MONEY ? localize_amount(number) : number;
}

static char *
respell_value(const ColumnType *type, const ValueOptions *options, ColumnStyle style, char *text)
{
	TypeFamily family = type->entry->family;

	if (type->pattern != NULL)
		return respell_by_pattern(type, options, text);

	NumberSyntax syntax = number_syntax_for(options, style);

	if (family == FAMILY_MONEY)
		return respell_money(text, &syntax);
	return respell_number(text, &syntax, family == FAMILY_INTEGER);
}

static bool
is_listed(const List *texts, const char *text)
{
	ListCell *cell;

	foreach (cell, texts)
		if (strcmp(lfirst(cell), text) == 0)
			return true;
	return false;
}

/* Does to an element what clean.cl does to a cell. Returns NULL for one that stands for NULL. */
static char *
clean_element(const ColumnType *type, const ValueOptions *options, const StringInfoData *element)
{
	const u8 *begin = (const u8 *) element->data;
	uint32 length = element->len;

	if (options->trims || !holds_strings(type))
		trim_blanks(&begin, &length);

	char *trimmed = spelling_copy((const char *) begin, length);

	if (is_listed(options->nulls, trimmed) ||
		(!holds_strings(type) && is_listed(options->missing, trimmed)))
		return NULL;
	return options->trims ? trimmed : spelling_copy(element->data, element->len);
}

static char *
respell_array(const ColumnType *type, const ValueOptions *options, ColumnStyle style,
			  const char *text)
{
	ElementCursor cursor = {.text = text, .length = (uint32) strlen(text)};
	StringInfoData element;
	StringInfoData literal;

	/* Bounds, as in [0:1]={1,2}, come before the first brace. */
	uint32 copied = 0;

	cursor.end = (uint32) strcspn(text, "{");
	initStringInfo(&element);
	initStringInfo(&literal);
	while (element_next(&cursor, &element))
	{
		char *value = clean_element(type, options, &element);

		/* Unless a comma separates them, what stands between elements looks like one. */
		if (text[cursor.begin] != '"' && options->has_made_arrays)
			continue;
		if (value != NULL && !respells_values(type) && strcmp(value, element.data) == 0)
			continue;
		appendBinaryStringInfo(&literal, text + copied, (int) (cursor.begin - copied));
		copied = cursor.end;
		if (value == NULL)
			appendStringInfoString(&literal, "NULL");
		else if (respells_values(type) &&
				 (value = respell_value(type, options, style, value)) == NULL)
			return NULL;
		else
			element_append(&literal, value);
	}
	appendStringInfoString(&literal, text + copied);
	return literal.data;
}

/* Spreadsheets write booleans in the user's language, and in capitals. */
static char *
respell_boolean(char *text)
{
	static const char *const words[][2] = {
		{"FALSCH", "WAHR"}, {"FAUX", "VRAI"},       {"ONWAAR", "WAAR"},
		{"FALSO", "VERO"},  {"FALSO", "VERDADERO"}, {"FALSO", "VERDADEIRO"},
	};

	for (size_t i = 0; i < lengthof(words); i++)
		for (int truth = 0; truth < 2; truth++)
			if (strcmp(text, words[i][truth]) == 0)
				return pstrdup(truth ? "t" : "f");
	return text;
}

char *
respell(const ColumnType *type, const ValueOptions *options, ColumnStyle style, char *text)
{
	if (type->value_type == BOOLOID && type->container == CONTAINER_NONE && !options->is_exact)
		return respell_boolean(text);
	if (!respells_values(type) && !type->cleans_elements)
		return text;
	if (type->container == CONTAINER_ARRAY)
		return respell_array(type, options, style, text);
	return respell_value(type, options, style, text);
}
