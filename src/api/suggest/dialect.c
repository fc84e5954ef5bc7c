/*
 * Finds how a sample of TSV or CSV is written.
 *
 * Each candidate is a set of options, and is judged by how many lines it gives the same number of
 * fields.
 */
#include "postgres.h"

#include "api/suggest/dialect.h"

#define JUDGED_LINES 500

/* How the first lines read with some options. */
typedef struct Verdict
{
	uint32 width; /* the commonest number of fields */
	int agreeing;
	int lines;
	bool needs_quotes; /* a quote is doubled, or line 1 has a quoted field */
} Verdict;

Walk *
walk_create(bool csv, Jsonb *options)
{
	Walk *walk = palloc0(sizeof(Walk));

	style_read(&walk->style, NULL, csv, options_begin(options));
	walk->head.style = &walk->style;
	head_init(&walk->head);
	return walk;
}

void
walk_start(Walk *walk, const SampleDocument *document)
{
	Head *head = &walk->head;

	walk->document = document;
	walk->rest = (Segment){.size = document->size, .flags = document->is_whole ? SEGMENT_ENDS : 0};
	head->problem = (Problem){0};
	head_start(head);
	walk->is_over =
		head_skip_preamble(head, document->text, &walk->rest) != HEAD_READ ||
		head_try_delimiter(head, document->text, &walk->rest, head->delimiter) != HEAD_READ;
}

static bool
is_end_marker(const Line *line)
{
	return line->style->dialect.quoting == QUOTING_BACKSLASHES && line->end - line->begin == 2 &&
		   memcmp(line->text + line->begin, "\\.", 2) == 0;
}

Line *
walk_next(Walk *walk)
{
	Line *line = &walk->head.line;

	while (!walk->is_over)
	{
		LineStatus status = line_split(line, walk->document->text, walk->rest);

		if (status == LINE_UNCLOSED || status == LINE_TOO_LONG)
			walk->head.problem = fatal_problem(line);
		walk->is_over = status != LINE_WHOLE || is_end_marker(line) ||
						find_bad_bytes(line->text, line->begin, line->end, &walk->head.problem);
		segment_advance(&walk->rest, line->limit);
		if (!walk->is_over && !line->is_comment)
			return line;
	}
	return NULL;
}

/* The number of fields, or 0 if their quoting is broken. */
static uint32
sound_width(Line *line, Verdict *verdict)
{
	for (uint32 i = 0; i < Min(line->field_count, MAX_FIELDS); i++)
	{
		const char *field = line->text + line->fields[i].begin;

		if (line_decode(line, i) == FIELD_TEXT_AFTER_QUOTE)
			return 0;
		verdict->needs_quotes |=
			field[0] == '"' && (verdict->lines == 0 || strchr(line->value.data, '"') != NULL);
	}
	return line->field_count;
}

static Verdict
judge(bool csv, Jsonb *options, const SampleDocument *document)
{
	Walk *walk = walk_create(csv, options);
	uint32 widths[JUDGED_LINES];
	Verdict verdict = {0};
	Line *line;

	walk_start(walk, document);
	while (verdict.lines < JUDGED_LINES && (line = walk_next(walk)) != NULL)
		if (!line->is_empty)
		{
			widths[verdict.lines] = sound_width(line, &verdict);
			verdict.lines++;
		}
	for (int i = 0; i < verdict.lines; i++)
	{
		int same = 0;

		for (int j = i; j < verdict.lines; j++)
			same += widths[j] == widths[i] && widths[i] > 0;
		if (same > verdict.agreeing || (same == verdict.agreeing && widths[i] > verdict.width))
		{
			verdict.agreeing = same;
			verdict.width = widths[i];
		}
	}
	verdict.lines += walk->head.problem.message != NULL;
	return verdict;
}

/* Of two that do equally well, the comma is the one more likely to stand inside values. */
static void
find_delimiter(Suggestion *suggestion, Walk *walk, const SampleDocument *document)
{
	bool csv = walk->style.csv;
	Jsonb *given = suggestion->options;
	int most = 0;

	walk_start(walk, document);
	if (walk->head.knows_delimiter || !csv)
		return;
	for (const char *c = "\t;|,"; *c != '\0'; c++)
	{
		if (style_refuses_delimiter(&walk->style, *c) != NULL)
			continue;

		Jsonb *options = options_with(given, "delimiter", json_string(pnstrdup(c, 1)));
		Verdict verdict = judge(csv, options, document);

		if (verdict.width > 1 && verdict.agreeing > most)
		{
			most = verdict.agreeing;
			suggestion->options = *c == ',' ? given : options;
		}
	}
}

/* In TSV quotes are data, unless reading them as quotes gives sound lines and is called for. */
static void
find_quotes(Suggestion *suggestion, const Walk *walk, const SampleDocument *document)
{
	if (walk->style.dialect.quoting != QUOTING_NONE || suggestion_has_option(suggestion, "quote") ||
		walk->style.delimiter == '"' || strchr(walk->style.texts, '"') != NULL)
		return;

	Jsonb *options = options_with(suggestion->options, "quote", json_string("\""));
	Verdict plain = judge(false, suggestion->options, document);
	Verdict quoted = judge(false, options, document);
	int plain_misfits = plain.lines - plain.agreeing;
	int quoted_misfits = quoted.lines - quoted.agreeing;

	if (quoted_misfits < plain_misfits ||
		(quoted_misfits == plain_misfits && quoted.lines == plain.lines && quoted.needs_quotes))
		suggestion->options = options;
}

static void
find_padding(Suggestion *suggestion, bool csv, const SampleDocument *document)
{
	Walk *walk = walk_create(csv, suggestion->options);
	Line *line;

	walk_start(walk, document);
	while ((line = walk_next(walk)) != NULL && line->filled_count < 2)
		continue;
	if (line != NULL && !walk->style.is_trim_given && line_is_padded(line))
		suggestion->options = options_with(suggestion->options, "trim", "true");
}

/* A header or a row may begin with # too, so one of the first lines must look like neither. */
static bool
starts_with_comments(bool csv, Jsonb *options, const SampleDocument *document, uint32 width)
{
	Walk *walk = walk_create(csv, options);
	Line *line;

	walk_start(walk, document);
	while (width > 1 && (line = walk_next(walk)) != NULL && line->text[line->begin] == '#')
		if (line->filled_count == 1 || line->field_count != width)
			return true;
	return false;
}

uint32
find_dialect(Suggestion *suggestion, bool csv, const SampleDocument *document)
{
	Jsonb *given = suggestion->options;
	Walk *walk = walk_create(csv, given);

	/* Comments may outnumber the rows, so the dialect is first sought as if they were known. */
	for (bool guesses_comments = !suggestion_has_option(suggestion, "comment");;
		 guesses_comments = false)
	{
		suggestion->options = guesses_comments ? options_with(given, "comment", "\"#\"") : given;
		find_delimiter(suggestion, walk, document);
		find_quotes(suggestion, walk, document);
		find_padding(suggestion, csv, document);

		uint32 width = judge(csv, suggestion->options, document).width;

		if (!guesses_comments)
			return width;
		if (starts_with_comments(csv, options_with(suggestion->options, "comment", "null"),
								 document, width))
		{
			suggestion->notes =
				lappend(suggestion->notes, "Lines that begin with # are taken for comments.");
			return width;
		}
	}
}
