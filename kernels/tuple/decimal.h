/*
 * Decimal numbers: their spelling, integers and numeric.
 *
 * Like every conversion here, these either give just what the type's input function would, or
 * return false and leave the value to it.
 */
#ifndef KERNELS_TUPLE_DECIMAL_H
#define KERNELS_TUPLE_DECIMAL_H

#include "kernels/lib/bytes.h"
#include "kernels/tuple/tuple_types.h"

/* The largest scale that a numeric's short header holds. */
#define SHORT_NUMERIC_SCALE 63

/* In UTF-8, with the first byte lowest. */
#define NO_BREAK_SPACE 0xA0C2
#define NARROW_NO_BREAK_SPACE 0xAF80E2
#define THIN_SPACE 0x8980E2
#define APOSTROPHE 0x9980E2

/* The number 0.d1d2d3... times ten to the `point`. The first digit is not zero. */
typedef struct Decimal
{
	u8 digits[LONGEST_SPELLING];
	i32 count;
	i32 point;
	i32 scale; /* places after the point as spelled, less the exponent */
	bool negative;
	bool has_point;
	bool is_grouped;
	bool whole; /* spelled as an integer may be */
} Decimal;

INLINE bool
is_digit(u8 c)
{
	return (u8) (c - '0') <= 9;
}

INLINE bool
is_separator(GLOBAL const u8 *p, u32 at, u32 n, Separator separator)
{
	return separator.size > 0 && separator.size <= n - at &&
		   (load64(p + at) & low_bits(8 * separator.size)) == separator.bytes;
}

/* What separates the groups of a number whose first group ends at `at`. */
INLINE Separator
group_separator(GLOBAL const u8 *p, u32 at, const NumberSyntax *syntax)
{
	if (syntax->thousands.size > 0 || syntax->is_exact)
		return syntax->thousands;

	u8 c = p[at];
	u32 three = (u32) load64(p + at) & 0xFFFFFF;
	Separator found = {0, 0, 0};

	if (c == ',' || c == '.' || c == ' ' || c == '\'')
		found.size = 1;
	else if ((three & 0xFFFF) == NO_BREAK_SPACE)
		found.size = 2;
	else if (three == NARROW_NO_BREAK_SPACE || three == THIN_SPACE || three == APOSTROPHE)
		found.size = 3;
	found.bytes = three & low_bits(8 * found.size);
	found.size = found.bytes == syntax->decimal.bytes ? 0 : found.size;
	return found;
}

/* Appends the run of digits at `at`, and returns where it ends. */
INLINE u32
decimal_take_digits(Decimal *d, GLOBAL const u8 *p, u32 at, u32 n)
{
	i32 count = d->count;

	for (; at < n && is_digit(p[at]); at++)
	{
		u8 digit = p[at] - '0';

		d->digits[count] = digit;
		count += (count | digit) != 0;
	}
	d->count = count;
	return at;
}

/* Reads what follows an `e`. */
INLINE bool
decimal_take_exponent(Decimal *d, GLOBAL const u8 *p, u32 at, u32 n)
{
	bool negative = at < n && p[at] == '-';
	i32 exponent = 0;

	at += at < n && (p[at] == '-' || p[at] == '+');
	if (at == n || n - at > 3)
		return false;
	for (; at < n; at++)
	{
		if (!is_digit(p[at]))
			return false;
		exponent = exponent * 10 + (p[at] - '0');
	}
	d->point += negative ? -exponent : exponent;
	d->scale -= negative ? -exponent : exponent;
	return true;
}

/* n is from 1 to LONGEST_SPELLING. */
INLINE bool
decimal_read(Decimal *d, GLOBAL const u8 *p, u32 n, const NumberSyntax *syntax)
{
	u32 start = p[0] == '-' || p[0] == '+';

	d->negative = p[0] == '-';
	d->count = 0;
	d->scale = 0;

	u32 at = decimal_take_digits(d, p, start, n);
	bool has_whole_part = at > start;
	u32 first_group_end = at;

	if (has_whole_part && at < n && at - start <= 3 && p[start] != '0')
		for (Separator group = group_separator(p, at, syntax); is_separator(p, at, n, group);)
		{
			start = at + group.size;
			at = decimal_take_digits(d, p, start, n);
			if (at - start != 3)
				return false;
		}

	d->is_grouped = at > first_group_end;
	d->has_point = is_separator(p, at, n, syntax->decimal);
	d->point = d->count;
	d->whole = at == n;
	if (d->has_point)
	{
		start = at + syntax->decimal.size;
		at = decimal_take_digits(d, p, start, n);
		d->scale = (i32) (at - start);
		d->point = d->count - d->scale;
		d->whole = has_whole_part && at == n && at > start && !syntax->is_exact;
	}
	if (!has_whole_part && d->scale == 0)
		return false;

	/* Nobody writes groups and an exponent, so in 1,234e5 the comma is a decimal one. */
	bool may_have_exponent = !d->is_grouped || syntax->thousands.size > 0;

	return at == n ||
		   (may_have_exponent && (p[at] | 0x20) == 'e' && decimal_take_exponent(d, p, at + 1, n));
}

/* The first `count` digits as a number; 19 always fit. */
INLINE u64
decimal_leading(const Decimal *d, i32 count)
{
	u64 value = 0;

	for (i32 i = 0; i < count; i++)
		value = value * 10 + d->digits[i];
	return value;
}

INLINE bool
integer_fits(u64 magnitude, bool negative, u32 width)
{
	return magnitude < ((u64) 1 << (8 * width - 1)) + negative;
}

INLINE bool
decimal_to_integer(const Decimal *d, u32 width, u64 *value)
{
	if (!d->whole || d->point > 19)
		return false;
	for (i32 i = MAX(d->point, 0); i < d->count; i++)
		if (d->digits[i] != 0)
			return false;

	u64 magnitude = decimal_leading(d, d->point);

	*value = d->negative ? 0 - magnitude : magnitude;
	return integer_fits(magnitude, d->negative, width);
}

/* Rounds to `scale` places, halves away from zero. */
INLINE void
decimal_round(Decimal *d, i32 scale)
{
	i32 kept = d->point + scale;

	d->scale = scale;
	if (kept >= d->count)
		return;
	if (kept < 0 || d->digits[kept] < 5)
	{
		d->count = MAX(kept, 0);
		return;
	}
	while (kept > 0 && d->digits[kept - 1] == 9)
		kept--;
	if (kept > 0)
		d->digits[kept - 1]++;
	else
	{
		d->digits[kept++] = 1;
		d->point++;
	}
	d->count = kept;
}

/* A numeric is stored as a header and digits of base 10000, the first of which has this weight. */
typedef struct NumericForm
{
	i32 weight;
	i32 groups;
	bool is_short; /* sign, scale and weight share one 16-bit word */
} NumericForm;

/* Applies the typmod and drops trailing zeros. False if the number overflows the typmod. */
INLINE bool
numeric_prepare(Decimal *d, u32 precision, u32 scale, NumericForm *form)
{
	if (precision > 0)
		decimal_round(d, (i32) scale);
	while (d->count > 0 && d->digits[d->count - 1] == 0)
		d->count--;
	d->scale = MAX(d->scale, 0);
	form->weight = 0;
	form->groups = 0;
	if (d->count == 0)
		d->negative = false;
	else
	{
		if (precision > 0 && d->point > (i32) (precision - scale))
			return false;
		form->weight = (d->point - 1) >> 2;
		form->groups = form->weight - ((d->point - d->count) >> 2) + 1;
	}
	form->is_short = d->scale <= SHORT_NUMERIC_SCALE && form->weight >= -64 && form->weight <= 63;
	return true;
}

INLINE u32
numeric_size(const NumericForm *form)
{
	return 2 * (u32) form->groups + (form->is_short ? 2 : 4);
}

INLINE GLOBAL u8 *
put16(GLOBAL u8 *to, i32 value)
{
	to[0] = (u8) value;
	to[1] = (u8) (value >> 8);
	return to + 2;
}

INLINE u32
numeric_short_header(bool negative, i32 scale, i32 weight)
{
	return 0x8000 | (u32) negative << 13 | (u32) scale << 7 | (weight & 0x7F);
}

INLINE void
numeric_store(GLOBAL u8 *to, const Decimal *d, const NumericForm *form)
{
	if (form->is_short)
		to = put16(to, (i32) numeric_short_header(d->negative, d->scale, form->weight));
	else
		to = put16(put16(to, (d->negative ? 0x4000 : 0) | d->scale), form->weight);

	/* The first group may begin with up to three zeros that are not among the digits. */
	i32 next = d->point - 4 * (form->weight + 1);

	for (i32 group = 0; group < form->groups; group++)
	{
		i32 value = 0;

		UNROLL
		for (i32 i = 0; i < 4; i++, next++)
			value = value * 10 + ((u32) next < (u32) d->count ? d->digits[next] : 0);
		to = put16(to, value);
	}
}

#endif
