/*
 * Heap tuples from cells.
 *
 * tuple_measure gives each row a slot that its tuple is sure to fit, from the cells' lengths alone,
 * so that tuple_write converts each value once, straight into its place. Long strings are left to
 * tuple_copy. What cannot be converted here becomes a NULL, and the row is flagged for the host.
 */
#include "kernels/tuple/compress_types.h"
#include "kernels/tuple/copy.h"
#include "kernels/tuple/floats.h"
#include "kernels/tuple/moments.h"
#include "kernels/tuple/words.h"

#define COPY_LANES 64

typedef enum Outcome
{
	VALUE_STORED,
	VALUE_BLANK,
	VALUE_UNUSUAL, /* a number for put_number() */
	VALUE_LEFT     /* to the host */
} Outcome;

/* A tuple being written. */
typedef struct Writer
{
	GLOBAL u8 *out;
	u32 at;
	GLOBAL u32 *tally;
	GLOBAL CopyPiece *pieces;
	u32 piece_room;
	GLOBAL LongValue *long_values; /* the row's that are still to come */
	u32 long_value_count;
} Writer;

INLINE bool
is_string(Field field)
{
	return field.kind == FIELD_TEXT || field.kind == FIELD_PADDED;
}

/* Sizes are in words of eight bytes. A row that only the host can form gets none. */
ITEM_KERNEL void
tuple_measure(u32 item, GLOBAL const Cell *cells, GLOBAL const Room *rooms, GLOBAL u32 *sizes,
			  GLOBAL u32 *tally, RowFormat format, u32 first_row, u32 text_size, u32 scratch_size)
{
	u64 size = format.header_size;
	u32 longest = 0;
	bool in_bounds = true;

	cells += (size_t) (first_row + item) * format.columns;
	for (u32 i = 0; i < format.columns; i++)
	{
		Cell cell = cells[i];

		if (!CELL_HAS_TEXT(cell.size))
			continue;

		u32 length = CELL_LENGTH(cell.size);
		u32 counted = MIN(length, rooms[i].longest);

		in_bounds &=
			(u64) cell.offset + length <= (cell.size & CELL_IN_SCRATCH ? scratch_size : text_size);
		longest = MAX(longest, counted);
		size += rooms[i].fixed + counted;
	}
	if (longest >= format.long_value && in_bounds)
		ATOMIC_OR(tally + TALLY_HAS_LONG, 1);
	if (size > format.toast_threshold)
		ATOMIC_OR(tally + TALLY_HAS_LARGE, 1);

	/* The last word is for pad_to(). */
	sizes[item] = in_bounds && size <= format.row_limit ? (u32) ((size + 7) / 8 + 1) : 0;
}

/* Moves on to a multiple of `alignment`, over zeros. It may clear up to eight bytes. */
INLINE void
pad_to(Writer *w, u32 alignment)
{
#if GPU_SHAPE
	while (w->at & (alignment - 1))
		w->out[w->at++] = 0;
#else
	*(GLOBAL Unaligned64 *) (w->out + w->at) = 0;
	w->at = (w->at + alignment - 1) & (0 - alignment);
#endif
}

/* Writes the low `width` bytes of a value. It may write all eight. */
INLINE void
store_bytes(GLOBAL u8 *to, u32 width, u64 value)
{
#if GPU_SHAPE
	for (u32 i = 0; i < width; i++)
		to[i] = (u8) (value >> (8 * i));
#else
	/* The excess is overwritten by what follows, or by the last padding. */
	*(GLOBAL Unaligned64 *) to = value;
#endif
}

INLINE void
put_fixed(Writer *w, u32 width, u64 value)
{
	pad_to(w, width);
	store_bytes(w->out + w->at, width, value);
	w->at += width;
}

/* Writes the header of a varlena with `size` bytes of data, and returns the data's offset. */
INLINE u32
put_varlena(Writer *w, Field field, u32 size)
{
	if (field.storage != STORAGE_PLAIN && size < SHORT_VARLENA_MAX)
		w->out[w->at++] = (u8) ((size + 1) << 1 | 1);
	else
		put_fixed(w, 4, (size + 4) << 2);
	w->at += size;
	return w->at - size;
}

/* Lists a long value's pieces for tuple_copy. */
INLINE bool
put_off_copy(Writer *w, Cell cell, u32 to, u32 piece_size)
{
	u32 length = CELL_LENGTH(cell.size);
	u32 count = (length + piece_size - 1) / piece_size;
	u32 first = ATOMIC_ADD(w->tally + TALLY_PIECES, count);

	for (u32 i = 0; i < count && first + i < w->piece_room; i++)
	{
		u32 done = i * piece_size;
		CopyPiece piece = {
			{cell.offset + done, MIN(piece_size, length - done) | (cell.size & CELL_IN_SCRATCH)},
			to + done};

		w->pieces[first + i] = piece;
	}
	return first + count <= w->piece_room;
}

/* Leaves room for compress_write, if the attribute is to be stored compressed. */
INLINE bool
put_compressed(Writer *w, u32 attribute)
{
	for (; w->long_value_count > 0 && w->long_values->attribute < attribute; w->long_value_count--)
		w->long_values++;

	GLOBAL LongValue *value = w->long_values;

	if (w->long_value_count == 0 || value->attribute != attribute || value->stored_size == 0)
		return false;
	put_fixed(w, 4, value->stored_size << 2 | 2);
	put_fixed(w, 4, value->length | (u32) value->method << METHOD_SHIFT);
	value->to = w->at;
	w->at += value->stored_size - COMPRESSED_HEADER;
	return true;
}

INLINE Outcome
put_string(Writer *w, u32 attribute, Field field, Cell cell, GLOBAL const u8 *p,
		   const RowFormat *format)
{
	u32 n = CELL_LENGTH(cell.size);
	bool has_limit = field.precision > 0 && (field.kind == FIELD_PADDED || n > field.precision);
	u32 blanks = 0;

	if (has_limit || format->ascii_only)
	{
		u32 characters = n < LONGEST_SCANNED ? count_characters(p, n, format->ascii_only) : NONE;

		if (characters == NONE || (has_limit && characters > field.precision))
			return VALUE_LEFT;
		if (field.kind == FIELD_PADDED)
			blanks = field.precision - characters;
	}
	if (UNLIKELY(w->long_value_count > 0) && put_compressed(w, attribute))
		return VALUE_STORED;

	u32 to = put_varlena(w, field, n + blanks);

	if (n < format->long_value || !put_off_copy(w, cell, to, format->piece_size))
		copy_bytes(w->out + to, p, n);
	for (u32 i = 0; i < blanks; i++)
		w->out[to + n + i] = ' ';
	return VALUE_STORED;
}

/* False if the typmod would have to round or refuse the number. */
INLINE bool
put_short_numeric(Writer *w, Field field, const ShortNumber *number)
{
	u64 groups = number->whole | (u64) number->fraction << 32;
	u32 scale = field.precision > 0 ? field.scale : number->scale;
	u32 header = numeric_short_header(false, (i32) scale, 0);
	u32 size = 0;

	if (field.precision > 0 && (number->scale > scale || scale > SHORT_NUMERIC_SCALE ||
								number->whole_digits + scale > field.precision))
		return false;
	if (groups != 0)
	{
		u32 leading = CTZ64(groups) / 16;

		groups >>= 16 * leading;
		size = 2 * (4 - CLZ64(groups) / 16);
		header = numeric_short_header(number->negative, (i32) scale, 1 - (i32) leading);
	}

	GLOBAL u8 *to = w->out + put_varlena(w, field, 2 + size);

	store_bytes(to, 2, header);
	store_bytes(to + 2, size, groups);
	return true;
}

INLINE Outcome
put_number(Writer *w, Field field, GLOBAL const u8 *p, u32 n, const RowFormat *format)
{
	Decimal d;
	NumericForm form;
	u64 value;

	if (!decimal_read(&d, p, n, format))
		return VALUE_LEFT;
	if (field.kind == FIELD_NUMERIC)
	{
		if (!numeric_prepare(&d, field, &form))
			return VALUE_LEFT;
		numeric_store(w->out + put_varlena(w, field, numeric_size(&form)), &d, &form);
		return VALUE_STORED;
	}
	if (field.kind == FIELD_FLOAT ? !decimal_to_float(&d, field.width, &value)
								  : !decimal_to_integer(&d, field.width, &value))
		return VALUE_LEFT;
	put_fixed(w, field.width, value);
	return VALUE_STORED;
}

INLINE bool
is_blank(u8 c)
{
	return c == ' ' || c == '\t' || c == '\n' || c == '\r';
}

/* n is at least 1, and `is_trimmed` says that there were blanks around the text. */
INLINE Outcome
put_usual(Writer *w, Field field, GLOBAL const u8 *p, u32 n, bool is_trimmed,
		  const RowFormat *format, GLOBAL const ZoneSpan *zone)
{
	ShortNumber number;
	u64 value;

	switch (field.kind)
	{
		case FIELD_INTEGER:
			if (!short_integer_read(p, n, field.width, &value))
				return VALUE_UNUSUAL;
			break;
		case FIELD_FLOAT:
			if (!short_number_read(&number, p, n, format->decimal) ||
				!short_number_to_float(&number, field.width, &value))
				return VALUE_UNUSUAL;
			break;
		case FIELD_NUMERIC:
			if (!short_number_read(&number, p, n, format->decimal) ||
				!put_short_numeric(w, field, &number))
				return VALUE_UNUSUAL;
			return VALUE_STORED;
		case FIELD_BOOL:
			if (!bool_read(p, n, &value))
				return VALUE_LEFT;
			break;
		case FIELD_UUID:
			/* This is the one type whose input function allows no blanks. */
			if (is_trimmed || !uuid_read(p, n, w->out + w->at))
				return VALUE_LEFT;
			w->at += 16;
			return VALUE_STORED;
		default:
			if (!moment_convert(p, n, field, zone, format->zone_spans, &value))
				return VALUE_LEFT;
	}
	put_fixed(w, field.width, value);
	return VALUE_STORED;
}

/* A value of any type but the strings. */
INLINE Outcome
put_scalar(Writer *w, Field field, GLOBAL const u8 *p, u32 length, const RowFormat *format,
		   GLOBAL const ZoneSpan *zone)
{
	u32 n = length;

	if (UNLIKELY(field.kind == FIELD_HOST || n > LONGEST_SPELLING))
		return VALUE_LEFT;
	if (UNLIKELY(n == 0 || p[0] <= ' ' || p[n - 1] <= ' '))
	{
		while (n > 0 && is_blank(p[n - 1]))
			n--;
		if (n == 0)
			return format->keep_blanks ? VALUE_LEFT : VALUE_BLANK;
		for (; is_blank(p[0]); n--)
			p++;
	}

	Outcome outcome = put_usual(w, field, p, n, n < length, format, zone);

	return UNLIKELY(outcome == VALUE_UNUSUAL) ? put_number(w, field, p, n, format) : outcome;
}

/*
 * The data always starts where it would behind a null bitmap, so a tuple that turns out to need
 * none may begin further into its slot. Returns where it begins.
 */
INLINE u32
put_header(GLOBAL u8 *out, u32 slot, const RowFormat *format, u32 infomask)
{
	bool has_null = infomask & TUPLE_HAS_NULL;
	u32 size = has_null ? format->header_size : TUPLE_PLAIN_HEADER;
	u32 start = slot + format->header_size - size;
	GLOBAL u64 *words = (GLOBAL u64 *) (out + start);
	u64 first_bits = has_null ? out[slot + TUPLE_BITMAP_AT] : 0;

	/* No transactions and an invalid t_ctid; then t_infomask2, t_infomask and t_hoff. */
	words[0] = 0;
	words[1] = (u64) NONE << 32;
	words[2] =
		(u64) format->attributes << 16 | (u64) infomask << 32 | (u64) size << 48 | first_bits << 56;
	return start;
}

/* Item 0 is row `first_row` of the cells and entry `first_slot` of the scanned sizes. */
ITEM_KERNEL void
tuple_write(u32 item, GLOBAL const Cell *cells, GLOBAL const RowSpan *spans, GLOBAL const u8 *text,
			GLOBAL const u8 *scratch, GLOBAL const Field *fields, GLOBAL const ZoneSpan *zone,
			GLOBAL const u32 *slots, GLOBAL u8 *out, GLOBAL FormedRow *rows, GLOBAL u8 *missing,
			GLOBAL u32 *tally, GLOBAL CopyPiece *pieces, GLOBAL const LargeRow *large_rows,
			GLOBAL LongValue *long_values, RowFormat format, u32 first_row, u32 first_slot,
			u32 piece_room, u32 has_long_values)
{
	u32 slot = 8 * (slots[first_slot + item] - slots[first_slot]);
	FormedRow row = {0, 0, spans[first_row + item].begin, 0};
	Writer w = {out, slot + format.header_size, tally, pieces, piece_room, long_values, 0};
	u32 infomask = 0;
	u32 present = 0;

	cells += (size_t) (first_row + item) * format.columns;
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

	*(GLOBAL u64 *) (out + w.at - 8) = 0;
	for (u32 i = 0; i < format.attributes; i++)
	{
		Field field = fields[i];
		Outcome outcome = VALUE_BLANK;

		if (field.column != NO_COLUMN)
		{
			Cell cell = cells[field.column];

			if (CELL_HAS_TEXT(cell.size))
			{
				GLOBAL const u8 *p = (cell.size & CELL_IN_SCRATCH ? scratch : text) + cell.offset;

				outcome = is_string(field)
							  ? put_string(&w, i, field, cell, p, &format)
							  : put_scalar(&w, field, p, CELL_LENGTH(cell.size), &format, zone);
			}
			else if (cell.size > CELL_MISSING || field.checks_null)
				outcome = VALUE_LEFT;
		}
		if (outcome == VALUE_STORED)
		{
			present |= 1u << (i % 8);
			infomask |= field.width == 0 ? TUPLE_HAS_VARWIDTH : 0;
		}
		else
		{
			infomask |= TUPLE_HAS_NULL;
			row.flags |= outcome == VALUE_LEFT ? ROW_NEEDS_HOST : 0;
		}
		if (i % 8 == 7 || i + 1 == format.attributes)
		{
			out[slot + TUPLE_BITMAP_AT + i / 8] = (u8) present;
			present = 0;
		}
	}
	row.offset = put_header(out, slot, &format, infomask);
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
