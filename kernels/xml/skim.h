/*
 * Shortcuts for the lexer on a CPU with vectors. Each only vouches for what is plainly sound, and
 * leaves the rest to lex.h.
 */
#ifndef KERNELS_XML_SKIM_H
#define KERNELS_XML_SKIM_H

#include "kernels/lib/bytes.h"
#include "kernels/xml/index_types.h"

/* The most bytes that the functions below look at, from the start of a block. */
#define SKIM_REACH (64 + 5)

#ifdef SIGN_BITS

#define IS(part, c) ((part) == (char) (c))

/* The bytes of a block that are followed by the rest of &lt; &gt; &amp; &quot; &#xA; or &#xD;. */
INLINE u64
usual_references(GLOBAL const u8 *block)
{
	u64 mask = 0;

	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
	{
		GLOBAL const u8 *p = block + (size_t) i * BLOCK_STEP;
		BlockPart a = PART_LOAD(p + 1);
		BlockPart b = PART_LOAD(p + 2);
		BlockPart c = PART_LOAD(p + 3);
		BlockPart d = PART_LOAD(p + 4);
		BlockPart e = PART_LOAD(p + 5);

		mask |= SIGN_BITS(((IS(a, 'l') | IS(a, 'g')) & IS(b, 't') & IS(c, ';')) |
						  (((IS(a, 'a') & IS(b, 'm') & IS(c, 'p')) |
							(IS(a, '#') & IS(b, 'x') & (IS(c, 'A') | IS(c, 'D')))) &
						   IS(d, ';')) |
						  (IS(a, 'q') & IS(b, 'u') & IS(c, 'o') & IS(d, 't') & IS(e, ';')))
				<< (i * BLOCK_STEP);
	}
	return mask;
}

/* Whether a block is printable ASCII and LF, with none of < > = " '. */
INLINE bool
is_prose(const Block *b)
{
	BlockPart found = (BlockPart) IS(b->part[0], '=');

	UNROLL
	for (u32 i = 0; i < BLOCK_PARTS; i++)
	{
		BlockPart v = b->part[i];

		found |= (BlockPart) (IS(v | (char) 2, '>') | IS(v, '=') | IS(v, '"') | IS(v, '\'') |
							  ((v < (char) ' ') & ~IS(v, '\n')));
	}
	return SIGN_BITS(found) == 0;
}

/* Lexes the blocks of prose from `at` on, and returns where they end, which is `end` at most. */
INLINE u32
skim_prose(GLOBAL const u8 *text, GLOBAL XmlBits *bits, u32 at, u32 end, u32 *lines)
{
	for (; at + SKIM_REACH <= end; at += 64)
	{
		Block b;

		block_load(&b, text + at);
		PREFETCH(text + at, PREFETCH_AHEAD);
		if (!is_prose(&b))
			break;

		u64 ampersands = block_equal(&b, '&');
		u64 feeds = block_equal(&b, '\n');
		XmlBits found = {0, 0, ampersands | feeds, 0};

		if (ampersands != 0 && (ampersands & ~usual_references(text + at)) != 0)
			break;
		*lines += POPCOUNT64(feeds);
		bits[at / 64] = found;
	}
	return at;
}

#else

#define usual_references(block) ((u64) 0)
#define skim_prose(text, bits, at, end, lines) (at)

#endif

#endif
