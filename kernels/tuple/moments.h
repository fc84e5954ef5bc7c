/* Dates and timestamps in ISO 8601 order, which PostgreSQL reads alike under every DateStyle. */
#ifndef KERNELS_TUPLE_MOMENTS_H
#define KERNELS_TUPLE_MOMENTS_H

#include "kernels/tuple/short_numbers.h"

#define MICROSECONDS 1000000

typedef struct Moment
{
	i32 day; /* from 2000-01-01 */
	u32 second;
	u32 microsecond;
	i64 offset; /* east of UTC, or ZONE_UNKNOWN */
} Moment;

/* Two digits as a number, or something above 9999. */
INLINE u32
two_digits(GLOBAL const u8 *p)
{
	return is_digit(p[0]) && is_digit(p[1]) ? (u32) (p[0] - '0') * 10 + (p[1] - '0') : 10000;
}

/* join_pairs() of text that is spelled like `zeros` in its `used` bytes; otherwise all ones. */
INLINE u64
load_pattern(GLOBAL const u8 *p, u64 zeros, u64 separators, u64 used)
{
	u64 digits = (load64(p) ^ zeros) & used;

	return above_nine(digits) | (digits & separators) ? ~(u64) 0 : join_pairs(digits);
}

#define BYTE_OF(word, i) ((u32) ((word) >> (8 * (i))) & 0xFF)

/* The day from 2000-01-01. False if there is no such date. */
INLINE bool
day_number(u32 year, u32 month, u32 day, i32 *number)
{
	if (year - 1 >= 9999 || month - 1 >= 12)
		return false;

	u32 is_leap = (year & (year % 100 == 0 ? 15 : 3)) == 0;

	/* Odd months have 31 days until July, and even ones from August. */
	if (day - 1 >= (month == 2 ? 28 + is_leap : 30 + ((month ^ (month >> 3)) & 1)))
		return false;

	/* In years that begin in March the leap day comes last, and five months take 153 days. */
	year -= month <= 2;
	month = month <= 2 ? month + 9 : month - 3;
	*number =
		(i32) (year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day) -
		730426;
	return true;
}

/* YYYY-MM-DD */
INLINE bool
moment_read_day(Moment *m, GLOBAL const u8 *p)
{
	u64 pairs = load_pattern(p, 0x2D30302D30303030UL, 0xFF0000FF00000000UL, ~(u64) 0);

	return day_number(BYTE_OF(pairs, 0) * 100 + BYTE_OF(pairs, 2), BYTE_OF(pairs, 5),
					  two_digits(p + 8), &m->day);
}

/* Up to nine digits from `at` on. Returns where they end, or NONE. */
INLINE u32
moment_read_fraction(Moment *m, GLOBAL const u8 *p, u32 at, u32 n)
{
	u32 start = at;
	u32 nanoseconds = 0;

	for (u32 place = 0; place < 9; place++)
		nanoseconds = nanoseconds * 10 + (at < n && is_digit(p[at]) ? p[at++] - '0' : 0);
	m->microsecond = (nanoseconds + 500) / 1000;

	/* PostgreSQL rounds in floating point, where an exact half may go either way. */
	return at == start || nanoseconds % 1000 == 500 ? NONE : at;
}

/* All n bytes as Z, +HH, +HHMM or +HH:MM. */
INLINE bool
moment_read_offset(Moment *m, GLOBAL const u8 *p, u32 n)
{
	m->offset = 0;
	if (n == 1)
		return p[0] == 'Z';
	if ((p[0] != '+' && p[0] != '-') || !(n == 3 || n == 5 || (n == 6 && p[3] == ':')))
		return false;

	u32 hours = two_digits(p + 1);
	u32 minutes = n == 3 ? 0 : two_digits(p + n - 2);
	i32 seconds = (i32) (hours * 3600 + minutes * 60);

	m->offset = p[0] == '-' ? -seconds : seconds;
	return hours <= 15 && minutes <= 59;
}

/* YYYY-MM-DD[(T| )HH:MM[:SS[.F]][[ ]offset]] */
INLINE bool
moment_read(Moment *m, GLOBAL const u8 *p, u32 n)
{
	m->second = 0;
	m->microsecond = 0;
	m->offset = ZONE_UNKNOWN;
	if (n < 10 || !moment_read_day(m, p))
		return false;
	if (n == 10)
		return true;
	if (n < 16 || (p[10] != 'T' && p[10] != ' '))
		return false;

	u32 at = n >= 19 && p[16] == ':' ? 19 : 16;
	u64 pairs =
		load_pattern(p + 11, 0x30303A30303A3030UL, 0x0000FF0000FF0000UL, low_bits(8 * (at - 11)));
	u32 hours = BYTE_OF(pairs, 0);
	u32 minutes = BYTE_OF(pairs, 3);
	u32 seconds = BYTE_OF(pairs, 6);

	if (at == 19 && n > 19 && p[19] == '.')
		at = moment_read_fraction(m, p, 20, n);
	if (at == NONE || hours > 23 || minutes > 59 || seconds > 59)
		return false;
	m->second = hours * 3600 + minutes * 60 + seconds;
	if (at == n)
		return true;
	at += p[at] == ' ';
	return at < n && moment_read_offset(m, p + at, n - at);
}

INLINE i64
zone_offset(GLOBAL const ZoneSpan *zone, u32 spans, i64 local_time)
{
	u32 low = 0;

	for (; spans > 1; spans -= spans / 2)
		low += zone[low + spans / 2].from <= local_time ? spans / 2 : 0;
	return zone[low].offset;
}

/* A date drops the time, and a timestamp without time zone drops the offset. */
INLINE bool
moment_value(Moment m, GLOBAL const Field *field, GLOBAL const ZoneSpan *zone, u32 zone_spans,
			 u64 *value)
{
	if (field->kind == FIELD_DATE)
	{
		*value = (u64) m.day;
		return true;
	}

	i64 time = (i64) m.day * 86400 + m.second;

	if (field->kind == FIELD_TIMESTAMPTZ)
	{
		if (m.offset == ZONE_UNKNOWN)
			m.offset = zone_offset(zone, zone_spans, time);
		if (m.offset == ZONE_UNKNOWN)
			return false;
		time -= m.offset;
	}
	time = time * MICROSECONDS + m.microsecond;
	if (field->precision > 1 && m.microsecond > 0)
	{
		i64 unit = field->precision;

		time = (time + (time < 0 ? -unit : unit) / 2) / unit * unit;
	}
	*value = (u64) time;
	return true;
}

#endif
