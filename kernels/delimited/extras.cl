/*
 * The values of columns that no single field fills: #file, #line, #row and `unknown_into`.
 *
 *   extras_count_lines   per 64 bytes of the window: its line breaks, which a scan adds up
 *   extras_measure       per row: the size of its texts, which a scan turns into their place
 *   extras_write         per row: its texts and its final cells
 *
 * A batch has one scratch buffer, so the values that were unescaped move into the new one too.
 */
#include "kernels/delimited/extras_types.h"
#include "kernels/lib/emit.h"

/*
 * The LFs and lone CRs of the block at `at`, within [begin, end) of a window that ends at `limit`.
 */
INLINE u32
count_breaks(GLOBAL const u8 *text, u32 at, u32 begin, u32 end, u32 limit)
{
	Block block;

	block_load(&block, text + at);

	u64 feeds = block_equal(&block, '\n') & block_within(at, begin, limit);
	u64 before_feeds = feeds >> 1 | (u64) (at + 64 < limit && text[at + 64] == '\n') << 63;

	return POPCOUNT64((feeds | (block_equal(&block, '\r') & ~before_feeds)) &
					  block_within(at, begin, end));
}

ITEM_KERNEL void
extras_count_lines(u32 item, GLOBAL const u8 *text, GLOBAL const ExtrasPart *parts,
				   GLOBAL u32 *lines, u32 end)
{
	u32 begin = parts[0].begin;

	lines[item] = count_breaks(text, (begin / 64 + item) * 64, begin, end, end);
}

/* What making a row's texts reads. */
typedef struct Sources
{
	GLOBAL const u8 *text;
	GLOBAL const u8 *scratch;
	GLOBAL const u8 *names;
	GLOBAL const u32 *roles;
	GLOBAL const u32 *lines;
	GLOBAL const ExtrasPart *parts;
	GLOBAL const RowSpan *spans;
	GLOBAL const Cell *cells;
	ExtrasBatch batch;
} Sources;

#define SOURCES_PARAMETERS                                                                         \
	GLOBAL const u8 *text, GLOBAL const u8 *scratch, GLOBAL const u8 *names,                       \
		GLOBAL const u32 *roles, GLOBAL const u32 *lines, GLOBAL const ExtrasPart *parts,          \
		GLOBAL const RowSpan *spans, GLOBAL const Cell *cells, ExtrasBatch batch

INLINE GLOBAL const ExtrasPart *
find_part(const Sources *s, u32 offset)
{
	u32 low = 0;

	for (u32 count = s->batch.part_count; count > 1; count -= count / 2)
		low += s->parts[low + count / 2].begin <= offset ? count / 2 : 0;
	return s->parts + low;
}

INLINE u32
breaks_before(const Sources *s, u32 offset)
{
	u32 begin = s->parts[0].begin;

	return s->lines[offset / 64 - begin / 64] +
		   count_breaks(s->text, offset / 64 * 64, begin, offset, s->batch.end);
}

FUNCTION void
emit_number(Emitter *e, u64 number)
{
	u8 digits[20];
	u32 count = 0;

	do
		digits[count++] = (u8) ('0' + number % 10);
	while ((number /= 10) > 0);
	while (count > 0)
		emit_byte(e, digits[--count]);
}

FUNCTION void
emit_json_string(Emitter *e, GLOBAL const u8 *text, u32 size)
{
	emit_byte(e, '"');
	for (u32 i = 0; i < size; i++)
	{
		u8 c = text[i];

		if (c < ' ' || c == '"' || c == '\\')
			emit_byte(e, '\\');
		if (c < ' ')
		{
			emit_byte(e, 'u');
			emit_byte(e, '0');
			emit_byte(e, '0');
			emit_byte(e, (u8) ('0' + c / 16));
			c = (u8) (c % 16 < 10 ? '0' + c % 16 : 'a' + c % 16 - 10);
		}
		emit_byte(e, c);
	}
	emit_byte(e, '"');
}

INLINE GLOBAL const u8 *
text_of_cell(const Sources *s, Cell cell)
{
	return (cell.size & CELL_IN_SCRATCH ? s->scratch : s->text) + cell.offset;
}

/* Emits an object of the fields that are not NULL, if any. A bad one is put in *result. */
INLINE void
emit_unknown(const Sources *s, Emitter *e, GLOBAL const ExtrasPart *part, GLOBAL const Cell *fields,
			 Cell *result)
{
	GLOBAL const u8 *key = s->names + part->keys;
	u32 start = e->length;

	for (u32 i = 0; i < part->key_count; i++)
	{
		Cell cell = fields[i];
		u32 key_size = 0;

		while (key[key_size] != 0)
			key_size++;
		if (cell.size == CELL_BAD_VALUE)
			*result = cell;
		if (CELL_HAS_TEXT(cell.size))
		{
			emit_byte(e, e->length == start ? '{' : ',');
			emit_bytes(e, key, key_size);
			emit_json_string(e, text_of_cell(s, cell), CELL_LENGTH(cell.size));
		}
		key += key_size + 1;
	}
	if (e->length > start)
		emit_byte(e, '}');
}

/* Emits a column's text, if it needs one, and returns its cell. The emitter began at `place`. */
INLINE Cell
emit_column(const Sources *s, Emitter *e, u32 row, u32 column, u32 place)
{
	GLOBAL const Cell *cells = s->cells + (size_t) row * s->batch.width;
	Cell cell = cells[column];
	u32 role = s->roles[column];
	u32 start = e->length;

	if (cell.size == CELL_BAD_ROW)
		return cell;
	if (role == ROLE_FIELD)
	{
		if (!CELL_HAS_TEXT(cell.size) || !(cell.size & CELL_IN_SCRATCH))
			return cell;
		emit_bytes(e, text_of_cell(s, cell), CELL_LENGTH(cell.size));
	}
	else
	{
		u32 begin = s->spans[row].begin;
		GLOBAL const ExtrasPart *part = find_part(s, begin);

		cell.size = CELL_NULL;
		if (role == ROLE_UNKNOWN)
			emit_unknown(s, e, part, cells + s->batch.columns, &cell);
		else if (role != ROLE_FILE)
			emit_number(e, role == ROLE_ROW ? s->batch.first_row + row
											: part->line + (breaks_before(s, begin) -
															breaks_before(s, part->begin)));
		else if (part->file != NONE)
			emit_bytes(e, s->names + part->file, part->file_size);
		if (e->length == start || cell.size == CELL_BAD_VALUE)
			return cell;
	}
	cell.offset = place + start;
	cell.size = (e->length - start) | CELL_IN_SCRATCH;
	return cell;
}

ITEM_KERNEL void
extras_measure(u32 item, SOURCES_PARAMETERS, GLOBAL u32 *sizes)
{
	Sources s = {text, scratch, names, roles, lines, parts, spans, cells, batch};
	Emitter e = emit_measuring();

	for (u32 column = 0; column < batch.columns; column++)
		(void) emit_column(&s, &e, item, column, 0);
	sizes[item] = e.length;
}

ITEM_KERNEL void
extras_write(u32 item, SOURCES_PARAMETERS, GLOBAL const u32 *places, GLOBAL u8 *texts,
			 GLOBAL Cell *final_cells)
{
	Sources s = {text, scratch, names, roles, lines, parts, spans, cells, batch};
	u32 place = places[item];
	Emitter e = emit_writing(texts + place, places[item + 1] - place);

	for (u32 column = 0; column < batch.columns; column++)
		final_cells[(size_t) item * batch.columns + column] =
			emit_column(&s, &e, item, column, place);
}
