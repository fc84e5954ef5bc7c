/* Comparing and hashing stored values, as their types' default operator classes do. */
#ifndef KERNELS_STORE_ORDER_H
#define KERNELS_STORE_ORDER_H

#include "kernels/store/tuple_walk.h"

#define THREE_WAY(a, b) ((int) ((a) > (b)) - (int) ((a) < (b)))

/* Values of fixed size are aligned, in tuples and among the constants. */
INLINE i64
integer_of(Span value)
{
	if (value.size == 8)
		return *(GLOBAL const i64 *) value.bytes;
	if (value.size == 4)
		return *(GLOBAL const i32 *) value.bytes;
	return value.size == 2 ? *(GLOBAL const i16 *) value.bytes : *value.bytes;
}

#define DOUBLE_INFINITY 0x7FF0000000000000L

/* The bits of the double that equals a float without its sign. Not every device has doubles. */
INLINE i64
widen_float(u32 bits)
{
	if (bits >= 0x7F800000)
		return DOUBLE_INFINITY + (bits > 0x7F800000);
	if (bits == 0)
		return 0;

	/* A denormal float is a normal double, so its first bit moves up to be the implicit one. */
	u32 shift = bits < 0x800000 ? CLZ64((u64) bits) - 40 : 0;

	return ((i64) (bits << shift) << 29) + ((i64) (1023 - 127 - shift) << 52);
}

/* An integer that orders as the float does: -0 equals 0, and NaN is above all else. */
INLINE i64
float_rank(Span value)
{
	i64 bits = integer_of(value);
	i64 magnitude =
		value.size == 4 ? widen_float((u32) bits & 0x7FFFFFFF) : bits & 0x7FFFFFFFFFFFFFFFL;

	if (magnitude > DOUBLE_INFINITY)
		return DOUBLE_INFINITY + 1;
	return bits < 0 ? -magnitude : magnitude;
}

/* A numeric has digits in base 10,000, of which neither the first nor the last is zero. */
typedef struct NumericParts
{
	int rank; /* -2 for -Infinity, -1, 0 or 1 by sign, 2 for Infinity, 3 for NaN */
	int weight;
	Span digits;
} NumericParts;

INLINE u32
unaligned_u16(GLOBAL const u8 *bytes)
{
	return bytes[0] | (u32) bytes[1] << 8;
}

INLINE NumericParts
numeric_parts(Span value)
{
	u32 header = value.size >= 2 ? unaligned_u16(value.bytes) : 0xC000;
	u32 header_size = header & 0x8000 ? 2 : 4;
	NumericParts parts = {0, 0, {value.bytes + header_size, 0}};

	if (header >= 0xC000)
		parts.rank = header == 0xC000 ? 3 : header == 0xD000 ? 2 : -2;
	else if (value.size > header_size)
	{
		/* The short header has the sign in bit 13, and a signed weight in its low seven bits. */
		parts.rank = header & (header_size == 2 ? 0x2000 : 0x4000) ? -1 : 1;
		parts.weight = header_size == 2 ? (int) (header & 0x3F) - (int) (header & 0x40)
										: (i16) unaligned_u16(value.bytes + 2);
		parts.digits.size = value.size - header_size;
	}
	return parts;
}

INLINE int
compare_numerics(Span left, Span right)
{
	NumericParts a = numeric_parts(left);
	NumericParts b = numeric_parts(right);
	int order = THREE_WAY(a.weight, b.weight);

	if (a.rank != b.rank)
		return THREE_WAY(a.rank, b.rank);
	for (u32 i = 0; order == 0 && i + 2 <= MIN(a.digits.size, b.digits.size); i += 2)
		order = THREE_WAY(unaligned_u16(a.digits.bytes + i), unaligned_u16(b.digits.bytes + i));
	if (order == 0)
		order = THREE_WAY(a.digits.size, b.digits.size);
	return a.rank < 0 ? -order : order;
}

INLINE Span
significant_bytes(u32 kind, Span value)
{
	while (kind == ORDER_PADDED && value.size > 0 && value.bytes[value.size - 1] == ' ')
		value.size--;
	return value;
}

INLINE int
compare_bytes(Span left, Span right)
{
	for (u32 i = 0; i < MIN(left.size, right.size); i++)
		if (left.bytes[i] != right.bytes[i])
			return THREE_WAY(left.bytes[i], right.bytes[i]);
	return THREE_WAY(left.size, right.size);
}

OUTLINE int
compare_other_values(u32 kind, Span left, Span right)
{
	if (kind == ORDER_NUMERIC)
		return compare_numerics(left, right);
	if (kind == ORDER_FLOAT)
		return THREE_WAY(float_rank(left), float_rank(right));
	return compare_bytes(significant_bytes(kind, left), significant_bytes(kind, right));
}

/* Gives -1, 0 or 1. */
INLINE int
compare_values(u32 kind, Span left, Span right)
{
	if (kind == ORDER_INTEGER)
		return THREE_WAY(integer_of(left), integer_of(right));
	return compare_other_values(kind, left, right);
}

/*
 * Bob Jenkins's lookup3, with the start and the seed that PostgreSQL uses for hash partitions. Rows
 * on disk depend on the result, so it is the same in every version.
 */
#define PARTITION_SEED 0x7A5B22367996DCFDUL

typedef struct Lookup3
{
	u32 a, b, c;
} Lookup3;

#define ROTATE_LEFT(x, n) ((x) << (n) | (x) >> (32 - (n)))
#define HASH_MIX_ROUND(x, y, z, n) ((x) = ((x) - (z)) ^ ROTATE_LEFT(z, n), (z) += (y))
#define HASH_LAST_ROUND(x, y, n) ((x) = ((x) ^ (y)) - ROTATE_LEFT(y, n))

INLINE Lookup3
hash_mix(Lookup3 s)
{
	HASH_MIX_ROUND(s.a, s.b, s.c, 4);
	HASH_MIX_ROUND(s.b, s.c, s.a, 6);
	HASH_MIX_ROUND(s.c, s.a, s.b, 8);
	HASH_MIX_ROUND(s.a, s.b, s.c, 16);
	HASH_MIX_ROUND(s.b, s.c, s.a, 19);
	HASH_MIX_ROUND(s.c, s.a, s.b, 4);
	return s;
}

INLINE Lookup3
hash_start(u32 size)
{
	u32 start = 0x9E3779B9 + size + 3923095;
	Lookup3 s = {start + (u32) (PARTITION_SEED >> 32), start + (u32) PARTITION_SEED, start};

	return hash_mix(s);
}

INLINE u64
hash_finish(Lookup3 s)
{
	HASH_LAST_ROUND(s.c, s.b, 14);
	HASH_LAST_ROUND(s.a, s.c, 11);
	HASH_LAST_ROUND(s.b, s.a, 25);
	HASH_LAST_ROUND(s.c, s.b, 16);
	HASH_LAST_ROUND(s.a, s.c, 4);
	HASH_LAST_ROUND(s.b, s.a, 14);
	HASH_LAST_ROUND(s.c, s.b, 24);
	return (u64) s.b << 32 | s.c;
}

/* Four bytes from `at` on, with zeroes for those past the end. */
INLINE u32
word_at(Span value, u32 at)
{
	u32 word = 0;

	for (u32 i = at; i < MIN(at + 4, value.size); i++)
		word |= (u32) value.bytes[i] << 8 * (i - at);
	return word;
}

/* Not for floats and numerics. */
INLINE u64
hash_value(u32 kind, Span value)
{
	if (kind == ORDER_INTEGER)
	{
		/* Folded so that equal integers of different sizes hash alike. */
		i64 integer = integer_of(value);
		Lookup3 s = hash_start(4);

		s.a += (u32) integer ^ (u32) ((integer < 0 ? ~integer : integer) >> 32);
		return hash_finish(s);
	}
	value = significant_bytes(kind, value);

	Lookup3 s = hash_start(value.size);

	for (u32 at = 0;; at += 12)
	{
		bool is_last = at + 12 > value.size;

		s.a += word_at(value, at);
		s.b += word_at(value, at + 4);
		s.c += word_at(value, at + 8) << (is_last ? 8 : 0);
		if (is_last)
			return hash_finish(s);
		s = hash_mix(s);
	}
}

/* Adds a column's hash to that of the columns before it. */
INLINE u64
hash_append(u64 sum, u64 hash)
{
	return sum ^ (hash + 0x49A0F4DD15E5A8E3UL + (sum << 54) + (sum >> 7));
}

#endif
