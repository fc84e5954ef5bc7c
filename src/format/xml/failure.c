/* Puts into words what the kernels report as codes and offsets. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/settings.h"
#include "format/xml/scanner.h"

#define HINT_ENCODING "If the text is not in UTF-8, name its encoding with the option \"encoding\"."
#define HINT_INVALID_CHARS "The option {\"invalid_chars\": \"replace\"} turns it into U+FFFD."

static uint32
name_end(const Window *window, uint32 at)
{
	const char *text = window->text;

	while (at < window->end && (IS_HIGHBIT_SET(text[at]) || isalnum((unsigned char) text[at]) ||
								text[at] == ':' || NAME_IGNORES(text[at])))
		at++;
	return at;
}

char *
quotable_name(const Window *window, uint32 offset)
{
	return clip_value(window->text + offset, name_end(window, offset) - offset);
}

static void
fail_at(Scanner *s, const Part *part, uint32 offset, Problem problem)
{
	s->has_failed = true;
	s->is_at_foreign_root = false;
	s->problem = problem;
	s->problem.offset = offset;
	s->problem.where = window_locate_in(s->window, part, offset);
}

void
fail_at_offset(Scanner *s, uint32 offset, Problem problem)
{
	fail_at(s, window_part(s->window, offset), offset, problem);
}

static Problem
malformed(const char *message, const char *hint)
{
	return problem_make(ERRCODE_INVALID_XML_DOCUMENT, message, hint);
}

static Problem
past_limit(const char *what, int limit)
{
	return problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
						psprintf("%s (the limit is %d)", what, limit), NULL);
}

static Problem
reference_problem(const Window *window, uint32 at)
{
	const char *text = window->text;
	uint32 end = name_end(window, at + 1);

	if (end > at + 1 && end < window->end && text[end] == ';' &&
		!isdigit((unsigned char) text[at + 1]))
		return malformed(
			psprintf("entity \"%s\" is not defined", quotable_name(window, at + 1)),
			"The option \"dtd\" can define it, and \"html_entities\" adds those of HTML.");
	if (at + 1 < window->end && text[at + 1] == '#' &&
		name_end(window, at + 2) - at >= XML_MAX_REFERENCE)
		return past_limit("a character reference is too long", XML_MAX_REFERENCE);
	if (at + 1 < window->end && text[at + 1] == '#')
		return malformed("malformed character reference", NULL);
	return malformed("\"&\" does not begin a reference",
					 "In XML, a plain \"&\" is written \"&amp;\".");
}

static Problem
outside_problem(const Scanner *s, const Part *part, uint32 at)
{
	if (source_looks_like_path(s->source))
		return malformed("text stands outside the root element",
						 "To read a file on the server, use gpu_file('...') as the source.");
	if (s->window->text[at] == '\0' || (uint8) s->window->text[at] >= 0xFE)
		return malformed("text stands outside the root element", HINT_ENCODING);
	return malformed(part->offset + (at - part->begin) == 0
						 ? "the document does not begin with \"<\""
						 : "text stands outside the root element",
					 NULL);
}

static Problem
problem_of(const Scanner *s, XmlFault fault, const Part *part, uint32 at)
{
	const Window *window = s->window;
	const char *text = window->text + at;
	const char *open =
		s->status->innermost != NONE ? quotable_name(window, s->status->innermost + 1) : NULL;

	switch (fault)
	{
		case FAULT_CUT_SHORT:
			return malformed("the document ends in the middle of markup", NULL);
		case FAULT_UNCLOSED:
			return malformed(psprintf("the document ends before element \"%s\" is closed",
									  open != NULL ? open : ""),
							 NULL);
		case FAULT_NO_ROOT:
			return malformed("the document has no root element", NULL);
		case FAULT_OUTSIDE_ROOT:
			return outside_problem(s, part, at);
		case FAULT_UTF8:
			return problem_make(
				ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
				psprintf("invalid byte sequence for encoding \"UTF8\": 0x%02x", (uint8) *text),
				HINT_ENCODING);
		case FAULT_CHARACTER:
			return malformed(psprintf("forbidden character U+%04X",
									  utf8_to_unicode((const unsigned char *) text)),
							 HINT_INVALID_CHARS);
		case FAULT_DOCTYPE:
			return malformed("a DOCTYPE is not allowed here", NULL);
		case FAULT_SECOND_ROOT:
			return malformed("the document has a second root element",
							 "The option {\"strict\": false} accepts concatenated documents.");
		case FAULT_TAG:
			return malformed("malformed tag",
							 text[-1] == '<' ? "In XML, a plain \"<\" is written \"&lt;\"." : NULL);
		case FAULT_ATTRIBUTE:
			return malformed("an attribute needs \"=\" and a quoted value", NULL);
		case FAULT_LESS_THAN_IN_VALUE:
			return malformed("\"<\" in an attribute value", "A closing quote may be missing.");
		case FAULT_REPEATED_ATTRIBUTE:
			return malformed(psprintf("attribute \"%s\" is repeated", quotable_name(window, at)),
							 NULL);
		case FAULT_REFERENCE:
			return reference_problem(window, at);
		case FAULT_CHARACTER_REFERENCE:
			return malformed(
				psprintf("forbidden character reference \"&#%s;\"", quotable_name(window, at + 2)),
				HINT_INVALID_CHARS);
		case FAULT_END_TAG:
			return malformed(
				open != NULL
					? psprintf("end tag \"%s\" does not match start tag \"%s\"",
							   quotable_name(window, at + 2), open)
					: psprintf("end tag \"%s\" has no start tag", quotable_name(window, at + 2)),
				NULL);
		case FAULT_CDATA_END:
			return malformed("\"]]>\" outside a CDATA section", NULL);
		case FAULT_COMMENT:
			return malformed("\"--\" within a comment", NULL);
		case FAULT_INSTRUCTION:
			return malformed("malformed processing instruction", NULL);
		case FAULT_DECLARATION_PLACE:
			return malformed("the XML declaration is not at the start of the document", NULL);
		case FAULT_DECLARATION:
			return malformed("malformed XML declaration", NULL);
		case FAULT_ENCODING:
			return malformed("the XML declaration names another encoding than the text before it",
							 NULL);
		case FAULT_NAME_LENGTH:
			return past_limit("a name has too many bytes", XML_MAX_NAME);
		case FAULT_ATTRIBUTE_COUNT:
			return past_limit("an element has too many attributes", XML_MAX_ATTRIBUTES);
		default:
			return past_limit("the nesting depth of elements is too great", XML_MAX_DEPTH);
	}
}

void
fail_malformed(Scanner *s, XmlFault fault, const Part *part, uint32 offset)
{
	fail_at(s, part, offset, problem_of(s, fault, part, offset));
}

void
fail_too_large(Scanner *s, uint32 offset)
{
	fail_at_offset(
		s, offset,
		problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					 psprintf("a record is larger than gpuxml.max_record_size (%d bytes)",
							  gpuxml_max_record_size),
					 "A record is a row, one tag or stretch of text, or what paths need from "
					 "outside the row."));
}

bool
fail_if_too_deep(Scanner *s)
{
	if (s->status->long_climbs <= XML_MAX_LONG_CLIMBS(s->view.node_count))
		return false;
	fail_at(
		s, s->window->parts, s->view.body,
		problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					 psprintf("the paths search too often through more than %d levels of elements",
							  XML_LONG_CLIMB),
					 "In a document this deep, use steps to children and to the parent."));
	return true;
}

static Problem
late_problem(const PathLabel *label, bool is_second)
{
	if (is_second)
		return problem_make(ERRCODE_CARDINALITY_VIOLATION,
							psprintf("more than one value for column \"%s\"", label->column),
							"This second value comes after a row that took the first.");
	return problem_make(
		ERRCODE_PROGRAM_LIMIT_EXCEEDED,
		psprintf("%s comes after its row, in an element that is larger than gpuxml.max_record_size "
				 "or than gpuxml.max_device_memory allows",
				 label->column != NULL ? psprintf("a value for column \"%s\"", label->column)
									   : "a value that the row path depends on"),
		NULL);
}

void
fail_in_paths(Scanner *s)
{
	const XmlStatus *status = s->status;
	uint32 tables = s->layout.table_count;

	if (fail_if_too_deep(s))
		return;
	if (status->foreign_root == status->cut)
	{
		fail_at_offset(s, status->cut, problem_make(0, NULL, NULL));
		s->is_at_foreign_root = true;
	}
	else if (status->too_large == status->cut)
		fail_too_large(s, status->cut);
	else if (status->too_many == status->cut)
		fail_at_offset(
			s, status->cut,
			problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "too many siblings to count", NULL));
	else if (status->late != NONE)
		for (uint32 i = 0; !s->has_failed && i < s->program->column_count + tables; i++)
		{
			const uint32 *tally = scanner_tally(s, tables + i);

			if (tally[TALLY_SECOND_MATCH] == status->late || tally[TALLY_TOO_LATE] == status->late)
				fail_at_offset(s, status->late,
							   late_problem(&s->program->labels[i],
											tally[TALLY_SECOND_MATCH] == status->late));
		}
}
