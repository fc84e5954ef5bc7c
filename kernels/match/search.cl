/*
 * Which keywords occur in which texts.
 *
 * match_count alone answers "does any occur?". For more, its counts size a small hash table for
 * each text (match_room and a scan), and match_record fills the tables of the texts that had hits.
 * So neither time nor memory grows with the number of keywords that do not occur. Where matches are
 * few and need no count or place, match_list finds them all in one pass.
 */
#include "kernels/match/finder.h"

#define COUNT_FULL 0x80000000u

/* The matches in the finder's stretch. It may stop once it has `enough`. */
INLINE u32
count_matches(Finder *finder, u32 enough)
{
	u32 found = 0;

	while (next_start(finder))
		while (next_keyword(finder))
			if (++found == enough)
				return found;
	return found;
}

/* Adds each text's matches to its zeroed count, which is exact only while below `enough`. */
ITEM_KERNEL void
match_count(u32 item, Slice slice, GLOBAL const Edge *set, SetShape shape, GLOBAL const u32 *stop,
			GLOBAL const u8 *text, GLOBAL const TextSpan *spans, GLOBAL u32 *counts, u32 enough)
{
	Piece piece = piece_of(slice, item, spans);
	Finder finder;

	finder_init(&finder, set, shape, text, stop);
	for (u32 i = piece.first_text; piece_has_text(piece, slice, spans, i); i++)
	{
		bool is_shared = spans[i].begin < piece.begin || spans[i].end > piece.end;

		if (is_shared && ATOMIC_OR(&counts[i], 0) >= enough)
			continue;
		finder_enter(&finder, spans[i], piece.begin, piece.end);

		u32 found = count_matches(&finder, enough);

		/* Whoever makes a count wrap around sets the top bit again. */
		if (!is_shared)
			counts[i] = found;
		else if (found > 0 && add_saturating(ATOMIC_ADD(&counts[i], found), found) >= enough)
			ATOMIC_OR(&counts[i], COUNT_FULL);
	}
}

/* Appends the matches to a list. If the zeroed `count` ends up above `room`, some are missing. */
ITEM_KERNEL void
match_list(u32 item, Slice slice, GLOBAL const Edge *set, SetShape shape, GLOBAL const u32 *stop,
		   GLOBAL const u8 *text, GLOBAL const TextSpan *spans, GLOBAL u32 *count,
		   GLOBAL Sighting *list, u32 room)
{
	Piece piece = piece_of(slice, item, spans);
	Finder finder;

	finder_init(&finder, set, shape, text, stop);
	for (u32 i = piece.first_text; piece_has_text(piece, slice, spans, i); i++)
	{
		Sighting latest = {i, NONE};

		finder_enter(&finder, spans[i], piece.begin, piece.end);
		while (next_start(&finder))
			while (next_keyword(&finder))
			{
				if (finder.keyword == latest.keyword)
					continue;

				u32 place = ATOMIC_ADD(count, 1);

				if (place >= room)
					return;
				latest.keyword = finder.keyword;
				list[place] = latest;
			}
	}
}

/* Turns a text's count into the slots of its table: none if it has fewer than `least` matches. */
ITEM_KERNEL void
match_room(u32 text, GLOBAL u32 *counts, u32 keywords, u32 least)
{
	u32 pairs = MIN(counts[text], keywords);

	counts[text] = pairs < least ? 0 : pairs + pairs / 2;
}

INLINE void
record_hits(GLOBAL Pair *table, u32 slots, u32 keyword, u32 first, u32 hits)
{
	u32 slot = (u32) (((keyword * HASH_MULTIPLIER) >> 32) * slots >> 32);

	for (u32 tries = 0; tries < slots; tries++)
	{
		u32 owner = ATOMIC_CAS(&table[slot].keyword, 0, keyword + 1);

		if (owner == 0 || owner == keyword + 1)
		{
			ATOMIC_MAX(&table[slot].first, NONE - first);
			ATOMIC_ADD(&table[slot].hits, hits);
			return;
		}
		slot = slot + 1 < slots ? slot + 1 : 0;
	}
}

/* Text i's table is pairs[tables[i]] up to pairs[tables[i + 1]], zeroed. */
ITEM_KERNEL void
match_record(u32 item, Slice slice, GLOBAL const Edge *set, SetShape shape, GLOBAL const u32 *stop,
			 GLOBAL const u8 *text, GLOBAL const TextSpan *spans, GLOBAL const u32 *tables,
			 GLOBAL Pair *pairs)
{
	Piece piece = piece_of(slice, item, spans);
	Finder finder;

	finder_init(&finder, set, shape, text, stop);
	for (u32 i = piece.first_text; piece_has_text(piece, slice, spans, i); i++)
	{
		GLOBAL Pair *table = pairs + tables[i];
		u32 slots = tables[i + 1] - tables[i];

		/* Repeats of one keyword are recorded together, since atomics are dear. */
		u32 keyword = NONE;
		u32 first = 0;
		u32 hits = 0;

		if (slots == 0)
			continue;
		finder_enter(&finder, spans[i], piece.begin, piece.end);
		while (next_start(&finder))
			while (next_keyword(&finder))
			{
				if (finder.keyword != keyword)
				{
					if (hits > 0)
						record_hits(table, slots, keyword, first, hits);
					keyword = finder.keyword;
					first = finder.start - spans[i].begin;
					hits = 0;
				}
				hits++;
			}
		if (hits > 0)
			record_hits(table, slots, keyword, first, hits);
	}
}

/* How many different keywords each text's table holds. */
ITEM_KERNEL void
match_count_pairs(u32 text, GLOBAL const u32 *tables, GLOBAL const Pair *pairs, GLOBAL u32 *counts)
{
	u32 taken = 0;

	for (u32 slot = tables[text]; slot < tables[text + 1]; slot++)
		taken += pairs[slot].keyword != 0;
	counts[text] = taken;
}

/* The characters that start in the first n bytes of a block. */
INLINE u32
characters_in(GLOBAL const u8 *text, u32 block, u32 n)
{
	u32 characters = n;

	/* A continuation byte has its top bit set and the next one clear. */
	for (u32 i = 0; i < n; i += 8)
	{
		u64 bytes = load64(text + (size_t) block * 64 + i) & low_bits(8 * (n - i));

		characters -= POPCOUNT64(bytes & ~(bytes << 1) & 0x8080808080808080UL);
	}
	return characters;
}

ITEM_KERNEL void
match_count_characters(u32 block, GLOBAL const u8 *text, u32 size, GLOBAL u32 *characters)
{
	characters[block] = characters_in(text, block, MIN(size - block * 64, 64));
}

/* `characters` is the scan of what match_count_characters wrote. */
INLINE u32
characters_before(GLOBAL const u8 *text, GLOBAL const u32 *characters, u32 position)
{
	return characters[position / 64] + characters_in(text, position / 64, position % 64);
}

/* Makes the offsets in the tables count characters instead of bytes. */
ITEM_KERNEL void
match_locate(u32 slot, GLOBAL const u8 *text, GLOBAL const TextSpan *spans, u32 texts,
			 GLOBAL const u32 *characters, GLOBAL const u32 *tables, GLOBAL Pair *pairs)
{
	if (pairs[slot].keyword == 0)
		return;

	u32 begin = spans[find_owner(tables, texts, slot)].begin;
	u32 first = begin + (NONE - pairs[slot].first);

	pairs[slot].first = NONE - (characters_before(text, characters, first) -
								characters_before(text, characters, begin));
}

/* Each text's length: in characters, or in bytes if `characters` is not to be used. */
ITEM_KERNEL void
match_lengths(u32 i, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
			  GLOBAL const u32 *characters, u32 in_bytes, GLOBAL u32 *lengths)
{
	lengths[i] = in_bytes ? spans[i].end - spans[i].begin
						  : characters_before(text, characters, spans[i].end) -
								characters_before(text, characters, spans[i].begin);
}
