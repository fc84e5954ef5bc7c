/*
 * Finds the header of a document that no table's columns can be held against.
 *
 * A header is text over values that are not. Lines above it are titles only if they plainly are no
 * rows. In doubt a line is a row, which costs names and types but no value.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "api/import/design.h"
#include "api/import/header.h"
#include "format/delimited/line.h"

#define MAX_TITLE_LINES 100

/* A first line with a longer field is more likely a row. */
#define MAX_LIKELY_HEADING 200

#define FIRST_YEAR 1700
#define LAST_YEAR 2200

/* How a line stands to those below it. */
typedef struct Contrast
{
	int over_values; /* fields that are unlike all the values of their column */
	int over_codes;  /* those of them whose column only looks like numbers or dates */
	int values;      /* fields that are no text */
	int years;
	bool recurs; /* one of its texts comes again in its column */
} Contrast;

static const SampleLine *
line_at(const Sample *sample, int number)
{
	return list_nth(sample->lines, number);
}

static bool
is_missing_word(const SampleField *field)
{
	return field->traits == TRAIT_TEXT &&
		   text_kind(field->text, strlen(field->text)) == TEXT_MISSING;
}

static bool
are_same_line(const SampleLine *a, const SampleLine *b)
{
	for (uint32 i = 0; i < a->field_count && a->field_count == b->field_count; i++)
		if (strcmp(a->fields[i].text, b->fields[i].text) != 0)
			return false;
	return a->field_count == b->field_count;
}

/* A line whose numbers are parted by blanks is one field here. */
static bool
is_list_of_numbers(const char *text)
{
	return text[strspn(text, "0123456789.+-eE \t")] == '\0' &&
		   strpbrk(text, "0123456789") != NULL &&
		   strpbrk(text + strspn(text, " \t"), " \t") != NULL;
}

/* Codes such as 007, and dates in doubt, are text to a survey but are no headings either. */
static uint32
family_of(const SampleField *field)
{
	static const uint32 families[] = {TRAITS_OF_NUMBERS, TRAITS_OF_DATES, TRAITS_OF_TIMES,
									  TRAIT_BOOLEAN, TRAIT_UUID};

	for (size_t i = 0; i < lengthof(families); i++)
		if (field->traits & families[i])
			return families[i];
	if (field->traits == 0)
		return 0;
	switch (text_kind(field->text, strlen(field->text)))
	{
		case TEXT_MISSING:
			return 0;
		case TEXT_WORDS:
			return is_list_of_numbers(field->text) ? TRAITS_OF_NUMBERS : TRAIT_TEXT;
		case TEXT_DATE:
			return TRAITS_OF_DATES;
		default:
			return TRAITS_OF_NUMBERS;
	}
}

/* 0 if the field is no year. */
static int
year_in(const SampleField *field)
{
	long year = field->traits == TRAIT_INTEGER ? strtol(field->text, NULL, 10) : 0;

	return year >= FIRST_YEAR && year <= LAST_YEAR ? (int) year : 0;
}

/* Whether the line has several years that ascend or descend. */
static bool
has_run_of_years(const SampleLine *line)
{
	int rises = 0;
	int falls = 0;

	for (uint32 i = 1; i < line->field_count; i++)
	{
		int before = year_in(&line->fields[i - 1]);
		int year = year_in(&line->fields[i]);

		rises += before != 0 && year > before && year <= before + 10;
		falls += year != 0 && year < before && year >= before - 10;
	}
	return (rises > 0) != (falls > 0);
}

/* Compares field `i` of a line with field `i + shift` of the lines below it. */
static void
contrast_field(const Sample *sample, int number, uint32 i, uint32 shift, Contrast *contrast)
{
	const SampleLine *line = line_at(sample, number);
	const SampleField *own = &line->fields[i];
	uint32 family = family_of(own);
	uint32 families = 0;
	uint32 traits = 0;

	CHECK_FOR_INTERRUPTS();
	for (int row = number + 1; row < list_length(sample->lines); row++)
	{
		const SampleLine *other = line_at(sample, row);

		if (other->field_count < Max(sample->width, i + shift + 1))
			continue;

		const SampleField *field = &other->fields[i + shift];
		bool is_same = strcmp(field->text, own->text) == 0;

		if (is_same && line->filled_count > 1 && are_same_line(line, other))
			continue;
		contrast->recurs |= is_same && family == TRAIT_TEXT;
		families |= family_of(field);
		traits |= is_missing_word(field) ? 0 : field->traits;
	}

	bool is_typed = families != 0 && !(families & TRAIT_TEXT);
	bool is_unlike = is_typed && family != 0 && !(families & family) &&
					 (family == TRAIT_TEXT || families == TRAITS_OF_NUMBERS);

	contrast->years += year_in(own) != 0;
	contrast->values += family != TRAIT_TEXT && (family != 0 || is_missing_word(own));
	contrast->over_values += is_unlike;
	contrast->over_codes += is_unlike && (traits & TRAIT_TEXT);
	contrast->over_values += is_typed && year_in(own) != 0 &&
							 (traits & ~CLUE_ANY) == TRAIT_DECIMAL &&
							 contrast->values == contrast->years && line->filled_count > 1;
}

static Contrast
contrast_line(const Sample *sample, int number, uint32 shift)
{
	Contrast contrast = {0};

	for (uint32 i = 0; i < line_at(sample, number)->used_count; i++)
		contrast_field(sample, number, i, shift, &contrast);
	return contrast;
}

/* The most fields that the rows of the usual width use, from one line on. */
static uint32
used_width(const Sample *sample, int first)
{
	uint32 used = 0;

	for (int i = first; i < list_length(sample->lines); i++)
		if (line_at(sample, i)->field_count == sample->width)
			used = Max(used, line_at(sample, i)->used_count);
	return used;
}

/* R writes no heading above the names of its rows. */
static uint32
shift_of(const Sample *sample, int number)
{
	const SampleLine *line = line_at(sample, number);

	return line->field_count + 1 == sample->width && line->used_count == line->field_count &&
		   used_width(sample, number + 1) == sample->width;
}

static bool
stands_over_values(const Sample *sample, int number)
{
	const SampleLine *line = line_at(sample, number);
	Contrast contrast = contrast_line(sample, number, shift_of(sample, number));

	if (contrast.values == contrast.years && has_run_of_years(line))
		return number + 1 == list_length(sample->lines) ||
			   !has_run_of_years(line_at(sample, number + 1));

	/* A row has a word in a column of numbers now and then, but it has numbers too. */
	int over_values = contrast.over_values - (contrast.values > 0 ? contrast.over_codes : 0);

	return over_values > 0 && 2 * over_values + contrast.years > contrast.values;
}

static bool
is_line_of_words(const Sample *sample, int number)
{
	const SampleLine *line = line_at(sample, number);
	Contrast contrast = contrast_line(sample, number, shift_of(sample, number));

	for (uint32 i = 0; i < line->used_count; i++)
		if (strlen(line->fields[i].text) > MAX_LIKELY_HEADING)
			return false;
	return contrast.values == 0 && !contrast.recurs && 2 * line->filled_count >= line->used_count;
}

/* Whether a line has too few fields, or too many empty ones, to be the header of all the rest. */
static bool
is_sparse(const Sample *sample, int number, uint32 width)
{
	const SampleLine *line = line_at(sample, number);
	const SampleLine *next =
		number + 1 < list_length(sample->lines) ? line_at(sample, number + 1) : NULL;

	if (width < 2)
		return false;
	if (line->filled_count < 2)
		return line->field_count < width - shift_of(sample, number) ||
			   line->fields[0].traits != 0 || width > 2;
	if (line->field_count < sample->width && next != NULL && next->field_count < sample->width)
		return true;
	if (line->field_count < sample->width && !shift_of(sample, number))
		return line->used_count < width;
	return line->filled_count + 2 <= width && 3 * line->filled_count <= 2 * width;
}

/* The header's number among the lines, or -1. */
static int
find_header(const Sample *sample, bool *is_a_guess)
{
	HeaderMode mode = sample->style.header;
	int count = Min(list_length(sample->lines), MAX_TITLE_LINES);
	uint32 width = used_width(sample, 0);
	int first = 0;

	if (mode == HEADER_FALSE || mode == HEADER_IGNORE)
		return mode == HEADER_FALSE ? -1 : 0;

	/* A line that is one field short may be R's header, or the last of the titles. */
	int full = 0;

	while (full < count && is_sparse(sample, full, width))
		full++;
	if (full + 1 < count && shift_of(sample, full) && stands_over_values(sample, full + 1))
		full++;
	if (full < count && stands_over_values(sample, full))
		return full;
	while (first < full && first + 1 < count && line_at(sample, first)->filled_count < 2)
		first++;
	if (stands_over_values(sample, first))
		return first;

	/* Below lines that are shorter than any row, a line of words is as good as a first one. */
	if (full < count && full > first && line_at(sample, full - 1)->field_count < sample->width &&
		is_line_of_words(sample, full))
		first = full;
	*is_a_guess = mode == HEADER_AUTO;
	return mode == HEADER_TRUE || is_line_of_words(sample, first) ? first : -1;
}

static char *
trimmed(const char *text)
{
	size_t size = strlen(text += strspn(text, " \t"));

	while (size > 0 && (text[size - 1] == ' ' || text[size - 1] == '\t'))
		size--;
	return pnstrdup(text, size);
}

static void
take_headings(Arrangement *a, const SampleLine *line, uint32 shift)
{
	a->headings = palloc(a->width * sizeof(char *));
	for (uint32 i = 0; i < a->width; i++)
		a->headings[i] = line != NULL && i >= shift && i - shift < line->field_count
							 ? trimmed(line->fields[i - shift].text)
							 : "";
}

/* R quotes all its text, and writes a bare NA for any missing value. */
static bool
is_written_by_r(const Sample *sample, int header)
{
	bool has_na = false;

	for (int row = header; row < list_length(sample->lines); row++)
		for (uint32 i = 0; i < line_at(sample, row)->used_count; i++)
		{
			const SampleField *field = &line_at(sample, row)->fields[i];

			if (!field->is_quoted && (row == header || family_of(field) == TRAIT_TEXT))
				return false;
			has_na |= !field->is_quoted && strcmp(field->text, "NA") == 0;
		}
	return has_na;
}

/* Rows that are wider than the header are errors, unless the caller says that rows are ragged. */
static uint32
row_width(const Sample *sample, int header)
{
	bool takes_any = header < 0 || sample->style.dialect.ragged == RAGGED_TRUE;
	uint32 width = Max(used_width(sample, header + 1), 1);

	if (header >= 0)
		width = Max(width, line_at(sample, header)->used_count + shift_of(sample, header));
	for (int i = header + 1; i < list_length(sample->lines) && takes_any; i++)
		width = Max(width, line_at(sample, i)->used_count);

	/* A last field that is empty here may have values further down. */
	if (header < 0 || line_at(sample, header)->field_count >= sample->width)
		width = Max(width, sample->width);
	return width;
}

Arrangement
find_arrangement(const DocumentHead *head, const Sample *sample)
{
	Arrangement a = {
		.csv = sample->csv, .delimiter = sample->delimiter, .options = sample->options};
	const SampleLine *comment = sample->last_comment;
	int header = find_header(sample, &a.is_header_a_guess);
	bool is_named_in_comment = comment != NULL && comment->filled_count == sample->width &&
							   comment->used_count == sample->width && sample->width > 1;

	if (is_named_in_comment && a.is_header_a_guess)
		header = -1;

	const SampleLine *first = line_at(sample, Max(header, 0));
	int64 skip = count_line_breaks(head->text, 0, first->begin);

	a.has_header = header >= 0;
	a.is_header_a_guess &= a.has_header;
	a.width = row_width(sample, header);
	a.title_size = first->begin;
	a.header_limit = first->limit;
	take_headings(&a,
				  a.has_header          ? first
				  : is_named_in_comment ? comment
										: NULL,
				  a.has_header ? shift_of(sample, header) : 0);
	a.options = options_with(a.options, "header", a.has_header ? "\"ignore\"" : "false");

	/* A row further down might begin with # too, so comments at the top are skipped by number. */
	if (sample->guesses_comments && !sample->has_late_comments)
		a.options = options_without(a.options, "comment");
	if (skip > 0)
		a.options = options_with(a.options, "skip", psprintf("%lld", (long long) skip));
	if (a.csv)
		a.options = options_with(a.options, "delimiter", json_string(pnstrdup(&a.delimiter, 1)));
	if (a.has_header && !has_option(a.options, "null") && is_written_by_r(sample, header))
		a.options = options_with(a.options, "null", a.csv ? "[\"\", \"NA\"]" : "\"NA\"");
	return a;
}
