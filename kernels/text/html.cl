/*
 * The visible text of HTML: draft each piece of each text, join the pieces, scan, copy.
 *
 * White space is not written when it is read, but is owed to the next character, which may be in
 * a later piece. So a piece's draft lacks what its first character is owed, and html_join() adds
 * that. The ends are trimmed by copying only the part between the outermost solid characters.
 */
#include "kernels/lib/emit.h"
#include "kernels/text/html_lexer.h"
#include "kernels/text/packed.h"

typedef struct Writer
{
	Emitter out;
	Gap gap;
	u32 outer_pres;
	Nesting pres;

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

/* Writes what is owed to output that runs from `first` to `last`. False if `first` is dropped. */
INLINE bool
settle_gap(Writer *w, u8 first, u8 last)
{
	if (!w->started)
	{
		w->started = true;
		w->lead = w->gap.pending;
		w->starts_with_newline = first == '\n';
		w->gap.pending = GAP_NONE;
	}

	i32 size = gap_size(w->gap, first == '\n');

	if (size > 0)
		emit_byte(&w->out, w->gap.pending == GAP_BREAK ? '\n' : ' ');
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
		emit_byte(&w->out, c);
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
		emit_byte(&w->out, (u8) bytes);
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
	emit_bytes(&w->out, x->text + begin, n);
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

	u32 first = begin;
	u32 last = x->at;

	while (last > first && is_white(x->text[last - 1]))
		last--;
	while (first < last && is_white(x->text[first]))
		first++;
	if (first < last)
		mark_solid(w, first - begin, last - first);
	emit_bytes(&w->out, x->text + begin, x->at - begin);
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

/* `drafts` is written only if `drafting` is set. */
ITEM_KERNEL void
html_measure(u32 item, GLOBAL const u8 *text, GLOBAL const TextSpan *spans,
			 GLOBAL const HtmlTables *tables, GLOBAL const EntityTable *entities,
			 GLOBAL const HtmlJob *jobs, GLOBAL HtmlPiece *pieces, u32 piece_size,
			 GLOBAL u8 *drafts, u32 drafting)
{
	HtmlJob job = jobs[item];
	TextSpan span = spans[job.text];
	TextSpan source = {html_cut(text, span, job.index, piece_size),
					   html_cut(text, span, job.index + 1, piece_size)};
	Lexer x = lexer_begin(text, tables, entities, source, span.end, job.entry);
	Writer w = {.out = emit_measuring(), .outer_pres = job.entry.pres, .solid = {NONE, 0}};
	u32 draft = DRAFT_OFFSET(source.begin, job.slot);

	if (drafting)
		w.out = emit_writing(drafts + draft, DRAFT_OFFSET(source.end, job.slot + 1) - draft);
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

		if (piece->length == 0)
		{
			gap.pending = MAX(gap.pending, piece->exit_gap.pending);
			continue;
		}
		gap.pending = MAX(gap.pending, piece->lead);

		i32 size = gap_size(gap, piece->starts_with_newline);

		piece->separator = size <= 0 ? 0 : gap.pending == GAP_BREAK ? '\n' : ' ';
		piece->skip = size < 0;
		offset += size;
		piece->offset = offset;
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
html_write(u32 item, GLOBAL const u8 *drafts, GLOBAL const HtmlPiece *pieces,
		   GLOBAL const u32 *offsets, GLOBAL u8 *out, GLOBAL TextSpan *out_spans)
{
	GLOBAL const HtmlPiece *piece = &pieces[item];
	TextSpan kept = pieces[item - piece->index].kept;
	u32 element = offsets[piece->text];
	GLOBAL u8 *text = out + element + ELEMENT_HEADER;
	u32 begin = MAX(piece->offset + piece->skip, kept.begin);
	u32 end = MIN(piece->offset + piece->length, kept.end);

	if (piece->index == 0)
		out_spans[piece->text] = element_frame(out, element, kept.end - kept.begin);
	if (piece->separator != 0 && piece->offset > kept.begin && piece->offset <= kept.end)
		text[piece->offset - 1 - kept.begin] = piece->separator;
	if (begin < end)
		copy_bytes(text + (begin - kept.begin),
				   drafts + DRAFT_OFFSET(piece->source.begin, item) + (begin - piece->offset),
				   end - begin);
}
