/* Booleans, UUIDs and the characters of strings. */
#ifndef KERNELS_TUPLE_WORDS_H
#define KERNELS_TUPLE_WORDS_H

#include "kernels/tuple/short_numbers.h"

#define WORD2(a, b) ((u64) (a) | (u64) (b) << 8)
#define WORD3(a, b, c) (WORD2(a, b) | (u64) (c) << 16)
#define WORD4(a, b, c, d) (WORD3(a, b, c) | (u64) (d) << 24)
#define WORD5(a, b, c, d, e) (WORD4(a, b, c, d) | (u64) (e) << 32)

INLINE bool
is_blank(u8 c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

INLINE void
trim_blanks(GLOBAL const u8 **p, u32 *n)
{
	while (*n > 0 && is_blank((*p)[*n - 1]))
		(*n)--;
	for (; *n > 0 && is_blank(**p); (*n)--)
		(*p)++;
}

INLINE bool
bool_read(GLOBAL const u8 *p, u32 n, u64 *value)
{
	u64 word = load64(p) & ~(~(u64) 0 << 8 * MIN(n, 6));

	/* Letters have bit 6 set, and setting bit 5 makes them small. */
	word |= (word & 0x4040404040404040UL) >> 1;
	*value = (word == 't') | (word == '1') | (word == 'y') | (word == WORD4('t', 'r', 'u', 'e')) |
			 (word == WORD3('y', 'e', 's')) | (word == WORD2('o', 'n'));
	return *value | (word == 'f') | (word == '0') | (word == 'n') |
		   (word == WORD5('f', 'a', 'l', 's', 'e')) | (word == WORD2('n', 'o')) |
		   (word == WORD3('o', 'f', 'f'));
}

/* A hexadecimal digit's value, or 256. */
INLINE u32
hex_value(u8 c)
{
	/* Digits and letters come at random, so a branch between them could not be predicted. */
	u32 is_hex = ((u32) c - '0' < 10) | ((u32) (c | 0x20) - 'a' < 6);
	u32 value = (c & 15u) + 9 * (u32) (c >> 6);

	return (value & (0 - is_hex)) | (is_hex ^ 1) << 8;
}

/* Writes the four bytes that eight hexadecimal digits spell, unless `to` is NULL. */
INLINE bool
hex_word_read(u64 word, GLOBAL u8 *to)
{
	u64 is_hex = BYTES_IN(word, '0', '9') | BYTES_IN(word | EACH_BYTE(0x20), 'a', 'f');
	u64 values = (word & EACH_BYTE(15)) + 9 * (word >> 6 & EACH_BYTE(1));
	u64 pairs = values << 4 | values >> 8;

	for (u32 i = 0; i < 4 && to != NULL; i++)
		to[i] = (u8) (pairs >> 16 * i);
	return (is_hex & ~word & TOP_BITS) == TOP_BITS;
}

/*
 * 32 digits, with all four dashes or none, in braces or not. It may write to `to` and yet fail, and
 * only checks the text if that is NULL.
 */
INLINE bool
uuid_read(GLOBAL const u8 *p, u32 n, GLOBAL u8 *to)
{
	bool is_hex = true;

	if (n > 2 && p[0] == '{' && p[n - 1] == '}')
	{
		p++;
		n -= 2;
	}
	if (n != 32 && !(n == 36 && p[8] == '-' && p[13] == '-' && p[18] == '-' && p[23] == '-'))
		return false;
	for (u32 i = 0; i < 4; i++)
	{
		/* With dashes, the second and third eight have one before each of their halves. */
		u32 dash = n == 36 && (i == 1 || i == 2);
		u64 word = (load64(p + dash) & low_bits(32)) | load64(p + 2 * dash + 4) << 32;

		is_hex &= hex_word_read(word, to != NULL ? to + 4 * i : to);
		p += 8 + 2 * dash;
	}
	return is_hex;
}

/* The characters in valid UTF-8, or NONE if `ascii_only` and some are not ASCII. */
INLINE u32
count_characters(GLOBAL const u8 *p, u32 n, bool ascii_only)
{
	u32 count = n;

	for (u32 at = 0; at < n; at += 8)
	{
		u64 word = load64(p + at) & low_bits(8 * (n - at));

		/* Bytes that continue a character begin with the bits 10. */
		if (word & TOP_BITS)
			count -= POPCOUNT64(word & ~(word << 1) & TOP_BITS);
	}
	return ascii_only && count < n ? NONE : count;
}

#endif
