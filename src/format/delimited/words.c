/* Tells words from numbers and dates by their look. */
#include "postgres.h"

#include "format/delimited/words.h"
#include "kernels/match/unicode.h"

/* No number or date in a table is longer. */
#define MAX_FIGURE_SIZE 64

static const char *const missing_words[] = {"",     "NA",  "N/A", "#N/A", "NULL",
											"None", "\\N", "-",   NULL};
static const char *const literals[] = {"true", "false",    "NaN",       "Inf",
									   "-Inf", "Infinity", "-Infinity", NULL};
static const char *const time_words[] = {"T",  "Z",  "AM", "PM", "UTC", "GMT",
										 "st", "nd", "rd", "th", NULL};
static const char *const calendar_words[] = {
	"January",   "February",  "March",   "April",    "May",      "June",   "July",
	"August",    "September", "October", "November", "December", "Monday", "Tuesday",
	"Wednesday", "Thursday",  "Friday",  "Saturday", "Sunday",   NULL};

/* With `may_be_cut`, the first three letters of a word or more count as the word. */
static bool
is_one_of(const char *text, uint32 size, const char *const *words, bool may_be_cut)
{
	for (; *words != NULL; words++)
		if (pg_strncasecmp(*words, text, size) == 0 &&
			(strlen(*words) == size || (may_be_cut && size >= 3)))
			return true;
	return false;
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool
is_letter_at(const char *text, uint32 at, uint32 size)
{
	return !is_digit(text[at]) && is_word_at((const u8 *) text + at, size - at);
}

static uint32
next_character(const char *text, uint32 at, uint32 size)
{
	do
		at++;
	while (at < size && (text[at] & 0xC0) == 0x80);
	return at;
}

/* A figure has digits, and no letters but those of an exponent, a month or a time. */
static TextKind
figure_kind(const char *text, uint32 size)
{
	bool has_digit = false;
	bool is_date = false;

	for (uint32 at = 0, end; at < size; at = end)
	{
		end = next_character(text, at, size);
		if (!is_letter_at(text, at, size))
		{
			is_date |= at > 0 && is_digit(text[at - 1]) && end < size && strchr("-/:", text[at]);
			has_digit |= is_digit(text[at]);
			continue;
		}
		while (end < size && is_letter_at(text, end, size))
			end = next_character(text, end, size);
		if (has_digit && end == at + 1 && end < size && (text[at] | 0x20) == 'e')
			continue;
		if (!(has_digit && is_one_of(text + at, end - at, time_words, false)) &&
			!is_one_of(text + at, end - at, calendar_words, true))
			return TEXT_WORDS;
		is_date = true;
	}
	return !has_digit ? TEXT_WORDS : is_date ? TEXT_DATE : TEXT_NUMBER;
}

TextKind
text_kind(const char *text, uint32 size)
{
	for (; size > 0 && text[0] == ' '; size--)
		text++;
	while (size > 0 && text[size - 1] == ' ')
		size--;
	if (size > MAX_FIGURE_SIZE)
		return TEXT_WORDS;
	if (size == 0 || !is_digit(text[0]))
	{
		if (is_one_of(text, size, missing_words, false))
			return TEXT_MISSING;
		if (is_one_of(text, size, literals, false))
			return TEXT_LITERAL;
	}
	return figure_kind(text, size);
}
