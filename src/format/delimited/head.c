/*
 * What precedes a document's rows, and what its first megabyte settles about them.
 *
 * Decisions rest on the sample, which is the same at any batch size, or else wait until their lines
 * are whole in the window. A line that cannot be split is left to the kernels, which report it.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "format/delimited/doubts.h"
#include "format/delimited/field_map.h"
#include "format/delimited/header.h"
#include "format/delimited/sniff.h"

#define SEP_PREFIX "sep="
#define SEP_SIZE ((uint32) sizeof(SEP_PREFIX) - 1)

void
head_init(Head *head)
{
	line_init(&head->line, head->style);
	if (head->columns != NULL)
		head->context =
			AllocSetContextCreate(CurrentMemoryContext, "gpuxml header", ALLOCSET_DEFAULT_SIZES);
}

void
head_start(Head *head)
{
	head->has_begun = head->knows_line_ends = false;
	head->knows_delimiter = head->style->is_delimiter_given;
	head->delimiter = head->style->delimiter;
	head->flags = 0;
	head->lines_to_skip = head->style->skip;
	head->header_size = 0;
	head->problem_lines = 0;
}

static bool
ends_with_lone_cr(const Line *line)
{
	return line->limit == line->end + 1 && line->text[line->end] == '\r';
}

/* Moves past lines that the kernels will not see. */
static HeadStatus
pass(Head *head, const char *text, Segment *rest, uint32 to)
{
	if (find_bad_bytes(text, rest->begin, to, &head->problem))
		return HEAD_FAULTY;
	segment_advance(rest, to);
	return HEAD_READ;
}

/* A spreadsheet that saves the file again may pad the line with delimiters, or quote it. */
static char
announced_delimiter(const Line *line)
{
	const char *text = line->text + line->begin;
	const char *end = line->text + line->end;

	text += text < end && *text == '"';
	if (end - text <= SEP_SIZE || pg_strncasecmp(text, SEP_PREFIX, SEP_SIZE) != 0)
		return '\0';

	char delimiter = text[SEP_SIZE];

	for (text += SEP_SIZE + 1; text < end; text++)
		if (*text != delimiter && *text != '"' && *text != ' ')
			return '\0';
	return style_refuses_delimiter(line->style, delimiter) == NULL ? delimiter : '\0';
}

/* Whether the next line is certainly no part of the preamble, which saves splitting it. */
static bool
is_past_preamble(const Head *head, const char *text, const Segment *rest)
{
	if (head->lines_to_skip > 0 || rest->size == 0)
		return false;

	const Dialect *dialect = &head->style->dialect;
	char first = text[rest->begin];

	if (dialect->comment_size > 0 && first == head->style->texts[dialect->null_size])
		return false;
	return head->has_begun || (first != 's' && first != 'S' && first != '"');
}

HeadStatus
head_skip_preamble(Head *head, const char *text, Segment *rest)
{
	Line *line = &head->line;

	while (!is_past_preamble(head, text, rest))
	{
		Segment probe = *rest;
		char announced = '\0';

		probe.delimiter = (uint8) head->delimiter;
		probe.flags |= head->knows_line_ends ? head->flags : SEGMENT_CR_ENDS_LINES;
		if (line_split_raw(line, text, probe) == LINE_CUT)
			return HEAD_CUT;
		if (line->status == LINE_TOO_LONG && head->lines_to_skip > 0)
		{
			head->problem = fatal_problem(line);
			return HEAD_FAULTY;
		}
		if (line->status != LINE_WHOLE)
			break;
		if (!head->has_begun && head->style->dialect.quoting != QUOTING_BACKSLASHES)
			announced = announced_delimiter(line);
		head->has_begun = true;
		if (announced == '\0' && head->lines_to_skip == 0 && !line->is_comment)
			break;
		if (announced != '\0' && !head->knows_delimiter)
		{
			head->delimiter = announced;
			head->knows_delimiter = true;
		}
		if (!head->knows_line_ends)
			head->flags = ends_with_lone_cr(line) ? SEGMENT_CR_ENDS_LINES : 0;
		head->knows_line_ends = true;
		head->lines_to_skip -= head->lines_to_skip > 0;
		if (pass(head, text, rest, line->limit) == HEAD_FAULTY)
			return HEAD_FAULTY;
	}
	return HEAD_READ;
}

HeadStatus
head_try_delimiter(Head *head, const char *text, Segment *rest, char delimiter)
{
	rest->delimiter = (uint8) delimiter;
	rest->flags |= head->knows_line_ends ? head->flags : SEGMENT_CR_ENDS_LINES;
	if (line_split(&head->line, text, *rest) == LINE_CUT)
		return HEAD_CUT;
	if (!head->knows_line_ends && !ends_with_lone_cr(&head->line))
		rest->flags &= ~SEGMENT_CR_ENDS_LINES;
	return HEAD_READ;
}

/* Places head->problem, which is at an offset of some lines that begin where `rest` does. */
static HeadStatus
refuse_at(Head *head, Lines lines, uint32 offset, const Segment *rest)
{
	head->problem_lines = count_line_breaks(lines.text, lines.segment.begin, offset);
	head->problem.offset = rest->begin;
	return HEAD_FAULTY;
}

/* Gives lines the delimiter and flags of the document, and starts them some bytes further on. */
static Lines
as_settled(const Head *head, Lines lines, uint32 passed)
{
	segment_advance(&lines.segment, lines.segment.begin + Min(passed, lines.segment.size));
	lines.segment.delimiter = (uint8) head->delimiter;
	lines.segment.flags |= head->flags;
	return lines;
}

/* The flags that the sample calls for, from the header of a reading on. */
static uint32
sniff_under(Head *head, const Reading *reading, Lines sample)
{
	bool has_header = reading->header != NONE;
	uint32 above = has_header ? reading->header - reading->rest.begin : 0;

	segment_advance(&sample.segment, sample.segment.begin + Min(above, sample.segment.size));
	sample.segment.delimiter = reading->rest.delimiter;
	sample.segment.flags |= reading->rest.flags & SEGMENT_CR_ENDS_LINES;
	return sniff_quoting(&head->line, sample.text, sample.segment,
						 has_header ? 0 : head->columns->by_position.count);
}

/* Finds the delimiter, the quoting and the header, which depend on each other. */
static HeadStatus
settle_dialect(Head *head, Lines first, bool may_wait, Lines sample, Reading *reading)
{
	const Style *style = head->style;

	if (header_find(head, first, may_wait, reading) == HEAD_CUT)
		return HEAD_CUT;

	Reading likeliest = *reading;

	/* An escaped quote in the first row can hide which delimiter fits it. */
	if (reading->fit == FIT_NONE && style->dialect.quoting == QUOTING_QUOTES &&
		!style->is_escape_given)
	{
		Lines escaped = sample;

		escaped.segment.flags |= SEGMENT_ESCAPED;
		(void) header_find(head, escaped, false, &likeliest);
	}

	uint32 flags = sniff_under(head, &likeliest, sample);

	first.segment.flags |= flags;
	if ((flags & (SEGMENT_QUOTED | SEGMENT_ESCAPED)) &&
		header_find(head, first, may_wait, reading) == HEAD_CUT)
		return HEAD_CUT;
	reading->rest.flags |= flags;
	return HEAD_READ;
}

static bool
names_a_column(Head *head)
{
	uint32 rival;

	for (uint32 i = 0; i < Min(head->line.used_count, MAX_FIELDS); i++)
		if (column_named(head, i, &rival) != NONE)
			return true;
	return false;
}

/* A row may equal a line of numbers that the caller skips, or one word above a column of text. */
static bool
is_told_from_rows(Head *head, bool is_by_name)
{
	const Shape *shape = head->columns->shape;
	uint32 column = head->map.count > 0 ? head->map.columns[0] : NONE;

	if (head->style->dialect.quoting == QUOTING_BACKSLASHES)
		return false;
	if (head->line.filled_count < 2)
		return column < (uint32) shape->column_count && !shape->columns[column].is_string &&
			   line_field_kind(&head->line, 0) == TEXT_WORDS;
	for (uint32 i = 0; i < head->map.count && !is_by_name; i++)
		if (line_field_kind(&head->line, i) == TEXT_WORDS)
			return true;
	return is_by_name;
}

/* Maps the fields under the header in head->line. */
static bool
take_header(Head *head, const Reading *reading)
{
	const Columns *columns = head->columns;
	Line *line = &head->line;
	bool may_name = !head->style->has_fields && head->style->header != HEADER_IGNORE;
	bool is_by_name = may_name && (columns->has_headings || columns->field_columns == 0 ||
								   reading->header != NONE || names_a_column(head));

	if (!is_by_name)
		map_by_position(head, true);
	else if (!map_by_name(head))
		return false;
	if (is_told_from_rows(head, is_by_name))
	{
		head->header_size = line->end - line->begin;
		head->header = pnstrdup(line->text + line->begin, head->header_size);
	}
	head->remarks->has_unfit_header |= may_name && !is_by_name;
	head->remarks->titles += reading->titles;
	head->remarks->empty_rows += reading->empty_rows;
	return true;
}

static bool
is_all_quoted(const Line *line)
{
	for (uint32 i = 0; i < Min(line->used_count, MAX_FIELDS); i++)
		if (!line_field_is_quoted(line, i))
			return false;
	return line->used_count > 0;
}

/* Checks the rows of the sample. head->line is the header, or else the first line. */
static bool
check_rows(Head *head, Lines rows, bool has_header)
{
	const Line *line = &head->line;
	bool quotes_text = has_header && is_all_quoted(line);
	uint32 own_width = line->used_count <= head->map.count ? line->field_count : 0;

	if (!has_header && !check_delimiter(head, rows))
		return false;
	if (!has_header && head->style->header == HEADER_AUTO &&
		head->style->dialect.quoting != QUOTING_BACKSLASHES && !check_first_row(head, rows))
		return false;
	if (!check_backslashes(head, rows) || (quotes_text && !check_bare_na(head, rows)))
		return false;
	head->width = find_width(head, rows, Max(own_width, head->map.count));
	return true;
}

/* Splits the line that is the header if there is one, and returns whether there is. */
static bool
split_header(Head *head, const char *text, const Reading *reading)
{
	const Style *style = head->style;
	const Columns *columns = head->columns;
	Segment own = reading->rest;
	bool is_needed = columns->has_headings || (columns->field_columns == 0 && !style->has_fields);
	bool has_header = reading->header != NONE || style->header == HEADER_TRUE ||
					  style->header == HEADER_IGNORE || (style->header == HEADER_AUTO && is_needed);

	if (reading->header != NONE)
		segment_advance(&own, reading->header);
	if (line_split(&head->line, text, own) != LINE_WHOLE || !has_header)
		return false;
	if (!style->is_trim_given && line_is_padded(&head->line))
	{
		own.flags |= SEGMENT_TRIMMED;
		(void) line_split(&head->line, text, own);
	}
	return true;
}

static HeadStatus
read_head(Head *head, const char *text, Segment *rest, Lines sample)
{
	Segment probe = sample.segment;
	Reading reading;

	/* A first line that is longer than the sample can only be had from the window. */
	bool may_wait = head_try_delimiter(head, sample.text, &probe, head->delimiter) == HEAD_CUT;
	Lines first = may_wait ? (Lines){text, *rest} : sample;

	if (settle_dialect(head, first, may_wait, sample, &reading) == HEAD_CUT)
		return HEAD_CUT;
	if (reading.is_doubtful)
	{
		head->problem = late_header_problem();
		return refuse_at(head, first, reading.header, rest);
	}

	bool has_header = split_header(head, first.text, &reading);
	uint32 size = has_header ? head->line.limit - first.segment.begin : 0;

	if (size > rest->size)
		return HEAD_CUT;
	if (find_bad_bytes(text, rest->begin, rest->begin + size, &head->problem))
		return HEAD_FAULTY;
	head->delimiter = (char) reading.rest.delimiter;
	head->flags =
		(reading.rest.flags & ~SEGMENT_ENDS) | (head->line.dialect.trims * SEGMENT_TRIMMED);
	if (has_header && (!check_apostrophes(head) || !take_header(head, &reading)))
		return refuse_at(head, first, head->line.begin, rest);
	if (!has_header)
		map_by_position(head, false);
	if (!check_rows(head, as_settled(head, sample, size), has_header))
		return refuse_at(head, sample, head->problem.offset, rest);
	if (!has_header && reading.named_in_data != NULL)
		head->remarks->named_in_data = reading.named_in_data;
	segment_advance(rest, rest->begin + size);
	return HEAD_READ;
}

HeadStatus
head_read(Head *head, const char *text, Segment *rest, Lines sample)
{
	MemoryContextReset(head->context);

	MemoryContext caller = MemoryContextSwitchTo(head->context);
	HeadStatus status = read_head(head, text, rest, sample);

	MemoryContextSwitchTo(caller);
	return status;
}
