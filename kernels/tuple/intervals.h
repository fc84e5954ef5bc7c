/* Intervals: "1 year 2 mons 3 days 04:05:06", "90 min" and ISO 8601's "P1DT2H". */
#ifndef KERNELS_TUPLE_INTERVALS_H
#define KERNELS_TUPLE_INTERVALS_H

#include "kernels/tuple/dates.h"

/* With no more digits than this, no sum of the units overflows. */
#define INTERVAL_DIGITS 6

typedef struct Duration
{
	i64 microseconds;
	i32 days;
	i32 months;
} Duration;

typedef enum Unit
{
	UNIT_YEAR,
	UNIT_MONTH,
	UNIT_WEEK,
	UNIT_DAY,
	UNIT_HOUR,
	UNIT_MINUTE,
	UNIT_SECOND,
	UNIT_COUNT
} Unit;

/* A row for each Unit. */
#define NAMES_PER_UNIT 5
/* clang-format off */
TABLE char unit_names[UNIT_COUNT * NAMES_PER_UNIT][NAME_SIZE] = {
	"years", "year", "yrs", "yr", "y",
	"months", "month", "mons", "mon", "",
	"weeks", "week", "w", "", "",
	"days", "day", "d", "", "",
	"hours", "hour", "hrs", "hr", "h",
	"minutes", "minute", "mins", "min", "m",
	"seconds", "second", "secs", "sec", "s",
};
/* clang-format on */

typedef struct Amount
{
	u32 whole;
	u32 millionths;
	bool has_fraction;
} Amount;

INLINE bool
take_amount(GLOBAL const u8 *p, u32 *at, u32 n, Amount *amount)
{
	Moment fraction;

	if (take_digits(p, at, n, &amount->whole) - 1 >= INTERVAL_DIGITS)
		return false;
	fraction.microsecond = 0;
	amount->has_fraction = take_byte(p, at, n, '.');
	if (amount->has_fraction)
		*at = moment_read_fraction(&fraction, p, *at, n);
	amount->millionths = fraction.microsecond;
	return *at != NONE;
}

/* A fraction of any unit but seconds spills into others, by rules that differ between versions. */
INLINE bool
duration_add(Duration *d, u32 unit, Amount amount, i32 sign)
{
	i32 whole = sign * (i32) amount.whole;

	if (unit <= UNIT_MONTH)
		d->months += whole * (unit == UNIT_YEAR ? 12 : 1);
	else if (unit <= UNIT_DAY)
		d->days += whole * (unit == UNIT_WEEK ? 7 : 1);
	else
	{
		i64 seconds = (i64) whole * (unit == UNIT_HOUR ? 3600 : unit == UNIT_MINUTE ? 60 : 1);

		d->microseconds += seconds * MICROSECONDS + (i64) sign * amount.millionths;
	}
	return !amount.has_fraction || unit == UNIT_SECOND;
}

INLINE u32
iso_unit(u8 letter, bool in_time)
{
	if (in_time)
		return letter == 'H'   ? UNIT_HOUR
			   : letter == 'M' ? UNIT_MINUTE
			   : letter == 'S' ? UNIT_SECOND
							   : NONE;
	return letter == 'Y'   ? UNIT_YEAR
		   : letter == 'M' ? UNIT_MONTH
		   : letter == 'W' ? UNIT_WEEK
		   : letter == 'D' ? UNIT_DAY
						   : NONE;
}

/* What follows the P. Units have to come from the largest down. */
INLINE bool
iso_duration_read(Duration *d, GLOBAL const u8 *p, u32 n)
{
	bool in_time = false;
	u32 least_unit = 0;
	u32 at = 0;

	do
	{
		Amount amount;

		in_time = in_time || take_byte(p, &at, n, 'T');
		if (!take_amount(p, &at, n, &amount) || at == n)
			return false;

		u32 unit = iso_unit(p[at++], in_time);

		if (unit == NONE || unit < least_unit || !duration_add(d, unit, amount, 1))
			return false;
		least_unit = unit + 1;
	} while (at < n);
	return true;
}

/* Amounts of units from the largest down, and then perhaps a clock in place of the hours on. */
INLINE bool
duration_read(Duration *d, GLOBAL const u8 *p, u32 n)
{
	u32 least_unit = 0;
	u32 at = 0;

	do
	{
		i32 sign = at < n && p[at] == '-' ? -1 : 1;

		take_byte(p, &at, n, sign < 0 ? '-' : '+');

		u32 start = at;
		Amount amount;
		Moment clock;

		if (!take_amount(p, &at, n, &amount))
			return false;
		if (take_byte(p, &at, n, ':'))
		{
			if (least_unit > UNIT_HOUR || clock_read(&clock, p, start, n) != n)
				return false;
			d->microseconds = sign * ((i64) clock.second * MICROSECONDS + clock.microsecond);
			return true;
		}
		take_byte(p, &at, n, ' ');

		u32 length = count_letters(p, at, n);
		u32 name = find_name(unit_names, UNIT_COUNT * NAMES_PER_UNIT, p + at, length, 0);
		u32 unit = name / NAMES_PER_UNIT;

		if (name == NONE || unit < least_unit || !duration_add(d, unit, amount, sign))
			return false;
		least_unit = unit + 1;
		at += length;
	} while (take_byte(p, &at, n, ' '));
	return at == n;
}

/* Under IntervalStyle sql_standard, a leading minus may count for every part. */
OUTLINE bool
interval_read(Duration *d, GLOBAL const u8 *p, u32 n, bool is_sql_standard)
{
	d->microseconds = 0;
	d->days = 0;
	d->months = 0;
	if (p[0] == 'P')
		return iso_duration_read(d, p + 1, n - 1);
	return !(is_sql_standard && p[0] == '-') && duration_read(d, p, n);
}

#endif
