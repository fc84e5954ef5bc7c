/*
 * The visible text of HTML: measure each piece of each text, join the pieces, scan, write.
 *
 * White space is not written when it is read, but is owed to the next character, which may be in
 * a later piece. So a piece is measured without what its first character is owed, and html_join()
 * adds that. The ends are trimmed by writing only the part between the outermost solid characters.
 */
#include "kernels/lib/emit.h"
#include "kernels/text/html_lexer.h"
#include "kernels/text/packed.h"

typedef struct Writer
{
	Emitter out;
	u32 skip;  /* bytes still to be trimmed at the start */
	u32 limit; /* the rest is trimmed at the end */
	Gap gap;
	u32 outer_pres;
	Nesting pres;

	bool measuring;
	bool started;
	u8 lead;
	bool starts_with_newline;
	TextSpan solid;
} Writer;

/* The bytes that a gap adds before a character. A kept newline serves as the gap's own. */
INLINE i32
gap_size(Gap gap, bool before_newline)
{
	if (before_newline)
		return -(gap.pending == GAP_BREAK && gap.after_newline);
	return gap.pending != GAP_NONE && !gap.after_newline;
}

INLINE void
owe(Writer *w, u8 pending)
{
	w->gap.pending = MAX(w->gap.pending, pending);
}

INLINE void
put_byte(Writer *w, u8 c)
{
	if (w->skip > 0)
		w->skip--;
	else
		emit_byte(&w->out, c);
}

INLINE void
put_bytes(Writer *w, GLOBAL const u8 *from, u32 n)
{
	u32 skipped = MIN(n, w->skip);

	w->skip -= skipped;
	if (w->out.length < w->limit)
		emit_bytes(&w->out, from + skipped, MIN(n - skipped, w->limit - w->out.length));
}

/* Writes what is owed to output that runs from `first` to `last`. False if `first` is dropped. */
INLINE bool
settle_gap(Writer *w, u8 first, u8 last)
{
	if (w->measuring && !w->started)
	{
		w->started = true;
		w->lead = w->gap.pending;
		w->starts_with_newline = first == '\n';
		w->gap.pending = GAP_NONE;
	}

	i32 size = gap_size(w->gap, first == '\n');

	if (size > 0)
		put_byte(w, w->gap.pending == GAP_BREAK ? '\n' : ' ');
	w->gap.pending = GAP_NONE;
	w->gap.after_newline = last == '\n';
	return size >= 0;
}

/* Notes that of the next n bytes of output, the first and the last are not white space. */
INLINE void
mark_solid(Writer *w, u32 offset, u32 n)
{
	w->solid.begin = MIN(w->solid.begin, w->out.length + offset);
	w->solid.end = w->out.length + offset + n;
}

INLINE bool
in_pre(const Writer *w)
{
	return NESTING_AFTER(w->outer_pres, w->pres) > 0;
}

INLINE void
put_white(Writer *w, u8 c)
{
	if (!in_pre(w))
		owe(w, GAP_SPACE);
	else if (settle_gap(w, c, c))
		put_byte(w, c);
}

INLINE void
put_reference(Writer *w, u64 bytes)
{
	if (is_white((u8) bytes))
	{
		put_white(w, (u8) bytes);
		return;
	}
	settle_gap(w, 0, 0);
	mark_solid(w, 0, encoded_length(bytes));
	for (; bytes != 0; bytes >>= 8)
		put_byte(w, (u8) bytes);
}

INLINE void
put_tag(Writer *w, u32 kind, bool is_end_tag)
{
	if (kind == TAG_BR && in_pre(w))
		put_white(w, '\n');
	else if (kind == TAG_CELL)
		owe(w, GAP_SPACE);
	else if (kind != TAG_INLINE && kind != TAG_TEMPLATE)
		owe(w, GAP_BREAK);
	if (kind == TAG_PRE)
		nest(&w->pres, is_end_tag);
}

/* The end of text that can be copied as it is: words with single spaces, or lines in a pre. */
INLINE u32
run_end(GLOBAL const u8 *text, u32 at, u32 end, bool keep_white)
{
	for (u64 after_space = 0; at < end; at += BLOCK_STEP)
	{
		BlockPart part = PART_LOAD(text + at);
		u64 spaces = PART_EQUAL(part, ' ');
		u64 stops = PART_EQUAL(part, '<') | PART_EQUAL(part, '&');

		if (keep_white)
			stops |= PART_EQUAL(part, '\r');
		else
			stops |= PART_BELOW(part, ' ') | (spaces & (spaces << 1 | after_space));
		if (stops)
			return MIN(at + CTZ64(stops), end);
		after_space = spaces >> (BLOCK_STEP - 1);
	}
	return end;
}

/* Text outside a pre. */
INLINE void
put_words(Writer *w, Lexer *x)
{
	u32 begin = x->at++;

	if (is_white(x->text[begin]))
	{
		owe(w, GAP_SPACE);
		return;
	}
	x->at = run_end(x->text, x->at, x->end, false);

	bool ends_in_space = x->text[x->at - 1] == ' ';
	u32 n = x->at - begin - ends_in_space;

	settle_gap(w, 0, 0);
	mark_solid(w, 0, n);
	put_bytes(w, x->text + begin, n);
	w->gap.pending = ends_in_space ? GAP_SPACE : GAP_NONE;
}

/* Text in a pre, where only CR and CRLF change. */
INLINE void
put_lines(Writer *w, Lexer *x)
{
	u32 begin = x->at++;

	if (x->text[begin] == '\r')
	{
		if (peek(x, x->at) != '\n')
			put_white(w, '\n');
		return;
	}
	x->at = run_end(x->text, x->at, x->end, true);
	begin += !settle_gap(w, x->text[begin], x->text[x->at - 1]);
	if (w->measuring)
	{
		u32 first = begin;
		u32 last = x->at;

		while (last > first && is_white(x->text[last - 1]))
			last--;
		while (first < last && is_white(x->text[first]))
			first++;
		if (first < last)
			mark_solid(w, first - begin, last - first);
	}
	put_bytes(w, x->text + begin, x->at - begin);
}

INLINE void
put_piece(Writer *w, Lexer *x)
{
	while (x->at < x->end)
	{
		Token token = lexer_step(x);

		if (token == TOKEN_MARKUP)
			put_tag(w, x->tag, x->is_end_tag);
		else if (token == TOKEN_REFERENCE)
			put_reference(w, x->bytes);
		else if (token == TOKEN_TEXT && in_pre(w))
			put_lines(w, x);
		else if (token == TOKEN_TEXT)
			put_words(w, x);
	}
}

ITEM_KERNEL void
html_measure(u32 item, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
			 GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
			 GLOBAL const HtmlJob *jobs, GLOBAL HtmlPiece *pieces, u32 piece_size)
{
	HtmlJob job = jobs[item];
	TextSpan span = spans[job.text];
	TextSpan source = {html_cut(text, span, job.index, piece_size),
					   html_cut(text, span, job.index + 1, piece_size)};
	Lexer x = lexer_begin(text, tables, entities, source, span.end, job.entry);
	Writer w = {.out = emit_measuring(),
				.limit = NONE,
				.outer_pres = job.entry.pres,
				.measuring = true,
				.solid = {NONE, 0}};

	put_piece(&w, &x);

	HtmlPiece piece = {.text = job.text,
					   .index = job.index,
					   .source = source,
					   .entry = job.entry,
					   .exit_state = lexer_state(&x),
					   .templates = x.templates,
					   .pres = w.pres,
					   .length = w.out.length,
					   .solid = w.solid,
					   .lead = w.lead,
					   .starts_with_newline = w.starts_with_newline,
					   .exit_gap = w.gap};

	pieces[job.slot] = piece;
}

/* A text's first piece places all of its pieces, and gives the room that the result takes. */
ITEM_KERNEL void
html_join(u32 item, GLOBAL HtmlPiece *pieces, u32 piece_count, GLOBAL u32 *sizes)
{
	if (pieces[item].index != 0)
		return;

	Gap gap = {GAP_NONE, false};
	TextSpan kept = {NONE, 0};
	u32 offset = 0;

	for (u32 i = item; i < piece_count && pieces[i].index == i - item; i++)
	{
		GLOBAL HtmlPiece *piece = &pieces[i];

		piece->entry_gap = gap;
		piece->offset = offset;
		if (piece->length == 0)
		{
			gap.pending = MAX(gap.pending, piece->exit_gap.pending);
			continue;
		}
		gap.pending = MAX(gap.pending, piece->lead);
		offset += gap_size(gap, piece->starts_with_newline);
		if (piece->solid.end > 0)
		{
			kept.begin = MIN(kept.begin, offset + piece->solid.begin);
			kept.end = offset + piece->solid.end;
		}
		offset += piece->length;
		gap = piece->exit_gap;
	}
	kept.begin = MIN(kept.begin, kept.end);
	pieces[item].kept = kept;
	sizes[pieces[item].text] = element_size(kept.end - kept.begin);
}

ITEM_KERNEL void
html_write(u32 item, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
		   GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
		   GLOBAL const HtmlPiece *pieces, GLOBAL const u32 *offsets, GLOBAL u8 *out,
		   GLOBAL TextSpan *out_spans)
{
	GLOBAL const HtmlPiece *piece = &pieces[item];
	TextSpan kept = pieces[item - piece->index].kept;
	u32 element = offsets[piece->text];
	u32 start = MAX(piece->offset, kept.begin);

	if (piece->index == 0)
		out_spans[piece->text] = element_frame(out, element, kept.end - kept.begin);
	if (piece->length == 0 || start >= kept.end)
		return;

	Lexer x =
		lexer_begin(text, tables, entities, piece->source, spans[piece->text].end, piece->entry);
	Writer w = {.out = emit_writing(out + element + ELEMENT_HEADER + (start - kept.begin),
									kept.end - start),
				.skip = start - piece->offset,
				.limit = kept.end - start,
				.gap = piece->entry_gap,
				.outer_pres = piece->entry.pres};

	put_piece(&w, &x);
}
