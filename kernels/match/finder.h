/*
 * Finds keywords in a stretch of one text; match_types.h describes the set.
 *
 *   finder_enter(&finder, span, from, to);
 *   while (next_start(&finder))
 *       while (next_keyword(&finder))
 *           ... finder.keyword lies between finder.start and finder.end ...
 *
 * A match belongs to the stretch in which it starts, and may end anywhere in the text. No state
 * passes from one position to the next, so a text can be cut anywhere.
 *
 * Long near misses cost their length at every position. So a finder counts its steps, and finds
 * nothing further once it sees that the call is over.
 */
#ifndef KERNELS_MATCH_FINDER_H
#define KERNELS_MATCH_FINDER_H

#include "kernels/lib/bytes.h"
#include "kernels/match/hash.h"
#include "kernels/match/unicode.h"
#include "kernels/text/packed_types.h"

#define FINDER_STEPS_BETWEEN_CHECKS 4096

typedef struct Finder
{
	GLOBAL const Edge *edges;
	SetShape shape;
	GLOBAL const u8 *text;
	TextSpan span;

	GLOBAL const u32 *stop; /* may be NULL for a shallow set */
	u32 steps;              /* until it looks at `stop` */

	/* The filter has been over the positions before `next`; `passed` has those still to try. */
	u32 next;
	u32 to;
	u32 base; /* the position of bit 0 of `passed` */
	u64 passed;

	/* The walk down a trie from `start`. */
	u32 start;
	u32 end;
	u32 split; /* bytes of the folded character at `end` that the last edge took */
	u32 next_tier;
	u32 node;
	u32 stride;
	u32 keyword;
} Finder;

INLINE void
finder_init(Finder *finder, GLOBAL const Edge *edges, SetShape shape, GLOBAL const u8 *text,
			GLOBAL const u32 *stop)
{
	finder->edges = edges;
	finder->shape = shape;
	finder->text = text;
	finder->stop = stop;
	finder->steps = FINDER_STEPS_BETWEEN_CHECKS;
}

/* Turns to the matches that start in [from, to) and lie within `span`. */
INLINE void
finder_enter(Finder *finder, TextSpan span, u32 from, u32 to)
{
	u32 shortest = TIER_WINDOW(finder->shape.windows, 0);

	finder->span = span;
	finder->next = MAX(from, span.begin);
	finder->to = span.end - span.begin < shortest ? 0 : MIN(to, span.end - shortest + 1);
	finder->passed = 0;
}

/* Which of eight positions pass, given their entries and the bytes after their windows. */
INLINE u64
entries_passed(u64 entries, u64 following)
{
	/* The sum carries into a byte's top bit unless the entry is the following byte's mark. */
	u64 differences = (entries ^ filter_marks(following)) & (0x7F * ONES);
	u64 tops = (~(differences + 0x7F * ONES) | entries) & (FILTER_ANY * ONES);

	return tops * 0x0002040810204081UL >> 56;
}

/* Which of n positions, at most 64, pass one tier's filter. It rounds n up to eight. */
INLINE u64
filter_positions(GLOBAL const u8 *filter, u32 filter_bits, GLOBAL const u8 *p, u32 n, u32 window,
				 u64 case_bits)
{
	u64 passed = 0;

#if GPU_SHAPE
	for (u32 i = 0; i < n; i += 8)
	{
		u64 low = load64(p + i) | case_bits;
		u64 high = load64(p + i + 8) | case_bits;
		u64 entries = filter[filter_slot(low, window, filter_bits)];

		UNROLL
		for (u32 j = 8; j < 64; j += 8)
			entries |= (u64) filter[filter_slot(low >> j | high << (64 - j), window, filter_bits)]
					   << j;
		passed |= entries_passed(entries, load64(p + i + window) | case_bits) << i;
	}
#else
	/* Storing each entry is cheaper than shifting it into a word. */
	u64 entries[8];
	volatile u8 *entry = (volatile u8 *) entries;

	for (size_t i = 0; i < n; i += 8)
	{
		UNROLL
		for (size_t j = 0; j < 8; j++)
			entry[i + j] = filter[filter_slot(load64(p + i + j) | case_bits, window, filter_bits)];
	}
	for (u32 i = 0; i < n; i += 8)
		passed |= entries_passed(entries[i / 8], load64(p + i + window) | case_bits) << i;
#endif
	return passed;
}

/* The usual sizes get their own code, since x86-64 shifts faster by a constant. */
INLINE u64
filter_tier(const Finder *finder, u32 at, u32 n, u32 window, u64 case_bits)
{
	GLOBAL const u8 *filter = (GLOBAL const u8 *) (finder->edges + (1u << finder->shape.edge_bits));
	GLOBAL const u8 *p = finder->text + at;

#ifndef __OPENCL_VERSION__
	if (finder->shape.filter_bits == SMALL_FILTER_BITS)
		return filter_positions(filter, SMALL_FILTER_BITS, p, n, window, case_bits);
	if (finder->shape.filter_bits == MEDIUM_FILTER_BITS)
		return filter_positions(filter, MEDIUM_FILTER_BITS, p, n, window, case_bits);
#endif
	return filter_positions(filter, finder->shape.filter_bits, p, n, window, case_bits);
}

/* Moves to the next position where a keyword may start. */
INLINE bool
next_start(Finder *finder)
{
	while (finder->passed == 0)
	{
		if (finder->next >= finder->to)
			return false;

		u32 n = MIN(finder->to - finder->next, 64);

		for (u32 tier = 0; tier < finder->shape.tiers; tier++)
		{
			u32 window = TIER_WINDOW(finder->shape.windows, tier);

			finder->passed |= finder->shape.ignore_case
								  ? filter_tier(finder, finder->next, n, window, CASE_BITS)
								  : filter_tier(finder, finder->next, n, window, 0);
		}
		finder->passed &= low_bits(n);
		finder->base = finder->next;
		finder->next += n;
	}
	finder->start = finder->base + CTZ64(finder->passed);
	finder->passed &= finder->passed - 1;
	finder->stride = 0;
	finder->next_tier = 0;
	if (finder->shape.whole_word && finder->start > finder->span.begin &&
		is_word_before(finder->text + finder->start, finder->start - finder->span.begin))
		finder->next_tier = finder->shape.tiers;
	return true;
}

/* take_label() for text that is not ASCII. A stride may end inside a character. */
INLINE u64
take_folded_label(Finder *finder)
{
	u64 label = 0;

	for (u32 filled = 0; filled < finder->stride;)
	{
		if (finder->end >= finder->span.end)
			return 0;

		u32 taken;
		Spelling folded =
			fold_at(finder->text + finder->end, finder->span.end - finder->end, &taken);
		u32 n = MIN(folded.length - finder->split, finder->stride - filled);

		label |= ((folded.bytes >> (8 * finder->split)) & low_bits(8 * n)) << (8 * filled);
		filled += n;
		finder->split += n;
		if (finder->split == folded.length)
		{
			finder->split = 0;
			finder->end += taken;
		}
	}
	return label;
}

/* Takes the next stride of the text, folded if need be. Gives 0 if the text ends first. */
INLINE u64
take_label(Finder *finder)
{
	if (finder->stride > finder->span.end - finder->end)
		return 0;

	u64 label = load64(finder->text + finder->end) & (~(u64) 0 >> (64 - 8 * finder->stride));

	if (finder->shape.ignore_case)
	{
		if (label & (0x80 * ONES))
			return take_folded_label(finder);

		/* The first sum sets a byte's top bit from 'A' up, the second from beyond 'Z' up. */
		u64 capitals = (label + (0x80 - 'A') * ONES) & ~(label + (0x7F - 'Z') * ONES);

		label |= (capitals >> 2) & CASE_BITS;
	}
	finder->end += finder->stride;
	return label;
}

INLINE bool
may_step(Finder *finder)
{
	if (LIKELY(--finder->steps > 0))
		return true;

	bool is_over = finder->stop != NULL && IS_STOPPED(finder->stop);

	finder->steps = is_over ? 1 : FINDER_STEPS_BETWEEN_CHECKS;
	return !is_over;
}

/* Moves to the next keyword that starts at finder->start. Shorter ones come first. */
INLINE bool
next_keyword(Finder *finder)
{
	for (;;)
	{
		if (finder->stride == 0)
		{
			if (finder->next_tier == finder->shape.tiers)
				return false;
			finder->node = TIER_ROOT(finder->next_tier);
			finder->stride = TIER_WINDOW(finder->shape.windows, finder->next_tier);
			finder->next_tier++;
			finder->end = finder->start;
			finder->split = 0;
		}
		if (!may_step(finder))
			return false;

		u64 label = take_label(finder);

		/* A free slot's target has neither a stride nor a keyword. */
		finder->node = edge_slot(finder->edges, finder->shape.edge_bits, finder->node, label);

		u32 target = finder->edges[finder->node].target;

		finder->stride = TARGET_STRIDE(target);
		finder->keyword = TARGET_KEYWORD(target);
		if (finder->keyword != NONE &&
			!(finder->shape.whole_word && finder->end < finder->span.end &&
			  is_word_at(finder->text + finder->end, finder->span.end - finder->end)))
			return true;
	}
}

/* The bytes of one piece of a batch, and the texts that have a part in it. */
typedef struct Piece
{
	u32 number;
	u32 begin;
	u32 end;
	u32 first_text; /* the first that ends after `begin` */
} Piece;

INLINE Piece
piece_of(Slice slice, u32 item, GLOBAL const TextSpan *spans)
{
	u32 number = slice.first + item;
	Piece piece = {number, number << slice.piece_bits, (number + 1) << slice.piece_bits, 0};
	u32 n = slice.texts;

	for (; n > 1; n -= n / 2)
		piece.first_text += spans[piece.first_text + n / 2].end <= piece.begin ? n / 2 : 0;
	piece.first_text += spans[piece.first_text].end <= piece.begin;
	return piece;
}

INLINE bool
piece_has_text(Piece piece, Slice slice, GLOBAL const TextSpan *spans, u32 text)
{
	return text < slice.texts && spans[text].begin < piece.end;
}

#endif
