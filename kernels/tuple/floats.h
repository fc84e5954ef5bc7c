/*
 * Decimal to binary floating point, correctly rounded and with integers alone, after Eisel and
 * Lemire: the digits are multiplied by the first 128 bits of a power of five.
 */
#ifndef KERNELS_TUPLE_FLOATS_H
#define KERNELS_TUPLE_FLOATS_H

#include "kernels/tuple/short_numbers.h"
#include "powers_of_five.h"

/* The bits of the float nearest to digits * 10^power, or 0 if that is unsure or not normal. */
FUNCTION u64
nearest_float(u64 digits, i32 power, u32 width)
{
	if (power < FIRST_POWER_OF_FIVE || power > LAST_POWER_OF_FIVE)
		return 0;

	u32 fraction_bits = width == 8 ? 52 : 23;
	i32 bias = width == 8 ? 1023 : 127;
	u32 zeros = CLZ64(digits);
	u64 factor = digits << zeros;
	u64 five_high = powers_of_five[power - FIRST_POWER_OF_FIVE][0];
	u64 five_low = powers_of_five[power - FIRST_POWER_OF_FIVE][1];

	/* The product has 191 or 192 bits. */
	u64 low = factor * five_low;
	u64 carried = MUL_HIGH64(factor, five_low);
	u64 middle = factor * five_high + carried;
	u64 high = MUL_HIGH64(factor, five_high) + (middle < carried);
	u32 top = (u32) (high >> 63);
	u32 dropped = 61 + top - fraction_bits;
	u64 rest = high & low_bits(dropped);
	bool up = (high >> dropped) & 1;
	u64 significand = high >> (dropped + 1);

	if (power >= 0 && power <= LAST_EXACT_POWER_OF_FIVE)
		up = up && ((rest | middle | low) != 0 || (significand & 1));
	else if (!up && rest == low_bits(dropped) && middle == ~(u64) 0)
		return 0; /* the table is rounded down, and what it lacks might carry this far */

	/* 217706 / 65536 is near enough to log2(10) for the table's range. */
	i32 exponent = ((power * 217706) >> 16) + 63 + (i32) top - (i32) zeros + bias;

	if (exponent <= 0)
		return 0;

	/* The significand's leading bit adds one to the exponent, and so does a carry out of it. */
	u64 bits = ((u64) (exponent - 1) << fraction_bits) + significand + up;

	return bits >> fraction_bits > (u64) (2 * bias) ? 0 : bits;
}

INLINE bool
short_number_to_float(const ShortNumber *number, u32 width, u64 *value)
{
	u64 digits = join_eight(number->whole) * 100000000 + join_eight(number->fraction);
	u64 bits = digits > 0 ? nearest_float(digits, -8, width) : 0;

	*value = bits | (u64) number->negative << (8 * width - 1);
	return bits > 0 || digits == 0;
}

INLINE bool
decimal_to_float(const Decimal *d, u32 width, u64 *value)
{
	i32 count = d->count;
	u64 bits = 0;

	while (count > 0 && d->digits[count - 1] == 0)
		count--;
	if (count > 0)
	{
		i32 used = MIN(count, 19);
		u64 digits = decimal_leading(d, used);

		/* With more digits than fit, both ends of the range they leave open must agree. */
		bits = nearest_float(digits, d->point - used, width);
		if (bits == 0 ||
			(used < count && bits != nearest_float(digits + 1, d->point - used, width)))
			return false;
	}
	*value = bits | (u64) d->negative << (8 * width - 1);
	return true;
}

#endif
