/*
 * Finds how the head of a document of TSV or CSV is written.
 *
 * Each candidate is a set of options, and is judged by how many lines it gives the same number of
 * fields. Quotes and escapes are settled as a load settles them.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "api/import/design.h"
#include "api/import/dialect.h"
#include "format/delimited/head.h"
#include "format/delimited/sniff.h"

#define MAX_SAMPLE_LINES 500

/* Returns NULL if its quoting is broken. */
static SampleLine *
keep_line(Line *line)
{
	uint32 count = Min(line->field_count, MAX_FIELDS);
	SampleLine *kept = palloc(sizeof(SampleLine));

	*kept = (SampleLine){line->begin,
						 line->limit,
						 count,
						 Min(line->used_count, count),
						 line->filled_count,
						 palloc(count * sizeof(SampleField))};
	for (uint32 i = 0; i < count; i++)
	{
		kept->fields[i] = (SampleField){"", 0, line_field_is_quoted(line, i)};
		if (line_field_is_null(line, i))
			continue;
		if (line_decode(line, i) != FIELD_GOOD)
			return NULL;
		enlargeStringInfo(&line->value, BUFFER_SLACK);
		kept->fields[i].text = pstrdup(line->value.data);
		kept->fields[i].traits = traits_of(line->value.data, line->value.len);
	}
	return kept;
}

static bool
is_end_marker(const Line *line)
{
	return line->dialect.quoting == QUOTING_BACKSLASHES && line->end - line->begin == 2 &&
		   memcmp(line->text + line->begin, "\\.", 2) == 0;
}

/* Data sets often give their header as the last of the comments, such as #id<tab>name. */
static SampleLine *
last_comment_before(Line *line, const char *text, Segment rest)
{
	uint32 begin = rest.begin - Min(rest.begin, 2);

	while (begin > 0 && text[begin - 1] != '\n' && text[begin - 1] != '\r')
		begin--;
	if (line->style->dialect.comment_size == 0 ||
		line_split_raw(line, text,
					   (Segment){.begin = begin,
								 .size = rest.begin - begin,
								 .delimiter = rest.delimiter,
								 .flags = SEGMENT_ENDS | (rest.flags & SEGMENT_CR_ENDS_LINES)}) !=
			LINE_WHOLE ||
		!line->is_comment || line->field_count > MAX_FIELDS)
		return NULL;

	SampleLine *kept = palloc(sizeof(SampleLine));

	*kept = (SampleLine){line->begin,        line->limit,
						 line->field_count,  line->used_count,
						 line->filled_count, palloc0(line->field_count * sizeof(SampleField))};
	for (uint32 i = 0; i < line->field_count; i++)
	{
		uint32 from = line->fields[i].begin + (i == 0 ? line->style->dialect.comment_size : 0);

		kept->fields[i].text =
			pnstrdup(text + from, line->fields[i].end - Min(from, line->fields[i].end));
	}
	return kept;
}

static void
split_lines(Sample *sample, Line *line, const char *text, Segment rest)
{
	while (list_length(sample->lines) < MAX_SAMPLE_LINES)
	{
		LineStatus status = line_split(line, text, rest);

		CHECK_FOR_INTERRUPTS();
		if (status == LINE_UNCLOSED || status == LINE_TOO_LONG)
			sample->problem = fatal_problem(line);
		if (status != LINE_WHOLE || is_end_marker(line) ||
			find_bad_bytes(text, line->begin, line->end, &sample->problem))
			return;
		segment_advance(&rest, line->limit);
		sample->has_late_comments |= line->is_comment && sample->lines != NIL;
		if (line->is_comment || line->is_empty)
			continue;

		SampleLine *kept = keep_line(line);

		sample->has_broken_lines |= kept == NULL;
		if (kept != NULL)
			sample->lines = lappend(sample->lines, kept);
	}
}

/* Titles may outnumber the rows of a short file, but they have fewer fields. */
static void
find_width(Sample *sample)
{
	int count = list_length(sample->lines);
	uint64 most = 0;

	for (int i = 0; i < count; i++)
	{
		uint32 width = ((SampleLine *) list_nth(sample->lines, i))->field_count;
		int same = 0;

		for (int j = i; j < count; j++)
			same += ((SampleLine *) list_nth(sample->lines, j))->field_count == width;

		/* Of two that hold as many, one line is more likely at fault than several. */
		uint64 fields = (uint64) width * (same > 1 || count <= 2 ? same : 0) + 1;

		if (fields > most)
		{
			most = fields;
			sample->agreeing = same;
			sample->width = width;
		}
	}
}

static Sample *
read_sample(const DocumentHead *document, bool csv, Jsonb *options)
{
	Sample *sample = palloc0(sizeof(Sample));
	Segment rest = {.size = document->size, .flags = document->is_whole ? SEGMENT_ENDS : 0};
	Head head = {.style = &sample->style};

	sample->csv = csv;
	sample->options = options;
	style_read(&sample->style, NULL, csv, options_begin(options));
	head_init(&head);
	head_start(&head);
	if (head_skip_preamble(&head, document->text, &rest) == HEAD_READ &&
		head_try_delimiter(&head, document->text, &rest, head.delimiter) == HEAD_READ)
	{
		sample->last_comment = last_comment_before(&head.line, document->text, rest);
		rest.flags |= sniff_quoting(&head.line, document->text, rest, 0);
		split_lines(sample, &head.line, document->text, rest);
	}
	else
		sample->problem = head.problem;
	sample->delimiter = head.delimiter;
	sample->style.is_delimiter_given = head.knows_delimiter;
	find_width(sample);
	return sample;
}

/* Of two that do equally well, the comma is the one more likely to stand inside values. */
static Sample *
find_delimiter(const DocumentHead *head, const char *format, Jsonb *options)
{
	char *given = option_string(options_begin(options), "delimiter");
	bool csv = format != NULL ? strcmp(format, "csv") == 0 : given == NULL || given[0] != '\t';
	Sample *usual = read_sample(head, csv, options);
	Sample *best = NULL;

	if (!csv || usual->style.is_delimiter_given)
		return usual;
	for (const char *c = "\t;|,"; *c != '\0'; c++)
	{
		Sample *sample = usual;

		if (style_refuses_delimiter(&usual->style, *c) != NULL)
			continue;
		if (*c == '\t' && format == NULL && !has_option(options, "escape"))
			sample = read_sample(head, false, options);
		else if (*c != ',')
			sample = read_sample(head, true,
								 options_with(options, "delimiter", json_string(pnstrdup(c, 1))));
		if (sample->width > 1 && (best == NULL || sample->agreeing > best->agreeing))
			best = sample;
	}

	/* A list of one column may have such a character in a few of its values. */
	if (best == NULL || (best != usual && usual->width == 1 &&
						 2 * best->agreeing <= list_length(best->lines) && best->agreeing < 3))
		return usual;
	return best;
}

/* A header or a row may begin with # too, so one of the first lines must look like neither. */
static bool
starts_with_comments(const DocumentHead *head, const Sample *with_comments)
{
	Sample *plain = read_sample(head, with_comments->csv,
								options_with(with_comments->options, "comment", "null"));
	ListCell *cell;

	foreach (cell, plain->lines)
	{
		const SampleLine *line = lfirst(cell);

		if (head->text[line->begin] != '#')
			break;
		if (line->filled_count == 1 || line->field_count != with_comments->width)
			return with_comments->width > 1;
	}
	return false;
}

Sample *
sample_best_dialect(const DocumentHead *head, const char *format, Jsonb *options)
{
	/* Comments may outnumber the rows, so the dialect is first sought as if they were known. */
	if (!has_option(options, "comment") && memchr(head->text, '#', head->size) != NULL)
	{
		Sample *sample = find_delimiter(head, format, options_with(options, "comment", "\"#\""));

		sample->guesses_comments = true;
		if (starts_with_comments(head, sample))
			return sample;
	}
	return find_delimiter(head, format, options);
}
