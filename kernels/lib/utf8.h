/* Decoding and checking UTF-8. */
#ifndef KERNELS_LIB_UTF8_H
#define KERNELS_LIB_UTF8_H

#include "kernels/lib/bytes.h"

INLINE bool
utf8_is_continuation(u8 c)
{
	return (c & 0xC0) == 0x80;
}

/*
 * Decodes the character at p, of which `available` bytes (at least one) may be read. Returns its
 * length, or 0 if it is cut short, overlong, a surrogate or past U+10FFFF.
 */
INLINE u32
utf8_decode(GLOBAL const u8 *p, u32 available, u32 *code)
{
	u32 c = p[0];
	u32 n = c < 0x80 ? 1 : c < 0xE0 ? 2 : c < 0xF0 ? 3 : 4;

	*code = c;
	if (n == 1)
		return 1;
	if (c < 0xC2 || c > 0xF4 || n > available)
		return 0;
	c &= 0x7Fu >> n;
	for (u32 i = 1; i < n; i++)
	{
		if (!utf8_is_continuation(p[i]))
			return 0;
		c = c << 6 | (p[i] & 0x3F);
	}
	if ((n == 3 && (c < 0x800 || (c >= 0xD800 && c < 0xE000))) ||
		(n == 4 && (c < 0x10000 || c > 0x10FFFF)))
		return 0;
	*code = c;
	return n;
}

/*
 * Those of a block's non-ASCII bytes `high` that utf8_check_block() has to look at. If each lead has
 * its continuations, they are the characters at the block's edges, and those whose lead narrows
 * the next byte's range.
 */
INLINE u64
utf8_suspects(const Block *b, u64 high)
{
	if (POPCOUNT64(high) <= 4)
		return high;

	u64 leads = block_from(b, 0xC0) & high;
	u64 fours = block_from(b, 0xF0) & high;
	u64 tails = high & ~leads;
	u64 first_tails = tails & ~(tails + 1);
	u64 narrow = ~block_from(b, 0xC2) | block_equal(b, 0xE0) | block_equal(b, 0xED) | fours;

	if ((leads << 1 | (block_from(b, 0xE0) & high) << 2 | fours << 3) != (tails & ~first_tails))
		return high;
	return first_tails | (leads & (narrow | ~low_bits(62)));
}

/*
 * The offset of the first invalid byte among the non-ASCII bytes `high` of the block at `at`, or
 * NONE. Characters may reach into neighbouring blocks, but not outside [begin, end).
 */
FUNCTION u32
utf8_check_block(GLOBAL const u8 *text, u32 at, u64 high, u32 begin, u32 end)
{
	while (high)
	{
		u32 here = at + CTZ64(high);
		u32 lead = here;
		u32 code;

		if (here == at)
			while (lead > begin && here - lead < 3 && utf8_is_continuation(text[lead]))
				lead--;

		u32 next = lead + utf8_decode(text + lead, end - lead, &code);

		if (next <= here)
			return here;
		high = next - at >= 64 ? 0 : high & (~(u64) 0 << (next - at));
	}
	return NONE;
}

#endif
