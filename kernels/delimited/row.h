/* Cuts one row into cells, at the separators that split_mark found. */
#ifndef KERNELS_DELIMITED_ROW_H
#define KERNELS_DELIMITED_ROW_H

#include "kernels/delimited/signs.h"

/* A row being cut into cells. Offsets count from the start of its segment. */
typedef struct Row
{
	Lexer lexer;
	Segment segment;
	GLOBAL const u8 *texts;
	GLOBAL const u64 *separators;
	GLOBAL const u64 *irregular;
	GLOBAL const u32 *map;
	GLOBAL u8 *scratch;
	GLOBAL Cell *cells;
	u32 begin;
	u32 end;
	bool looks_quoted;
} Row;

INLINE bool
is_separator(const Row *row, u32 at, u8 c)
{
	return row->lexer.text[at] == c && (row->separators[at / 64] >> (at % 64) & 1);
}

INLINE void
drop_line_end(Row *row)
{
	if (is_separator(row, row->end - 1, '\n'))
		row->end--;
	if (row->end > row->begin && is_separator(row, row->end - 1, '\r'))
		row->end--;
}

INLINE void
fill_cells(const Row *row, u32 size)
{
	Cell cell = {row->segment.begin + row->begin, size};

	for (u32 i = 0; i < row->lexer.dialect.columns; i++)
		row->cells[i] = cell;
}

/* What a row's fields may be. It is a constant where it is used, so each gets its own loop. */
typedef enum Fields
{
	FIELDS_BARE,
	FIELDS_QUOTED, /* bare, or plain text between two quotes */
	FIELDS_ANY
} Fields;

INLINE Cell
make_cell(Row *row, u32 from, u32 stop, bool is_irregular, Fields fields)
{
	Dialect dialect = row->lexer.dialect;

	if (fields == FIELDS_ANY && dialect.trims)
		trim_spaces(row->lexer.text, &from, &stop);

	GLOBAL const u8 *field = row->lexer.text + from;
	u32 size = stop - from;
	Cell cell = {row->segment.begin + from, size};

	if (is_null_field(field, size, row->texts, dialect))
		cell.size = CELL_NULL;
	else if (is_irregular)
	{
		Decoded value = decode_field(field, size, row->scratch + cell.offset, dialect);

		cell.size = value.fault == FIELD_GOOD               ? value.length | CELL_IN_SCRATCH
					: value.fault == FIELD_TEXT_AFTER_QUOTE ? CELL_BAD_ROW
															: CELL_BAD_VALUE;
	}
	else if (fields == FIELDS_QUOTED || (fields == FIELDS_ANY && dialect.quoting == QUOTING_QUOTES))
	{
		u32 quotes = (size >= 2) & (field[0] == dialect.quote);

		cell.offset += quotes;
		cell.size -= 2 * quotes;
	}
	else if (UNLIKELY(field[0] == '"'))
		row->looks_quoted |= size >= 2 && field[size - 1] == '"';
	return cell;
}

/* The 64 bits of a bitmap from `at` on. */
INLINE u64
bits_at(GLOBAL const u64 *bitmap, u32 at)
{
	return bitmap[at / 64] >> (at % 64) | bitmap[at / 64 + 1] << 1 << (63 - at % 64);
}

/* Whether any bit in [at, end) is set. Short rows take no branch. */
INLINE bool
has_bits(GLOBAL const u64 *bitmap, u32 at, u32 end)
{
	u64 bits = 0;

	for (; end - at > 192 && !bits; at += 64)
		bits = bits_at(bitmap, at);
	UNROLL
	for (u32 i = 0; i < 192; i += 64)
		bits |= bits_at(bitmap, at + i) & low_bits(end - at - MIN(i, end - at));
	return bits != 0;
}

#define CUT_EXTRA_DATA (NONE - 1)
#define CUT_BROKEN_QUOTES NONE

/*
 * Returns the number of fields, or one of the codes above. Separators are taken 64 at a time from
 * the start of the row, so that rows that look alike branch alike.
 */
INLINE u32
cut_row(Row *row, Fields fields)
{
	bool has_bitmap = fields == FIELDS_ANY && row->lexer.dialect.quoting != QUOTING_NONE;
	u32 end = row->end;
	u32 from = row->begin;
	u32 block = from;
	u64 bits = bits_at(row->separators, block);
	u32 irregular = has_bitmap ? next_bit(row->irregular, from, end) : end;

	for (u32 field = 0;; field++)
	{
		while (!bits && (block += 64) < end)
			bits = bits_at(row->separators, block);

		u32 stop = bits ? block + CTZ64(bits) : end;

		stop = MIN(stop, end);
		bits &= bits - 1;
		if (LIKELY(field < row->segment.fields))
		{
			bool is_irregular = has_bitmap && irregular < stop;
			u32 column = row->map[field];

			/* Broken quoting spoils the row even in a field that nobody wants. */
			if (column != NONE || is_irregular)
			{
				Cell cell = make_cell(row, from, stop, is_irregular, fields);

				if (is_irregular && cell.size == CELL_BAD_ROW)
					return CUT_BROKEN_QUOTES;
				if (column != NONE)
					row->cells[column] = cell;
			}
			if (is_irregular)
				irregular = next_bit(row->irregular, stop, end);
		}
		else if (!is_spare_field(row->lexer.text + from, stop - from, row->lexer.dialect))
			return CUT_EXTRA_DATA;
		if (stop == end)
			return field + 1;
		from = stop + 1;
	}
}

INLINE u32
cut_any_row(Row *row)
{
	Dialect dialect = row->lexer.dialect;

	/* Work-items that took different loops would wait for each other. */
	if (GPU_SHAPE || dialect.trims ||
		(dialect.quoting != QUOTING_NONE && has_bits(row->irregular, row->begin, row->end)))
		return cut_row(row, FIELDS_ANY);
	return dialect.quoting == QUOTING_QUOTES ? cut_row(row, FIELDS_QUOTED)
											 : cut_row(row, FIELDS_BARE);
}

/* Gives the fields from `first` on, which the row lacks, cells of one size. */
INLINE void
fill_fields(const Row *row, u32 first, u32 size)
{
	Cell cell = {row->segment.begin + row->begin, size};

	for (u32 field = first; field < row->segment.fields; field++)
		if (row->map[field] != NONE)
			row->cells[row->map[field]] = cell;
}

/* Whether a row that is bad, or has a field in quotes, contradicts how its document is read. */
INLINE RowFate
check_dialect(const Row *row, u32 count, bool is_bad)
{
	GLOBAL const u8 *line = row->lexer.text + row->begin;
	u32 size = row->end - row->begin;
	u32 flags = row->segment.flags;

	/* The backend has weighed the rows of the sample already, and found these to be mere faults. */
	bool is_news = row->end >= row->segment.sampled;

	if (is_news && (flags & SEGMENT_WATCHES_QUOTES) &&
		shows_quoting(line, size, row->lexer.delimiter, is_bad))
		return FATE_NEEDS_QUOTE;
	if (is_news && is_bad && (flags & SEGMENT_WATCHES_ESCAPES) &&
		has_escaped_quote(line, size, row->lexer.dialect.quote))
		return FATE_NEEDS_ESCAPE;
	return count == CUT_BROKEN_QUOTES && (flags & SEGMENT_QUOTED) ? FATE_BREAKS_QUOTES : FATE_KEPT;
}

INLINE RowFate
read_fields(Row *row)
{
	u32 ragged = row->lexer.dialect.ragged;
	u32 count = cut_any_row(row);
	bool is_bad = count >= CUT_EXTRA_DATA;

	if (LIKELY(count == row->segment.width && !row->looks_quoted))
		return FATE_KEPT;

	bool is_short = count < row->segment.fields;

	if (ragged == RAGGED_TRUE)
		fill_fields(row, count, CELL_NULL);
	else if (!is_bad && count != row->segment.width)
	{
		/*
		 * An unquoted delimiter moves an empty last value out of the row, and all others with it.
		 */
		if (!is_short && ragged == RAGGED_UNSET)
			return FATE_RAGGED;
		is_bad = true;
	}
	if (is_bad)
		fill_cells(row, CELL_BAD_ROW);
	return check_dialect(row, count, is_bad || is_short);
}

INLINE RowFate
read_row(Row *row, GLOBAL u32 *counts)
{
	Dialect dialect = row->lexer.dialect;
	GLOBAL const u8 *line = row->lexer.text + row->begin;
	GLOBAL const u8 *header = (GLOBAL const u8 *) (row->map + row->segment.fields);
	u32 header_size = row->segment.header_size;
	u32 size = row->end - row->begin;
	u8 delimiter = row->lexer.delimiter;
	bool is_empty = row->segment.fields > 1 && is_empty_line(line, size, delimiter);

	if (starts_comment(&row->lexer, row->begin))
		return FATE_DROPPED;
	if (is_empty && !dialect.keeps_empty_rows)
	{
		ATOMIC_ADD(counts + COUNT_EMPTY, 1);
		return FATE_DROPPED;
	}
	if (header_size > 0 && repeats_header(line, size, header, header_size, delimiter, dialect))
		return FATE_DROPPED;
	if (UNLIKELY(size == header_size) && reorders_header(line, header, size, delimiter))
		return FATE_REORDERED_HEADER;
	if (row->segment.flags & SEGMENT_LACKS_COLUMNS)
		fill_cells(row, CELL_MISSING);
	if (!is_empty || dialect.quoting == QUOTING_BACKSLASHES)
		return read_fields(row);
	fill_fields(row, 0, is_null_field(line, 0, row->texts, dialect) ? CELL_NULL : 0);
	return FATE_KEPT;
}

#endif
