/*
 * Signs in the text of how a document was written. The backend looks for them in a document's
 * sample, to settle how it is read, and the kernels in the rest, to see that it was settled
 * rightly.
 */
#ifndef KERNELS_DELIMITED_SIGNS_H
#define KERNELS_DELIMITED_SIGNS_H

#include "kernels/delimited/field.h"
#include "kernels/delimited/lexer.h"

/* Comparing two lines' fields in any order takes quadratic time, so longer ones are left out. */
#define MAX_REORDERED_SIZE 4096

/* Whether a field stands in quotes and has others inside, all of them doubled. */
FUNCTION bool
doubles_quotes(GLOBAL const u8 *field, u32 size)
{
	bool has_pair = false;

	if (size < 4 || field[0] != '"' || field[size - 1] != '"')
		return false;
	for (u32 at = 1; at < size - 1; at++)
		if (field[at] == '"')
		{
			if (++at == size - 1 || field[at] != '"')
				return false;
			has_pair = true;
		}
	return has_pair;
}

/* Whether a field ends with a quote that no earlier one in it pairs with. */
FUNCTION bool
closes_quotes(GLOBAL const u8 *field, u32 size)
{
	u32 quotes = 0;

	for (u32 at = 0; at < size; at++)
		quotes += field[at] == '"';
	return quotes % 2 == 1 && field[size - 1] == '"';
}

/*
 * Whether a line of plain TSV was written with quoting. If it has the wrong number of fields, the
 * end of a quoted value that held a delimiter or a line end counts as well.
 */
FUNCTION bool
shows_quoting(GLOBAL const u8 *line, u32 size, u8 delimiter, bool is_misfit)
{
	for (u32 from = 0, stop; from < size; from = stop + 1)
	{
		stop = find_either(line, from, size, delimiter, delimiter);
		if (doubles_quotes(line + from, stop - from) ||
			(is_misfit && closes_quotes(line + from, stop - from)))
			return true;
	}
	return false;
}

FUNCTION bool
has_escaped_quote(GLOBAL const u8 *text, u32 size, u32 quote)
{
	for (u32 at = 0; (at = find_either(text, at, size, '\\', '\\') + 1) < size;)
		if (text[at] == quote)
			return true;
	return false;
}

/* The byte at an offset, or a line end for one before or after the text. */
INLINE u32
byte_or_line_end(const Lexer *lexer, u32 at)
{
	u32 c = at < lexer->size ? lexer->text[at] : '\n';

	return c == '\r' ? '\n' : c;
}

INLINE bool
is_field_edge(const Lexer *lexer, u32 c)
{
	return c == '\n' || c == lexer->delimiter;
}

/*
 * The kind of the run of backslashes that starts at an offset. It is 0 for one that proves nothing,
 * for one inside a run, and for one so near the end of a window that the next has to tell.
 */
FUNCTION u32
backslash_kind(const Lexer *lexer, u32 at)
{
	u32 before = byte_or_line_end(lexer, at - 1);
	u32 after = at + 1;

	if (before == '\\')
		return 0;
	while (after < lexer->size && lexer->text[after] == '\\')
		after++;
	if (after + 1 >= lexer->size && !(lexer->flags & SEGMENT_ENDS))
		return 0;

	u32 c = byte_or_line_end(lexer, after);
	u32 next = byte_or_line_end(lexer, after + 1);
	bool is_alone = after == at + 1 && is_field_edge(lexer, before) && is_field_edge(lexer, next);
	bool is_hex = c == 'x' && (next - '0' < 10 || (next | 0x20) - 'a' < 6);

	if ((after - at) % 2 == 0 || escaped_letter(c) != c || c - '0' < 8 || is_hex)
		return BACKSLASH_ESCAPE;
	if (is_alone && c == 'N')
		return BACKSLASH_NULL;

	/* COPY reads an escaped separator and the end marker, but C:\ is as likely to end a path. */
	return is_field_edge(lexer, c) || (is_alone && c == '.') ? 0 : BACKSLASH_OTHER;
}

/* The first offset from `at` on that holds neither a quote nor a space that trimming may drop. */
INLINE u32
skip_wrapping(GLOBAL const u8 *text, u32 at, u32 size, Dialect dialect)
{
	while (at < size && (text[at] == dialect.quote || (dialect.trims && text[at] == ' ')))
		at++;
	return at;
}

/*
 * Whether a line is the header again, apart from quotes and delimiters at its end. Files that were
 * joined end to end also bring a byte order mark each.
 */
INLINE bool
repeats_header(GLOBAL const u8 *line, u32 size, GLOBAL const u8 *header, u32 header_size,
			   u8 delimiter, Dialect dialect)
{
	u32 i = size >= 3 && line[0] == 0xEF && line[1] == 0xBB && line[2] == 0xBF ? 3 : 0;

	for (u32 j = 0;; i += i < size, j += j < header_size)
	{
		i = skip_wrapping(line, i, size, dialect);
		j = skip_wrapping(header, j, header_size, dialect);
		if (i == size && j == header_size)
			return true;
		if ((i < size ? line[i] : delimiter) != (j < header_size ? header[j] : delimiter))
			return false;
	}
}

/* Whether each field of one line is somewhere among those of another of the same size. */
FUNCTION bool
has_fields_of(GLOBAL const u8 *line, GLOBAL const u8 *other, u32 size, u8 delimiter)
{
	for (u32 from = 0, stop; from < size; from = stop + 1)
	{
		bool is_found = false;

		stop = find_either(line, from, size, delimiter, delimiter);
		for (u32 at = 0, end; at <= size && !is_found; at = end + 1)
		{
			end = find_either(other, at, size, delimiter, delimiter);
			is_found = end - at == stop - from && same_bytes(line + from, other + at, end - at);
		}
		if (!is_found)
			return false;
	}
	return true;
}

/* Whether a line of the header's size has its headings. Single letters are common as values too. */
INLINE bool
reorders_header(GLOBAL const u8 *line, GLOBAL const u8 *header, u32 size, u8 delimiter)
{
	bool is_letters = true;

	for (u32 at = 1; at < size && is_letters; at += 2)
		is_letters = header[at] == delimiter;
	return !is_letters && size <= MAX_REORDERED_SIZE &&
		   has_fields_of(line, header, size, delimiter) &&
		   has_fields_of(header, line, size, delimiter);
}

#endif
