/*
 * Compresses the long strings of a load, as PostgreSQL's toaster would have to.
 *
 *   compress_plan     lists the long strings of rows that are too large, and cuts them into pieces
 *   compress_match    finds the repeats in each piece
 *   compress_choose   decides which values to store compressed
 *   tuple_write       leaves room for those
 *   compress_write    fills it
 *
 * The work is shared out by pieces. Within one, each step depends on the last and no two pieces
 * branch alike, so on a GPU each has a group to itself, with its hash table in local memory.
 */
#include "kernels/tuple/lz_formats.h"
#include "kernels/tuple/matches.h"
#include "kernels/tuple/tuple_types.h"

/* These keep sizes within a few percent of what the toaster reaches, also on monotonous text. */
#define PGLZ_TRIES 16
#define LZ4_TRIES 4

/* With a null bitmap. */
#define INDEX_ENTRY_HEADER 16

/*
 * Of a row with more compressed values than this, every set is taken to be near an index's limit.
 */
#define MOST_COMBINED 6

INLINE u32
count_pieces(u32 length)
{
	return (length + LZ_PIECE_SIZE - 1) / LZ_PIECE_SIZE;
}

INLINE u32
text_length(Field field, GLOBAL const Cell *cells)
{
	if (field.kind == FIELD_HOST || !CELL_HAS_TEXT(cells[field.column].size))
		return 0;
	return CELL_LENGTH(cells[field.column].size);
}

INLINE bool
is_compressible(Field field, u32 length)
{
	return field.kind == FIELD_TEXT && field.storage >= STORAGE_EXTENDED &&
		   length >= SHORTEST_COMPRESSED;
}

INLINE u32
least_size(Field field, u32 length, const RowFormat *format)
{
	if (field.kind != FIELD_TEXT && field.kind != FIELD_PADDED)
		return length > 0 ? field.width : 0;
	if (field.storage == STORAGE_EXTERNAL && length > format->toast_target)
		return POINTER_SIZE;
	return length < SHORT_VARLENA_MAX ? length : length + 4;
}

/* A value's text stands in for it where its size is not known here. */
INLINE u32
indexed_size(Field field, GLOBAL const Cell *cells)
{
	if (field.column == NO_COLUMN || !CELL_HAS_TEXT(cells[field.column].size))
		return field.constant_size;
	return field.width > 0 ? field.width + 1u : CELL_LENGTH(cells[field.column].size) + 4;
}

/* The lists have room for all that the rows' slots can hold. Items count as in tuple_write. */
ITEM_KERNEL void
compress_plan(u32 item, GLOBAL const Cell *cells, GLOBAL const Field *fields,
			  GLOBAL const u32 *slots, GLOBAL LargeRow *rows, GLOBAL LongValue *values,
			  GLOBAL LzPiece *pieces, GLOBAL u32 *planned, RowFormat format, u32 first_row,
			  u32 first_slot)
{
	LargeRow row = {0, 0, TUPLE_PLAIN_HEADER, INDEX_ENTRY_HEADER};

	cells += (size_t) (first_row + item) * format.columns;
	if (slots[first_slot + item + 1] > slots[first_slot + item])
		for (u32 i = 0; i < format.attributes; i++)
		{
			u32 length = text_length(fields[i], cells);

			row.size += least_size(fields[i], length, &format);
			row.indexed_size += indexed_size(fields[i], cells);
			row.values += is_compressible(fields[i], length);
		}
	if (row.size <= MAX(format.toast_threshold, format.toast_target))
		row.values = 0;
	if (row.values > 0)
		row.first_value = ATOMIC_ADD(planned + PLANNED_VALUES, row.values);
	rows[item] = row;

	for (u32 i = 0, index = row.first_value; index < row.first_value + row.values; i++)
	{
		Field field = fields[i];
		u32 length = text_length(field, cells);

		if (!is_compressible(field, length))
			continue;

		u32 first_match = ATOMIC_ADD(planned + PLANNED_MATCHES, length / SHORTEST_MATCH);
		LongValue value = {
			.offset = cells[field.column].offset,
			.length = length,
			.first_piece = ATOMIC_ADD(planned + PLANNED_PIECES, count_pieces(length)),
			.to = NONE,
			.attribute = (u16) i,
			.in_scratch = (cells[field.column].size & CELL_IN_SCRATCH) != 0,
			.method = field.method,
			.is_main = field.storage == STORAGE_MAIN,
		};

		for (u32 k = 0; k < count_pieces(length); k++)
		{
			LzPiece piece = {
				.value = index,
				.begin = k * LZ_PIECE_SIZE,
				.first_match = first_match + k * (LZ_PIECE_SIZE / SHORTEST_MATCH),
			};

			pieces[value.first_piece + k] = piece;
		}
		values[index++] = value;
	}
}

GROUP_KERNEL(1)
void
compress_match(u32 group, LOCAL MatchTable *table, GLOBAL const u8 *window,
			   GLOBAL const u8 *scratch, GLOBAL const LongValue *values, GLOBAL LzPiece *pieces,
			   GLOBAL Match *matches)
{
	LzPiece piece = pieces[group];
	LongValue value = values[piece.value];
	GLOBAL const u8 *text = (value.in_scratch ? scratch : window) + value.offset;
	u32 end = MIN(piece.begin + LZ_PIECE_SIZE, value.length);

	matches += piece.first_match;
	if (value.method == METHOD_LZ4)
	{
		MatchRules rules = {LZ4_REACH, LZ4_LONGEST, LZ4_TRIES,
							MIN(end - SHORTEST_MATCH, value.length - LZ4_START_MARGIN),
							MIN(end, value.length - LZ4_END_MARGIN)};

		piece.matches = find_matches(table, text, piece.begin, rules, matches, &piece.unsure_bytes);
		piece.size = lz4_size(matches, piece.matches);
	}
	else
	{
		MatchRules rules = {PGLZ_REACH, PGLZ_LONGEST, PGLZ_TRIES, end - SHORTEST_MATCH, end};

		piece.matches = find_matches(table, text, piece.begin, rules, matches, &piece.unsure_bytes);
		if (end < value.length)
			piece.matches = pglz_round_items(matches, piece.matches);
		piece.size = pglz_size(matches, piece.matches, end - piece.begin);
	}
	pieces[group] = piece;
}

/*
 * Places a value's pieces. Returns its stored size, or 0 if nothing is saved. PostgreSQL asks pglz
 * to save a quarter, but a value that is given up here would be compressed again to learn that.
 */
INLINE u32
join_pieces(LongValue value, GLOBAL LzPiece *pieces, GLOBAL const Match *matches)
{
	u32 size = 0;
	u32 literal_from = 0;

	for (u32 i = value.first_piece; i < value.first_piece + count_pieces(value.length); i++)
	{
		LzPiece piece = pieces[i];

		pieces[i].at = size;
		pieces[i].literal_from = literal_from;
		size += piece.size;
		if (value.method == METHOD_LZ4 && piece.matches > 0)
		{
			Match last = matches[piece.first_match + piece.matches - 1];

			size +=
				lz4_literals_size(piece.begin + matches[piece.first_match].start - literal_from);
			literal_from = piece.begin + last.start + last.length;
		}
	}
	if (value.method == METHOD_LZ4)
		size += 1 + lz4_literals_size(value.length - literal_from);
	return size + COMPRESSED_HEADER + 2 < value.length ? size + COMPRESSED_HEADER : 0;
}

/*
 * A low estimate of what the toaster would make of a value. Its pglz gains a few percent on any
 * text, and beyond that only where our search gave up. Its LZ4 is quick enough for a wide margin.
 * The most that either was seen to gain is under a fifth, on random text of two letters.
 */
INLINE u32
least_toasted_size(LongValue value, GLOBAL const LzPiece *pieces)
{
	u32 gain = value.stored_size / (value.method == METHOD_LZ4 ? 4 : 16);

	for (u32 i = 0; i < count_pieces(value.length) && value.method == METHOD_PGLZ; i++)
		gain += pieces[value.first_piece + i].unsure_bytes;
	return value.stored_size - MIN(gain, value.stored_size / 3);
}

/*
 * An index takes a compressed value as it is, and any index may be made later. So values are left
 * to the toaster if, alone or with others of the row, they might fit an entry only at its sizes.
 */
INLINE void
keep_indexable(LargeRow row, GLOBAL LongValue *values)
{
	u32 small[MOST_COMBINED];
	u32 count = 0;
	u32 others = row.indexed_size;
	u32 at_risk = 0;

	for (u32 i = 0; i < row.values; i++)
	{
		if (values[i].stored_size == 0)
			continue;
		others -= values[i].length;
		if (values[i].least_size <= INDEX_ENTRY_LIMIT && count++ < MOST_COMBINED)
			small[count - 1] = i;
	}
	for (u32 i = 0; i < row.values && count > MOST_COMBINED; i++)
		if (values[i].least_size <= INDEX_ENTRY_LIMIT)
			values[i].stored_size = 0;
	for (u32 set = 1; count <= MOST_COMBINED && set < 1u << count; set++)
	{
		u32 ours = others;
		u32 least = 0;

		for (u32 i = 0; i < count; i++)
		{
			ours += set >> i & 1 ? values[small[i]].stored_size : 0;
			least += set >> i & 1 ? values[small[i]].least_size : 0;
		}
		at_risk |= ours > INDEX_ENTRY_LIMIT && least <= INDEX_ENTRY_LIMIT ? set : 0;
	}
	for (u32 i = 0; at_risk >> i != 0; i++)
		if (at_risk >> i & 1)
			values[small[i]].stored_size = 0;
}

/* The toaster's order: EXTENDED before MAIN, and the longest first. */
INLINE GLOBAL LongValue *
next_to_weigh(GLOBAL LongValue *values, u32 count)
{
	u32 best = 0;
	u32 best_rank = 0;

	for (u32 i = 0; i < count; i++)
	{
		u32 rank = values[i].length + (values[i].is_main ? 0 : CELL_IN_SCRATCH);

		if (!values[i].is_weighed && rank > best_rank)
		{
			best = i;
			best_rank = rank;
		}
	}
	values[best].is_weighed = true;
	return values + best;
}

/*
 * Like the toaster, this stops once the tuple would fit. It counts on the toaster to move a value
 * out of line if that alone is too large, and to move all that it can before it compresses MAIN.
 */
ITEM_KERNEL void
compress_choose(u32 item, GLOBAL const LargeRow *rows, GLOBAL LongValue *values,
				GLOBAL LzPiece *pieces, GLOBAL const Match *matches, RowFormat format)
{
	LargeRow row = rows[item];
	u32 too_large = 0;
	u32 movable = 0;

	for (u32 i = 0; i < row.values; i++)
	{
		GLOBAL LongValue *value = next_to_weigh(values + row.first_value, row.values);
		u32 size = value->length + 4;

		if (row.size - (value->is_main ? movable : too_large) <= format.toast_target)
			break;
		value->stored_size = join_pieces(*value, pieces, matches);
		if (value->stored_size > 0)
		{
			value->least_size = least_toasted_size(*value, pieces);
			row.size -= size - value->stored_size;
			size = value->stored_size;
		}
		if (!value->is_main && size > POINTER_SIZE)
		{
			movable += size - POINTER_SIZE;
			too_large += size > format.toast_target ? size - POINTER_SIZE : 0;
		}
	}

	/* The toaster never sees a tuple below the threshold, and could not meet a lower target. */
	if (row.size > format.toast_target && row.size <= format.toast_threshold)
		for (u32 i = 0; i < row.values; i++)
			values[row.first_value + i].stored_size = 0;
	keep_indexable(row, values + row.first_value);
}

GROUP_KERNEL(1)
void
compress_write(u32 group, GLOBAL const u8 *window, GLOBAL const u8 *scratch,
			   GLOBAL const LongValue *values, GLOBAL const LzPiece *pieces,
			   GLOBAL const Match *matches, GLOBAL u8 *out)
{
	LzPiece piece = pieces[group];
	LongValue value = values[piece.value];
	GLOBAL const u8 *text = (value.in_scratch ? scratch : window) + value.offset;

	if (value.to == NONE)
		return;
	out += value.to + piece.at;
	matches += piece.first_match;
	if (value.method == METHOD_LZ4)
		lz4_write(out, text, value.length, piece, matches);
	else
		pglz_write(out, text, value.length, piece, matches);
}
