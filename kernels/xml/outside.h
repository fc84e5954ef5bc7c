/* What stands outside the root elements: blank space, comments, instructions, declarations. */
#ifndef KERNELS_XML_OUTSIDE_H
#define KERNELS_XML_OUTSIDE_H

#include "kernels/xml/markup.h"

/*
 * Reads ` name = "value"` at *at, and returns where the value begins, with *at after its quote.
 * Returns 0 and leaves *at alone if something else stands there.
 */
FUNCTION u32
pseudo_attribute(GLOBAL const u8 *text, u32 *at, u32 limit, CONSTANT char *name, u32 length)
{
	u32 here = skip_blanks(text, *at, limit);

	if (here == *at || !looking_at(text, here, name))
		return 0;
	here = skip_blanks(text, here + length, limit);
	if (text[here] != '=')
		return 0;
	here = skip_blanks(text, here + 1, limit);

	u8 quote = text[here];
	u32 value = ++here;

	while (here < limit &&
		   (is_letter(text[here]) || is_digit(text[here]) || NAME_IGNORES(text[here])))
		here++;
	if (here >= limit || (quote != '"' && quote != '\'') || text[here] != quote)
		return 0;
	*at = here + 1;
	return value;
}

/* The fault of the declaration whose "?>" is at `closer`: FAULT_ENCODING if it is not UTF-8. */
FUNCTION u32
declaration_fault(GLOBAL const u8 *text, u32 begin, u32 closer)
{
	u32 at = begin + 5;
	u32 value = pseudo_attribute(text, &at, closer, "version", 7);
	u32 fault = NONE;

	if (value == 0 || at < value + 4 || !looking_at(text, value, "1."))
		return FAULT_DECLARATION;
	for (u32 i = value + 2; i < at - 1; i++)
		if (!is_digit(text[i]))
			return FAULT_DECLARATION;
	value = pseudo_attribute(text, &at, closer, "encoding", 8);
	if (value != 0 && !is_letter(text[value]))
		return FAULT_DECLARATION;
	if (value != 0 && (at != value + 6 || !looking_at(text, value + 3, "-8") ||
					   ((load64(text + value) & 0xFFFFFF) | 0x202020) != WORD3('u', 't', 'f')))
		fault = FAULT_ENCODING;
	value = pseudo_attribute(text, &at, closer, "standalone", 10);
	if (value != 0 && !(at == value + 4 && looking_at(text, value, "yes")) &&
		!(at == value + 3 && looking_at(text, value, "no")))
		return FAULT_DECLARATION;
	return skip_blanks(text, at, closer) == closer ? fault : FAULT_DECLARATION;
}

/* Judges the markup at `at`, which is no start tag, and returns its fault or NONE. */
INLINE u32
outside_markup_fault(GLOBAL const u8 *text, u32 at, u32 end, u32 *state, bool strict, bool trusted)
{
	u32 before = *state;

	if (before == OUTSIDE_START)
		*state = OUTSIDE_PROLOG;
	if (!looking_at(text, at, "<?xml") || !(is_blank(text[at + 5]) || text[at + 5] == '?'))
		return NONE;
	if (before == OUTSIDE_PROLOG || (before == OUTSIDE_EPILOG && strict))
		return FAULT_DECLARATION_PLACE;
	*state = OUTSIDE_PROLOG;

	/* The backend has dealt with the encoding that a document's first declaration names. */
	u32 fault = declaration_fault(text, at, end - 2);

	return fault == FAULT_ENCODING && (trusted || before == OUTSIDE_START) ? NONE : fault;
}

/*
 * Walks from `at` to the next root element, the end of the part or the view's stop. Malformed
 * markup ends the walk: xml_parse reports that.
 */
FUNCTION void
walk_outside(GLOBAL const u8 *text, u32 at, u32 state, GLOBAL const XmlPart *parts, u32 number,
			 GLOBAL XmlStatus *status, const XmlView *view)
{
	GLOBAL const XmlPart *part = &parts[number];
	u32 fault = NONE;

	while (fault == NONE)
	{
		u32 next = skip_blanks(text, at, part->end);

		if (next > at && next <= view->stop && state == OUTSIDE_START && view->strict)
			state = OUTSIDE_PROLOG;
		at = next;

		/* Files that were joined with cat keep their byte order marks. */
		if (state == OUTSIDE_EPILOG && !view->strict && at < part->end && text[at] == 0xEF &&
			(at + 3 > part->end ? !part->ends : looking_at(text, at, "\xEF\xBB\xBF")))
			at = MIN(at + 3, part->end);
		else if (at == part->end && part->ends)
		{
			if (state != OUTSIDE_EPILOG)
				ATOMIC_MIN(&status->faults[FAULT_NO_ROOT], number);
			return;
		}
		else if (at == part->end || (at >= view->stop && text[at] == '<'))
		{
			ATOMIC_MIN(&status->outside, state);
			return;
		}
		else if (text[at] != '<' || looking_at(text, at, "<![CDATA["))
			fault = FAULT_OUTSIDE_ROOT;
		else if (text[at + 1] == '?' || looking_at(text, at, "<!--"))
		{
			next = skip_markup(text, at, part->end);
			if (next > part->end)
				return;
			fault =
				outside_markup_fault(text, at, next, &state, view->strict, at < part->trusted_end);
			at = fault == NONE ? next : at;
		}
		else if (state == OUTSIDE_EPILOG && view->strict && text[at + 1] != '/')
			fault = FAULT_SECOND_ROOT;
		else
			return;
	}
	ATOMIC_MIN(&status->faults[fault], at);
}

#endif
