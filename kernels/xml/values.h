/* Turns stretches of XML into cells: as they stand in the window, or decoded into scratch. */
#ifndef KERNELS_XML_VALUES_H
#define KERNELS_XML_VALUES_H

#include "kernels/lib/emit.h"
#include "kernels/tuple/cell_types.h"
#include "kernels/xml/tree.h"

typedef struct Output
{
	GLOBAL const XmlBits *bits;
	GLOBAL Cell *cells;
	GLOBAL u8 *scratch;
	GLOBAL XmlPiece *pieces;
	GLOBAL u32 *usage;
	u32 scratch_size;
	u32 piece_limit;
	u32 long_value;
	u32 base;
	u32 chunk_size;
} Output;

/* Kernels that write cells have these parameters after TREE_PARAMETERS. */
#define OUTPUT_PARAMETERS                                                                          \
	GLOBAL const XmlBits *bits, GLOBAL const u32 *rows, GLOBAL Cell *cells, GLOBAL u8 *scratch,    \
		GLOBAL XmlPiece *pieces, GLOBAL u32 *usage, XmlSelection selection

#define OUTPUT_FROM_PARAMETERS                                                                     \
	{                                                                                              \
		bits, cells, scratch, pieces, usage, selection.scratch_size, selection.piece_limit,        \
			selection.long_value, view.base, view.chunk_size                                       \
	}

INLINE void
put_cell(const Output *o, u32 cell, u32 offset, u32 size)
{
	Cell value = {offset, size};

	o->cells[cell] = value;
}

/* Takes `size` of a resource, or returns NONE; the backend then tries again with more room. */
INLINE u32
claim(const Output *o, u32 resource, u32 size, u32 limit)
{
	u32 at = size <= limit ? ATOMIC_ADD(&o->usage[resource], size) : NONE;

	if (LIKELY(at <= limit - MIN(size, limit)))
		return at;
	ATOMIC_MAX(&o->usage[USAGE_OVERFLOW], add_saturating(size, 1));
	return NONE;
}

/*
 * Decodes what begins in [at, stop) of a value that goes on to `end`. `cdata_end` is where the
 * CDATA section that `at` lies in closes, or 0. The result is never longer than the source.
 */
FUNCTION void
decode(Emitter *e, GLOBAL const u8 *text, GLOBAL const XmlBits *bits, u32 at, u32 stop, u32 end,
	   u32 mode, u32 cdata_end)
{
	while (at < stop)
	{
		u32 next = next_special(bits, at, cdata_end != 0 ? MIN(cdata_end, stop) : stop);
		u32 c = text[next];

		emit_bytes(e, text + at, next - at);
		at = next + 1;
		if (next == stop)
			break;
		if (next == cdata_end)
		{
			at += 2;
			cdata_end = 0;
		}
		else if (c < ' ')
		{
			if (c != '\n' || text[next - 1] != '\r')
				emit_byte(e, mode == READ_ATTRIBUTE ? ' ' : c == '\r' ? '\n' : (u8) c);
		}
		else if (cdata_end != 0 || mode == READ_FRAGMENT)
			emit_byte(e, (u8) c);
		else if (c == '&')
		{
			u32 length = read_reference(text, next, &c);

			at = MAX(next + length, at);
			emit_character(e, c);
		}
		else if (text[at] == '!' && text[at + 1] == '[')
		{
			at = next + CDATA_OPENER_LENGTH;
			cdata_end = find_cdata_closer(text, at, MIN(end, stop + 2));
		}
		else
			at = skip_markup(text, next, stop);
	}
}

/*
 * Makes a cell of the text from `begin` to `end`, after `head` bytes that the caller writes at the
 * offset that this returns (unless that is NONE).
 */
OUTLINE u32
put_range(GLOBAL const u8 *text, const Output *o, u32 cell, u32 begin, u32 end, u32 mode, u32 head)
{
	u32 size = end - begin;
	bool is_long = size >= o->long_value;

	put_cell(o, cell, begin, size);
	if (LIKELY(!is_long && head == 0 && next_special(o->bits, begin, end) == end))
		return NONE;

	u32 out = claim(o, USAGE_SCRATCH, add_saturating(head, size), o->scratch_size);

	if (out == NONE)
		return NONE;
	if (!is_long)
	{
		Emitter e = emit_writing(o->scratch + out + head, size);

		decode(&e, text, o->bits, begin, end, end, mode, 0);
		put_cell(o, cell, out, (head + e.length) | CELL_IN_SCRATCH);
		return out;
	}

	u32 chunk = (begin - o->base) / o->chunk_size;
	u32 count = (end - 1 - o->base) / o->chunk_size - chunk + 1;
	u32 first = claim(o, USAGE_PIECES, count, o->piece_limit);
	XmlPiece piece = {cell, chunk, begin, end, mode, first, count, out, head};

	for (u32 i = 0; i < count && first != NONE; i++, piece.chunk++)
		o->pieces[first + i] = piece;
	return out;
}

/* Whether an element has xsi:nil="true". An undeclared prefix counts if it is spelled so. */
OUTLINE bool
has_nil(const Tree *t, u32 element)
{
	for (u32 item = first_attribute(t, element); item < attributes_end(t, element); item++)
	{
		Name name = name_of(t, item);

		if (name.local_begin == name.begin || name.end - name.local_begin != 3 ||
			!looking_at(t->text, name.local_begin, "nil"))
			continue;

		u32 declaration = namespace_of(t, item, name);
		u32 uri = declaration == NONE ? name.begin : attribute_of(t, declaration)->content;
		u32 at = skip_blanks(t->text, attribute_of(t, item)->content, NONE);
		u32 length = t->text[at] == '1' ? 1 : looking_at(t->text, at, "true") ? 4 : 0;

		if (declaration == NONE
				? looking_at(t->text, uri, "xsi:")
				: looking_at(t->text, uri, "http://www.w3.org/2001/XMLSchema-instance") &&
					  attribute_of(t, declaration)->close == uri + 41)
			return length > 0 &&
				   skip_blanks(t->text, at + length, NONE) == attribute_of(t, item)->close;
	}
	return false;
}

INLINE bool
is_nil(const Tree *t, u32 item)
{
	if (LIKELY(!is_node(t, item) || !(t->nodes[item].flags & NODE_QUALIFIED)))
		return false;

	Tree copy = *t; /* so that the caller's can stay in registers */

	return has_nil(&copy, item);
}

/*
 * Copies a value from the flat text, and returns whether it did. One that is long and mostly text
 * is better decoded in pieces.
 */
OUTLINE bool
put_flat(const Tree *t, const Output *o, u32 cell, u32 item)
{
	Cursor source = source_of(t, item);
	Cursor value = value_of(t, item);
	u32 size = value.end - value.at;

	if (value.mode != READ_PLAIN || (size >= o->long_value && size > (source.end - source.at) / 8))
		return false;

	u32 out = size == 0 ? NONE : claim(o, USAGE_SCRATCH, size, o->scratch_size);

	put_cell(o, cell, source.at, 0);
	if (out != NONE)
	{
		copy_bytes(o->scratch + out, value.bytes + value.at, size);
		put_cell(o, cell, out, size | CELL_IN_SCRATCH);
	}
	return true;
}

INLINE void
put_value(const Tree *t, const Output *o, u32 cell, u32 item)
{
	Cursor value = source_of(t, item);

	if (is_nil(t, item))
		put_cell(o, cell, 0, CELL_NULL);
	else if (LIKELY(value.end - value.at < o->long_value &&
					!has_special(o->bits, value.at, value.end)))
		put_cell(o, cell, value.at, value.end - value.at);
	else
	{
		Output copy = *o;

		if (UNLIKELY(t->has_flat))
		{
			Tree tree = *t;

			if (put_flat(&tree, &copy, cell, item))
				return;
		}
		put_range(t->text, &copy, cell, value.at, value.end, value.mode, 0);
	}
}

INLINE void
note_match(const Output *o, const XmlSelection *selection, GLOBAL const XmlColumn *column,
		   u32 number)
{
	if (UNLIKELY(selection->seeking) && !column->has_matched)
		ATOMIC_OR(&o->usage[USAGE_WORDS + number], 1);
}

#endif
