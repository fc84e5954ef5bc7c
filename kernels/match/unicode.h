/* Case folding and word characters, of one fixed Unicode version. */
#ifndef KERNELS_MATCH_UNICODE_H
#define KERNELS_MATCH_UNICODE_H

#include "kernels/lib/utf8.h"
#include "kernels/match/unicode_tables.h"

/* How many of n ascending values are at most `code`. */
FUNCTION u32
values_up_to(CONSTANT u32 *values, u32 n, u32 code)
{
	u32 low = 0;

	for (; n > 1; n -= n / 2)
		low += values[low + n / 2] <= code ? n / 2 : 0;
	return low + (values[low] <= code);
}

/*
 * One character that stands for all those which simple case folding makes equal to `code`. It is
 * the shortest of them in UTF-8, so folding never lengthens a text.
 */
FUNCTION u32
fold_character(u32 code)
{
	if (code < 0x80)
		return code - 'A' < 26 ? code | 0x20 : code;

	u32 run = values_up_to(fold_first, FOLD_RUNS, code) - 1;
	u32 offset = code - fold_first[run];

	return code <= fold_last[run] && (offset & (fold_step[run] - 1)) == 0 ? fold_to[run] + offset
																		  : code;
}

/* A character's UTF-8 bytes, the first one lowest, and their number. */
typedef struct Spelling
{
	u32 bytes;
	u32 length;
} Spelling;

INLINE Spelling
spell_character(u32 code)
{
	Spelling spelling = {code, code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4};

	if (spelling.length > 1)
	{
		spelling.bytes = 0;
		for (u32 i = 1; i < spelling.length; i++, code >>= 6)
			spelling.bytes = (spelling.bytes | 0x80 | (code & 0x3F)) << 8;
		spelling.bytes |= (u8) (0xFF00u >> spelling.length) | code;
	}
	return spelling;
}

/* Folds the character at p, and sets the bytes it took. A byte that is not UTF-8 stays itself. */
FUNCTION Spelling
fold_at(GLOBAL const u8 *p, u32 available, u32 *taken)
{
	u32 code;
	u32 length = utf8_decode(p, available, &code);
	Spelling same = {p[0], 1};

	*taken = MAX(length, 1);
	return length > 0 ? spell_character(fold_character(code)) : same;
}

/* Letters, marks, numbers, the underscore, and whatever has no Unicode code point. */
FUNCTION bool
is_word_at(GLOBAL const u8 *p, u32 available)
{
	u32 code = p[0];

	if (code < 0x80)
		return (code | 0x20) - 'a' < 26 || code - '0' < 10 || code == '_';
	return utf8_decode(p, available, &code) == 0 || values_up_to(word_edges, WORD_EDGES, code) % 2;
}

/* The same for the character that ends at p, before which `available` bytes may be read. */
FUNCTION bool
is_word_before(GLOBAL const u8 *p, u32 available)
{
	u32 back = 1;

	while (back < MIN(available, 4) && utf8_is_continuation(*(p - back)))
		back++;
	return is_word_at(p - back, back);
}

#endif
