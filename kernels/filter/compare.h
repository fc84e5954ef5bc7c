/* Orders values as their B-tree operator classes do. Those of fixed size are aligned. */
#ifndef KERNELS_FILTER_COMPARE_H
#define KERNELS_FILTER_COMPARE_H

#include "kernels/filter/condition_types.h"
#include "kernels/tuple/walk.h"

#define ORDER_OF(a, b) ((a) < (b) ? ORDER_LESS : (a) > (b) ? ORDER_GREATER : ORDER_EQUAL)

/*
 * An integer that orders as the float does, whichever its size. PostgreSQL takes every NaN as one
 * value above infinity, and the two zeros as equal. Not every device has doubles, so a float4 is
 * widened by hand.
 */
FUNCTION i64
float_key(GLOBAL const u8 *p, u32 size)
{
	u64 bits = (u64) load_signed(p, size) << (64 - 8 * size);
	u64 magnitude = bits & 0x7FFFFFFFFFFFFFFFUL;

	if (magnitude == 0)
		return 0;
	if (size == 4)
	{
		/* Its exponent goes to bit 52. A subnormal's leading one moves up to that bit too. */
		u64 moved = magnitude >> 3;
		u64 shift = moved >> 52 == 0 ? CLZ64(moved) - 11 : 0;

		magnitude = moved >> 52 == 0xFF ? moved | 0x7FF0000000000000UL
										: (moved << shift) + ((1023 - 127 - shift) << 52);
	}
	if (magnitude > 0x7FF0000000000000UL)
		return 0x7FFFFFFFFFFFFFFFL;
	return bits >> 63 != 0 ? -(i64) magnitude : (i64) magnitude;
}

/* A numeric is not aligned behind a one-byte varlena header. */
INLINE i32
numeric_word(GLOBAL const u8 *p)
{
	return (i16) (p[0] | p[1] << 8);
}

/* A stored numeric, whose digits are in base 10,000 and have no zeros at either end. */
typedef struct NumericParts
{
	i32 rank; /* -2 for minus infinity, then the sign, 2 for infinity and 3 for NaN */
	i32 weight;
	u32 digits; /* where they begin */
} NumericParts;

FUNCTION NumericParts
numeric_parts(GLOBAL const u8 *p, u32 size)
{
	u32 header = (u32) numeric_word(p) & 0xFFFF;
	NumericParts parts = {0, 0, 2};

	if (header >= 0xC000)
		parts.rank = header == 0xC000 ? 3 : header == 0xD000 ? 2 : -2;
	else if (header >= 0x8000)
	{
		parts.weight = (i32) (header & 0x3F) - (i32) (header & 0x40);
		parts.rank = size <= 2 ? 0 : (header & 0x2000) != 0 ? -1 : 1;
	}
	else
	{
		parts.weight = numeric_word(p + 2);
		parts.digits = 4;
		parts.rank = size <= 4 ? 0 : (header & 0x4000) != 0 ? -1 : 1;
	}
	return parts;
}

FUNCTION u32
compare_numerics(GLOBAL const u8 *a, u32 a_size, GLOBAL const u8 *b, u32 b_size)
{
	NumericParts x = numeric_parts(a, a_size);
	NumericParts y = numeric_parts(b, b_size);

	if (x.rank != y.rank || (x.rank != 1 && x.rank != -1))
		return ORDER_OF(x.rank, y.rank);

	i32 difference = x.weight - y.weight;

	for (; difference == 0 && (x.digits < a_size || y.digits < b_size);
		 x.digits += 2, y.digits += 2)
		difference = (x.digits < a_size ? numeric_word(a + x.digits) : 0) -
					 (y.digits < b_size ? numeric_word(b + y.digits) : 0);
	return ORDER_OF(difference * x.rank, 0);
}

/* How many of a value's bytes count. */
INLINE u32
significant_size(u32 ordering, GLOBAL const u8 *value, u32 size)
{
	while (ordering == ORDERING_PADDED && size > 0 && value[size - 1] == ' ')
		size--;
	return size;
}

/* The ORDER_ bit that says how `a` stands to `b`. */
FUNCTION u32
compare_values(u32 ordering, GLOBAL const u8 *a, u32 a_size, GLOBAL const u8 *b, u32 b_size)
{
	if (ordering == ORDERING_NUMERIC)
		return compare_numerics(a, a_size, b, b_size);
	if (ordering == ORDERING_INTEGER || ordering == ORDERING_FLOAT)
	{
		i64 x = ordering == ORDERING_FLOAT ? float_key(a, a_size) : load_signed(a, a_size);
		i64 y = ordering == ORDERING_FLOAT ? float_key(b, b_size) : load_signed(b, b_size);

		return ORDER_OF(x, y);
	}
	a_size = significant_size(ordering, a, a_size);
	b_size = significant_size(ordering, b, b_size);
	for (u32 i = 0; i < MIN(a_size, b_size); i++)
		if (a[i] != b[i])
			return ORDER_OF(a[i], b[i]);
	return ORDER_OF(a_size, b_size);
}

#endif
