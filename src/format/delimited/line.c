/* Single lines, split in the backend with the kernels' lexer. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "format/delimited/line.h"
#include "kernels/delimited/field.h"
#include "kernels/delimited/lexer.h"

#define FIRST_FIELD_ROOM 16

void
line_init(Line *line, const Style *style)
{
	*line = (Line){.style = style, .field_room = FIRST_FIELD_ROOM};
	line->fields = palloc(FIRST_FIELD_ROOM * sizeof(LineField));
	initStringInfo(&line->value);
}

static void
add_field(Line *line, LineField field)
{
	if (line->dialect.trims)
		trim_spaces((const u8 *) line->text, &field.begin, &field.end);

	const u8 *text = (const u8 *) line->text + field.begin;
	uint32 size = field.end - field.begin;

	if (line->field_count < MAX_FIELDS)
	{
		if (line->field_count == line->field_room)
			line->fields =
				repalloc(line->fields, (size_t) (line->field_room *= 2) * sizeof(LineField));
		line->fields[line->field_count] = field;
	}
	line->field_count++;
	if (!is_spare_field(text, size, line->dialect))
	{
		line->used_count = line->field_count;
		line->filled_count += size > 0;
	}
}

/*
 * Adds fields up to the first line end. Returns false, with the last field open, if there is none.
 */
static bool
find_fields(Line *line, const Lexer *lexer)
{
	LineField field = {.begin = line->begin};
	uint32 state = line_start_state(lexer, 0);

	for (uint32 at = 0; at < lexer->size; at += 64)
	{
		Marks marks;

		CHECK_FOR_INTERRUPTS();
		classify_block(lexer, at, &marks);
		state = resolve_block(lexer, at, &marks, state);
		for (uint64 bits = marks.separators; bits; bits &= bits - 1)
		{
			uint32 index = CTZ64(bits);

			field.end = line->begin + at + index;
			field.is_irregular |= (marks.irregular & low_bits(index)) != 0;
			marks.irregular &= ~low_bits(index);
			add_field(line, field);
			if (lexer->text[at + index] != lexer->delimiter)
			{
				line->end = field.end;
				line->limit = field.end + (marks.ends >> index & 1 ? 1 : 2);
				return true;
			}
			field = (LineField){.begin = field.end + 1};
		}
		field.is_irregular |= marks.irregular != 0;
	}
	line->end = line->limit = field.end = line->begin + lexer->size;
	add_field(line, field);
	if (is_in_quotes(lexer, state))
		line->open_quote = field.begin;
	return false;
}

static LineStatus
split(Line *line, const char *text, Segment segment, Dialect dialect)
{
	/* So much always shows that a line is too long, and nothing beyond it affects the verdict. */
	uint32 enough = dialect.max_record + 2;

	if (segment.size >= enough)
	{
		segment.flags &= segment.size > enough ? ~SEGMENT_ENDS : ~0;
		segment.size = enough;
	}

	Lexer lexer = lexer_make((const u8 *) text, (const u8 *) line->style->texts, segment, dialect);

	line->dialect = lexer.dialect;
	line->text = text;
	line->begin = segment.begin;
	line->open_quote = NONE;
	line->field_count = line->used_count = line->filled_count = 0;
	line->is_comment = starts_comment(&lexer, 0);

	bool is_whole = find_fields(line, &lexer) || (segment.flags & SEGMENT_ENDS);
	uint32 size = line->end - line->begin;

	line->is_empty = is_empty_line(lexer.text, size, lexer.delimiter);
	if (size > dialect.max_record + !is_whole)
		return line->status = LINE_TOO_LONG;
	if (!is_whole)
		return line->status = LINE_CUT;
	if (segment.size == 0)
		return line->status = LINE_ABSENT;
	return line->status = line->open_quote != NONE ? LINE_UNCLOSED : LINE_WHOLE;
}

LineStatus
line_split(Line *line, const char *text, Segment segment)
{
	return split(line, text, segment, line->style->dialect);
}

bool
line_next(Line *line, const char *text, Segment *rest)
{
	while (line_split(line, text, *rest) == LINE_WHOLE)
	{
		segment_advance(rest, line->limit);
		if (!line->is_comment && !line->is_empty)
			return true;
	}
	return false;
}

LineStatus
line_split_raw(Line *line, const char *text, Segment segment)
{
	Dialect dialect = line->style->dialect;

	dialect.quoting = QUOTING_NONE;
	segment.flags &= ~SEGMENT_QUOTED;
	return split(line, text, segment, dialect);
}

FieldFault
line_decode(Line *line, uint32 field)
{
	const Dialect *dialect = &line->dialect;
	LineField place = line->fields[field];
	const char *text = line->text + place.begin;
	int size = (int) (place.end - place.begin);

	resetStringInfo(&line->value);
	if (!place.is_irregular)
	{
		int quotes =
			dialect->quoting == QUOTING_QUOTES && size >= 2 && (uint8) text[0] == dialect->quote;

		appendBinaryStringInfo(&line->value, text + quotes, size - 2 * quotes);
		return FIELD_GOOD;
	}
	enlargeStringInfo(&line->value, size);

	Decoded value = decode_field((const u8 *) text, size, (u8 *) line->value.data, *dialect);

	line->value.len = (int) value.length;
	line->value.data[value.length] = '\0';
	return value.fault;
}

bool
line_is_padded(const Line *line)
{
	for (uint32 i = 1; i < Min(line->used_count, MAX_FIELDS); i++)
		if (line->fields[i].begin == line->fields[i].end ||
			line->text[line->fields[i].begin] != ' ')
			return false;
	return line->used_count > 1 && line->style->dialect.quoting != QUOTING_BACKSLASHES;
}

bool
line_field_is_null(const Line *line, uint32 field)
{
	LineField place = line->fields[field];

	return is_null_field((const u8 *) line->text + place.begin, place.end - place.begin,
						 (const u8 *) line->style->texts, line->dialect);
}

bool
line_field_is_quoted(const Line *line, uint32 field)
{
	LineField place = line->fields[field];

	return line->dialect.quoting == QUOTING_QUOTES && place.end > place.begin &&
		   (place.is_irregular || (uint8) line->text[place.begin] == line->dialect.quote);
}

TextKind
line_field_kind(Line *line, uint32 field)
{
	if (field >= Min(line->field_count, MAX_FIELDS) || line_field_is_null(line, field))
		return TEXT_MISSING;
	if (line_decode(line, field) != FIELD_GOOD)
		return TEXT_WORDS;
	return text_kind(line->value.data, line->value.len);
}

int64
count_line_breaks(const char *text, uint32 at, uint32 end)
{
	int64 count = 0;

	for (; at < end; at++)
		count += text[at] == '\n' || (text[at] == '\r' && (at + 1 == end || text[at + 1] != '\n'));
	return count;
}
