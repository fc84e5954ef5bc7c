/*
 * Finds the repeats in one piece of a value, greedily, through a hash of four bytes.
 *
 * It takes 64 positions at a time. The first pass marks those whose bytes were seen before, and the
 * second jumps from one to the next, so that neither has a branch that is hard to predict.
 *
 * Positions are kept modulo 65536, which is as far as either format reaches. A stale one is just a
 * poor guess, because every candidate is compared with the text.
 */
#ifndef KERNELS_TUPLE_MATCHES_H
#define KERNELS_TUPLE_MATCHES_H

#include "kernels/lib/bytes.h"
#include "kernels/tuple/compress_types.h"

#define HASH_BITS 13
#define CHAIN_SIZE 4096

typedef struct MatchTable
{
	u16 latest[1 << HASH_BITS];
	u16 chain[CHAIN_SIZE]; /* by position: how far back its hash was last seen */
} MatchTable;

/* What a format allows. */
typedef struct MatchRules
{
	u32 reach; /* one less than a power of two */
	u32 longest;
	u32 tries; /* earlier places that a position is compared with */
	u32 last_start;
	u32 last_end;
} MatchRules;

/* Enters a position, and returns how far back its hash was last seen. That is at most `at`. */
INLINE u32
remember(LOCAL MatchTable *table, u32 word, u32 at)
{
	u32 hash = (word * 2654435761u) >> (32 - HASH_BITS);
	u16 distance = (u16) (at - table->latest[hash]);

	table->latest[hash] = (u16) at;
	return distance;
}

/* Earlier pieces are entered the more sparsely the further back they lie. */
INLINE void
remember_history(LOCAL MatchTable *table, GLOBAL const u8 *text, u32 begin, u32 reach)
{
	for (u32 i = 0; i < 1 << HASH_BITS; i++)
		table->latest[i] = 0;
	for (u32 i = 0; i < CHAIN_SIZE; i++)
		table->chain[i] = 0;
	for (u32 at = begin - MIN(begin, reach); at < begin; at += 1 + (begin - at) / 4096)
		remember(table, (u32) load64(text + at), at);
}

/* Marks count from the highest bit. These are the ones of positions from `from` on. */
INLINE u64
marks_from(u32 block, u32 from)
{
	return from - block < 64 ? ~(u64) 0 >> (from - block) : 0;
}

INLINE u64
mark_repeats(LOCAL MatchTable *table, GLOBAL const u8 *text, u32 block, u32 reach)
{
	LOCAL u16 *chain = table->chain + block % CHAIN_SIZE;
	u64 marks = 0;

	text += block;
	for (size_t i = 0; i < 64; i++)
	{
		u32 word = (u32) load64(text + i);
		size_t distance = remember(table, word, block + (u32) i) & reach;

		chain[i] = (u16) distance;
		marks = 2 * marks + (word == (u32) load64(text + i - distance));
	}
	return marks;
}

/* How many bytes at p repeat those `distance` before them. It may count past `most`. */
INLINE u32
match_length(GLOBAL const u8 *p, u32 distance, u32 most)
{
	u32 length = 0;
	u64 difference;

	while ((difference = load64(p + length) ^ load64(p + length - distance)) == 0)
		if ((length += 8) >= most)
			return length;
	return length + CTZ64(difference) / 8;
}

INLINE Match
match_make(u32 start, u32 length, u32 distance)
{
	Match match = {(u16) start, (u16) length, (u16) distance};

	return match;
}

/*
 * `begin` is a multiple of the piece size. Returns the number of matches. It adds to *unsure a byte
 * for each search that was cut short, and more for a match so long that positions in it are
 * skipped.
 */
INLINE u32
find_matches(LOCAL MatchTable *table, GLOBAL const u8 *text, u32 begin, MatchRules rules,
			 GLOBAL Match *matches, u32 *unsure)
{
	u32 count = 0;
	u32 done = begin;

	remember_history(table, text, begin, rules.reach);
	for (u32 block = begin; block <= rules.last_start; block = MAX(block + 64, done & ~63u))
	{
		u64 marks = mark_repeats(table, text, block, rules.reach) &
					marks_from(block, MAX(done, block)) & ~marks_from(block, rules.last_start + 1);

		while (marks != 0)
		{
			u32 at = block + CLZ64(marks);
			u32 distance = table->chain[at % CHAIN_SIZE];

			if (UNLIKELY(distance == 0))
			{
				marks &= marks_from(block, at + 1);
				continue;
			}

			u32 most = MIN(rules.last_end - at, rules.longest);
			u32 length = match_length(text + at, distance, most);
			u32 tries = rules.tries;

			for (u32 tried = distance; --tries > 0 && length < most;)
			{
				u32 step = table->chain[(at - tried) % CHAIN_SIZE];

				if (step - 1 >= MIN(rules.reach, at) - tried)
					break;
				tried += step;

				u32 other = match_length(text + at, tried, most);

				distance = other > length ? tried : distance;
				length = MAX(other, length);
			}
			length = MIN(length, most);
			*unsure += (tries == 0) + 4 * (length > 64);
			matches[count++] = match_make(at - begin, length, distance);
			done = at + length;
			marks &= marks_from(block, done);
		}
	}
	return count;
}

#endif
