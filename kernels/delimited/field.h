/* The values of fields that hold quotes or escapes. A value is never longer than its field. */
#ifndef KERNELS_DELIMITED_FIELD_H
#define KERNELS_DELIMITED_FIELD_H

#include "kernels/delimited/split_types.h"
#include "kernels/lib/bytes.h"
#include "kernels/lib/utf8.h"

typedef struct Decoded
{
	u32 length;
	u32 fault; /* a FieldFault */
} Decoded;

/* The first a or b in [at, end), or end. */
INLINE u32
find_either(GLOBAL const u8 *text, u32 at, u32 end, u32 a, u32 b)
{
	const u64 ones = 0x0101010101010101UL;

	for (; at < end; at += 8)
	{
		u64 x = load64(text + at) ^ (ones * a);
		u64 y = x ^ (ones * (a ^ b));

		/* Subtracting 1 sets the sign bit of the lowest zero byte, and of none below it. */
		u64 zeros = (((x - ones) & ~x) | ((y - ones) & ~y)) & (ones << 7);

		if (zeros)
			return MIN(at + CTZ64(zeros) / 8, end);
	}
	return end;
}

/* Copies up to the next quote or escape character, and returns where that is. */
INLINE u32
copy_plain(GLOBAL const u8 *field, u32 at, u32 size, GLOBAL u8 *out, Decoded *value,
		   Dialect dialect)
{
	u32 stop = find_either(field, at, size, dialect.quote, dialect.escape);

	copy_bytes(out + value->length, field + at, stop - at);
	value->length += stop - at;
	return stop;
}

INLINE u32
skip_spaces(GLOBAL const u8 *field, u32 at, u32 size)
{
	while (at < size && field[at] == ' ')
		at++;
	return at;
}

/* Narrows [*begin, *end) to leave out the spaces around it. */
INLINE void
trim_spaces(GLOBAL const u8 *text, u32 *begin, u32 *end)
{
	*begin = skip_spaces(text, *begin, *end);
	while (*end > *begin && text[*end - 1] == ' ')
		(*end)--;
}

FUNCTION Decoded
remove_quotes(GLOBAL const u8 *field, u32 size, GLOBAL u8 *out, Dialect dialect)
{
	Decoded value = {0, FIELD_GOOD};
	u32 at = skip_spaces(field, 0, size) + 1;

	while (at < size && (at = copy_plain(field, at, size, out, &value, dialect)) < size)
	{
		u32 c = field[at++];
		u32 next = at < size ? field[at] : NONE;

		if (next == dialect.quote || (next == dialect.escape && c == dialect.escape))
			c = field[at++];
		else if (c == dialect.quote)
			break;
		out[value.length++] = (u8) c;
	}
	if (skip_spaces(field, at, size) < size)
		value.fault = FIELD_TEXT_AFTER_QUOTE;
	return value;
}

/* Adds up to `most` digits to *code, and returns the offset after them. */
INLINE u32
read_digits(GLOBAL const u8 *field, u32 at, u32 size, u32 base, u32 most, u32 *code)
{
	for (*code = 0; most > 0 && at < size; most--, at++)
	{
		u32 c = field[at];
		u32 digit = c - '0' < 10 ? c - '0' : (c | 0x20) - 'a' < 6 ? (c | 0x20) - 'a' + 10 : base;

		if (digit >= base)
			break;
		*code = *code * base + digit;
	}
	return at;
}

INLINE u32
escaped_letter(u32 c)
{
	return c == 'n'   ? '\n'
		   : c == 't' ? '\t'
		   : c == 'r' ? '\r'
		   : c == 'b' ? '\b'
		   : c == 'f' ? '\f'
		   : c == 'v' ? '\v'
					  : c;
}

FUNCTION bool
is_valid_text(GLOBAL const u8 *text, u32 size)
{
	for (u32 at = 0, length, code; at < size; at += length)
		if ((length = utf8_decode(text + at, size - at, &code)) == 0 || code == 0)
			return false;
	return true;
}

/* As in COPY, a backslash that ends the data is dropped. */
FUNCTION Decoded
remove_backslashes(GLOBAL const u8 *field, u32 size, GLOBAL u8 *out, Dialect dialect)
{
	Decoded value = {0, FIELD_GOOD};
	bool has_odd_bytes = false;

	for (u32 at = 0; (at = copy_plain(field, at, size, out, &value, dialect) + 1) < size;)
	{
		u32 c = field[at];
		u32 code;
		u32 after = c == 'x' ? read_digits(field, at + 1, size, 16, 2, &code)
							 : read_digits(field, at, size, 8, 3, &code);

		if (after > at + (c == 'x'))
			has_odd_bytes |= (u8) code == 0 || (u8) code >= 0x80;
		else
		{
			code = escaped_letter(c);
			after = at + 1;
		}
		if (c == '.')
			value.fault = FIELD_MISPLACED_END_MARKER;
		out[value.length++] = (u8) code;
		at = after;
	}
	if (has_odd_bytes && !is_valid_text(out, value.length))
		value.fault = FIELD_BAD_BYTES;
	return value;
}

/* For a field that the lexer marked as irregular. */
INLINE Decoded
decode_field(GLOBAL const u8 *field, u32 size, GLOBAL u8 *out, Dialect dialect)
{
	return dialect.quoting == QUOTING_QUOTES ? remove_quotes(field, size, out, dialect)
											 : remove_backslashes(field, size, out, dialect);
}

/* Whether a field, as it is written, is one of the null strings. */
INLINE bool
is_null_field(GLOBAL const u8 *field, u32 size, GLOBAL const u8 *texts, Dialect dialect)
{
	if (LIKELY(!(dialect.null_lengths & LENGTH_BIT(size))))
		return false;
	for (u32 at = 0; at < dialect.null_size; at += 1 + texts[at])
		if (texts[at] == size && same_bytes(field, texts + at + 1, size))
			return true;
	return false;
}

INLINE bool
is_blank_text(GLOBAL const u8 *text, u32 size)
{
	for (u32 i = 0; i < size; i++)
		if (text[i] != ' ' && text[i] != '\t')
			return false;
	return true;
}

/* Whether a field past the last expected one may be ignored. */
INLINE bool
is_spare_field(GLOBAL const u8 *field, u32 size, Dialect dialect)
{
	if (dialect.quoting == QUOTING_BACKSLASHES)
		return size == 0 && dialect.ragged == RAGGED_TRUE;
	return is_blank_text(field, size) ||
		   (dialect.quoting == QUOTING_QUOTES && size == 2 && field[0] == dialect.quote);
}

/* A line of only delimiters, or a blank one with none. */
INLINE bool
is_empty_line(GLOBAL const u8 *line, u32 size, u8 delimiter)
{
	bool is_delimiters = true;
	bool is_blank = true;

	for (u32 i = 0; i < size && (is_delimiters || is_blank); i++)
	{
		is_delimiters &= line[i] == delimiter;
		is_blank &= line[i] != delimiter && (line[i] == ' ' || line[i] == '\t');
	}
	return is_delimiters || is_blank;
}

#endif
