/*
 * The narrowest type that holds a column's values and loses nothing of them.
 *
 * Input functions take far more than this does. Here a spelling counts only if it can mean one
 * thing: 007 and +49 are codes, and 01/02/2024 is no date.
 */
#include "postgres.h"

#include "utils/datetime.h"

#include "api/suggest/guess.h"

#define DIGITS "0123456789"
#define BLANKS " \t\n\r"

/* No value of a type other than text is longer. */
#define MAX_VALUE_SIZE 64

/* What a float8 is written with at most. More would be rounded away. */
#define FLOAT_DIGITS 17

const NumberStyle plain_numbers = {".", NULL};

static bool
skip(const char **text, const char *prefix)
{
	bool is_there = prefix != NULL && strncmp(*text, prefix, strlen(prefix)) == 0;

	*text += is_there ? strlen(prefix) : 0;
	return is_there;
}

static size_t
copy_digits(const char **text, char **to)
{
	size_t count = strspn(*text, DIGITS);

	*to = (char *) memcpy(*to, *text, count) + count;
	*text += count;
	return count;
}

/* `mantissa` has a plain point and no groups, and there is room after it. */
static Guess
classify_exponent(char *mantissa, size_t digits, const char *exponent)
{
	char *end;

	/* Without a point or a sign it is as likely a code, such as 2E5. */
	if (strchr(mantissa, '.') == NULL && exponent[1] != '-' && exponent[1] != '+')
		return GUESS_TEXT;
	strlcat(mantissa, exponent, MAX_VALUE_SIZE + 1);
	errno = 0;
	(void) strtod(mantissa, &end);
	return *end != '\0' || errno != 0 || digits > FLOAT_DIGITS ? GUESS_TEXT : GUESS_FLOAT;
}

static Guess
classify_number(const char *text, const NumberStyle *style)
{
	char plain[MAX_VALUE_SIZE + 1] = {0};
	char *to = plain;

	(void) skip(&text, "-");

	size_t digits = copy_digits(&text, &to);

	if (digits > 1 && plain[0] == '0')
		return GUESS_TEXT;
	if (digits >= 1 && digits <= 3 && plain[0] != '0')
		for (; skip(&text, style->thousands); digits += 3)
			if (copy_digits(&text, &to) != 3)
				return GUESS_TEXT;

	bool has_point = skip(&text, style->decimal);

	if (has_point)
	{
		*to++ = '.';

		size_t decimals = copy_digits(&text, &to);

		digits = decimals > 0 ? digits + decimals : 0;
	}
	if (digits == 0)
		return GUESS_TEXT;
	if (*text != '\0')
		return *text == 'e' || *text == 'E' ? classify_exponent(plain, digits, text) : GUESS_TEXT;

	errno = 0;

	long long value = has_point ? 0 : strtoll(plain, NULL, 10);

	return has_point || errno != 0 ? GUESS_NUMERIC
		   : value > PG_INT32_MAX  ? GUESS_BIGINT
								   : GUESS_INTEGER;
}

/* Reads exactly `count` digits, after an optional prefix that must then be there; or gives -1. */
static int
read_part(const char **text, const char *prefix, size_t count)
{
	int value = 0;

	if (!skip(text, prefix) || strspn(*text, DIGITS) < count)
		return -1;
	while (count-- > 0)
		value = value * 10 + *(*text)++ - '0';
	return value;
}

static bool
is_below(int value, int limit)
{
	return value >= 0 && value < limit;
}

/* Reads HH:MM[:SS[.ffffff]], and gives the hours or -1. Finer fractions would be rounded. */
static int
read_clock(const char **text, bool needs_seconds)
{
	int hours = read_part(text, "", strspn(*text, DIGITS) == 1 ? 1 : 2);

	if (!is_below(read_part(text, ":", 2), 60))
		return -1;
	if (**text != ':')
		return needs_seconds ? -1 : hours;
	if (!is_below(read_part(text, ":", 2), 60))
		return -1;
	if (!skip(text, "."))
		return hours;

	size_t digits = strspn(*text, DIGITS);
	bool fits =
		digits > 0 && (digits <= 6 || (digits <= 9 && strspn(*text + 6, "0") == digits - 6));

	*text += digits;
	return fits ? hours : -1;
}

static bool
is_zone(const char *text)
{
	(void) skip(&text, " ");
	if (strcmp(text, "Z") == 0 || strcmp(text, "UTC") == 0)
		return true;
	if (!is_below(read_part(&text, *text == '-' ? "-" : "+", 2), 16))
		return false;
	return *text == '\0' ||
		   (is_below(read_part(&text, *text == ':' ? ":" : "", 2), 60) && *text == '\0');
}

static Guess
classify_moment(const char *text)
{
	const char *clock = text;
	int hours = read_clock(&clock, true);

	if (hours >= 0 && *clock == '\0')
		return hours < HOURS_PER_DAY ? GUESS_TIME : GUESS_INTERVAL;

	int year = read_part(&text, "", 4);
	int month = read_part(&text, "-", 2);
	int day = read_part(&text, "-", 2);

	if (year < 1 || !is_below(month - 1, 12) ||
		!is_below(day - 1, day_tab[isleap(year)][month - 1]))
		return GUESS_TEXT;
	if (*text == '\0')
		return GUESS_DATE;
	if (!(skip(&text, "T") || skip(&text, " ")) || strspn(text, DIGITS) != 2 ||
		!is_below(read_clock(&text, false), HOURS_PER_DAY))
		return GUESS_TEXT;
	return *text == '\0' ? GUESS_TIMESTAMP : is_zone(text) ? GUESS_TIMESTAMPTZ : GUESS_TEXT;
}

static bool
is_uuid(const char *text)
{
	for (const char *form = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"; *form != '\0'; form++, text++)
		if (*form == '-' ? *text != '-' : !isxdigit((unsigned char) *text))
			return false;
	return *text == '\0';
}

static Guess
classify(const char *value, const NumberStyle *style)
{
	char text[MAX_VALUE_SIZE + 1];
	const char *start = value + strspn(value, BLANKS);
	size_t size = strlen(start);

	while (size > 0 && strchr(BLANKS, start[size - 1]) != NULL)
		size--;
	if (size == 0 || size > MAX_VALUE_SIZE)
		return size == 0 ? GUESS_NOTHING : GUESS_TEXT;
	strlcpy(text, start, size + 1);
	if (pg_strcasecmp(text, "true") == 0 || pg_strcasecmp(text, "false") == 0 ||
		strcmp(text, "t") == 0 || strcmp(text, "f") == 0)
		return GUESS_BOOLEAN;
	if (is_uuid(value))
		return GUESS_UUID;

	Guess number = classify_number(text, style);

	return number != GUESS_TEXT ? number : classify_moment(text);
}

Guess
guess_add(Guess guess, const char *value, const NumberStyle *style)
{
	if (guess == GUESS_TEXT)
		return guess;

	Guess added = classify(value, style);
	Guess narrow = Min(guess, added);
	Guess wide = Max(guess, added);

	if (narrow == GUESS_NOTHING || narrow == wide ||
		(narrow == GUESS_DATE && wide == GUESS_TIMESTAMP) ||
		(narrow == GUESS_TIME && wide == GUESS_INTERVAL))
		return wide;

	/* A float8 would round long integers and decimals; a numeric reads exponents too. */
	if (wide == GUESS_FLOAT)
		return GUESS_NUMERIC;
	return guess_is_number(wide) ? wide : GUESS_TEXT;
}

const char *
guess_type(Guess guess, bool saw_everything)
{
	static const char *const types[] = {
		[GUESS_NOTHING] = "text",
		[GUESS_INTEGER] = "integer",
		[GUESS_BIGINT] = "bigint",
		[GUESS_NUMERIC] = "numeric",
		[GUESS_FLOAT] = "double precision",
		[GUESS_DATE] = "date",
		[GUESS_TIMESTAMP] = "timestamp",
		[GUESS_TIME] = "time",
		[GUESS_INTERVAL] = "interval",
		[GUESS_TIMESTAMPTZ] = "timestamptz",
		[GUESS_BOOLEAN] = "boolean",
		[GUESS_UUID] = "uuid",
		[GUESS_TEXT] = "text",
	};

	return types[guess == GUESS_INTEGER && !saw_everything ? GUESS_BIGINT : guess];
}
