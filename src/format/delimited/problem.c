/* Messages about bad lines. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "format/delimited/problem.h"

#define QUOTE_HINT                                                                                 \
	"Inside quotes, a quote must be doubled or follow the character in the option \"escape\". "    \
	"If quotes are data, set \"quote\" to \"\"."

bool
find_bad_bytes(const char *text, uint32 begin, uint32 end, Problem *into)
{
	uint32 at = begin + pg_encoding_verifymbstr(PG_UTF8, text + begin, (int) (end - begin));
	StringInfoData message;

	if (at == end)
		return false;

	uint32 length = Min((uint32) pg_utf_mblen((const uint8 *) text + at), end - at);

	initStringInfo(&message);
	appendStringInfoString(&message, "invalid byte sequence for encoding \"UTF8\":");
	for (uint32 i = 0; i < length; i++)
		appendStringInfo(&message, " 0x%02x", (uint8) text[at + i]);
	*into = problem_make(
		ERRCODE_CHARACTER_NOT_IN_REPERTOIRE, message.data,
		text[at] == '\0'
			? "Text cannot hold a NUL. If the source is UTF-16, set the option \"encoding\"."
			: "Set the option \"encoding\" to the source's encoding, such as \"WIN1252\".");
	into->offset = at;
	return true;
}

Problem
fatal_problem(const Line *line)
{
	Problem problem;

	if (line->status == LINE_TOO_LONG)
	{
		problem = problem_make(
			ERRCODE_PROGRAM_LIMIT_EXCEEDED,
			psprintf("line is longer than gpuxml.max_record_size (%u bytes)",
					 line->style->dialect.max_record),
			line->open_quote != NONE ? "A quote that opens in this row may not be closed." : NULL);
		problem.offset = line->begin;
	}
	else if (!find_bad_bytes(line->text, line->begin, Min(line->end, line->open_quote), &problem))
	{
		if (line->open_quote == NONE)
			elog(ERROR, "the device refused a line that has no fault");
		problem =
			problem_make(ERRCODE_BAD_COPY_FILE_FORMAT, "quoted field is not closed", QUOTE_HINT);
		problem.offset = line->open_quote;
	}
	return problem;
}

static Problem
ragged_problem(const Line *line, uint32 width)
{
	Problem problem = problem_make(
		ERRCODE_BAD_COPY_FILE_FORMAT,
		psprintf("empty extra fields are in some rows only: this one has %u fields, and others %u",
				 line->field_count, width),
		"Set the option \"ragged\" to true if the extra fields mean nothing, or to false to treat "
		"such rows as bad.");

	problem.detail =
		"A delimiter inside a value may lack its quotes, and have moved the values after it.";
	return problem;
}

static Problem
contradiction(const Line *line, RowFate fate, uint32 width)
{
	switch (fate)
	{
		case FATE_RAGGED:
			return ragged_problem(line, width);
		case FATE_NEEDS_QUOTE:
			return problem_make(
				ERRCODE_BAD_COPY_FILE_FORMAT,
				"this row looks quoted, but the first megabyte was read without quotes",
				"Set the option \"quote\" to \"\\\"\", or to \"\" if quotes are data.");
		case FATE_BREAKS_QUOTES:
			return problem_make(
				ERRCODE_BAD_COPY_FILE_FORMAT,
				"a field has text after its closing quote, in a document that otherwise looks "
				"quoted",
				"Set the option \"quote\" to \"\\\"\", or to \"\" if quotes are data.");
		case FATE_NEEDS_ESCAPE:
			return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
								"this row has a backslash before a quote, and cannot be read as "
								"the first megabyte was",
								"Set the option \"escape\" to \"\\\\\" if backslashes escape "
								"quotes, or else to the quote itself.");
		case FATE_REORDERED_HEADER:
			return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
								"the header comes again, with its headings in another order",
								"Read the files that were joined one by one. If this line is a "
								"row, set the option \"header\" to false and \"skip\" to 1.");
		default:
			elog(ERROR, "the device refused a row for no known reason");
	}
}

Problem
fate_problem(const Line *line, RowFate fate, uint32 width)
{
	if (fate == FATE_UNREADABLE)
		return fatal_problem(line);

	Problem problem = contradiction(line, fate, width);

	problem.offset = line->begin;
	return problem;
}

Problem
copy_format_problem(void)
{
	return problem_make(
		ERRCODE_BAD_COPY_FILE_FORMAT,
		"this may be COPY's text format: it has \\N fields, and its other backslashes are all "
		"COPY's escapes",
		"Set the option \"format\" to \"copy\", or to \"plain\" if backslashes are data.");
}

Problem
late_header_problem(void)
{
	return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
						"this line looks like the header, but the lines above it could be rows",
						"Set the option \"skip\" to pass over them, or \"header\" to false to read "
						"every line as a row.");
}

static bool
line_has(const Line *line, char c)
{
	return memchr(line->text + line->begin, c, line->end - line->begin) != NULL;
}

static char *
field_count_hint(const Line *line, uint32 expected)
{
	bool is_plain = line->dialect.quoting == QUOTING_NONE;

	if (line->field_count == 1)
		for (const char *other = "\t;|,"; *other != '\0'; other++)
			if (line_has(line, *other))
				return psprintf("If fields are separated by \"%s\", set the option \"delimiter\".",
								*other == '\t' ? "\\t" : pnstrdup(other, 1));
	if (is_plain && line_has(line, '"'))
		return "Quotes are data unless the option \"quote\" is set.";
	if (expected == 1 && line->field_count > 1 && line->text[line->fields[0].end] == ',')
		return "If commas belong to the values, set the option \"delimiter\" to \";\". The option "
			   "\"fields\" skips unwanted fields.";
	if (line->field_count > expected)
		return "A delimiter inside a value must be quoted or escaped. The option \"fields\" skips "
			   "unwanted fields.";
	return line->field_count > 1
			   ? "If rows may leave out their last fields, set the option \"ragged\"."
			   : "The options \"skip\" and \"comment\" pass over lines that are "
				 "not rows, and on_error \"skip\" drops them.";
}

Problem
row_problem(Line *line, const Shape *shape, const uint32 *columns, uint32 expected, uint32 width)
{
	for (uint32 i = 0; i < Min(line->field_count, expected); i++)
		if (line_decode(line, i) == FIELD_TEXT_AFTER_QUOTE)
			return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
								psprintf("field %u has text after its closing quote: %s", i + 1,
										 clip_value(line->text + line->fields[i].begin,
													line->fields[i].end - line->fields[i].begin)),
								QUOTE_HINT);

	if (line->used_count <= expected && line->field_count >= expected)
		return ragged_problem(line, width);

	uint32 found = line->field_count < expected ? line->field_count : line->used_count;
	char *counts =
		psprintf("expected %u field%s, found %u", expected, expected > 1 ? "s" : "", found);
	char *message = counts;

	if (found > expected)
		message = psprintf("extra data after last expected column: %s", counts);
	for (uint32 i = found; i < expected && message == counts; i++)
		if (columns[i] < (uint32) shape->column_count)
			message = psprintf("missing data for column \"%s\": %s",
							   shape->columns[columns[i]].name, counts);
	return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT, message, field_count_hint(line, expected));
}

Problem
value_problem(Line *line)
{
	Problem problem;

	if (line_decode(line, 0) == FIELD_BAD_BYTES &&
		find_bad_bytes(line->value.data, 0, line->value.len, &problem))
		return problem_make(problem.sqlstate, problem.message,
							"Octal and hexadecimal escapes must spell UTF-8, with no NUL.");
	return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT, "end-of-copy marker is not alone on its line",
						"If backslashes are data, leave out the option \"format\".");
}

void
problem_place(Problem *problem, const Style *style, Location where)
{
	problem->where = where;
	problem->context = psprintf("%s %s", style->csv ? "CSV" : "TSV", location_text(&where));
}
