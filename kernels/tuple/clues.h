/* What the spelling of one value shows about its column's style. The backend uses this too. */
#ifndef KERNELS_TUPLE_CLUES_H
#define KERNELS_TUPLE_CLUES_H

#include "kernels/tuple/moments.h"

/* No longer number than -123,456 is in doubt. */
#define LONGEST_DOUBT 8

/*
 * The clues of a number with no blanks around it. Only the commas and points are looked at, so they
 * count only if the number is then read under a style that they leave possible.
 */
FUNCTION u32
number_clues(GLOBAL const u8 *p, u32 n, bool is_integer, bool may_group)
{
	u32 first_digit = p[0] == '-' || p[0] == '+';
	u32 points = 0;
	u32 commas = 0;
	u32 last = 0;

	for (u32 i = 0; i < n; i++)
	{
		points += p[i] == '.';
		commas += p[i] == ',';
		last = p[i] == '.' || p[i] == ',' ? i : last;
	}
	if (points + commas == 0 || (points + commas == 1 && last == n - 1))
		return 0;

	bool is_point = p[last] == '.';

	/* A mark that repeats separates groups. Otherwise the last one is the decimal point. */
	if ((is_point ? points : commas) > 1)
		return is_point ? CLUE_NOT_POINT : CLUE_NOT_COMMA;
	if (!may_group || points + commas > 1 || last - first_digit - 1 >= 3 || p[first_digit] == '0' ||
		n - last != 4 || !is_digit(p[last + 1]) || !is_digit(p[last + 2]))
		return is_point ? CLUE_NOT_COMMA : CLUE_NOT_POINT;

	bool is_whole = p[last + 1] == '0' && p[last + 2] == '0' && p[last + 3] == '0';

	return is_point && !(is_integer && is_whole) ? CLUE_POINT_DOUBT : CLUE_NUMBER_DOUBT;
}

/* The same for a number that has been read with a decimal point, without another pass if it is
 * long. */
INLINE u32
decimal_clues(const Decimal *d, GLOBAL const u8 *p, u32 n, bool is_integer,
			  const NumberSyntax *syntax)
{
	if (n > LONGEST_DOUBT && !d->is_grouped)
		return d->has_point && is_digit(p[n - 1]) ? CLUE_NOT_COMMA : 0;
	return number_clues(p, n, is_integer, syntax->thousands.size == 0);
}

/* A date of three numbers, before it is known which is which. */
typedef struct DateParts
{
	u32 first;
	u32 second;
	u32 third;
	bool is_year_first; /* the first has more than two digits */
	bool is_year_last;  /* the third has */
	bool is_dotted;
} DateParts;

/* Reads the digits at *at, and returns how many there were. The number is right for up to nine. */
INLINE u32
take_digits(GLOBAL const u8 *p, u32 *at, u32 n, u32 *number)
{
	u32 start = *at;

	for (*number = 0; *at < n && is_digit(p[*at]); (*at)++)
		*number = *number * 10 + (p[*at] - '0');
	return *at - start;
}

/* 4/3/24, 04.03.2024, 2024-3-4 and the like, at the start of p. Returns where it ends, or 0. */
FUNCTION u32
date_parts_read(DateParts *parts, GLOBAL const u8 *p, u32 n)
{
	u32 at = 0;
	u32 first = take_digits(p, &at, n, &parts->first);
	u8 separator = at < n ? p[at++] : 0;

	if ((separator != '/' && separator != '.' && separator != '-') ||
		take_digits(p, &at, n, &parts->second) - 1 >= 2 || at == n || p[at++] != separator)
		return 0;

	u32 third = take_digits(p, &at, n, &parts->third);

	parts->is_year_first = first > 2;
	parts->is_year_last = third > 2;
	parts->is_dotted = separator == '.';
	return first - 1 < 4 && third - 1 < 4 && (first <= 2 || third <= 2) ? at : 0;
}

/* As in PostgreSQL, years of two digits lie from 1970 to 2069. */
INLINE u32
full_year(u32 year, bool is_full)
{
	return is_full ? year : year + (year < 70 ? 2000 : 1900);
}

/* The day that the parts spell in an order, from 2000-01-01. False if there is no such day. */
FUNCTION bool
date_parts_day(const DateParts *parts, u32 order, i32 *day)
{
	if (parts->is_year_first || order == STYLE_YMD)
		return !parts->is_year_last && day_number(full_year(parts->first, parts->is_year_first),
												  parts->second, parts->third, day);
	return day_number(full_year(parts->third, parts->is_year_last),
					  order == STYLE_MDY ? parts->first : parts->second,
					  order == STYLE_MDY ? parts->second : parts->first, day);
}

/* The order in which a column of this style reads the parts. `usual` is that of DateStyle. */
INLINE u32
date_order_for(const DateParts *parts, u32 style, u32 usual)
{
	return style != STYLE_OPEN ? style : parts->is_dotted ? (u32) STYLE_DMY : usual;
}

/* A date that exists in no order shows nothing: it is just a bad value. */
FUNCTION u32
date_clues(const DateParts *parts)
{
	u32 clues = 0;
	i32 known = 0;
	bool has_day = false;

	for (u32 order = STYLE_MDY; order <= STYLE_YMD; order++)
	{
		i32 day;

		if (!date_parts_day(parts, order, &day))
		{
			clues |= CLUE_NOT(order);
			continue;
		}
		if (has_day && day != known)
			clues |= parts->is_dotted ? CLUE_DOTTED_DATE : CLUE_DATE_DOUBT;
		known = day;
		has_day = true;
	}
	return has_day ? clues : 0;
}

#endif
