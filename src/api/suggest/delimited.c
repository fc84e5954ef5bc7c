/* Columns for TSV and CSV: the header, the types and how numbers are spelled. */
#include "postgres.h"

#include "access/htup_details.h"

#include "api/suggest/dialect.h"
#include "api/suggest/guess.h"

typedef enum Spelling
{
	SPELLING_GIVEN, /* what the options say, which is plain by default */
	SPELLING_GROUPED,
	SPELLING_DECIMAL_COMMA,
	SPELLING_DECIMAL_COMMA_GROUPED,
	SPELLINGS
} Spelling;

typedef struct Survey
{
	Suggestion *suggestion;
	Walk *walk;
	Sample sample;
	NumberStyle styles[SPELLINGS];
	uint32 width;

	/* The line of the first document that is the header, if there is one. */
	char **headings; /* UTF-8 */
	uint32 heading_count;
	int lines_above;
	uint32 header_begin;
	bool heading_recurs;

	Guess (*guesses)[SPELLINGS]; /* by field, from all lines but that one and those above it */
	uint32 used_width;
	int64 misfits;
	int passed_over; /* documents that begin differently */
} Survey;

static void
note(Survey *survey, char *sentence)
{
	survey->suggestion->notes = lappend(survey->suggestion->notes, sentence);
}

static void
set_option(Survey *survey, const char *key, const char *json)
{
	survey->suggestion->options = options_with(survey->suggestion->options, key, json);
}

static void
raise_if_troubled(const Walk *walk)
{
	Problem problem = walk->head.problem;
	Location where = walk->document->where;

	if (problem.message == NULL)
		return;
	where.line += count_line_breaks(walk->document->text, 0, problem.offset);
	problem_place(&problem, &walk->style, where);
	problem_raise(&problem);
}

/* Finds the line that is the header if any is: line 1, or the first full one under titles. */
static void
find_headings(Survey *survey, const SampleDocument *document)
{
	Walk *walk = survey->walk;
	bool allows_titles = walk->style.header != HEADER_FALSE && walk->style.header != HEADER_IGNORE;
	Line *line;

	walk_start(walk, document);
	while ((line = walk_next(walk)) != NULL && allows_titles && survey->width > 1 &&
		   line->filled_count < 2 && survey->lines_above < HEADER_LINES - 1)
		survey->lines_above++;
	raise_if_troubled(walk);
	if (line == NULL || (survey->lines_above > 0 && line->filled_count < 2))
	{
		survey->lines_above = 0;
		walk_start(walk, document);
		line = walk_next(walk);
	}
	survey->header_begin = line->begin;
	survey->heading_count = line->used_count;
	survey->headings = palloc(survey->width * sizeof(char *));
	for (uint32 i = 0; i < survey->width; i++)
	{
		bool has_text = i < line->field_count && !line_field_is_null(line, i);

		if (has_text)
			(void) line_decode(line, i);
		survey->headings[i] = has_text ? pstrdup(line->value.data) : "";
	}
}

static void
add_value(Survey *survey, uint32 field, const char *value)
{
	bool is_blank = value[strspn(value, " \t\r\n")] == '\0';

	for (int s = 0; s < SPELLINGS; s++)
		survey->guesses[field][s] =
			is_blank && survey->walk->style.values.is_exact
				? GUESS_TEXT
				: guess_add(survey->guesses[field][s], value, &survey->styles[s]);
}

static void
add_row(Survey *survey, Line *line)
{
	if (line->is_empty && !line->style->dialect.keeps_empty_rows)
		return;
	if (line->used_count > survey->width || line->field_count < survey->width)
	{
		survey->misfits += !line->is_empty;
		return;
	}
	survey->used_width = Max(survey->used_width, line->used_count);
	for (uint32 i = 0; i < survey->width; i++)
		if (!line_field_is_null(line, i) && line_decode(line, i) == FIELD_GOOD)
		{
			add_value(survey, i, line->value.data);
			survey->heading_recurs |=
				line->value.len > 0 && strcmp(line->value.data, survey->headings[i]) == 0;
		}
}

static bool
repeats_headings(const Survey *survey, Line *line)
{
	for (uint32 i = 0; i < Min(survey->heading_count, survey->width); i++)
		if (i >= line->field_count || line_decode(line, i) != FIELD_GOOD ||
			strcmp(line->value.data, survey->headings[i]) != 0)
			return false;
	return true;
}

/*
 * Adds the rows of the documents that begin as the first does. The others may have no header, or
 * one in another order; `with_others` takes them for the former.
 */
static void
add_documents(Survey *survey, bool with_others)
{
	ListCell *cell;

	foreach (cell, survey->sample.documents)
	{
		Walk *walk = survey->walk;
		Line *line = NULL;

		walk_start(walk, lfirst(cell));
		for (int i = 0; i <= survey->lines_above; i++)
			line = walk_next(walk);

		bool is_alike =
			foreach_current_index(cell) == 0 || line == NULL || repeats_headings(survey, line);

		if (with_others)
			walk_start(walk, lfirst(cell));
		while ((is_alike || with_others) && (line = walk_next(walk)) != NULL)
			add_row(survey, line);
		raise_if_troubled(walk);
		survey->passed_over += !is_alike && !with_others;
	}
}

static bool
are_headings_distinct(const Survey *survey)
{
	for (uint32 i = 0; i < Min(survey->heading_count, survey->width); i++)
	{
		if (survey->headings[i][0] == '\0' || strlen(survey->headings[i]) >= NAMEDATALEN)
			return false;
		for (uint32 j = 0; j < i; j++)
			if (strcmp(survey->headings[i], survey->headings[j]) == 0)
				return false;
	}
	return survey->heading_count > 0;
}

/* A header is text over values that are not. */
static bool
has_header(Survey *survey)
{
	bool has_value = false;

	if (survey->walk->style.header != HEADER_AUTO)
		return survey->walk->style.header != HEADER_FALSE;
	for (uint32 i = 0; i < survey->width; i++)
	{
		bool is_text = true;
		bool is_over_values = false;

		for (int s = 0; s < SPELLINGS; s++)
		{
			Guess own = guess_add(GUESS_NOTHING, survey->headings[i], &survey->styles[s]);
			Guess below = survey->guesses[i][s];

			is_text &= own == GUESS_TEXT;
			has_value |= own != GUESS_TEXT && own != GUESS_NOTHING;
			is_over_values |= below != GUESS_TEXT && below != GUESS_NOTHING;
		}
		if (is_text && is_over_values)
			return true;
	}
	if (has_value || survey->heading_recurs || !are_headings_distinct(survey))
		return false;
	note(survey, "The first line is taken for a header. If it is a row, set \"header\" to false.");
	return true;
}

static int
count_numbers(const Survey *survey, Spelling spelling)
{
	int count = 0;

	for (uint32 i = 0; i < survey->width; i++)
		count += guess_is_number(survey->guesses[i][spelling]);
	return count;
}

/* 1,5 may be a list and 1,234 may be either, so a spelling is adopted only on good evidence. */
static Spelling
choose_spelling(Survey *survey)
{
	if (suggestion_has_option(survey->suggestion, "decimal") ||
		suggestion_has_option(survey->suggestion, "thousands"))
		return SPELLING_GIVEN;

	Spelling comma = count_numbers(survey, SPELLING_DECIMAL_COMMA_GROUPED) >
							 count_numbers(survey, SPELLING_DECIMAL_COMMA)
						 ? SPELLING_DECIMAL_COMMA_GROUPED
						 : SPELLING_DECIMAL_COMMA;
	int with_groups = count_numbers(survey, SPELLING_GROUPED);
	int with_comma = count_numbers(survey, comma);

	if (Max(with_groups, with_comma) <= count_numbers(survey, SPELLING_GIVEN))
		return SPELLING_GIVEN;
	if (with_groups == with_comma ||
		(with_comma > with_groups && survey->walk->head.delimiter != ';'))
	{
		note(survey, "Numbers with commas are left as text. To convert them, set \"thousands\" or "
					 "\"decimal\" to \",\".");
		return SPELLING_GIVEN;
	}

	Spelling chosen = with_groups > with_comma ? SPELLING_GROUPED : comma;

	if (chosen != SPELLING_GROUPED)
		set_option(survey, "decimal", json_string(survey->styles[chosen].decimal));
	if (survey->styles[chosen].thousands != NULL)
		set_option(survey, "thousands", json_string(survey->styles[chosen].thousands));
	return chosen;
}

/* Whether a load would map each heading to the column that was made from it. */
static bool
headings_find_columns(const Survey *survey)
{
	List *columns = survey->suggestion->columns;
	Shape shape = {.column_count = list_length(columns)};

	shape.columns = palloc0(shape.column_count * sizeof(Column));
	for (int i = 0; i < shape.column_count; i++)
		shape.columns[i].name = ((SuggestedColumn *) list_nth(columns, i))->name;

	Names *names = names_create(&shape);

	for (uint32 i = 0; i < survey->width; i++)
	{
		const char *heading = survey->headings[i];
		uint32 rival;

		if (names_find(names, heading, (int) strlen(heading), &rival) != i || rival != NONE)
			return false;
	}
	return survey->heading_count == survey->width;
}

static void
set_header_options(Survey *survey, const SampleDocument *first)
{
	if (survey->passed_over > 0)
		note(survey, "The documents' headers differ. The columns are those of the first.");
	if (survey->heading_count < survey->width)
		note(survey, "The header is shorter than the rows. Check that the names line up.");
	if (survey->walk->style.header != HEADER_IGNORE && headings_find_columns(survey))
	{
		set_option(survey, "header", "true");
		return;
	}
	if (survey->walk->style.header != HEADER_IGNORE && survey->passed_over > 0)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the documents' headers differ, and do not name every field clearly"),
			errhint("If the fields are in one order all the same, set \"header\" to \"ignore\"."));
	set_option(survey, "header", "\"ignore\"");
	if (survey->lines_above > 0)
		set_option(
			survey, "skip",
			psprintf("%lld", (long long) count_line_breaks(first->text, 0, survey->header_begin)));
}

/* Data sets often give their header as the last of the comments, such as #id<tab>name. */
static void
take_headings_from_comment(Survey *survey, const SampleDocument *first)
{
	Walk *walk = survey->walk;
	Line *line = &walk->head.line;
	uint32 prefix = walk->style.dialect.comment_size;

	for (uint32 i = 0; i < survey->width; i++)
		survey->headings[i] = "";
	walk_start(walk, first);

	Segment last = walk->rest;
	uint32 begin = last.begin - Min(last.begin, 2);

	while (begin > 0 && first->text[begin - 1] != '\n' && first->text[begin - 1] != '\r')
		begin--;
	last.size = last.begin - begin;
	last.begin = begin;
	last.flags |= SEGMENT_ENDS;
	if (prefix == 0 || line_split_raw(line, first->text, last) != LINE_WHOLE || !line->is_comment ||
		line->filled_count != survey->width || line->used_count != survey->width)
		return;
	for (uint32 i = 0; i < survey->width; i++)
		survey->headings[i] = pnstrdup(first->text + line->fields[i].begin,
									   line->fields[i].end - line->fields[i].begin);
}

static void
survey_rows(Survey *survey, bool is_all_rows)
{
	survey->guesses = palloc0(survey->width * sizeof(*survey->guesses));
	survey->misfits = survey->used_width = 0;
	survey->passed_over = 0;
	add_documents(survey, is_all_rows);
}

static Sample
take_sample(Source *source, bool csv, Options *options, uint32 size)
{
	InputOptions input;
	Style style;

	style_read(&style, NULL, csv, options);
	input_options_read(&input, options);
	options_finish(options);
	if (style.has_fields)
		option_error("fields", "left out of a suggestion");

	Sample sample = sample_take(source, &input, size);

	while (sample.documents != NIL && ((SampleDocument *) linitial(sample.documents))->size == 0)
		sample.documents = list_delete_first(sample.documents);
	return sample;
}

static void
refuse_sample(const Survey *survey)
{
	if (survey->sample.documents != NIL)
	{
		walk_start(survey->walk, linitial(survey->sample.documents));
		while (walk_next(survey->walk) != NULL)
			continue;
		raise_if_troubled(survey->walk);
	}
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the sample holds no line to suggest columns from"),
			survey->sample.is_whole ? 0 : errhint("Raise the option \"sample_size\"."));
}

void
delimited_suggest(Suggestion *into, Source *source, bool csv, Options *options, uint32 sample_size)
{
	Survey survey = {
		.suggestion = into,
		.sample = take_sample(source, csv, options, sample_size),
		.styles = {plain_numbers, {".", ","}, {",", NULL}, {",", "."}},
	};
	const SampleDocument *first =
		survey.sample.documents != NIL ? linitial(survey.sample.documents) : NULL;

	survey.width = first != NULL ? find_dialect(into, csv, first) : 0;
	survey.walk = walk_create(csv, into->options);
	if (survey.width == 0)
		refuse_sample(&survey);
	survey.width = Min(survey.width, MaxHeapAttributeNumber + 1);

	const ValueOptions *given = &survey.walk->style.values;

	survey.styles[SPELLING_GIVEN] =
		(NumberStyle){given->decimal != NULL ? given->decimal : ".", given->thousands};
	find_headings(&survey, first);
	survey_rows(&survey, false);

	bool is_headed = has_header(&survey);

	if (is_headed)
		survey.width = Max(Max(survey.used_width, Min(survey.heading_count, survey.width)), 1);
	else
	{
		survey_rows(&survey, true);
		take_headings_from_comment(&survey, first);
		set_option(&survey, "header", "false");
	}

	Spelling spelling = choose_spelling(&survey);
	bool saw_everything = survey.sample.is_whole && survey.passed_over == 0;

	for (uint32 i = 0; i < survey.width; i++)
		suggestion_add_column(into,
							  name_from_text(survey.headings[i], (int) strlen(survey.headings[i])),
							  guess_type(survey.guesses[i][spelling], saw_everything));
	if (is_headed)
		set_header_options(&survey, first);
	if (survey.misfits > 0)
		note(&survey,
			 psprintf("Lines of the sample with another number of fields: %lld. Mend them, "
					  "or set \"on_error\" to \"skip\".",
					  (long long) survey.misfits));
}
