/* Spells a piece's matches as pglz or LZ4, so that the pieces of a value join into one stream. */
#ifndef KERNELS_TUPLE_LZ_FORMATS_H
#define KERNELS_TUPLE_LZ_FORMATS_H

#include "kernels/lib/bytes.h"
#include "kernels/tuple/compress_types.h"

/*
 * pglz is a series of items, each a literal byte or a match of two or three bytes. Every eight of
 * them follow a control byte, whose bits, from the lowest, mark the matches.
 */
#define PGLZ_REACH 4095
#define PGLZ_SHORTEST 3
#define PGLZ_LONGEST 273
#define PGLZ_LONG 18 /* matches from this length on take a third byte */

/*
 * Pieces join if each but the last has a multiple of eight items. This adds the few that a full
 * piece lacks by shortening its last matches, and returns how many matches are left.
 */
INLINE u32
pglz_round_items(GLOBAL Match *matches, u32 count)
{
	u32 lacking = 0;

	for (u32 i = 0; i < count; i++)
		lacking += matches[i].length - 1;
	lacking %= 8;
	for (u32 i = count; i > 0 && lacking > 0; i--)
	{
		u32 taken = MIN(lacking, (u32) matches[i - 1].length - PGLZ_SHORTEST);

		matches[i - 1].length -= taken;
		lacking -= taken;
	}

	/* Only fewer than seven short matches can fall short. */
	return lacking == 0 ? count : 0;
}

INLINE u32
pglz_size(GLOBAL const Match *matches, u32 count, u32 length)
{
	u32 items = length + count;
	u32 extra = count;

	for (u32 i = 0; i < count; i++)
	{
		items -= matches[i].length;
		extra += matches[i].length >= PGLZ_LONG;
	}
	return items + extra + (items + 7) / 8;
}

typedef struct PglzWriter
{
	GLOBAL u8 *out;
	GLOBAL u8 *control;
	u32 room; /* items that the control byte can still take */
} PglzWriter;

/* Counts up to eight items. If they need a new control byte, it follows the first `room` bytes. */
INLINE u32
pglz_count_items(PglzWriter *w, u32 count)
{
	u32 opens = count > w->room;

	w->control += (w->out + w->room - w->control) & (0 - (size_t) opens);
	w->room = (w->room - count) % 8;
	return opens;
}

/* `limit` is where the piece's bytes end. */
INLINE void
pglz_write_literals(PglzWriter *w, GLOBAL const u8 *limit, GLOBAL const u8 *from, u32 count)
{
#if !GPU_SHAPE
	/* Whatever this writes in excess is overwritten later. */
	while (w->out + 16 <= limit)
	{
		u32 step = MIN(count, 8);

		copy_bytes(w->out, from, 8);
		w->out[w->room] = 0;
		copy_bytes(w->out + w->room + 1, from + w->room, 8);

		u32 opened = pglz_count_items(w, step);

		w->out += step + opened;
		from += step;
		if ((count -= step) == 0)
			return;
	}
#endif
	for (u32 i = 0; i < count; i++)
	{
		w->out[0] = 0;
		w->out += pglz_count_items(w, 1);
		*w->out++ = from[i];
	}
}

INLINE void
pglz_write_match(PglzWriter *w, Match match)
{
	u32 is_long = match.length >= PGLZ_LONG;

	w->out[0] = 0;
	w->out += pglz_count_items(w, 1);
	*w->control |= 0x80 >> w->room;
	w->out[1 + is_long] = (u8) (match.length - PGLZ_LONG);
	w->out[1] = (u8) match.distance;
	w->out[0] = (u8) ((match.distance >> 8) << 4 | (MIN(match.length, PGLZ_LONG) - PGLZ_SHORTEST));
	w->out += 2 + is_long;
}

/* `text` and `length` are the whole value's. */
FUNCTION void
pglz_write(GLOBAL u8 *out, GLOBAL const u8 *text, u32 length, LzPiece piece,
		   GLOBAL const Match *matches)
{
	PglzWriter w = {out, out, 0};
	u32 at = 0;

	text += piece.begin;
	for (u32 i = 0; i < piece.matches; i++)
	{
		Match match = matches[i];

		pglz_write_literals(&w, out + piece.size, text + at, match.start - at);
		pglz_write_match(&w, match);
		at = match.start + match.length;
	}
	pglz_write_literals(&w, out + piece.size, text + at,
						MIN(length - piece.begin, LZ_PIECE_SIZE) - at);
}

/*
 * LZ4 is a series of sequences: a token with two counts, literals, and a match's distance. A count
 * of 15 goes on in further bytes. The last sequence has only literals.
 */
#define LZ4_REACH 65535
#define LZ4_LONGEST 65535 /* what a Match can hold */

/* The decoder needs this many bytes after the start of the last match, and after its end. */
#define LZ4_START_MARGIN 12
#define LZ4_END_MARGIN 5

INLINE u32
lz4_count_size(u32 count)
{
	return (count + 255 - 15) / 255;
}

INLINE u32
lz4_literals_size(u32 count)
{
	return lz4_count_size(count) + count;
}

INLINE u32
lz4_size(GLOBAL const Match *matches, u32 count)
{
	u32 size = 0;
	u32 at = count > 0 ? matches[0].start : 0;

	for (u32 i = 0; i < count; i++)
	{
		Match match = matches[i];

		size +=
			3 + lz4_literals_size(match.start - at) + lz4_count_size(match.length - SHORTEST_MATCH);
		at = match.start + match.length;
	}
	return size;
}

INLINE GLOBAL u8 *
lz4_write_count(GLOBAL u8 *out, u32 count)
{
	if (LIKELY(count < 15))
		return out;
	for (count -= 15; count >= 255; count -= 255)
		*out++ = 255;
	*out = (u8) count;
	return out + 1;
}

/* `limit` is where the piece's bytes end. */
INLINE GLOBAL u8 *
lz4_write_literals(GLOBAL u8 *out, GLOBAL const u8 *limit, GLOBAL const u8 *from, u32 count,
				   u32 match_count)
{
	*out = (u8) (MIN(count, 15) << 4 | MIN(match_count, 15));
	out = lz4_write_count(out + 1, count);
#if !GPU_SHAPE
	if (LIKELY(count <= 16 && out + 16 <= limit))
	{
		copy_bytes(out, from, 16);
		return out + count;
	}
#endif
	copy_bytes(out, from, count);
	return out + count;
}

/* `text` and `length` are the whole value's. */
FUNCTION void
lz4_write(GLOBAL u8 *out, GLOBAL const u8 *text, u32 length, LzPiece piece,
		  GLOBAL const Match *matches)
{
	GLOBAL const u8 *limit = out + piece.size;
	u32 at = piece.literal_from;

	for (u32 i = 0; i < piece.matches; i++)
	{
		Match match = matches[i];
		u32 start = piece.begin + match.start;

		out = lz4_write_literals(out, limit, text + at, start - at, match.length - SHORTEST_MATCH);
		out[0] = (u8) match.distance;
		out[1] = (u8) (match.distance >> 8);
		out = lz4_write_count(out + 2, match.length - SHORTEST_MATCH);
		at = start + match.length;
	}
	if (length - piece.begin <= LZ_PIECE_SIZE)
		lz4_write_literals(out, limit, text + at, length - at, 0);
}

#endif
