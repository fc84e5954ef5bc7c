/*
 * Heap tuples from cells.
 *
 * tuple_measure gives each row a slot that its tuple is sure to fit, from the cells' lengths alone,
 * so that tuple_write converts each value once, straight into its place. Long strings are left to
 * tuple_copy, and the rarer types to rare.cl. What cannot be converted here becomes a NULL, and the
 * row is flagged for the host.
 */
#include "kernels/tuple/copy.h"
#include "kernels/tuple/writer.h"

#define COPY_LANES 64

/* Sizes are in words of eight bytes. A row that only the host can form gets none. */
ITEM_KERNEL void
tuple_measure(u32 item, GLOBAL const Cell *cells, GLOBAL const Room *rooms,
			  GLOBAL const RareValue *rare_values, GLOBAL u32 *sizes, GLOBAL u32 *tally,
			  RowFormat format, u32 first_row, u32 text_size, u32 scratch_size)
{
	u64 size = format.header_size + format.constants_room;
	u64 text_end = 0;
	bool in_bounds = true;

	cells += (size_t) (first_row + item) * format.columns;
	for (u32 i = 0; i < format.columns; i++)
	{
		Cell cell = cells[i];

		if (LIKELY(cell.size < CELL_IN_SCRATCH))
			text_end = MAX(text_end, (u64) cell.offset + cell.size);
		else if (CELL_HAS_TEXT(cell.size))
		{
			cell.size = CELL_LENGTH(cell.size);
			in_bounds &= (u64) cell.offset + cell.size <= scratch_size;
		}
		else
			continue;
		size += rooms[i].fixed + MIN(cell.size, rooms[i].longest);
	}
	in_bounds &= text_end <= text_size;
	for (u32 i = 0; i < format.rare_columns; i++)
	{
		u32 rare_size = rare_values[(size_t) (first_row + item) * format.rare_columns + i].size;

		size += rare_size < RARE_BLANK ? rare_size : 0;
	}
	if (size > format.long_value)
		ATOMIC_OR(tally + TALLY_HAS_LONG, 1);
	if (size > format.toast_threshold)
		ATOMIC_OR(tally + TALLY_HAS_LARGE, 1);

	/* The last word is for pad_to(). */
	sizes[item] = in_bounds && size <= format.row_limit ? (u32) ((size + 7) / 8 + 1) : 0;
}

/* Item 0 is row `first_row` of the cells and entry `first_slot` of the scanned sizes. */
ITEM_KERNEL void
tuple_write(u32 item, GLOBAL const Cell *cells, GLOBAL const RowSpan *spans, GLOBAL const u8 *text,
			GLOBAL const u8 *scratch, GLOBAL const Field *fields, GLOBAL const u8 *constants,
			GLOBAL const ZoneSpan *zone, GLOBAL const u8 *styles, GLOBAL const u32 *style_starts,
			GLOBAL RareValue *rare_values, GLOBAL const u32 *slots, GLOBAL u8 *out,
			GLOBAL FormedRow *rows, GLOBAL u8 *missing, GLOBAL u32 *tally, GLOBAL CopyPiece *pieces,
			GLOBAL const LargeRow *large_rows, GLOBAL LongValue *long_values, RowFormat format,
			u32 first_row, u32 first_slot, u32 piece_room, u32 has_long_values)
{
	u32 slot = 8 * (slots[first_slot + item] - slots[first_slot]);
	FormedRow row = {0, 0, spans[first_row + item].begin, 0};
	Writer w = {.out = out,
				.at = slot + format.header_size,
				.tally = tally,
				.pieces = pieces,
				.piece_room = piece_room,
				.long_values = long_values,
				.styles = styles + row_styles(style_starts, &format, row.begin),
				.rare_values = rare_values,
				.row = first_row + item};

	cells += (size_t) (first_row + item) * format.columns;
	prefetch_after(text + row.begin, spans[first_row + item].end - row.begin);
	if (format.has_defaults)
		for (u32 i = 0; i < format.attributes; i++)
		{
			u32 column = fields[i].column;

			if (column == NO_COLUMN)
				continue;

			bool is_missing = fields[i].has_default && cells[column].size == CELL_MISSING;

			missing[(size_t) item * format.columns + column] = is_missing;
			row.flags |= is_missing ? ROW_HAS_MISSING : 0;
		}
	if (slots[first_slot + item + 1] == slots[first_slot + item])
	{
		row.flags |= ROW_NEEDS_HOST | ROW_UNFORMED;
		rows[item] = row;
		return;
	}

	if (has_long_values)
	{
		w.long_values += large_rows[item].first_value;
		w.long_value_count = large_rows[item].values;
	}

	for (u32 i = 0; i < format.attributes; i++)
	{
		GLOBAL const Field *field = fields + i;
		Outcome outcome = UNLIKELY(field->column == NO_COLUMN)
							  ? put_constant(&w, field, constants)
							  : put_cell(&w, i, field, cells[field->column], text, scratch,
										 constants, &format, zone);

		if (UNLIKELY(outcome != VALUE_STORED))
		{
			put_null(&w, slot, i, &format);
			row.flags |= outcome == VALUE_LEFT ? ROW_NEEDS_HOST : 0;
		}
	}
	row.offset = put_header(out, slot, &format, w.infomask);
	row.flags |= w.flags;
	row.length = w.at - row.offset;
	pad_to(&w, 8);
	rows[item] = row;
}

/* There may be more groups than pieces. */
GROUP_KERNEL(COPY_LANES)
void
tuple_copy(u32 group, GLOBAL const CopyPiece *pieces, GLOBAL const u32 *tally,
		   GLOBAL const u8 *text, GLOBAL const u8 *scratch, GLOBAL u8 *out)
{
	if (group >= tally[TALLY_PIECES])
		return;

	CopyPiece piece = pieces[group];

	copy_together(out + piece.to,
				  (piece.from.size & CELL_IN_SCRATCH ? scratch : text) + piece.from.offset,
				  CELL_LENGTH(piece.from.size));
}
