/*
 * Finds a document's header, and with it the delimiter.
 *
 * The header is the first line that names columns. What stands above it is skipped, so those lines
 * have to show that they are not rows: by their number of fields, or by words where a number or a
 * date belongs.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "format/delimited/field_map.h"
#include "format/delimited/header.h"

/* With a wrong delimiter a quote may seem never to close, which must not hold up a good file. */
#define MAX_RIVAL_SIZE (1024 * 1024)

/* A document that has this many rows and no header yet has none. */
#define MAX_ROWS_ABOVE 20

/* No spelling of a boolean is longer than "false". */
#define MAX_BOOLEAN_SIZE 5

/* How much a line is like a row, in ascending order. */
typedef enum Likeness
{
	LIKE_TITLE,  /* it has one value at most */
	LIKE_MISFIT, /* it cannot be a row */
	LIKE_SPARSE, /* it could be one, but has only text, and gaps */
	LIKE_TEXT_ROW,
	LIKE_TYPED_ROW, /* it has numbers or dates where they belong */
	LIKENESSES
} Likeness;

/* The lines above one that names columns. */
typedef struct Above
{
	int counts[LIKENESSES];
	int lines; /* without comments and empty ones */
	int empty;
	Likeness first;
	Likeness last; /* LIKE_TITLE if that is empty */
} Above;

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
has_count_of(const Line *line, const FieldMap *map)
{
	return line->used_count <= map->count && line->field_count >= map->count;
}

/* One name makes a header of a first line, unless the line reads as well as a row. */
static bool
is_header_by_one_name(const Head *head, uint32 field, uint32 column)
{
	const Columns *columns = head->columns;
	bool others_have_defaults = !head->style->has_fields;

	for (int i = 0; i < columns->shape->column_count; i++)
		others_have_defaults &= (uint32) i == column || !column_is_required(columns, i);
	if (columns->has_headings)
		return true;
	if (!has_count_of(&head->line, &columns->by_position))
		return others_have_defaults || head->line.filled_count > 1;
	if (columns->by_position.columns[field] == column)
		return columns->field_columns == 1;
	return others_have_defaults;
}

static Likeness
field_likeness(Head *head, uint32 field, uint32 column)
{
	char category = head->columns->categories[column];

	if (category != TYPCATEGORY_NUMERIC && category != TYPCATEGORY_DATETIME &&
		category != TYPCATEGORY_BOOLEAN)
		return LIKE_SPARSE;

	TextKind kind = line_field_kind(&head->line, field);

	if (kind == TEXT_MISSING)
		return LIKE_SPARSE;
	if (category == TYPCATEGORY_BOOLEAN)
		return head->line.value.len > MAX_BOOLEAN_SIZE ? LIKE_MISFIT : LIKE_TYPED_ROW;
	return kind == TEXT_WORDS || (kind == TEXT_DATE && category == TYPCATEGORY_NUMERIC)
			   ? LIKE_MISFIT
			   : LIKE_TYPED_ROW;
}

/* Judges head->line as a row with these fields, under a header of `headings` fields. */
static Likeness
line_likeness(Head *head, const FieldMap *map, uint32 headings)
{
	const Line *line = &head->line;
	bool may_be_short = line->dialect.ragged == RAGGED_TRUE && line->used_count <= map->count;
	Likeness likeness = line->filled_count == map->count ? LIKE_TEXT_ROW : LIKE_SPARSE;

	if (line->filled_count < 2 && headings > 1)
		return LIKE_TITLE;
	if (!has_count_of(line, map) && !may_be_short)
		return LIKE_MISFIT;
	for (uint32 i = 0; i < map->count; i++)
	{
		Likeness own =
			map->columns[i] != NONE ? field_likeness(head, i, map->columns[i]) : LIKE_SPARSE;

		if (own == LIKE_MISFIT)
			return LIKE_MISFIT;
		likeness = Max(likeness, own);
	}
	return likeness;
}

/* The lines up to `header` may be rows of a document with no header, or of one that was sorted. */
static Above
look_above(Head *head, Lines lines, uint32 header, const FieldMap *named)
{
	Line *line = &head->line;
	Above above = {0};

	for (; lines.segment.begin < header; segment_advance(&lines.segment, line->limit))
	{
		(void) line_split(line, lines.text, lines.segment);
		if (line->is_comment)
			continue;
		above.last = LIKE_TITLE;
		above.empty += line->is_empty;
		if (line->is_empty)
			continue;

		Likeness by_position = line_likeness(head, &head->columns->by_position, named->count);
		Likeness by_name = line_likeness(head, named, named->count);

		above.last = Max(by_position, by_name);
		above.counts[above.last]++;
		if (above.lines++ == 0)
			above.first = above.last;
	}
	return above;
}

static bool
names_every_column(const Columns *columns, const FieldMap *named)
{
	bool *is_named = palloc0(columns->shape->column_count * sizeof(bool));
	bool is_complete = true;

	for (uint32 i = 0; i < named->count; i++)
		if (named->columns[i] != NONE)
			is_named[named->columns[i]] = true;
	for (int i = 0; i < columns->shape->column_count; i++)
		is_complete &= is_named[i] || !column_is_required(columns, i);
	pfree(is_named);
	return is_complete;
}

/* Among lines that are clearly no rows, some others such as "Account,12345" may pass too. */
static bool
is_preamble(const Above *above, bool is_complete)
{
	int rows = above->counts[LIKE_TEXT_ROW] + above->counts[LIKE_TYPED_ROW];

	if (rows == 0)
		return is_complete || above->counts[LIKE_SPARSE] == 0 || above->counts[LIKE_MISFIT] > 0;
	return is_complete && above->first < LIKE_TEXT_ROW &&
		   rows <= above->lines - rows + above->empty &&
		   (above->counts[LIKE_TYPED_ROW] == 0 || above->last < LIKE_TEXT_ROW);
}

/* Returns true if head->line, which names columns, is the header or may be. It leaves it split. */
static bool
try_header(Head *head, const char *text, Reading *reading)
{
	Line *line = &head->line;
	Segment own = reading->rest;

	if (line->begin == own.begin)
	{
		*reading = (Reading){.fit = FIT_NAMES, .rest = own, .header = own.begin};
		return true;
	}

	FieldMap named = {.count = Min(line->used_count, MAX_FIELDS)};
	uint32 rival;

	/* One word, or single letters, are too likely as values to cast doubt on the rows above. */
	bool is_distinct = named.count > 1 && line->end - line->begin > 2 * line->field_count;

	named.columns = palloc(named.count * sizeof(uint32));
	for (uint32 i = 0; i < named.count; i++)
		named.columns[i] = column_named(head, i, &rival);
	segment_advance(&own, line->begin);

	Above above = look_above(head, (Lines){text, reading->rest}, own.begin, &named);
	bool is_complete = names_every_column(head->columns, &named);
	bool is_header = is_preamble(&above, is_complete);

	pfree(named.columns);
	(void) line_split(line, text, own);
	if (!is_header && !(is_complete && is_distinct))
		return false;
	*reading = (Reading){.fit = FIT_NAMES,
						 .rest = reading->rest,
						 .header = own.begin,
						 .is_doubtful = !is_header,
						 .titles = above.lines,
						 .empty_rows = above.empty};
	return true;
}

/* Returns true if head->line ends the search. A first line with one name may yet be outdone. */
static bool
look_for_names(Head *head, const char *text, Reading *reading, bool is_first)
{
	bool is_top = head->line.begin == reading->rest.begin;
	bool needs_one = head->columns->field_columns == 1;
	uint32 field;
	uint32 column;

	if (!is_first && !needs_one && head->line.filled_count < 2)
		return false;

	int names = count_names(head, &field, &column);

	if (names == 2 || (names == 1 && needs_one && !is_top))
		return try_header(head, text, reading);
	if (names == 1 && is_top && is_header_by_one_name(head, field, column))
		return try_header(head, text, reading) && needs_one;
	if (names == 1 && is_top)
		reading->named_in_data = head->columns->shape->columns[column].name;
	return false;
}

/* Looks at the first lines. head_try_delimiter() has split the first of them. */
static HeadStatus
find_header(Head *head, const char *text, bool may_wait, Reading *reading)
{
	bool wants_names = head->style->header == HEADER_AUTO || head->style->header == HEADER_TRUE;
	const FieldMap *by_position = &head->columns->by_position;
	Line *line = &head->line;
	Segment rest = reading->rest;
	bool is_first = true;

	for (int i = 0, rows = 0; i < HEADER_LINES && line->status == LINE_WHOLE; i++)
	{
		if (!line->is_comment && !line->is_empty)
		{
			bool is_ragged = line->dialect.ragged == RAGGED_TRUE;

			if (reading->fit == FIT_NONE && (is_first || is_ragged) &&
				(by_position->count > 0 ? has_count_of(line, by_position) : line->field_count > 1))
				reading->fit = FIT_COUNT;
			if (wants_names ? look_for_names(head, text, reading, is_first)
							: reading->fit == FIT_COUNT || !is_ragged)
				break;
			rows += line_likeness(head, by_position, by_position->count) >= LIKE_TEXT_ROW;
			if (rows == MAX_ROWS_ABOVE || (may_wait && (rows > 0 || line->filled_count > 1)))
				break;
			is_first = false;
		}
		segment_advance(&rest, line->limit);
		if (line_split(line, text, rest) == LINE_CUT && may_wait)
			return HEAD_CUT;
	}
	return HEAD_READ;
}

static HeadStatus
read_with(Head *head, Lines lines, bool may_wait, char delimiter, Reading *reading)
{
	*reading = (Reading){.rest = lines.segment, .header = NONE};
	if (head_try_delimiter(head, lines.text, &reading->rest, delimiter) == HEAD_CUT)
		return may_wait ? HEAD_CUT : HEAD_READ;
	return find_header(head, lines.text, may_wait, reading);
}

/* The usual delimiter, unless exactly one of the others fits better. */
HeadStatus
header_find(Head *head, Lines lines, bool may_wait, Reading *chosen)
{
	if (read_with(head, lines, may_wait, head->delimiter, chosen) == HEAD_CUT)
		return HEAD_CUT;
	if (!head->style->csv || head->knows_delimiter || chosen->fit == FIT_NAMES)
		return HEAD_READ;

	Reading best = *chosen;
	bool is_tied = false;

	if (chosen->fit == FIT_COUNT && lines.segment.size > MAX_RIVAL_SIZE)
	{
		lines.segment.size = MAX_RIVAL_SIZE;
		lines.segment.flags &= ~SEGMENT_ENDS;
		may_wait = false;
	}
	for (const char *other = ";\t|"; *other != '\0'; other++)
	{
		Reading reading;

		if (style_refuses_delimiter(head->style, *other) != NULL)
			continue;
		if (read_with(head, lines, may_wait, *other, &reading) == HEAD_CUT)
			return HEAD_CUT;

		/* Any line is one field with some delimiter, so one column needs a header at the top. */
		if (head->columns->by_position.count == 1 && reading.header != lines.segment.begin)
			continue;
		if (reading.fit >= best.fit)
			is_tied = reading.fit == best.fit;
		if (reading.fit > best.fit)
			best = reading;
	}
	if (is_tied)
		return HEAD_READ;
	*chosen = best;
	return HEAD_READ;
}
