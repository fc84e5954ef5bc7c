/* Numbers and dates as the backend sees them: their clues, and their text as PostgreSQL wants it.
 */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/pg_locale.h"

#include "kernels/tuple/clues.h"
#include "kernels/tuple/words.h"
#include "row/elements.h"
#include "row/pattern.h"
#include "row/spelling.h"

#define BLANKS " \t\n\r\v\f"
#define DIGITS "0123456789"

/* Separators are compared a word at a time. */
#define TEXT_SLACK sizeof(uint64)

char *
spelling_copy(const char *text, uint32 length)
{
	char *copy = palloc(length + 1 + TEXT_SLACK);

	memcpy(copy, text, length);
	memset(copy + length, 0, 1 + TEXT_SLACK);
	return copy;
}

/* The options allow one character, which fits. */
static Separator
separator_of(const char *text)
{
	Separator separator = {.size = (uint32) strlen(text)};

	memcpy(&separator.bytes, text, separator.size);
	return separator;
}

NumberSyntax
number_syntax_for(const ValueOptions *options, ColumnStyle style)
{
	const char *decimal = options->decimal != NULL ? options->decimal : ".";

	return (NumberSyntax){
		.decimal = separator_of(style == STYLE_COMMA ? "," : decimal),
		.thousands = separator_of(options->thousands != NULL ? options->thousands : ""),
		.is_exact = options->is_exact,
	};
}

/* Whether the text is a fraction of zeros, and blanks. */
static bool
is_zero_fraction(const char *text)
{
	size_t zeros = strspn(text, "0");

	return zeros > 0 && text[zeros + strspn(text + zeros, BLANKS)] == '\0';
}

/*
 * R writes a round count as 1e+05 or 1.5e+07, with every digit that matters. Spreadsheets write
 * 1.23457E+11 for one that they have rounded, so that stays a bad integer.
 */
static char *
expand_exponent(char *text)
{
	const char *digit = text + (*text == '-');

	if (!is_digit(*digit))
		return text;

	const char *fraction = digit + 1 + (digit[1] == '.');
	int decimals = digit[1] == '.' ? (int) strspn(fraction, DIGITS) : 0;
	const char *rest = fraction + decimals;

	if (strncmp(rest, "e+", 2) != 0 || strspn(rest + 2, DIGITS) != 2 || rest[4] != '\0')
		return text;

	int exponent = (rest[2] - '0') * 10 + (rest[3] - '0');

	if (exponent < decimals || exponent >= DBL_DIG)
		return text;
	return psprintf("%.*s%.*s%.*s", (int) (digit + 1 - text), text, decimals, fraction,
					exponent - decimals, "000000000000000");
}

/* The number with a plain point and no groups, or NULL if it breaks the syntax. */
static char *
respell_marks(char *text, const NumberSyntax *syntax, bool is_integer)
{
	const u8 *p = (const u8 *) text;
	uint32 n = (uint32) strlen(text);
	uint32 lead = (uint32) strspn(text, BLANKS);

	lead += text[lead] == '-' || text[lead] == '+';

	uint32 digits = (uint32) strspn(text + lead, DIGITS);
	uint32 at = lead + digits;
	char *result = spelling_copy(text, n);
	char *to = result + at;
	Separator group = group_separator(p, at, syntax);

	while (digits - 1 < 3 && text[lead] != '0' && is_separator(p, at, n, group) &&
		   strspn(text + at + group.size, DIGITS) == 3)
	{
		to = (char *) memcpy(to, text + at + group.size, 3) + 3;
		at += group.size + 3;
	}

	bool is_grouped = at > lead + digits;

	if (is_separator(p, at, n, syntax->decimal))
	{
		at += syntax->decimal.size;
		if (is_integer && digits > 0 && !syntax->is_exact && is_zero_fraction(text + at))
			at = n;
		else
			*to++ = '.';
	}
	memcpy(to, text + at, n - at + 1);
	if (!is_grouped && syntax->decimal.bytes == '.')
		return result;

	/* The input function would take these for a point or, from PostgreSQL 16, for grouping. */
	if (strpbrk(text + at, "._") != NULL)
		return NULL;
	return is_grouped && syntax->thousands.size == 0 && strpbrk(text + at, "eE") ? NULL : result;
}

static char *
respell_number(char *text, const NumberSyntax *syntax, bool is_integer)
{
	char *number = respell_marks(text, syntax, is_integer);

	return number != NULL && is_integer && !syntax->is_exact ? expand_exponent(number) : number;
}

/* Whether respell_number() has come up with a number. */
static bool
is_plain_number(const char *text, bool is_integer)
{
	if (text == NULL)
		return false;
	text += *text == '-' || *text == '+';

	size_t digits = strspn(text, DIGITS);

	text += digits;
	if (!is_integer && *text == '.')
	{
		size_t decimals = strspn(++text, DIGITS);

		digits += decimals;
		text += decimals;
	}
	if (!is_integer && (*text | 0x20) == 'e')
	{
		text += 1 + (text[1] == '-' || text[1] == '+');
		digits = strspn(text, DIGITS) > 0 ? digits : 0;
		text += strspn(text, DIGITS);
	}
	return digits > 0 && *text == '\0';
}

/* As in money's input function. */
static char
money_point(void)
{
	const char *point = PGLC_localeconv()->mon_decimal_point;

	return strlen(point) == 1 ? point[0] : '.';
}

/* Narrows an amount of money to its number, without the currency and the sign around that. */
static void
find_amount(const char **text, uint32 *length)
{
	const char *begin = *text;
	const char *end = *text + *length;

	while (begin < end && !is_digit(*begin))
		begin++;
	while (end > begin && !is_digit(end[-1]))
		end--;
	begin -= begin < end && begin > *text && (begin[-1] == '.' || begin[-1] == ',');
	*text = begin;
	*length = (uint32) (end - begin);
}

/* Puts the locale's point in place of a plain one. */
static char *
localize_amount(char *amount)
{
	char *point = strchr(amount, '.');

	if (point != NULL)
		*point = money_point();
	return amount;
}

/* Money's input function passes over a group separator anywhere, and so reads 9,99 as 999. */
static char *
respell_money(char *text, const NumberSyntax *syntax)
{
	const char *begin = text;
	uint32 length = (uint32) strlen(text);

	/* It also reads a lone dash as zero, where that is as likely a missing value. */
	if (!syntax->is_exact && text[strspn(text, BLANKS "+-.,()")] == '\0')
		return NULL;
	find_amount(&begin, &length);

	char *amount = respell_number(spelling_copy(begin, length), syntax, false);

	if (is_plain_number(amount, false))
		return psprintf("%.*s%s%s", (int) (begin - text), text, localize_amount(amount),
						begin + length);

	/* Groups of other sizes, as in India, do no harm before a point that ends them. */
	const char *point = memchr(begin, money_point(), length);

	if (length == 0 || (point != NULL && syntax->decimal.bytes == (uint8) *point &&
						point + 1 + strspn(point + 1, DIGITS) == begin + length))
		return text;
	return NULL;
}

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

static bool
respells_values(const ColumnType *type)
{
	return type->pattern != NULL || (type->is_styled && !holds_dates(type));
}

static Datum
numeric_of(const char *number)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(number), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

/*
 * to_number() drops the digits and the sign that a pattern has no place for. So a number that it
 * has read must be what the text shows, with one decimal mark or the other.
 */
static bool
is_shown_by(const char *number, const char *text)
{
	static const ValueOptions no_options = {0};
	const char *amount = text;
	uint32 length = (uint32) strlen(text);
	bool has_reading = false;

	find_amount(&amount, &length);

	const char *before = pnstrdup(text, amount - text);
	bool shows_minus = strpbrk(before, "-(") != NULL || strstr(before, MINUS_SIGN) != NULL ||
					   amount[length] == '-';

	if (shows_minus && *number != '-' && strpbrk(number, "123456789") != NULL)
		return false;
	for (ColumnStyle style = STYLE_POINT; style <= STYLE_COMMA; style++)
	{
		NumberSyntax syntax = number_syntax_for(&no_options, style);
		char *reading = respell_number(spelling_copy(amount, length), &syntax, false);

		if (!is_plain_number(reading, false))
			continue;
		if (DatumGetBool(DirectFunctionCall2(numeric_eq, numeric_of(reading),
											 numeric_of(number + (*number == '-')))))
			return true;
		has_reading = true;
	}
	return !has_reading;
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
