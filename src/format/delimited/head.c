/*
 * What precedes a document's rows: sep=, skipped lines, comments, titles and the header.
 *
 * Every decision waits until the lines that it rests on are whole, so none depends on where a
 * window ends. A line that cannot be split is left to the kernels, which report it as a row.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "format/delimited/head.h"
#include "row/convert.h"

#define SEP_PREFIX "sep="
#define SEP_SIZE ((uint32) sizeof(SEP_PREFIX) - 1)

/* With a wrong delimiter a quote may seem never to close, which must not hold up a good file. */
#define MAX_RIVAL_SIZE (1024 * 1024)

typedef enum Fit
{
	FIT_NONE,
	FIT_COUNT, /* the first row has the right number of fields */
	FIT_NAMES
} Fit;

/* How the first lines read with one delimiter. */
typedef struct Reading
{
	Fit fit;
	Segment rest;  /* with that delimiter */
	uint32 header; /* its offset, or NONE */
	int64 titles;
	int64 empty_rows;
	const char *named_in_data;
} Reading;

void
head_init(Head *head)
{
	line_init(&head->line, head->style);
	head->by_name.columns = palloc(sizeof(uint32));
	if (head->shape != NULL)
		head->field_of = palloc(head->shape->column_count * sizeof(uint32));
}

void
head_start(Head *head)
{
	head->has_begun = head->knows_line_ends = false;
	head->knows_delimiter = head->style->is_delimiter_given;
	head->delimiter = head->style->delimiter;
	head->flags = 0;
	head->lines_to_skip = head->style->skip;
	head->map = head->by_position;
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

static uint32
column_named(Head *head, uint32 field, uint32 *rival)
{
	Line *line = &head->line;

	*rival = NONE;
	if (line_field_is_null(line, field) || line_decode(line, field) != FIELD_GOOD)
		return NONE;
	return names_find(head->names, line->value.data, line->value.len, rival);
}

/* How many different columns the line names, up to two; and the first, with its field. */
static int
count_names(Head *head, uint32 *field, uint32 *column)
{
	uint32 rival;

	*field = *column = NONE;
	for (uint32 i = 0; i < Min(head->line.used_count, MAX_FIELDS); i++)
	{
		uint32 named = column_named(head, i, &rival);

		if (named == NONE || named == *column)
			continue;
		if (*column != NONE)
			return 2;
		*field = i;
		*column = named;
	}
	return *column != NONE;
}

static bool
has_right_count(const Head *head)
{
	return head->line.used_count <= head->by_position->count &&
		   head->line.field_count >= head->by_position->count;
}

/* One name makes a header of a first line, unless the line reads as well as a row. */
static bool
is_header_by_one_name(const Head *head, uint32 field, uint32 column)
{
	bool others_have_defaults = !head->style->has_fields;

	for (int i = 0; i < head->shape->column_count; i++)
		others_have_defaults &= (uint32) i == column || head->shape->columns[i].has_default;
	if (!has_right_count(head))
		return others_have_defaults || head->line.filled_count > 1;
	if (head->by_position->columns[field] == column)
		return head->shape->column_count == 1;
	return others_have_defaults;
}

/* Looks at the first lines. head_try_delimiter() has split the first of them. */
static HeadStatus
find_header(Head *head, const char *text, Reading *reading)
{
	bool wants_names = head->style->header == HEADER_AUTO || head->style->header == HEADER_TRUE;
	Line *line = &head->line;
	Segment rest = reading->rest;
	int64 titles = 0;
	int64 empty_rows = 0;

	for (int i = 0; i < HEADER_LINES && line->status == LINE_WHOLE; i++)
	{
		uint32 field = NONE;
		uint32 column = NONE;
		bool is_row = !line->is_comment && !line->is_empty;
		bool is_first = is_row && titles == 0;
		int names = is_row && wants_names && (is_first || line->filled_count > 1)
						? count_names(head, &field, &column)
						: 0;

		if (is_first && has_right_count(head))
			reading->fit = FIT_COUNT;
		if (names == 2 || (names == 1 && i == 0 && is_header_by_one_name(head, field, column)))
			*reading = (Reading){FIT_NAMES, reading->rest, line->begin, titles, empty_rows, NULL};
		else if (names == 1 && i == 0)
			reading->named_in_data = head->shape->columns[column].name;
		if (head->shape->column_count == 1 && (is_row || head->by_position->count == 1))
			break;
		if (is_row && (line->filled_count > 1 || !wants_names))
			break;
		titles += is_row;
		empty_rows += line->is_empty;
		segment_advance(&rest, line->limit);
		if (line_split(line, text, rest) == LINE_CUT)
			return HEAD_CUT;
	}
	return HEAD_READ;
}

static HeadStatus
read_with(Head *head, const char *text, Segment rest, char delimiter, Reading *reading)
{
	*reading = (Reading){.rest = rest, .header = NONE};
	if (head_try_delimiter(head, text, &reading->rest, delimiter) == HEAD_CUT)
		return HEAD_CUT;
	return find_header(head, text, reading);
}

/* The usual delimiter, unless exactly one of the others fits better. */
static HeadStatus
choose_reading(Head *head, const char *text, Segment rest, Reading *chosen)
{
	if (read_with(head, text, rest, head->delimiter, chosen) == HEAD_CUT)
		return HEAD_CUT;
	if (!head->style->csv || head->knows_delimiter || head->by_position->count == 1 ||
		chosen->fit == FIT_NAMES)
		return HEAD_READ;

	Reading best = *chosen;
	bool is_tied = false;
	bool is_clipped = chosen->fit == FIT_COUNT && rest.size > MAX_RIVAL_SIZE;

	if (is_clipped)
		rest = (Segment){.begin = rest.begin, .size = MAX_RIVAL_SIZE};
	for (const char *other = ";\t|"; *other != '\0'; other++)
	{
		Reading reading;

		if (style_refuses_delimiter(head->style, *other) != NULL)
			continue;
		if (read_with(head, text, rest, *other, &reading) == HEAD_CUT && !is_clipped)
			return HEAD_CUT;
		if (reading.fit >= best.fit)
			is_tied = reading.fit == best.fit;
		if (reading.fit > best.fit)
			best = reading;
	}
	if (!is_tied)
		*chosen = best;
	return HEAD_READ;
}

static char *
heading_text(Head *head, uint32 field)
{
	(void) line_decode(&head->line, field);
	return clip_value(head->line.value.data, head->line.value.len);
}

static HeadStatus
refuse_header(Head *head, int sqlstate, char *message, char *hint)
{
	head->problem = problem_make(sqlstate, message, hint);
	head->problem.offset = head->line.begin;
	return HEAD_FAULTY;
}

static HeadStatus
refuse_lacking(Head *head, const char *name)
{
	List *unused = NIL;

	for (uint32 i = 0; i < head->by_name.count; i++)
		if (head->by_name.columns[i] == NONE)
			unused = lappend(unused, heading_text(head, i));

	const char *closest = closest_word(name, unused);

	return refuse_header(
		head, ERRCODE_BAD_COPY_FILE_FORMAT, psprintf("the header lacks column \"%s\"", name),
		psprintf("%sThe option \"fields\" says which column each field goes to%s.",
				 closest != NULL ? psprintf("The closest heading is \"%s\". ", closest) : "",
				 OidIsValid(head->shape->relid) ? ", and \"columns\" leaves columns out" : ""));
}

/* Maps the fields of the header in head->line. */
static HeadStatus
map_by_name(Head *head)
{
	const Column *columns = head->shape->columns;
	FieldMap *map = &head->by_name;
	char *hint = "The option \"fields\" says which column each field goes to.";

	if (head->line.used_count > MAX_FIELDS)
		return refuse_header(head, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
							 psprintf("the header has more than %d fields", MAX_FIELDS), NULL);
	map->count = head->line.used_count;
	map->columns = repalloc(map->columns, map->count * sizeof(uint32));
	map->lacks_columns = false;
	memset(head->field_of, 0xFF, head->shape->column_count * sizeof(uint32));
	for (uint32 i = 0; i < map->count; i++)
	{
		uint32 rival;
		uint32 column = map->columns[i] = column_named(head, i, &rival);

		if (column == NONE)
			continue;
		if (rival != NONE)
			return refuse_header(head, ERRCODE_AMBIGUOUS_COLUMN,
								 psprintf("heading \"%s\" fits both column \"%s\" and \"%s\"",
										  heading_text(head, i), columns[column].name,
										  columns[rival].name),
								 hint);
		if (head->field_of[column] != NONE)
			return refuse_header(head, ERRCODE_AMBIGUOUS_COLUMN,
								 psprintf("headings \"%s\" and \"%s\" both fit column \"%s\"",
										  heading_text(head, head->field_of[column]),
										  heading_text(head, i), columns[column].name),
								 hint);
		head->field_of[column] = i;
	}
	for (int i = 0; i < head->shape->column_count; i++)
	{
		if (head->field_of[i] == NONE && !columns[i].has_default)
			return refuse_lacking(head, columns[i].name);
		map->lacks_columns |= head->field_of[i] == NONE;
	}
	head->map = map;
	return HEAD_READ;
}

static HeadStatus
take_header(Head *head, const char *text, Segment *rest, const Reading *reading)
{
	Segment header = *rest;
	uint32 field;
	uint32 column;

	if (reading->header != NONE)
		segment_advance(&header, reading->header);
	if (line_split(&head->line, text, header) != LINE_WHOLE)
		return HEAD_READ;
	if (pass(head, text, rest, head->line.limit) == HEAD_FAULTY)
		return HEAD_FAULTY;
	head->remarks->looks_padded |= !head->style->is_trim_given && line_is_padded(&head->line);
	head->remarks->titles += reading->titles;
	head->remarks->empty_rows += reading->empty_rows;
	if (head->style->has_fields || head->style->header == HEADER_IGNORE)
		return HEAD_READ;
	if (reading->header != NONE || count_names(head, &field, &column) > 0)
		return map_by_name(head);
	head->remarks->has_unfit_header = true;
	return HEAD_READ;
}

HeadStatus
head_read(Head *head, const char *text, Segment *rest)
{
	HeaderMode mode = head->style->header;
	HeadStatus status = head_skip_preamble(head, text, rest);
	Reading reading;

	if (status != HEAD_READ || (status = choose_reading(head, text, *rest, &reading)) != HEAD_READ)
		return status;
	*rest = reading.rest;
	head->delimiter = (char) rest->delimiter;
	head->flags = rest->flags & SEGMENT_CR_ENDS_LINES;
	if (reading.header != NONE || mode == HEADER_TRUE || mode == HEADER_IGNORE)
		return take_header(head, text, rest, &reading);
	if (reading.named_in_data != NULL)
		head->remarks->named_in_data = reading.named_in_data;
	return HEAD_READ;
}
