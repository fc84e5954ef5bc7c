/*
 * Converts the types and spellings that few tables have: time, interval, enums, inet, bytea, jsonb,
 * arrays, and dates that are not ISO. They are a program of their own, so that other tables neither
 * compile them nor pay for their registers.
 *
 * The kernel runs before tuple_measure, and finds each value's size, or the value itself if that
 * fits a word. tuple_write leaves room for the others, and the kernel runs again to fill it. Each
 * row has a small stage, and a value that fits there is only copied then; a larger one is converted
 * again.
 */
#include "kernels/tuple/floats.h"
#include "kernels/tuple/intervals.h"
#include "kernels/tuple/jsonb.h"
#include "kernels/tuple/styles.h"

/* The low half of RareValue.word has a value's place on its row's stage, or an array's shape. */
#define IS_STAGED 0x40000000u
#define ARRAY_HAS_NULL 0x80000000u

/* The conversion of one cell. */
typedef struct Conversion
{
	GLOBAL const RareColumn *column;
	GLOBAL const EnumLabel *labels;
	GLOBAL const ZoneSpan *zone;
	const RowFormat *format;
	u32 style;
	u32 clues;
	u64 word; /* the latest value of up to eight bytes */
} Conversion;

/* An element of an array. Those of arrays that the source spelled are read as PostgreSQL would. */
INLINE bool
emit_number(Emitter *e, Conversion *c, GLOBAL const u8 *p, u32 n)
{
	GLOBAL const Field *field = &c->column->field;
	NumberSyntax syntax = number_syntax(c->format, c->style);
	Decimal d;

	if (field->is_styled ? !decimal_read(&d, p, n, &syntax) : !plain_decimal_read(&d, p, n))
		return false;
	if (field->is_styled && c->style == STYLE_OPEN)
		c->clues |= decimal_clues(&d, p, n, field->kind == FIELD_INTEGER, &syntax);
	if (field->kind == FIELD_NUMERIC)
		return emit_numeric(e, &d, field->precision, field->scale);
	return field->kind == FIELD_FLOAT ? decimal_to_float(&d, field->width, &c->word)
									  : decimal_to_integer(&d, field->width, &c->word);
}

INLINE bool
emit_interval(Emitter *e, const Conversion *c, GLOBAL const u8 *p, u32 n)
{
	Duration d;

	if (!interval_read(&d, p, n, c->format->has_sql_intervals))
		return false;
	emit_word(e, (u64) d.microseconds, 8);
	emit_word(e, (u32) d.days | (u64) (u32) d.months << 32, 8);
	return true;
}

/* The types whose input functions ignore the blanks around a value. */
INLINE bool
emit_trimmed(Emitter *e, Conversion *c, GLOBAL const u8 *p, u32 n)
{
	GLOBAL const Field *field = &c->column->field;
	const RowFormat *format = c->format;
	u32 untrimmed = n;
	Moment m;

	trim_blanks(&p, &n);
	if (n == 0 || (n > LONGEST_SPELLING && field->kind != FIELD_JSONB))
		return false;
	switch (field->kind)
	{
		case FIELD_JSONB:
			return emit_jsonb(e, p, n, format->ascii_only);
		case FIELD_BOOL:
			return bool_read(p, n, &c->word);
		case FIELD_TIME:
			return time_convert(p, n, field, format->reads_names, &c->word);
		case FIELD_INTERVAL:
			/* ISO 8601's form allows no blanks. */
			return (p[0] != 'P' || n == untrimmed) && emit_interval(e, c, p, n);
		case FIELD_DATE:
		case FIELD_TIMESTAMP:
		case FIELD_TIMESTAMPTZ:
			return (moment_read(&m, p, n) ||
					any_moment_read(&m, p, n, c->style, format->usual_order, format->reads_names,
									&c->clues)) &&
				   moment_value(m, field, c->zone, format->zone_spans, &c->word);
		default:
			return emit_number(e, c, p, n);
	}
}

/* Any value but an array or a string. One of up to eight bytes goes into c->word instead. */
OUTLINE bool
emit_value(Emitter *e, Conversion *c, GLOBAL const u8 *p, u32 n)
{
	GLOBAL const RareColumn *column = c->column;

	switch (column->field.kind)
	{
		case FIELD_ENUM:
			return enum_read(p, n, c->labels + column->first_label, column->label_count, &c->word);
		case FIELD_INET:
			return emit_inet(e, p, n);
		case FIELD_BYTEA:
			return emit_bytea(e, p, n);
		case FIELD_UUID:
			e->length += 16;
			return uuid_read(p, n, e->length <= e->room ? e->out + e->length - 16 : NULL);
		default:
			return emit_trimmed(e, c, p, n);
	}
}

/* An element of an array literal: its text is [begin, end), and `next` follows its blanks. */
typedef struct Element
{
	u32 begin;
	u32 end;
	u32 next;
	bool has_escapes;
	bool is_null;
} Element;

/* The last of the n bytes is the closing brace. */
INLINE bool
element_find(Element *element, GLOBAL const u8 *p, u32 at, u32 n)
{
	at = skip_blanks(p, at, n);

	bool is_quoted = take_byte(p, &at, n, '"');

	element->begin = element->end = at;
	element->has_escapes = false;
	for (; at < n - 1 && p[at] != (is_quoted ? '"' : ','); at++)
	{
		if (!is_quoted && (p[at] == '"' || p[at] == '\\' || p[at] == '{' || p[at] == '}' ||
						   (p[at] < ' ' && !is_blank(p[at]))))
			return false;
		element->has_escapes |= p[at] == '\\';
		at += p[at] == '\\';
		element->end = is_quoted || !is_blank(p[at]) ? at + 1 : element->end;
	}
	element->is_null = !is_quoted && element->end - element->begin == 4 &&
					   ((u32) load64(p + element->begin) | 0x20202020) == WORD4('n', 'u', 'l', 'l');
	element->next = skip_blanks(p, at + is_quoted, n);
	return is_quoted ? at < n - 1 : element->end > element->begin;
}

/* Integers are the commonest elements by far, and need none of emit_value(). */
INLINE bool
take_short_integer(Conversion *c, GLOBAL const u8 *p, u32 n)
{
	GLOBAL const Field *field = &c->column->field;

	return field->kind == FIELD_INTEGER && n > 0 &&
		   short_integer_read(p, n, field->width, &c->word);
}

INLINE bool
emit_element(Emitter *e, Conversion *c, GLOBAL const u8 *p, const Element *element)
{
	GLOBAL const Field *field = &c->column->field;
	u32 start = e->length;
	u32 length = element->end - element->begin;

	e->length += field->width == 0 ? VARLENA_HEADER : 0;
	if (field->kind == FIELD_TEXT)
	{
		if (field->precision > 0 && length > field->precision)
			return false;
		for (u32 at = element->begin; at < element->end; at++)
		{
			at += p[at] == '\\';
			emit_byte(e, p[at]);
		}
	}
	else if (element->has_escapes || (!take_short_integer(c, p + element->begin, length) &&
									  !emit_value(e, c, p + element->begin, length)))
		return false;
	if (field->width == 0)
		close_varlena(e, start);
	else if (field->width <= 8)
		emit_word(e, c->word, field->width);
	emit_padding(e, field->alignment);
	return true;
}

/* The bytes that a null bitmap adds, which keep the elements aligned. */
INLINE u32
bitmap_size(u32 shape)
{
	return shape & ARRAY_HAS_NULL ? ((shape & ~ARRAY_HAS_NULL) + 63) / 64 * 8 : 0;
}

/*
 * An array of one dimension. Its shape is its length and ARRAY_HAS_NULL. That is 0 in the first
 * run, which finds it for the second, and whose bytes are therefore right only if there is no NULL.
 */
OUTLINE bool
emit_array(Emitter *e, Conversion *c, GLOBAL const u8 *p, u32 n, u32 *shape)
{
	u32 bitmap = bitmap_size(*shape);
	u32 bitmap_at = ARRAY_HEADER - VARLENA_HEADER;
	u32 count = 0;
	u32 has_null = 0;
	u64 present = 0;
	Element element = {.next = 0};

	trim_blanks(&p, &n);
	if (n < 2 || p[0] != '{' || p[n - 1] != '}')
		return false;
	emit_word(e, n > 2, 4);
	emit_word(e, bitmap > 0 ? ARRAY_HEADER + bitmap : 0, 4);
	emit_word(e, c->column->element_type, 4);
	if (n == 2)
		return true;
	e->length = bitmap_at + bitmap;
	do
	{
		if (!element_find(&element, p, element.next + 1, n) ||
			(!element.is_null && !emit_element(e, c, p, &element)))
			return false;
		has_null |= element.is_null ? ARRAY_HAS_NULL : 0;
		present = (count % 64 == 0 ? 0 : present) | (u64) !element.is_null << count % 64;
		if (count / 8 < bitmap)
			patch_word(e, bitmap_at + count / 64 * 8, present, 8);
		count++;
	} while (element.next < n - 1 && p[element.next] == ',');

	/* Its length, and a lower bound of 1. */
	patch_word(e, bitmap_at - 8, count | (u64) 1 << 32, 8);
	*shape = count | has_null;
	e->length += bitmap_size(*shape) - bitmap;
	return element.next == n - 1;
}

INLINE bool
rare_fits_word(GLOBAL const RareColumn *column)
{
	return column->element_type == 0 && column->field.width - 1u < 8;
}

/* Converts a value into `e`, as far as that has room. `shape` is as for emit_array(). */
INLINE RareValue
convert_cell(Emitter *e, Conversion *c, GLOBAL const u8 *p, u32 n, u32 shape)
{
	bool is_array = c->column->element_type != 0;
	RareValue value = {0, RARE_LEFT, 0};

	if (skip_blanks(p, 0, n) == n && !c->format->keep_blanks)
		value.size = RARE_BLANK;
	else if ((!c->format->ascii_only || count_characters(p, n, true) != NONE) &&
			 (is_array ? emit_array(e, c, p, n, &shape) : emit_value(e, c, p, n)))
	{
		value.size = e->length;
		value.word = rare_fits_word(c->column) ? c->word : RARE_UNPLACED | shape;
	}
	value.clues = c->clues;
	return value;
}

INLINE bool
is_wide(RareValue value, GLOBAL const RareColumn *column)
{
	return value.size < RARE_BLANK && !rare_fits_word(column);
}

/* An item for each row from `first_row` on. With `writes` it is the second run. */
ITEM_KERNEL void
rare_convert(u32 item, GLOBAL const Cell *cells, GLOBAL const RowSpan *spans, GLOBAL const u8 *text,
			 GLOBAL const u8 *scratch, GLOBAL const RareColumn *columns,
			 GLOBAL const EnumLabel *labels, GLOBAL const ZoneSpan *zone, GLOBAL const u8 *styles,
			 GLOBAL const u32 *style_starts, GLOBAL RareValue *values, GLOBAL u8 *stage,
			 GLOBAL u8 *out, RowFormat format, u32 first_row, u32 text_size, u32 scratch_size,
			 u32 stage_size, u32 writes)
{
	size_t row = first_row + item;
	u32 staged = 0;

	cells += row * format.columns;
	values += row * format.rare_columns;
	stage += row * stage_size;
	styles += row_styles(style_starts, &format, spans[row].begin);
	for (u32 i = 0; i < format.rare_columns; i++)
	{
		GLOBAL const Field *field = &columns[i].field;
		Emitter e = emit_writing(stage + staged, stage_size - staged);
		RareValue value = {0, RARE_LEFT, 0};

		if (writes)
		{
			value = values[i];
			if (!is_wide(value, columns + i) || RARE_PLACE(value) == NONE)
				continue;
			e = emit_writing(out + RARE_PLACE(value), value.size);
			if (value.word & IS_STAGED)
			{
				copy_bytes(e.out, stage + (value.word & (IS_STAGED - 1)), value.size);
				continue;
			}
		}

		Conversion c = {columns + i, labels, zone, &format, column_style(field, styles, &format),
						0,           0};
		Cell cell = cells[field->column];
		bool in_scratch = cell.size & CELL_IN_SCRATCH;
		u32 n = CELL_LENGTH(cell.size);

		if (CELL_HAS_TEXT(cell.size) && n < LONGEST_SCANNED &&
			(u64) cell.offset + n <= (in_scratch ? scratch_size : text_size))
			value = convert_cell(&e, &c, (in_scratch ? scratch : text) + cell.offset, n,
								 (u32) value.word);
		if (writes)
			continue;
		if (is_wide(value, c.column) && value.size <= e.room && !(value.word & ARRAY_HAS_NULL))
		{
			value.word = RARE_UNPLACED | IS_STAGED | staged;
			staged += value.size;
		}
		values[i] = value;
	}
}
