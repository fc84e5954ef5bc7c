/*
 * The hash of a partition key: Bob Jenkins's lookup3, with the start and the seed that PostgreSQL
 * gives it. Rows on disk depend on the result, so it is the same in every version.
 */
#ifndef KERNELS_STORE_HASH_H
#define KERNELS_STORE_HASH_H

#include "kernels/filter/compare.h"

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
word_at(GLOBAL const u8 *value, u32 size, u32 at)
{
	u32 word = 0;

	for (u32 i = at; i < MIN(at + 4, size); i++)
		word |= (u32) value[i] << 8 * (i - at);
	return word;
}

/* Not for floats and numerics. */
INLINE u64
hash_value(u32 ordering, GLOBAL const u8 *value, u32 size)
{
	if (ordering == ORDERING_INTEGER)
	{
		/* Folded so that equal integers of different sizes hash alike. */
		i64 integer = load_signed(value, size);
		Lookup3 s = hash_start(4);

		s.a += (u32) integer ^ (u32) ((integer < 0 ? ~integer : integer) >> 32);
		return hash_finish(s);
	}
	size = significant_size(ordering, value, size);

	Lookup3 s = hash_start(size);

	for (u32 at = 0;; at += 12)
	{
		bool is_last = at + 12 > size;

		s.a += word_at(value, size, at);
		s.b += word_at(value, size, at + 4);
		s.c += word_at(value, size, at + 8) << (is_last ? 8 : 0);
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
