/*
 * Replaces keywords: leftmost first, then longest, and never two that overlap.
 *
 * Whether a match is replaced depends on all those before it, as "aa" in a long row of a's shows.
 * So the longest match at every position is listed first, as an Edit. Those to be made are the
 * chain that `next` draws from the first. Groups of edits find where the chain would leave them
 * from each entry, and one walk over the groups then finds the true entries.
 *
 * The result is written in pieces of equal size, however the edits fall.
 */
#include "kernels/lib/emit.h"
#include "kernels/match/finder.h"
#include "kernels/text/html_reference.h"
#include "kernels/text/packed.h"
#include "kernels/text/replace_types.h"

/* More than any entity's name, or the end tag of an element that holds only text. */
#define GUARD_REACH 40

/* Unlike for piece_of(), an empty text at the start of a piece has a part in it. */
INLINE Piece
piece_with_empty_texts(Slice slice, u32 item, GLOBAL const TextSpan *spans)
{
	Piece piece = piece_of(slice, item, spans);

	if (piece.first_text > 0 && spans[piece.first_text - 1].begin == piece.begin)
		piece.first_text--;
	return piece;
}

/* Counts each piece's edits, and sets a bit of `starts` for each match. */
ITEM_KERNEL void
replace_count(u32 item, Slice slice, GLOBAL const Edge *set, SetShape shape, GLOBAL const u32 *stop,
			  GLOBAL const u8 *text, GLOBAL const TextSpan *spans, GLOBAL u64 *starts,
			  GLOBAL u32 *counts)
{
	Piece piece = piece_with_empty_texts(slice, item, spans);
	Finder finder;
	u32 count = 0;

	for (u32 word = piece.begin / 64; word < piece.end / 64; word++)
		starts[word] = 0;
	finder_init(&finder, set, shape, text, stop);
	for (u32 i = piece.first_text; piece_has_text(piece, slice, spans, i); i++)
	{
		count += spans[i].begin >= piece.begin;
		finder_enter(&finder, spans[i], piece.begin, piece.end);
		while (next_start(&finder))
		{
			if (!next_keyword(&finder))
				continue;
			starts[finder.start / 64] |= (u64) 1 << (finder.start % 64);
			count++;
		}
	}
	counts[piece.number] = count;
}

/* `firsts` receives the first edit of each text. */
ITEM_KERNEL void
replace_list(u32 item, Slice slice, GLOBAL const Edge *set, SetShape shape, GLOBAL const u32 *stop,
			 GLOBAL const u8 *text, GLOBAL const TextSpan *spans, GLOBAL const u64 *starts,
			 GLOBAL const u32 *offsets, GLOBAL Edit *edits, GLOBAL u32 *firsts)
{
	Piece piece = piece_with_empty_texts(slice, item, spans);
	Finder finder;
	u32 n = offsets[piece.number];

	finder_init(&finder, set, shape, text, stop);
	for (u32 i = piece.first_text; piece_has_text(piece, slice, spans, i); i++)
	{
		TextSpan span = spans[i];
		Edit edit = {.text = i, .keyword = NONE, .match = {span.begin, span.begin}, .guard = NONE};
		u32 end = MIN(span.end, piece.end);

		if (span.begin >= piece.begin)
		{
			firsts[i] = n;
			edits[n++] = edit;
		}
		for (u32 at = MAX(span.begin, piece.begin); (at = next_bit(starts, at, end)) < end; at++)
		{
			finder_enter(&finder, span, at, at + 1);

			/* If the call is over, the kernels that follow get an edit that changes nothing. */
			edit.keyword = NONE;
			edit.match.begin = edit.match.end = at;
			if (next_start(&finder))
				while (next_keyword(&finder))
				{
					edit.keyword = finder.keyword;
					edit.match.end = finder.end;
				}
			edits[n++] = edit;
		}
	}
}

/* No more edits start inside a match than it has bytes. */
INLINE u32
edit_after(GLOBAL const Edit *edits, u32 count, u32 i)
{
	TextSpan match = edits[i].match;
	u32 low = i + 1;
	u32 high = MIN(count, low + (match.end - match.begin));

	if (low < high && edits[low].match.begin >= match.end)
		return low;
	while (low < high)
	{
		u32 middle = low + (high - low) / 2;

		if (edits[middle].match.begin < match.end)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

ITEM_KERNEL void
replace_link(u32 group, GLOBAL Edit *edits, u32 count, u32 group_bits, GLOBAL u32 *entries)
{
	u32 end = MIN((group + 1) << group_bits, count);

	entries[group] = NONE;
	for (u32 i = end; i-- > group << group_bits;)
	{
		u32 next = edit_after(edits, count, i);

		edits[i].next = next;
		edits[i].exit = next >= end ? next : edits[next].exit;
	}
}

/* One item, which takes a step for each group. */
ITEM_KERNEL void
replace_enter(u32 item, GLOBAL const Edit *edits, u32 count, u32 group_bits, GLOBAL u32 *entries)
{
	for (u32 i = 0; i < count; i = edits[i].exit)
		entries[i >> group_bits] = i;
}

/*
 * Moves a match from the decoded text of html_decode.cl to the HTML itself.
 *
 * A "<" or "&" that is mere text, or a reference without its semicolon, could mean something else
 * once the letters after it change. If one comes just before the match, it becomes the guard.
 */
ITEM_KERNEL void
replace_locate(u32 i, GLOBAL Edit *edits, GLOBAL const u8 *html, GLOBAL const u8 *decoded,
			   GLOBAL const u32 *anchors, u32 anchor_count)
{
	GLOBAL const u32 *origins = anchors + anchor_count;
	TextSpan match = edits[i].match;
	u32 first = find_owner(anchors, anchor_count, match.begin);
	u32 last = first + find_owner(anchors + first, anchor_count - first, match.end);
	u32 at = anchors[first];

	if (decoded[at - 1] != 0 && html[origins[first] - 1] != ';' && match.begin - at < GUARD_REACH)
	{
		while (at < match.begin &&
			   (is_letter_or_digit(decoded[at]) || decoded[at] == '#' || decoded[at] == '/'))
			at++;
		if (at == match.begin)
			edits[i].guard = origins[first] - 1;
	}
	edits[i].match.begin = origins[first] + (match.begin - anchors[first]);
	edits[i].match.end = origins[last] + (match.end - anchors[last]);
}

typedef struct Editor
{
	GLOBAL const u8 *text;
	GLOBAL const TextSpan *spans;
	GLOBAL const u8 *insertions;
	GLOBAL const TextSpan *insertion_spans;
	GLOBAL const Edit *edits;
	u32 count;

	Emitter out;
	u32 skip;  /* bytes of output that belong to an earlier piece */
	u32 limit; /* the rest belongs to a later one */
} Editor;

INLINE void
put_bytes(Editor *e, GLOBAL const u8 *from, u32 n)
{
	u32 skipped = MIN(n, e->skip);

	e->skip -= skipped;
	emit_bytes(&e->out, from + skipped, MIN(n - skipped, e->limit - e->out.length));
}

INLINE void
put_edit(Editor *e, u32 i)
{
	Edit edit = e->edits[i];
	bool is_last = edit.next == e->count || e->edits[edit.next].text != edit.text;
	u32 at = edit.match.end;
	u32 end = is_last ? e->spans[edit.text].end : e->edits[edit.next].match.begin;
	u32 guard = is_last ? NONE : e->edits[edit.next].guard;

	if (edit.keyword != NONE)
	{
		TextSpan insertion = e->insertion_spans[edit.keyword];

		put_bytes(e, e->insertions + insertion.begin, insertion.end - insertion.begin);
	}
	if (guard != NONE && guard >= at)
	{
		u8 c = e->text[guard];
		u32 from = c == '<' ? 0 : c == '&' ? GUARD_LT_LENGTH : GUARD_LT_LENGTH - 1;
		u32 n = c == '<' ? GUARD_LT_LENGTH : c == '&' ? GUARD_AMP_LENGTH : 1;

		/* A reference keeps its last byte, and gains a semicolon. */
		put_bytes(e, e->text + at, guard - at + (n == 1));
		put_bytes(e, e->insertions + from, n);
		at = guard + 1;
	}
	put_bytes(e, e->text + at, end - at);
}

/* The output of each edit, which is none if it is not made. */
ITEM_KERNEL void
replace_measure(u32 group, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
				GLOBAL const u8 *insertions, GLOBAL const TextSpan *insertion_spans,
				GLOBAL const Edit *edits, u32 count, u32 group_bits, GLOBAL const u32 *entries,
				GLOBAL u32 *lengths)
{
	Editor e = {text, spans, insertions, insertion_spans, edits, count, .limit = NONE};
	u32 end = MIN((group + 1) << group_bits, count);
	u32 made = entries[group];

	for (u32 i = group << group_bits; i < end; i++)
	{
		e.out = emit_measuring();
		if (i == made)
		{
			put_edit(&e, i);
			made = edits[i].next;
		}
		lengths[i] = e.out.length;
	}
}

/* `places` is the scan of the edits' lengths. */
ITEM_KERNEL void
replace_size(u32 i, u32 texts, u32 count, GLOBAL const u32 *firsts, GLOBAL const u32 *places,
			 GLOBAL u32 *sizes)
{
	u32 end = places[i + 1 < texts ? firsts[i + 1] : count];

	sizes[i] = end == NONE ? NONE : element_size(end - places[firsts[i]]);
}

/* Writes from `place` on, with the edits from `edit` up to `end`, until the piece is full. */
INLINE void
put_edits(Editor *e, GLOBAL const u32 *places, u32 edit, u32 end, u32 place)
{
	while (e->out.length < e->limit)
	{
		u32 at = place + e->out.length;

		/* Any number of edits in a row may give nothing. */
		if (places[edit + 1] <= at)
			edit += find_owner(places + edit, end - edit, at);
		e->skip = at - places[edit];
		put_edit(e, edit);
		edit = e->edits[edit].next;
	}
}

ITEM_KERNEL void
replace_write(u32 item, u32 piece_bits, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
			  u32 texts, GLOBAL const u8 *insertions, GLOBAL const TextSpan *insertion_spans,
			  GLOBAL const Edit *edits, u32 count, GLOBAL const u32 *firsts,
			  GLOBAL const u32 *places, GLOBAL const u32 *offsets, GLOBAL u8 *out)
{
	Editor e = {text, spans, insertions, insertion_spans, edits, count, .skip = 0};
	TextSpan piece = {item << piece_bits, (item + 1) << piece_bits};

	for (u32 i = find_owner(offsets, texts, piece.begin); i < texts && offsets[i] < piece.end; i++)
	{
		u32 first = firsts[i];
		u32 last = i + 1 < texts ? firsts[i + 1] : count;
		u32 length = places[last] - places[first];
		u32 body = offsets[i] + ELEMENT_HEADER;
		u32 begin = MAX(body, piece.begin);
		u32 end = MIN(body + length, piece.end);

		if (offsets[i] >= piece.begin)
			element_frame(out, offsets[i], length);
		if (begin >= end)
			continue;
		e.out = emit_writing(out + begin, end - begin);
		e.limit = end - begin;
		put_edits(&e, places, first, last, places[first] + (begin - body));
	}
}
