/* The common columns, in one pass over each row's attributes and children; and long values. */
#include "kernels/xml/by_name.h"
#include "kernels/xml/values.h"
#include "kernels/xml/wrapper.h"

/* Only a row with more nodes than this looks for a cancel among them. */
#define MANY_NODES 1024

/* An attribute or child element of a row. */
typedef struct Member
{
	u32 item;
	u32 target;
	u32 name;
	u32 name_length;
	u32 key;
	u32 flags;
} Member;

OUTLINE u32
member_fit(const Tree *t, GLOBAL const XmlColumn *column, u32 item)
{
	GLOBAL const XmlStep *step = &t->steps[column->step];

	if (column->source == FROM_NAME)
		return name_fit(t, step->local_name, item);
	return passes(t, step, item) ? FIT_EXACT : 0;
}

/*
 * Weighs a member for each column whose name has its key, and returns whether it is a stray: one
 * that fits none, or that has a rival. Names without a prefix take no call.
 */
INLINE bool
offer(const Tree *t, GLOBAL const XmlRowSet *table, GLOBAL const XmlColumn *columns,
	  GLOBAL Cell *cells, Member member)
{
	GLOBAL const u8 *name = t->text + member.name;
	bool fits = false;
	bool has_rival = false;

	for (u32 i = table->buckets[member.key]; i != BUCKET_END; i = columns[i].next)
	{
		GLOBAL const XmlStep *step = &t->steps[columns[i].step];
		XmlString wanted = step->local_name;
		bool by_name = columns[i].source == FROM_NAME;
		u32 fit = FIT_EXACT;

		if (UNLIKELY((member.flags & NODE_PREFIXED) ||
					 (!by_name && (step->naming != NAMING_UNPREFIXED || step->mark != NONE))))
		{
			Tree copy = *t; /* so that the kernel's can stay in registers */

			fit = member_fit(&copy, &columns[i], member.item);
		}
		else if (!by_name && step->target != member.target)
			continue;
		else if (!spells(t, member.name, member.name + member.name_length, wanted))
		{
			if (!by_name ||
				!same_folded(name, member.name_length, t->strings + wanted.at, wanted.length))
				continue;
			fit = FIT_FOLDED;
		}
		fits |= fit != 0;
		has_rival |= fit != 0 && cells[i].size != 0;
		cells[i] = weigh_match(t, cells[i], member.item, fit);
	}
	return !fits || has_rival;
}

/* Returns whether there is a stray. */
INLINE bool
offer_members(const Tree *t, GLOBAL const XmlRowSet *table, GLOBAL const XmlColumn *columns,
			  GLOBAL Cell *cells, u32 row)
{
	if (UNLIKELY(is_attribute(t, row)))
		return false;

	/* A document's one member is its root. */
	u32 node = node_of(t, row);
	u32 attributes = node == row ? attributes_end(t, node) : 0;
	u32 end = t->nodes[node].end;
	bool has_stray = false;

	for (u32 item = first_attribute(t, node); item < attributes; item++)
	{
		GLOBAL const XmlAttribute *a = attribute_of(t, item);
		Member member = {item, TARGET_ATTRIBUTE, a->begin, a->name_length, a->key, a->flags};

		if (LIKELY(!(a->flags & NODE_DECLARES)))
			has_stray |= offer(t, table, columns, cells, member);
	}
	for (u32 item = node + (node == row); item < end; item = t->nodes[item].end)
	{
		GLOBAL const XmlNode *n = &t->nodes[item];
		Member member = {item, TARGET_ELEMENT, n->begin + 1, n->name_length, n->key, n->flags};

		if (LIKELY(n->flags & NODE_ELEMENT))
			has_stray |= offer(t, table, columns, cells, member);
		if (UNLIKELY(item - node > MANY_NODES) && IS_STOPPED(t->stop))
			break;
	}
	return has_stray;
}

INLINE bool
hides_values(const Tree *t, GLOBAL const XmlColumn *column, u32 item)
{
	if (LIKELY(!is_node(t, item) || t->nodes[item].end <= item + 1) || !column->unwraps)
		return false;

	Tree copy = *t; /* so that the kernel's can stay in registers */

	return holds_several(&copy, item, column->is_number);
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
	RowSpan span = span_of(&t, row);

	spans[number] = span;
	if (!table->has_buckets || IS_STOPPED(stop))
		return;
	prefetch_after(text + span.begin, span.end - span.begin);
	prefetch_after(&bits[span.begin / 64], (span.end - span.begin) / 2);
	if (is_node(&t, row))
		prefetch_after(&nodes[row], (nodes[row].end - row) * (u32) sizeof(XmlNode));
	for (u32 i = 0; i < column_count; i++)
		put_cell(&o, first + i, NONE, 0);
	if (offer_members(&t, table, columns, cells + first, row) && selection.seeks_strays)
		ATOMIC_OR(&usage[USAGE_STRAYS], 1);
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
		else if (hides_values(&t, &columns[i], best.offset))
			put_cell(&o, first + i, SEVERAL_INSIDE(item_begin(&t, best.offset)), CELL_BAD_VALUE);
		else
			put_value(&t, &o, first + i, best.offset);
	}
}

/* Takes over a row's cells from libxml2. `given` is as evaluated_cells() describes it. */
ITEM_KERNEL void
xml_place_evaluated(u32 number, GLOBAL const u8 *program, XmlView view, XmlLayout layout,
					OUTPUT_PARAMETERS, GLOBAL const Cell *given)
{
	Output o = OUTPUT_FROM_PARAMETERS;
	GLOBAL const XmlRowSet *table = &SECTION(XmlRowSet, tables)[selection.table];
	GLOBAL const XmlColumn *columns = &SECTION(XmlColumn, columns)[table->columns];

	for (u32 i = 0; i < table->column_count; i++)
	{
		u32 cell = number * table->column_count + i;
		Cell value = given[cell];

		if (columns[i].source != FROM_LIBRARY)
			continue;
		put_cell(&o, cell, value.size == CELL_BAD_VALUE ? value.offset : 0,
				 value.size == CELL_MISSING  ? CELL_NULL
				 : CELL_HAS_TEXT(value.size) ? 0
											 : value.size);
		if (value.size != CELL_MISSING)
			note_match(&o, &selection, &columns[i], i);
		if (!CELL_HAS_TEXT(value.size) || value.size == 0)
			continue;

		u32 out = claim(&o, USAGE_SCRATCH, value.size, o.scratch_size);

		if (out == NONE)
			continue;
		copy_bytes(scratch + out, (GLOBAL const u8 *) given + value.offset, value.size);
		put_cell(&o, cell, out, value.size | CELL_IN_SCRATCH);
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
