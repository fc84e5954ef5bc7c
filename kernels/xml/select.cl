/* The common columns, in one pass over each row's attributes and children; and long values. */
#include "kernels/xml/by_name.h"
#include "kernels/xml/values.h"

/* passes(), for a row's attribute or child element, with the usual case spelled out. */
INLINE bool
member_passes(const Tree *t, GLOBAL const XmlStep *step, u32 item)
{
	Name name = name_of(t, item);

	if (LIKELY(step->naming == NAMING_UNPREFIXED && name.local_begin == name.begin &&
			   step->mark == NONE))
		return step->target == (is_node(t, item) ? TARGET_ELEMENT : TARGET_ATTRIBUTE) &&
			   spells(t, name.begin, name.end, step->local_name);

	Tree copy = *t;

	return passes(&copy, step, item);
}

ITEM_KERNEL void
xml_select(u32 number, TREE_PARAMETERS, OUTPUT_PARAMETERS, GLOBAL RowSpan *spans)
{
	Tree t = TREE_FROM_PARAMETERS;
	Output o = OUTPUT_FROM_PARAMETERS;
	GLOBAL const XmlRowSet *table = &SECTION(XmlRowSet, tables)[selection.table];
	GLOBAL const XmlColumn *columns = &SECTION(XmlColumn, columns)[table->columns];
	u32 column_count = table->column_count;
	u32 row = rows[selection.first_row + number];
	u32 first = number * column_count;
	RowSpan span = {item_begin(&t, row), is_attribute(&t, row)
											 ? attribute_of(&t, row)->close + 1
											 : node_after(text, &nodes[node_of(&t, row)])};

	spans[number] = span;
	if (!table->has_buckets)
		return;
	for (u32 i = 0; i < column_count; i++)
		put_cell(&o, first + i, NONE, 0);
	for (u32 item = next_member(&t, row, row); item != NONE; item = next_member(&t, row, item))
	{
		u32 key = is_node(&t, item) ? nodes[item].key : attribute_of(&t, item)->key;

		for (u32 i = table->buckets[key]; i != BUCKET_END; i = columns[i].next)
		{
			GLOBAL const XmlStep *step = &t.steps[columns[i].step];
			u32 fit = columns[i].source == FROM_NAME ? name_fit(&t, step->local_name, item)
					  : member_passes(&t, step, item) ? FIT_EXACT
													 : 0;

			cells[first + i] = weigh_match(&t, cells[first + i], item, fit);
		}
	}
	for (u32 i = 0; i < column_count; i++)
	{
		Cell best = cells[first + i];
		bool by_name = columns[i].source == FROM_NAME;

		if (best.size == 0)
		{
			put_cell(&o, first + i, 0, by_name ? CELL_MISSING : CELL_NULL);
			continue;
		}
		note_match(&o, &selection, &columns[i], i);
		if (UNLIKELY(best.size & FIT_REPEATED))
			put_cell(
				&o, first + i,
				SECOND_MATCH(item_begin(&t, best.offset), by_name && (best.size & FIT_AMBIGUOUS)),
				CELL_BAD_VALUE);
		else
			put_value(&t, &o, first + i, best.offset);
	}
}

/* Where decoding resumes at the start of a chunk that may lie within a reference. */
INLINE u32
after_reference(GLOBAL const u8 *text, u32 at, u32 begin)
{
	u32 code;

	for (u32 lead = at; lead-- > begin && at - lead < XML_MAX_REFERENCE;)
	{
		if (text[lead] == '&')
			return lead + read_reference(text, lead, &code);
		if (!is_letter(text[lead]) && !is_digit(text[lead]) && text[lead] != '#')
			break;
	}
	return at;
}

/* Runs twice: to put each piece's length in `sizes`, and after a scan of those to write it. */
ITEM_KERNEL void
xml_decode_pieces(u32 number, GLOBAL const u8 *text, GLOBAL const XmlBits *bits,
				  GLOBAL const XmlChunk *chunks, GLOBAL const XmlPiece *pieces, GLOBAL u32 *sizes,
				  GLOBAL Cell *cells, GLOBAL u8 *scratch, XmlView view, u32 writing)
{
	XmlPiece piece = pieces[number];
	GLOBAL const XmlChunk *chunk = &chunks[piece.chunk];
	u32 chunk_begin = view.base + piece.chunk * view.chunk_size;
	u32 at = MAX(chunk_begin, piece.begin);
	u32 cdata_end = 0;
	Emitter e = emit_measuring();

	if (piece.mode == READ_CONTENT && chunk->cover_end > at && chunk->cover_begin >= piece.begin)
	{
		at = MAX(at, chunk->cover_begin + CDATA_OPENER_LENGTH);
		cdata_end = chunk->cover_end - 3;
		if (at > cdata_end || !looking_at(text, chunk->cover_begin, "<!["))
		{
			at = chunk->cover_end;
			cdata_end = 0;
		}
	}
	else if (piece.mode != READ_FRAGMENT)
		at = after_reference(text, at, piece.begin);
	if (writing)
		e = emit_writing(scratch + piece.out + piece.head + (sizes[number] - sizes[piece.first]),
						 sizes[number + 1] - sizes[number]);
	decode(&e, text, bits, at, MIN(chunk_begin + view.chunk_size, piece.end), piece.end, piece.mode,
		   cdata_end);
	if (!writing)
		sizes[number] = e.length;
	else if (number == piece.first)
	{
		Cell cell = {piece.out,
					 (piece.head + sizes[number + piece.count] - sizes[number]) | CELL_IN_SCRATCH};

		cells[piece.cell] = cell;
	}
}
