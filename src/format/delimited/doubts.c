/* Looks through the rows of a document's sample for what could be read in two ways. */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "format/delimited/doubts.h"
#include "format/delimited/sniff.h"
#include "kernels/delimited/signs.h"

/* So many rows show whether a field holds numbers or dates. */
#define JUDGED_ROWS 100

/* A column of figures may have one other value among this many. */
#define FIGURES_PER_STRAY 10

/* What stands under one of the first line's fields. */
typedef struct Under
{
	char *word; /* the field itself, or NULL if it is no word */
	int figures;
	int strays;
} Under;

static bool
is_sound(const Head *head)
{
	return head->line.used_count <= head->map.count && head->line.field_count >= head->map.count;
}

/* The column that a field goes to, or NULL. */
static const Column *
column_of(const Head *head, uint32 field)
{
	const Shape *shape = head->columns->shape;
	uint32 column = head->map.columns[field];

	return column < (uint32) shape->column_count ? &shape->columns[column] : NULL;
}

static bool
is_header_again(const Head *head)
{
	const Line *line = &head->line;

	return head->header_size > 0 &&
		   repeats_header((const u8 *) line->text + line->begin, line->end - line->begin,
						  (const u8 *) head->header, head->header_size, (u8) head->delimiter,
						  line->dialect);
}

static bool
refuse(Head *head, uint32 offset, Problem problem)
{
	head->problem = problem;
	head->problem.offset = offset;
	return false;
}

/* The fields of head->line, if it has only words and no type would refuse them. Otherwise NULL. */
static Under *
take_words(Head *head)
{
	Under *under = palloc0(head->map.count * sizeof(Under));

	for (uint32 i = 0; i < head->map.count; i++)
	{
		TextKind kind = line_field_kind(&head->line, i);
		const Column *column = column_of(head, i);

		if (kind == TEXT_MISSING)
			continue;
		if (kind != TEXT_WORDS ||
			(column != NULL && !column->is_string && !head->style->sets_nulls))
			return NULL;
		under[i].word = clip_value(head->line.value.data, head->line.value.len);
	}
	return under;
}

bool
check_first_row(Head *head, Lines rows)
{
	Line *line = &head->line;
	bool has_line;

	/* Titles may stand above it. */
	for (int i = 0; (has_line = line_next(line, rows.text, &rows.segment)) && i < HEADER_LINES; i++)
		if (is_sound(head) && line->filled_count >= Min(head->map.count, 2))
			break;

	uint32 first = line->begin;
	Under *under = has_line && is_sound(head) ? take_words(head) : NULL;

	if (under == NULL)
		return true;
	for (int row = 0; row < JUDGED_ROWS && line_next(line, rows.text, &rows.segment); row++)
		for (uint32 i = 0; i < Min(head->map.count, line->field_count); i++)
			if (under[i].word != NULL && under[i].strays <= JUDGED_ROWS / FIGURES_PER_STRAY)
			{
				TextKind kind = line_field_kind(line, i);

				under[i].figures += kind == TEXT_NUMBER || kind == TEXT_DATE;
				under[i].strays += kind == TEXT_WORDS;
			}
	for (uint32 i = 0; i < head->map.count; i++)
		if (under[i].figures > 0 && under[i].figures >= under[i].strays * FIGURES_PER_STRAY)
			return refuse(
				head, first,
				problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
							 psprintf("the first row looks like a header: \"%s\" stands above "
									  "numbers or dates, and names no column",
									  under[i].word),
							 "Set the option \"header\" to \"ignore\" to skip the line, or to "
							 "false to read it as a row. \"headings\" maps fields by name."));
	return true;
}

static bool
may_have_fraction(Head *head, uint32 field)
{
	const Column *column = column_of(head, field);

	return line_field_kind(&head->line, field) == TEXT_NUMBER &&
		   (column == NULL ||
			(column->type != INT2OID && column->type != INT4OID && column->type != INT8OID));
}

/* Whether the first rows have the right number of fields, with commas only inside numbers. */
static bool
has_decimal_commas(Head *head, Lines rows)
{
	Line *line = &head->line;
	bool has_comma = false;

	for (int row = 0; row < JUDGED_ROWS && line_next(line, rows.text, &rows.segment); row++)
	{
		if (!is_sound(head))
			return false;
		for (uint32 i = 0; i < head->map.count; i++)
		{
			LineField field = line->fields[i];

			if (memchr(line->text + field.begin, ',', field.end - field.begin) == NULL)
				continue;
			if (!may_have_fraction(head, i))
				return false;
			has_comma = true;
		}
	}
	return has_comma;
}

bool
check_delimiter(Head *head, Lines rows)
{
	if (head->knows_delimiter || head->delimiter != ',')
		return true;
	for (const char *other = ";\t"; *other != '\0'; other++)
	{
		rows.segment.delimiter = (uint8) *other;
		if (style_refuses_delimiter(head->style, *other) == NULL && has_decimal_commas(head, rows))
			return refuse(head, rows.segment.begin,
						  problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
									   "the commas may separate fields, or belong to numbers",
									   psprintf("Set the option \"delimiter\" to \"%s\" or \",\".",
												*other == ';' ? ";" : "\\t")));
	}
	return true;
}

bool
check_apostrophes(Head *head)
{
	const Line *line = &head->line;

	if (head->style->is_quote_given || head->style->dialect.quoting == QUOTING_BACKSLASHES ||
		line->used_count == 0)
		return true;
	for (uint32 i = 0; i < Min(line->used_count, MAX_FIELDS); i++)
	{
		LineField field = line->fields[i];

		while (field.begin < field.end && line->text[field.begin] == ' ')
			field.begin++;
		if (field.end - field.begin < 2 || line->text[field.begin] != '\'' ||
			line->text[field.end - 1] != '\'')
			return true;
	}
	return refuse(head, line->begin,
				  problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
							   "the headings stand in apostrophes, which may be the file's quotes",
							   "Set the option \"quote\" to \"'\", or to \"\\\"\" or \"\" if "
							   "apostrophes are data."));
}

bool
check_backslashes(Head *head, Lines rows)
{
	uint32 escape;

	if (head->style->is_format_given ||
		settled_dialect(head->style->dialect, head->flags).quoting != QUOTING_NONE)
		return true;

	uint32 kinds = sniff_backslashes(head->style, rows.text, rows.segment, &escape);

	if (kinds == BACKSLASHES_OF_COPY)
		return refuse(head, escape, copy_format_problem());
	if (!(kinds & BACKSLASH_OTHER) && !(rows.segment.flags & SEGMENT_ENDS))
		head->flags |= SEGMENT_WATCHES_BACKSLASHES;
	return true;
}

static bool
is_bare_na(const Line *line, uint32 field)
{
	LineField place = line->fields[field];

	return place.end - place.begin == 2 && memcmp(line->text + place.begin, "NA", 2) == 0;
}

bool
check_bare_na(Head *head, Lines rows)
{
	Line *line = &head->line;
	const Column *column = NULL;
	uint32 offset = NONE;

	if (head->style->is_null_given ||
		memmem(rows.text + rows.segment.begin, rows.segment.size, "NA", 2) == NULL)
		return true;
	while (line_next(line, rows.text, &rows.segment))
		for (uint32 i = 0; i < Min(head->map.count, line->field_count); i++)
		{
			if (line_field_is_quoted(line, i))
				continue;
			if (line_field_kind(line, i) == TEXT_WORDS)
				return true;
			if (column == NULL && is_bare_na(line, i) && column_of(head, i) != NULL &&
				column_of(head, i)->is_string)
			{
				column = column_of(head, i);
				offset = line->begin;
			}
		}
	return column == NULL ||
		   refuse(
			   head, offset,
			   problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
							psprintf("NA in column \"%s\" may be a missing value, since all other "
									 "text stands in quotes",
									 column->name),
							"Set the option \"null\" to \"NA\", or to \"\" to keep it as text."));
}

uint32
find_width(Head *head, Lines rows, uint32 fallback)
{
	uint32 width = NONE;

	if (head->style->dialect.ragged == RAGGED_TRUE ||
		head->style->dialect.quoting == QUOTING_BACKSLASHES)
		return head->map.count;
	while (width > head->map.count && line_next(&head->line, rows.text, &rows.segment))
		if (is_sound(head) && !is_header_again(head))
			width = Min(width, head->line.field_count);
	return width != NONE ? width : fallback;
}
