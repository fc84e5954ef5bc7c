/*
 * Unaligned loads, copies and 64-byte class masks: vector instructions on a CPU, word tricks on a
 * GPU. Loads may read up to 71 bytes from their address, which BUFFER_SLACK allows for.
 */
#ifndef KERNELS_LIB_BYTES_H
#define KERNELS_LIB_BYTES_H

#include "kernels/lib/prelude.h"

#define EACH_BYTE(c) (0x0101010101010101UL * (u8) (c))

/* The sign bit of each byte of x (all below 128) that is from `low` to `high`. */
#define BYTES_IN(x, low, high) (((x) + EACH_BYTE(128 - (low))) & ~((x) + EACH_BYTE(127 - (high))))

#if GPU_SHAPE

/* A GPU faults on unaligned words, so this joins two aligned ones. */
INLINE u64
load64(GLOBAL const u8 *p)
{
	u32 skew = (u32) (size_t) p & 7;
	GLOBAL const u64 *words = (GLOBAL const u64 *) (p - skew);

	return skew ? (words[0] >> (8 * skew)) | (words[1] << (64 - 8 * skew)) : words[0];
}

INLINE void
copy_bytes(GLOBAL u8 *to, GLOBAL const u8 *from, u32 n)
{
	u32 i = 0;

	for (; i < n && ((size_t) (to + i) & 7); i++)
		to[i] = from[i];
	for (; i + 8 <= n; i += 8)
		*(GLOBAL u64 *) (to + i) = load64(from + i);
	for (; i < n; i++)
		to[i] = from[i];
}

#else

typedef u32 __attribute__((aligned(1), may_alias)) Unaligned32;
typedef u64 __attribute__((aligned(1), may_alias)) Unaligned64;
typedef char Bytes16 __attribute__((vector_size(16), aligned(1), may_alias));

INLINE u64
load64(GLOBAL const u8 *p)
{
	return *(GLOBAL const Unaligned64 *) p;
}

/* Writes exactly n bytes: the last move overlaps the one before it. */
INLINE void
copy_bytes(GLOBAL u8 *to, GLOBAL const u8 *from, u32 n)
{
	if (n >= 16)
	{
		for (u32 i = 0; i + 16 < n; i += 16)
			*(GLOBAL Bytes16 *) (to + i) = *(GLOBAL const Bytes16 *) (from + i);
		*(GLOBAL Bytes16 *) (to + n - 16) = *(GLOBAL const Bytes16 *) (from + n - 16);
	}
	else if (n >= 8)
	{
		*(GLOBAL Unaligned64 *) to = load64(from);
		*(GLOBAL Unaligned64 *) (to + n - 8) = load64(from + n - 8);
	}
	else if (n >= 4)
	{
		*(GLOBAL Unaligned32 *) to = *(GLOBAL const Unaligned32 *) from;
		*(GLOBAL Unaligned32 *) (to + n - 4) = *(GLOBAL const Unaligned32 *) (from + n - 4);
	}
	else if (n > 0)
	{
		to[0] = from[0];
		to[n / 2] = from[n / 2];
		to[n - 1] = from[n - 1];
	}
}

#endif

/* For items that take a buffer in order: asks for what a later one reads in place of these bytes.
 */
INLINE void
prefetch_after(GLOBAL const void *p, u32 size)
{
	for (u32 i = 0; !GPU_SHAPE && i < MIN(size, (u32) PREFETCH_AHEAD); i += 64)
		PREFETCH(p, PREFETCH_AHEAD + i);
}

/* The low n bits, for n from 0 to 64. */
INLINE u64
low_bits(u32 n)
{
	return n >= 64 ? ~(u64) 0 : ((u64) 1 << n) - 1;
}

INLINE bool
same_bytes(GLOBAL const u8 *a, GLOBAL const u8 *b, u32 n)
{
	u32 i = 0;

	for (; i + 8 < n; i += 8)
		if (load64(a + i) != load64(b + i))
			return false;
	return ((load64(a + i) ^ load64(b + i)) & low_bits(8 * (n - i))) == 0;
}

/*
 * A Block is 64 bytes. Bit i of a mask describes byte i:
 *   block_equal(b, c)   the byte is c
 *   block_below(b, c)   the byte is less than c, for c up to 127
 *   block_high(b)       the byte is 128 or more
 *   block_from(b, c)    the byte is c or more, for c from 129
 */
#if !GPU_SHAPE && defined(__SSE2__)

#ifdef __AVX2__
#define BLOCK_STEP 32
#define SIGN_BITS(v) ((u64) (u32) __builtin_ia32_pmovmskb256((BlockPart) (v)))
#else
#define BLOCK_STEP 16
#define SIGN_BITS(v) ((u64) (u32) __builtin_ia32_pmovmskb128((BlockPart) (v)))
#endif
#define BLOCK_PARTS (64 / BLOCK_STEP)
typedef char BlockPart __attribute__((vector_size(BLOCK_STEP), aligned(1), may_alias));
#define PART_EQUAL(v, c) SIGN_BITS((v) == (char) (c))
#define PART_BELOW(v, c) SIGN_BITS(((v) < (char) (c)) & ~(v))
#define PART_HIGH(v) SIGN_BITS(v)
#define PART_FROM(v, c) SIGN_BITS(((v) >= (char) (c)) & (v))
#define PART_LOAD(p) (*(GLOBAL const BlockPart *) (p))

#else

#define BLOCK_STEP 8
#define BLOCK_PARTS 8
typedef u64 BlockPart;
/* The multiplication gathers the eight sign bits in the top byte. */
#define PART_HIGH(v) ((((v) &EACH_BYTE(0x80)) * 0x0002040810204081UL) >> 56)
/* Adding 128 - c to the low seven bits carries into the sign bit unless they are below c. */
#define PART_BELOW(v, c) PART_HIGH(~((((v) &EACH_BYTE(0x7F)) + EACH_BYTE(128 - (c))) | (v)))
#define PART_FROM(v, c) PART_HIGH((((v) &EACH_BYTE(0x7F)) + EACH_BYTE(256 - (c))) & (v))
#define PART_EQUAL(v, c) PART_BELOW((v) ^ EACH_BYTE(c), 1)
#define PART_LOAD(p) load64(p)

#endif

typedef struct Block
{
	BlockPart part[BLOCK_PARTS];
} Block;

#ifdef __OPENCL_VERSION__
#define UNROLL _Pragma("unroll")
#else
#define UNROLL _Pragma("GCC unroll 8")
#endif

INLINE void
block_load(Block *b, GLOBAL const u8 *p)
{
	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
		b->part[i] = PART_LOAD(p + (size_t) i * BLOCK_STEP);
}

INLINE u64
block_equal(const Block *b, u8 c)
{
	u64 mask = 0;

	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
		mask |= PART_EQUAL(b->part[i], c) << (i * BLOCK_STEP);
	return mask;
}

INLINE u64
block_below(const Block *b, u8 c)
{
	u64 mask = 0;

	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
		mask |= PART_BELOW(b->part[i], c) << (i * BLOCK_STEP);
	return mask;
}

INLINE u64
block_high(const Block *b)
{
	u64 mask = 0;

	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
		mask |= PART_HIGH(b->part[i]) << (i * BLOCK_STEP);
	return mask;
}

INLINE u64
block_from(const Block *b, u8 c)
{
	u64 mask = 0;

	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
		mask |= PART_FROM(b->part[i], c) << (i * BLOCK_STEP);
	return mask;
}

/* The bits of the block at `at` whose bytes lie in [begin, end). */
INLINE u64
block_within(u32 at, u32 begin, u32 end)
{
	u64 mask = end > at ? low_bits(end - at) : 0;

	return begin > at ? mask & ~low_bits(begin - at) : mask;
}

/* The first set bit of a bitmap in [from, end), or end. */
INLINE u32
next_bit(GLOBAL const u64 *bitmap, u32 from, u32 end)
{
	if (from >= end)
		return end;

	u32 word = from / 64;
	u64 bits = bitmap[word] & (~(u64) 0 << (from % 64));

	while (bits == 0)
	{
		if (++word * 64 >= end)
			return end;
		bits = bitmap[word];
	}
	from = word * 64 + CTZ64(bits);
	return MIN(from, end);
}

#endif
