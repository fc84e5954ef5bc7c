/* Dates and times of day in other spellings than ISO 8601's. */
#ifndef KERNELS_TUPLE_DATES_H
#define KERNELS_TUPLE_DATES_H

#include "kernels/tuple/clues.h"

#define NAME_SIZE 10

TABLE char month_names[12][NAME_SIZE] = {"january",   "february", "march",    "april",
										 "may",       "june",     "july",     "august",
										 "september", "october",  "november", "december"};
TABLE char weekday_names[7][NAME_SIZE] = {"monday", "tuesday",  "wednesday", "thursday",
										  "friday", "saturday", "sunday"};
TABLE char utc_names[2][NAME_SIZE] = {"utc", "gmt"};

INLINE u32
count_letters(GLOBAL const u8 *p, u32 at, u32 n)
{
	u32 end = at;

	while (end < n && (u8) ((p[end] | 0x20) - 'a') < 26)
		end++;
	return end - at;
}

/* The name that the letters spell in any case, whole or cut to `short_length`; or NONE. */
OUTLINE u32
find_name(CONSTANT char (*names)[NAME_SIZE], u32 count, GLOBAL const u8 *p, u32 length,
		  u32 short_length)
{
	for (u32 name = 0; name < count && length - 1 < NAME_SIZE - 1; name++)
	{
		u32 same = 0;

		while (same < length && names[name][same] == (p[same] | 0x20))
			same++;
		if (same == length && (length == short_length || names[name][length] == '\0'))
			return name;
	}
	return NONE;
}

INLINE bool
take_byte(GLOBAL const u8 *p, u32 *at, u32 n, u8 c)
{
	bool is_there = *at < n && p[*at] == c;

	*at += is_there;
	return is_there;
}

/* A space, perhaps after a comma. */
INLINE bool
take_gap(GLOBAL const u8 *p, u32 *at, u32 n)
{
	take_byte(p, at, n, ',');
	return take_byte(p, at, n, ' ');
}

INLINE bool
take_month(GLOBAL const u8 *p, u32 *at, u32 n, u32 *month)
{
	u32 length = count_letters(p, *at, n);

	*month = find_name(month_names, 12, p + *at, length, 3) + 1;
	*at += length;
	return *month != 0;
}

/* "4 March 2024", "04-Mar-24", "Mar 4, 2024" or "Mon, 04 Mar 2024". Returns where it ends, or 0. */
INLINE u32
named_date_read(Moment *m, GLOBAL const u8 *p, u32 n)
{
	u32 at = count_letters(p, 0, n);
	bool has_weekday = find_name(weekday_names, 7, p, at, 3) != NONE;
	u32 day;
	u32 month;
	u32 year;

	if (!has_weekday)
		at = 0;
	else if (!take_gap(p, &at, n))
		return 0;
	if (take_digits(p, &at, n, &day) - 1 < 2)
	{
		u8 separator = at < n ? p[at++] : 0;

		/* PostgreSQL refuses a weekday before a date that has no spaces. */
		if ((separator != ' ' && (has_weekday || (separator != '-' && separator != '/'))) ||
			!take_month(p, &at, n, &month) || !take_byte(p, &at, n, separator))
			return 0;
	}
	else if ((at > 0 && is_digit(p[at - 1])) || !take_month(p, &at, n, &month) ||
			 !take_byte(p, &at, n, ' ') || take_digits(p, &at, n, &day) - 1 >= 2 ||
			 !take_gap(p, &at, n))
		return 0;

	u32 digits = take_digits(p, &at, n, &year);

	if ((digits != 2 && digits != 4) ||
		!day_number(full_year(year, digits == 4), month, day, &m->day))
		return 0;
	return at;
}

/* H:MM[:SS[.F]], with up to six digits of hours. Returns where it ends, or NONE. */
OUTLINE u32
clock_read(Moment *m, GLOBAL const u8 *p, u32 at, u32 n)
{
	u32 hours;
	u32 minutes;
	u32 seconds = 0;

	m->microsecond = 0;
	if (take_digits(p, &at, n, &hours) - 1 >= 6 || !take_byte(p, &at, n, ':') ||
		take_digits(p, &at, n, &minutes) != 2)
		return NONE;
	if (take_byte(p, &at, n, ':'))
	{
		if (take_digits(p, &at, n, &seconds) != 2)
			return NONE;
		if (take_byte(p, &at, n, '.'))
			at = moment_read_fraction(m, p, at, n);
	}
	m->second = hours * 3600 + minutes * 60 + seconds;
	return minutes <= 59 && seconds <= 59 ? at : NONE;
}

/* A clock of one day, which AM or PM may follow. Returns where it ends, or NONE. */
INLINE u32
time_of_day_read(Moment *m, GLOBAL const u8 *p, u32 at, u32 n, bool reads_names)
{
	at = clock_read(m, p, at, n);
	if (at == NONE || m->second >= 24 * 3600)
		return NONE;

	u32 word = at + (at < n && p[at] == ' ');
	u32 letter = word + 2 <= n && (p[word + 1] | 0x20) == 'm' ? p[word] | 0x20 : 0;

	if (letter != 'a' && letter != 'p')
		return at;
	if (!reads_names || m->second >= 13 * 3600 || (word + 2 < n && p[word + 2] != ' '))
		return NONE;
	m->second = m->second % (12 * 3600) + (letter == 'p' ? 12 * 3600 : 0);
	return word + 2;
}

/*
 * A date of three numbers or with a month's name, then perhaps a time and an offset. `usual_order`
 * is that of DateStyle. A set of time zone abbreviations can give any word another meaning, so
 * words are read only with `reads_names`. Under STYLE_OPEN it adds to *clues, even if it then
 * fails.
 */
OUTLINE bool
any_moment_read(Moment *m, GLOBAL const u8 *p, u32 n, u32 style, u32 usual_order, bool reads_names,
				u32 *clues)
{
	DateParts parts;
	u32 at = date_parts_read(&parts, p, n);

	m->second = 0;
	m->microsecond = 0;
	m->offset = ZONE_UNKNOWN;
	if (at > 0)
	{
		*clues |= style == STYLE_OPEN ? date_clues(&parts) : 0;
		if (!date_parts_day(&parts, date_order_for(&parts, style, usual_order), &m->day))
			return false;
	}
	else if (!reads_names || (style != STYLE_OPEN ? style : usual_order) == STYLE_YMD ||
			 (at = named_date_read(m, p, n)) == 0)
		return false;
	if (at == n)
		return true;
	if (!take_gap(p, &at, n) || (at = time_of_day_read(m, p, at, n, reads_names)) == NONE)
		return false;
	if (at == n)
		return true;
	if (take_byte(p, &at, n, ' ') && reads_names && count_letters(p, at, n) == n - at &&
		find_name(utc_names, 2, p + at, n - at, 3) != NONE)
	{
		m->offset = 0;
		return true;
	}
	return at < n && moment_read_offset(m, p + at, n - at);
}

/* For `time`. */
INLINE bool
time_convert(GLOBAL const u8 *p, u32 n, GLOBAL const Field *field, bool reads_names, u64 *value)
{
	u64 unit = MAX(field->precision, 1u);
	Moment m;

	if (time_of_day_read(&m, p, 0, n, reads_names) != n)
		return false;
	*value = ((u64) m.second * MICROSECONDS + m.microsecond + unit / 2) / unit * unit;
	return true;
}

#endif
