/*
 * The usual numbers, of up to eight digits on either side of the point, read a word at a time.
 * Whatever these refuse goes on to decimal.h.
 */
#ifndef KERNELS_TUPLE_SHORT_NUMBERS_H
#define KERNELS_TUPLE_SHORT_NUMBERS_H

#include "kernels/tuple/decimal.h"

#define ASCII_ZEROS 0x3030303030303030UL
#define TOP_BITS 0x8080808080808080UL

/* Each side is two digits of base 10000, the first in the low 16 bits. */
typedef struct ShortNumber
{
	u32 whole;
	u32 fraction;
	u32 whole_digits;
	u32 scale;
	bool negative;
} ShortNumber;

/* The top bit of the first byte above 9, and perhaps of later ones. */
INLINE u64
above_nine(u64 bytes)
{
	return ((bytes + 0x7676767676767676UL) | bytes) & TOP_BITS;
}

/* Each byte becomes the number that it and the next one spell. */
INLINE u64
join_pairs(u64 digits)
{
	return digits * 10 + (digits >> 8);
}

INLINE u32
join_fours(u64 digits)
{
	u64 pairs = join_pairs(digits) & 0x00FF00FF00FF00FFUL;
	u64 fours = (pairs * 100 + (pairs >> 16)) & 0x0000FFFF0000FFFFUL;

	return (u32) (fours | fours >> 16);
}

INLINE u64
join_eight(u32 fours)
{
	return (fours & 0xFFFF) * 10000 + (fours >> 16);
}

/* n, from 1 to 8, bytes as digits. The shift drops what follows, and leaves zeros in front. */
INLINE u64
load_digits(GLOBAL const u8 *p, u32 n)
{
	return (load64(p) ^ ASCII_ZEROS) << (64 - 8 * n);
}

/* Up to 16 digits. */
INLINE bool
short_integer_read(GLOBAL const u8 *p, u32 n, u32 width, u64 *value)
{
	u32 negative = p[0] == '-';
	u64 magnitude = 0;

	p += negative;
	n -= negative;
	if (n - 1 >= 16)
		return false;
	if (n > 8)
	{
		u64 high = load_digits(p, n - 8);

		if (above_nine(high))
			return false;
		magnitude = join_eight(join_fours(high)) * 100000000;
		p += n - 8;
		n = 8;
	}

	u64 low = load_digits(p, n);

	magnitude += join_eight(join_fours(low));
	*value = negative ? 0 - magnitude : magnitude;
	return !above_nine(low) && integer_fits(magnitude, negative, width);
}

INLINE bool
short_number_read(ShortNumber *number, GLOBAL const u8 *p, u32 n, u64 point)
{
	number->negative = p[0] == '-';
	p += number->negative;
	n -= number->negative;

	u64 others = above_nine(load64(p) ^ ASCII_ZEROS);
	u32 count = MIN(others ? CTZ64(others) / 8 : 8, n);
	u32 has_point = count < n;
	u32 scale = n - count - has_point;

	if (count == 0 || scale > 8 || (has_point & (p[count] != point)))
		return false;

	/* Two shifts, since one of 64 bits is not defined. */
	u64 fraction = (load64(p + count + 1) ^ ASCII_ZEROS) & ~(~(u64) 0 << 4 * scale << 4 * scale);

	number->whole = join_fours(load_digits(p, count));
	number->fraction = join_fours(fraction);
	number->whole_digits = count;
	number->scale = scale;
	return !above_nine(fraction);
}

/* A short number as a numeric stores it. */
typedef struct ShortNumeric
{
	u64 groups;
	u32 size; /* of the groups */
	u32 header;
} ShortNumeric;

INLINE ShortNumeric
short_numeric(const ShortNumber *number, u32 scale)
{
	ShortNumeric numeric = {number->whole | (u64) number->fraction << 32, 0,
							numeric_short_header(false, (i32) scale, 0)};

	if (numeric.groups != 0)
	{
		u32 leading = CTZ64(numeric.groups) / 16;

		numeric.groups >>= 16 * leading;
		numeric.size = 2 * (4 - CLZ64(numeric.groups) / 16);
		numeric.header = numeric_short_header(number->negative, (i32) scale, 1 - (i32) leading);
	}
	return numeric;
}

#endif
