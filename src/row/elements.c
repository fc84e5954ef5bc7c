/* Finds the elements in the text of an array or a range. */
#include "postgres.h"

#include "miscadmin.h"

#include "row/elements.h"

static bool
is_punctuation(const ElementCursor *cursor, char c)
{
	return strchr(cursor->is_range ? "{},[]()" : "{},", c) != NULL;
}

bool
element_next(ElementCursor *cursor, StringInfo element)
{
	const char *text = cursor->text;
	uint32 at = cursor->end;
	bool is_quoted;

	do
	{
		CHECK_FOR_INTERRUPTS();
		while (at < cursor->length &&
			   (is_punctuation(cursor, text[at]) || isspace((unsigned char) text[at])))
			at++;
		if (at >= cursor->length)
			return false;
		cursor->begin = at;
		is_quoted = text[at] == '"';
		resetStringInfo(element);
		for (at += is_quoted; at < cursor->length && text[at] != '"' &&
							  (is_quoted || !is_punctuation(cursor, text[at]));
			 at++)
		{
			at += text[at] == '\\' && at + 1 < cursor->length;
			appendStringInfoCharMacro(element, text[at]);
		}
		at += is_quoted && at < cursor->length;
		while (!is_quoted && element->len > 0 &&
			   isspace((unsigned char) element->data[element->len - 1]))
			element->data[--element->len] = '\0';
	} while (!is_quoted && pg_strcasecmp(element->data, "NULL") == 0);
	cursor->end = at;
	return true;
}

void
element_append(StringInfo literal, const char *element)
{
	appendStringInfoChar(literal, '"');
	for (; *element != '\0'; element++)
	{
		if (*element == '"' || *element == '\\')
			appendStringInfoChar(literal, '\\');
		appendStringInfoCharMacro(literal, *element);
	}
	appendStringInfoChar(literal, '"');
}
