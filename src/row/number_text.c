/* Numbers and amounts of money, from the spelling of a file to that of PostgreSQL. */
#include "postgres.h"

#include <float.h>

#include "utils/builtins.h"
#include "utils/pg_locale.h"

#include "kernels/tuple/clues.h"
#include "kernels/tuple/words.h"
#include "row/number_text.h"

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

char *
respell_number(char *text, const NumberSyntax *syntax, bool is_integer)
{
	char *number = respell_marks(text, syntax, is_integer);

	return number != NULL && is_integer && !syntax->is_exact ? expand_exponent(number) : number;
}

bool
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

char
money_point(void)
{
	const char *point = PGLC_localeconv()->mon_decimal_point;

	return strlen(point) == 1 ? point[0] : '.';
}

void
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

char *
localize_amount(char *amount)
{
	char *point = strchr(amount, '.');

	if (point != NULL)
		*point = money_point();
	return amount;
}

/* Money's input function passes over a group separator anywhere, and so reads 9,99 as 999. */
char *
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

static Datum
numeric_of(const char *number)
{
	return DirectFunctionCall3(numeric_in, CStringGetDatum(number), ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

bool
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
