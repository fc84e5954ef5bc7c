/* What the text of a number or a date says about its style, as the backend sees it. */
#include "postgres.h"

#include "kernels/tuple/clues.h"
#include "kernels/tuple/words.h"
#include "row/elements.h"
#include "row/number_text.h"
#include "row/text_clues.h"

static uint32
number_text_clues(const ColumnType *type, const ValueOptions *options, const char *text,
				  uint32 length)
{
	bool is_integer = type->entry->family == FAMILY_INTEGER;
	bool is_money = type->entry->family == FAMILY_MONEY;

	if (is_money)
		find_amount(&text, &length);
	trim_blanks((const u8 **) &text, &length);

	uint32 clues =
		length > 0 ? number_clues((const u8 *) text, length, is_integer, options->thousands == NULL)
				   : 0;

	if (clues == 0)
		return 0;

	NumberSyntax syntax =
		number_syntax_for(options, clues & CLUE_NOT_POINT ? STYLE_COMMA : STYLE_POINT);
	char *copy = spelling_copy(text, length);
	char *number = respell_number(copy, &syntax, is_integer);

	if (!is_plain_number(number, is_integer && (clues & CLUE_NUMBER_STYLES)))
		clues = 0;
	if (clues == CLUE_POINT_DOUBT && is_money && money_point() != '.')
		clues = CLUE_NUMBER_DOUBT;
	pfree(copy);
	if (number != NULL)
		pfree(number);
	return clues;
}

/* Passes over what separates two parts of a date, which for PostgreSQL is nearly anything. */
static bool
take_date_separator(const u8 *p, uint32 *at, uint32 n)
{
	uint32 start = *at;

	while (*at < n && p[*at] != ':' && p[*at] < 128 && (is_blank(p[*at]) || ispunct(p[*at])))
		(*at)++;
	return *at > start;
}

/* Finds a date of three numbers, also after a weekday or a time, and with any separators. */
static bool
find_date_parts(DateParts *parts, const char *text, uint32 n)
{
	const u8 *p = (const u8 *) text;
	uint32 at = 0;
	uint32 first;

	for (;;)
	{
		while (at < n && !is_digit(p[at]))
			at++;

		bool is_offset = at > 0 && (p[at - 1] == '+' || p[at - 1] == '-');

		first = take_digits(p, &at, n, &parts->first);
		if (at == n || (p[at] != ':' && !is_offset))
			break;
		while (at < n && !is_blank(p[at]) && p[at] != ',')
			at++;
	}
	parts->is_dotted = at < n && p[at] == '.';
	parts->is_year_first = false;
	if (first - 1 >= 2 || !take_date_separator(p, &at, n) ||
		take_digits(p, &at, n, &parts->second) - 1 >= 2 || !take_date_separator(p, &at, n))
		return false;

	uint32 third = take_digits(p, &at, n, &parts->third);

	parts->is_year_last = third > 2;
	return third - 1 < 4 && (at == n || p[at] != ':');
}

static uint32
value_clues(const ColumnType *type, const ValueOptions *options, const char *text, uint32 length)
{
	DateParts parts;

	if (!holds_dates(type))
		return number_text_clues(type, options, text, length);
	if (!find_date_parts(&parts, text, length))
		return 0;
	return date_clues(&parts);
}

uint32
text_clues(const ColumnType *type, const ValueOptions *options, const char *text, uint32 length)
{
	ElementCursor cursor = {
		.text = text, .length = length, .is_range = type->container == CONTAINER_RANGE};
	StringInfoData element;
	uint32 clues = 0;

	Assert(type->is_styled);
	if (type->container == CONTAINER_NONE)
		return value_clues(type, options, text, length);
	initStringInfo(&element);
	while (element_next(&cursor, &element))
		clues |= value_clues(type, options, element.data, element.len);
	pfree(element.data);
	return clues;
}

/* A container is read in one order, which its first date of three numbers chooses. */
static bool
find_first_date(DateParts *parts, const ColumnType *type, const char *text, uint32 length)
{
	ElementCursor cursor = {
		.text = text, .length = length, .is_range = type->container == CONTAINER_RANGE};
	StringInfoData element;

	if (type->container == CONTAINER_NONE)
		return find_date_parts(parts, text, length);
	initStringInfo(&element);
	while (element_next(&cursor, &element))
		if (find_date_parts(parts, element.data, element.len))
			return true;
	return false;
}

ColumnStyle
style_in_effect(const ColumnType *type, ColumnStyle style, const char *text, uint32 length)
{
	DateParts parts;

	if (style != STYLE_OPEN)
		return style;
	if (!holds_dates(type))
		return STYLE_POINT;
	if (!find_first_date(&parts, type, text, length))
		return usual_date_order();
	return date_order_for(&parts, style, usual_date_order());
}
