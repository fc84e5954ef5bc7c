/*
 * The traits of one value, found with the readers' converters. The backend uses this too.
 *
 * Those take more than a survey should: a spelling counts here only if the type keeps all that it
 * says. So 007 and +49 are codes, and so is a date whose century would be a guess.
 */
#ifndef KERNELS_SURVEY_TRAITS_H
#define KERNELS_SURVEY_TRAITS_H

#include "kernels/survey/value_types.h"
#include "kernels/tuple/dates.h"
#include "kernels/tuple/words.h"

/* What a float8 is written with at most, and powers of ten that it surely holds. */
#define FLOAT_DIGITS 17
#define FLOAT_RANGE 300

/* 192.168.100.200 has the form of a number whose groups are parted by points. */
INLINE bool
is_address(GLOBAL const u8 *p, u32 n)
{
	u32 groups = 0;

	for (u32 at = 0, group; at < n; at++, groups++)
		if (take_digits(p, &at, n, &group) - 1 >= 3 || group > 255 || (at < n && p[at] != '.'))
			return false;
	return groups == 4;
}

FUNCTION u32
number_traits(GLOBAL const u8 *p, u32 n, NumberSyntax syntax)
{
	u32 clues = syntax.decimal.size > 0 ? 0 : number_clues(p, n, false, true);
	u32 exponent = 0;
	bool has_spaces = false;
	Decimal d;
	u64 value;

	if (syntax.decimal.size == 0)
	{
		syntax.decimal.bytes = clues & CLUE_NOT_POINT ? ',' : '.';
		syntax.decimal.size = 1;
	}
	if (!is_digit(p[n - 1]) || !decimal_read(&d, p, n, &syntax) || is_address(p, n))
		return TRAIT_TEXT;
	for (u32 i = 1; i < n; i++)
	{
		exponent = (p[i] | 0x20) == 'e' ? i : exponent;
		has_spaces |= p[i] == ' ' || p[i] == '\'' || p[i] > 127;
	}
	if (exponent > 0)
	{
		/* Without a point or a sign it is as likely a code, such as 2E5. */
		if (!d.has_point && is_digit(p[exponent + 1]))
			return TRAIT_TEXT;
		return clues | (d.count <= FLOAT_DIGITS && d.point > -FLOAT_RANGE && d.point < FLOAT_RANGE
							? TRAIT_EXPONENT
							: TRAIT_DECIMAL);
	}
	if (has_spaces && !d.has_point && syntax.thousands.size == 0)
		clues |= TRAIT_SPACED;
	if (d.has_point || !decimal_to_integer(&d, 8, &value))
		return clues | TRAIT_DECIMAL;
	return clues | (value + 0x80000000UL <= 0xFFFFFFFFUL ? TRAIT_INTEGER : TRAIT_BIGINT);
}

INLINE u32
find_byte(GLOBAL const u8 *p, u32 at, u32 n, u8 c)
{
	while (at < n && p[at] != c)
		at++;
	return at;
}

/* Whether the seconds after a colon have decimals that microseconds would round away. */
INLINE bool
is_too_fine(GLOBAL const u8 *p, u32 colon, u32 n)
{
	u32 point = find_byte(p, colon, n, '.');

	for (u32 at = point + 1; at < n && is_digit(p[at]); at++)
		if (at - point > 6 && p[at] != '0')
			return true;
	return false;
}

/* The seconds have to be there, since 3:45 is as often minutes and seconds. */
FUNCTION u32
time_traits(GLOBAL const u8 *p, u32 n)
{
	Moment m;

	if (p[4 + is_digit(p[1])] != ':' || clock_read(&m, p, 0, n) != n || is_too_fine(p, 0, n))
		return TRAIT_TEXT;
	return m.second < 24 * 3600 ? TRAIT_TIME : TRAIT_DURATION;
}

INLINE bool
has_full_year(GLOBAL const u8 *p, u32 n)
{
	u32 digits = 0;

	for (u32 at = 0; at < n && digits < 4; at++)
		digits = is_digit(p[at]) ? digits + 1 : 0;
	return digits == 4;
}

OUTLINE u32
other_date_traits(GLOBAL const u8 *p, u32 n)
{
	u32 colon = find_byte(p, 0, n, ':');
	u32 clues = 0;
	Moment m;

	if (!has_full_year(p, colon) || is_too_fine(p, colon, n))
		return TRAIT_TEXT;

	/* The first try gives the clues. If it fails, only the other order can be right. */
	for (u32 style = STYLE_OPEN; !any_moment_read(&m, p, n, style, STYLE_DMY, true, &clues);
		 style = STYLE_MDY)
		if (style != STYLE_OPEN || clues == 0)
			return TRAIT_TEXT;
	return clues | (m.offset != ZONE_UNKNOWN ? TRAIT_ZONED
					: colon < n              ? TRAIT_TIMESTAMP
											 : TRAIT_DATE);
}

INLINE u32
date_traits(GLOBAL const u8 *p, u32 n)
{
	Moment m;

	if (!moment_read(&m, p, n))
		return n >= 8 ? other_date_traits(p, n) : TRAIT_TEXT;
	if (n == 10)
		return TRAIT_DATE;
	if (n > 26 && is_too_fine(p, 19, n))
		return TRAIT_TEXT;
	return m.offset != ZONE_UNKNOWN ? TRAIT_ZONED : TRAIT_TIMESTAMP;
}

/* Only the usual form, since 32 digits alone are more often a checksum. */
INLINE bool
is_uuid(GLOBAL const u8 *p, u32 n)
{
	return n == 36 && uuid_read(p, n, NULL);
}

/* n is from 1 to LONGEST_SPELLING, and there are no blanks around the value. */
INLINE u32
spelling_traits(GLOBAL const u8 *p, u32 n, const ValueSyntax *syntax)
{
	u32 sign = p[0] == '-' && n > 1;
	bool has_leading_zero = n > sign + 1 && p[sign] == '0' && is_digit(p[sign + 1]);
	ShortNumber number;
	u64 value;

	if (!is_digit(p[sign]) && (n >= 4 || p[0] == 't' || p[0] == 'f') && bool_read(p, n, &value))
		return TRAIT_BOOLEAN;
	if (!has_leading_zero && short_integer_read(p, n, 8, &value))
		return value + 0x80000000UL <= 0xFFFFFFFFUL ? TRAIT_INTEGER : TRAIT_BIGINT;
	if (!has_leading_zero && syntax->numbers.decimal.size == 0 &&
		short_number_read(&number, p, n, '.') && number.scale != 0 && number.scale != 3)
		return TRAIT_DECIMAL | CLUE_NOT_COMMA;
	if (!sign && n >= 7 && (p[1] == ':' || p[2] == ':'))
		return is_digit(p[0]) ? time_traits(p, n) : TRAIT_TEXT;

	u32 traits = date_traits(p, n);

	return traits != TRAIT_TEXT || has_leading_zero || p[0] == '+'
			   ? traits
			   : number_traits(p, n, syntax->numbers);
}

/* The number of the word that is the value, or NONE. */
INLINE u32
find_word(GLOBAL const u8 *words, u32 count, GLOBAL const u8 *p, u32 n)
{
	for (u32 i = 0; i < count; i++, words += words[0] + 1)
		if (words[0] == n && same_bytes(words + 1, p, n))
			return i;
	return NONE;
}

/* 0 for a value that is NULL in a column of any type but text. */
OUTLINE u32
value_traits(GLOBAL const u8 *p, u32 n, const ValueSyntax *syntax, GLOBAL const u8 *words)
{
	u32 begin = 0;
	u32 end = n;

	while (begin < end && is_blank(p[begin]))
		begin++;
	while (begin < end && is_blank(p[end - 1]))
		end--;

	u32 traits = begin == end                     ? (syntax->keeps_blanks ? TRAIT_TEXT : 0)
				 : is_uuid(p, n)                  ? TRAIT_UUID
				 : end - begin > LONGEST_SPELLING ? TRAIT_TEXT
												  : spelling_traits(p + begin, end - begin, syntax);

	if (LIKELY(traits != TRAIT_TEXT && syntax->null_count == 0))
		return traits;

	u32 word = syntax->trims ? find_word(words, syntax->word_count, p + begin, end - begin)
							 : find_word(words, syntax->word_count, p, n);

	return word == NONE ? traits : word < syntax->null_count ? 0 : TRAIT_MISSING;
}

#endif
