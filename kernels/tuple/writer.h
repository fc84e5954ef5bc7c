/* Writes one heap tuple, value by value. */
#ifndef KERNELS_TUPLE_WRITER_H
#define KERNELS_TUPLE_WRITER_H

#include "kernels/tuple/compress_types.h"
#include "kernels/tuple/floats.h"
#include "kernels/tuple/styles.h"
#include "kernels/tuple/words.h"

typedef enum Outcome
{
	VALUE_STORED,
	VALUE_BLANK,
	VALUE_LEFT /* to the host */
} Outcome;

/* A tuple being written. */
typedef struct Writer
{
	GLOBAL u8 *out;
	u32 at;
	u32 infomask;
	GLOBAL u32 *tally;
	GLOBAL CopyPiece *pieces;
	u32 piece_room;
	GLOBAL LongValue *long_values; /* the row's that are still to come */
	u32 long_value_count;
	GLOBAL const u8 *styles; /* the row's */
	GLOBAL RareValue *rare_values;
	u32 row;   /* of the cells */
	u32 flags; /* for its FormedRow */
} Writer;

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

INLINE bool
has_short_header(GLOBAL const Field *field, u32 size)
{
	return field->storage != STORAGE_PLAIN && size < SHORT_VARLENA_MAX;
}

/* Writes the header of a varlena with `size` bytes of data, and returns the data's offset. */
INLINE u32
put_varlena(Writer *w, GLOBAL const Field *field, u32 size)
{
	w->infomask |= TUPLE_HAS_VARWIDTH;
	if (has_short_header(field, size))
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
	w->infomask |= TUPLE_HAS_VARWIDTH;
	w->at += value->stored_size - COMPRESSED_HEADER;
	return true;
}

/* False if the host has to look at it. */
INLINE bool
put_string(Writer *w, u32 attribute, GLOBAL const Field *field, Cell cell, GLOBAL const u8 *p,
		   const RowFormat *format)
{
	u32 n = CELL_LENGTH(cell.size);
	bool has_limit = field->precision > 0 && (field->kind == FIELD_PADDED || n > field->precision);
	u32 blanks = 0;

	if (UNLIKELY(has_limit || format->ascii_only))
	{
		u32 characters = n < LONGEST_SCANNED ? count_characters(p, n, format->ascii_only) : NONE;

		if (characters == NONE || (has_limit && characters > field->precision))
			return false;
		if (field->kind == FIELD_PADDED)
			blanks = field->precision - characters;
	}
	if (UNLIKELY(w->long_value_count > 0) && put_compressed(w, attribute))
		return true;

	u32 to = put_varlena(w, field, n + blanks);

	if (LIKELY(n < format->long_value) || !put_off_copy(w, cell, to, format->piece_size))
		copy_bytes(w->out + to, p, n);
	for (u32 i = 0; UNLIKELY(i < blanks); i++)
		w->out[to + n + i] = ' ';
	return true;
}

/* False if the typmod would have to round or refuse the number. */
INLINE bool
put_short_numeric(Writer *w, GLOBAL const Field *field, const ShortNumber *number)
{
	u32 scale = field->precision > 0 ? field->scale : number->scale;

	if (field->precision > 0 && (number->scale > scale || scale > SHORT_NUMERIC_SCALE ||
								 number->whole_digits + scale > field->precision))
		return false;

	ShortNumeric numeric = short_numeric(number, scale);
	GLOBAL u8 *to = w->out + put_varlena(w, field, 2 + numeric.size);

	store_bytes(to, 2, numeric.header);
	store_bytes(to + 2, numeric.size, numeric.groups);
	return true;
}

INLINE Outcome
put_number(Writer *w, GLOBAL const Field *field, GLOBAL const u8 *p, u32 n, const RowFormat *format)
{
	u32 style = column_style(field, w->styles, format);
	NumberSyntax syntax = number_syntax(format, style);
	Decimal d;
	NumericForm form;
	u64 value;

	if (!decimal_read(&d, p, n, &syntax))
		return VALUE_LEFT;
	if (field->kind == FIELD_NUMERIC)
	{
		if (!numeric_prepare(&d, field->precision, field->scale, &form))
			return VALUE_LEFT;
		numeric_store(w->out + put_varlena(w, field, numeric_size(&form)), &d, &form);
	}
	else if (field->kind == FIELD_FLOAT ? decimal_to_float(&d, field->width, &value)
										: decimal_to_integer(&d, field->width, &value))
		put_fixed(w, field->width, value);
	else
		return VALUE_LEFT;
	if (style == STYLE_OPEN)
		w->flags |= decimal_clues(&d, p, n, field->kind == FIELD_INTEGER, &syntax);
	return VALUE_STORED;
}

INLINE bool
styled_number_read(Writer *w, ShortNumber *number, GLOBAL const Field *field, GLOBAL const u8 *p,
				   u32 n, const RowFormat *format)
{
	u32 style = column_style(field, w->styles, format);

	if (!short_number_read(number, p, n,
						   style == STYLE_COMMA ? ',' : format->numbers.decimal.bytes))
		return false;

	/* These are the clues that number_clues() would find. */
	if (style == STYLE_OPEN && number->scale > 0)
		w->flags |=
			UNLIKELY(number->scale == 3) && number->whole_digits <= 3 && p[number->negative] != '0'
				? CLUE_POINT_DOUBT
				: CLUE_NOT_COMMA;
	return true;
}

/* The usual spellings of any type but the strings. */
INLINE bool
put_usual(Writer *w, GLOBAL const Field *field, GLOBAL const u8 *p, u32 n, const RowFormat *format,
		  GLOBAL const ZoneSpan *zone)
{
	ShortNumber number;
	Moment moment;
	u64 value;

	switch (field->kind)
	{
		case FIELD_INTEGER:
			if (!short_integer_read(p, n, field->width, &value))
				return false;
			break;
		case FIELD_FLOAT:
			if (!styled_number_read(w, &number, field, p, n, format) ||
				!short_number_to_float(&number, field->width, &value))
				return false;
			break;
		case FIELD_NUMERIC:
			return styled_number_read(w, &number, field, p, n, format) &&
				   put_short_numeric(w, field, &number);
		case FIELD_BOOL:
			if (!bool_read(p, n, &value))
				return false;
			break;
		case FIELD_DATE:
		case FIELD_TIMESTAMP:
		case FIELD_TIMESTAMPTZ:
			if (!moment_read(&moment, p, n) ||
				!moment_value(moment, field, zone, format->zone_spans, &value))
				return false;
			break;
		case FIELD_UUID:
			if (!uuid_read(p, n, w->out + w->at))
				return false;
			w->at += 16;
			return true;
		default:
			return false;
	}
	put_fixed(w, field->width, value);
	return true;
}

INLINE Outcome
put_scalar(Writer *w, GLOBAL const Field *field, GLOBAL const u8 *p, u32 n, const RowFormat *format,
		   GLOBAL const ZoneSpan *zone)
{
	while (UNLIKELY(!put_usual(w, field, p, n, format, zone)))
	{
		u32 untrimmed = n;

		if (field->kind == FIELD_UNUSED)
			return VALUE_BLANK;
		if (field->kind == FIELD_HOST || field->kind > FIELD_UUID || n > LONGEST_SPELLING)
			return VALUE_LEFT;
		trim_blanks(&p, &n);
		if (n == 0)
			return format->keep_blanks ? VALUE_LEFT : VALUE_BLANK;
		if (field->kind <= FIELD_NUMERIC)
			return put_number(w, field, p, n, format);

		/* uuid is the one type whose input function allows no blanks. */
		if (n == untrimmed || field->kind == FIELD_UUID)
			return VALUE_LEFT;
	}
	return VALUE_STORED;
}

/* Stores what rare.cl has converted, or leaves room for it. */
INLINE Outcome
put_rare(Writer *w, GLOBAL const Field *field, const RowFormat *format)
{
	GLOBAL RareValue *value = w->rare_values + (size_t) w->row * format->rare_columns + field->rare;
	u32 place;

	w->flags |= value->clues;
	if (value->size >= RARE_BLANK)
		return value->size == RARE_BLANK ? VALUE_BLANK : VALUE_LEFT;
	if (field->width - 1u < 8)
	{
		put_fixed(w, field->width, value->word);
		return VALUE_STORED;
	}
	if (field->width > 0 || !has_short_header(field, value->size))
		pad_to(w, field->alignment);
	place = field->width > 0 ? w->at : put_varlena(w, field, value->size);
	w->at += field->width;
	value->word = (u32) value->word | (u64) place << 32;
	return VALUE_STORED;
}

/* Whether to try rare.cl on a date. An ISO date that does not exist, or a word, is no reason to. */
INLINE bool
looks_like_other_date(GLOBAL const u8 *p, u32 n)
{
	if (n < 5)
		return false;
	if (n >= 10 && p[4] == '-' && p[7] == '-')
		return (p[n - 1] | 0x20) == 'm' || (p[n - 1] | 0x20) == 'c';
	return n > 10 || is_digit(p[0]) || is_digit(p[n - 1]);
}

INLINE Outcome
put_constant(Writer *w, GLOBAL const Field *field, GLOBAL const u8 *constants)
{
	if (field->constant_size == 0)
		return VALUE_BLANK;
	pad_to(w, field->constant_alignment);
	copy_bytes(w->out + w->at, constants + field->constant_at, field->constant_size);
	w->at += field->constant_size;
	w->infomask |= field->width == 0 ? TUPLE_HAS_VARWIDTH : 0;
	return VALUE_STORED;
}

/* A value that put_scalar() has left. */
INLINE Outcome
put_unusual(Writer *w, GLOBAL const Field *field, GLOBAL const u8 *p, u32 n,
			const RowFormat *format)
{
	Outcome outcome = VALUE_LEFT;

	if (field->rare < format->rare_columns)
		outcome = put_rare(w, field, format);
	else if (field->rare != NONE && looks_like_other_date(p, n))
		w->flags |= ROW_OTHER_DATE;
	if (outcome == VALUE_LEFT && field->is_styled &&
		column_style(field, w->styles, format) == STYLE_OPEN)
		w->flags |= ROW_UNSETTLED;
	return outcome;
}

INLINE Outcome
put_textless(Writer *w, GLOBAL const Field *field, Cell cell, GLOBAL const u8 *constants)
{
	if (field->kind == FIELD_UNUSED)
		return cell.size == CELL_BAD_ROW ? VALUE_LEFT : VALUE_BLANK;
	if (cell.size == CELL_MISSING && field->has_default)
		return put_constant(w, field, constants);
	return cell.size > CELL_MISSING || field->checks_null ? VALUE_LEFT : VALUE_BLANK;
}

INLINE Outcome
put_cell(Writer *w, u32 attribute, GLOBAL const Field *field, Cell cell, GLOBAL const u8 *text,
		 GLOBAL const u8 *scratch, GLOBAL const u8 *constants, const RowFormat *format,
		 GLOBAL const ZoneSpan *zone)
{
	if (UNLIKELY(!CELL_HAS_TEXT(cell.size)))
		return put_textless(w, field, cell, constants);

	GLOBAL const u8 *p = (cell.size & CELL_IN_SCRATCH ? scratch : text) + cell.offset;

	if (field->kind == FIELD_TEXT || field->kind == FIELD_PADDED)
		return put_string(w, attribute, field, cell, p, format) ? VALUE_STORED : VALUE_LEFT;

	Outcome outcome = put_scalar(w, field, p, CELL_LENGTH(cell.size), format, zone);

	return LIKELY(outcome != VALUE_LEFT) ? outcome
										 : put_unusual(w, field, p, CELL_LENGTH(cell.size), format);
}

/* The first NULL brings the bitmap into being, with every attribute present. */
INLINE void
put_null(Writer *w, u32 slot, u32 attribute, const RowFormat *format)
{
	GLOBAL u8 *bitmap = w->out + slot + TUPLE_BITMAP_AT;

	if (!(w->infomask & TUPLE_HAS_NULL))
		for (u32 i = 0; i < format->header_size - TUPLE_BITMAP_AT; i++)
			bitmap[i] = (u8) low_bits(format->attributes - MIN(8 * i, format->attributes));
	w->infomask |= TUPLE_HAS_NULL;
	bitmap[attribute / 8] &= ~(1 << attribute % 8);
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

#endif
