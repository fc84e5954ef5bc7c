/* What to tell the user about a number or a date that was refused, or that is in doubt. */
#include "postgres.h"

#include "common/string.h"

#include "row/hints.h"
#include "row/number_text.h"
#include "row/text_clues.h"

/* A hint looks no further into a value than the message shows. */
#define HINTED_LENGTH 100

#define DATE_ORDER_HINT "Set the option \"date_order\" to \"DMY\", \"MDY\" or \"YMD\"."
#define DECIMAL_HINT "Set the option \"decimal\" to \".\" or \",\"."

static const char *const style_words[] = {
	[STYLE_POINT] = "with a decimal point",
	[STYLE_COMMA] = "with a decimal comma",
	[STYLE_MDY] = "month first",
	[STYLE_DMY] = "day first",
	[STYLE_YMD] = "year first",
};

static int
sqlstate_for(const ColumnType *type)
{
	return holds_dates(type) ? ERRCODE_INVALID_DATETIME_FORMAT
							 : ERRCODE_INVALID_TEXT_REPRESENTATION;
}

Problem
doubt_problem(const ColumnType *type, const char *text, uint32 length)
{
	bool is_date = holds_dates(type);
	Problem problem = problem_make(sqlstate_for(type),
								   psprintf("\"%s\" can be read as more than one %s",
											clip_value(text, length), is_date ? "date" : "number"),
								   is_date ? DATE_ORDER_HINT : DECIMAL_HINT);

	problem.detail = is_date ? "The other dates do not settle the order of day, month and year."
							 : "The other numbers do not settle whether the mark is a decimal "
							   "point or separates thousands.";
	return problem;
}

static Problem
contradiction(const ColumnType *type, ColumnStyle style, ColumnStyle in_effect, const char *text,
			  uint32 length)
{
	const char *values = holds_dates(type) ? "dates" : "numbers";
	Problem problem = problem_make(
		sqlstate_for(type),
		psprintf("\"%s\" cannot be read %s", clip_value(text, length), style_words[in_effect]),
		psprintf("%s Values that do not fit it are then bad values.",
				 holds_dates(type) ? DATE_ORDER_HINT : DECIMAL_HINT));

	problem.detail = psprintf(
		style == STYLE_OPEN ? "The document's first megabyte did not settle how its %s are spelled."
							: "That is how other %s of the document are spelled.",
		values);
	return problem;
}

static const char *
number_hint(const ColumnType *type, uint32 clues, const char *text)
{
	bool has_marks = strpbrk(text, ",.' ") != NULL;

	if (strncmp(text, MINUS_SIGN, strlen(MINUS_SIGN)) == 0)
		return NULL;
	if (strpbrk(text, "$%(") != NULL || !pg_is_ascii(text))
		return "To read a currency sign or a unit, give the column a pattern in the option "
			   "\"formats\". A decimal comma then needs \"decimal\" too.";
	if (text[strspn(text, "0123456789+-,.' ")] != '\0' || *text == '\'')
		return NULL;
	if (text[strlen(text) - 1] == '-')
		return "To read a sign after the number, give the column a pattern that ends in MI in the "
			   "option \"formats\".";
	if (!has_marks)
		return NULL;
	if (clues & CLUE_POINT_DOUBT)
		return "If the point separates thousands, set the option \"decimal\" to \",\".";
	if (type->entry->family == FAMILY_INTEGER &&
		strcspn(text, ",.") == strspn(text, "0123456789+-") &&
		strpbrk(text + strcspn(text, ",.") + (strpbrk(text, ",.") != NULL), ",.") == NULL)
		return "An integer column takes no fraction, other than zeros.";
	return "Groups must have three digits. The option \"formats\" reads other spellings.";
}

bool
explain_refusal(Problem *problem, const ColumnType *type, const ValueOptions *options,
				ColumnStyle style, const char *text, uint32 length)
{
	if (type->pattern != NULL && problem->hint == NULL)
		problem->hint =
			psprintf("The column's pattern in the option \"formats\" is \"%s\".%s", type->pattern,
					 type->entry->family == FAMILY_DATE || type->entry->family == FAMILY_NONE
						 ? ""
						 : " It needs a place for every digit and for the sign, and a decimal "
						   "comma needs the option \"decimal\".");
	if (!type->is_styled)
		return false;

	ColumnStyle in_effect = style_in_effect(type, style, text, length);
	uint32 clues = text_clues(type, options, text, length);

	if ((clues & CLUE_NOT(in_effect)) && type->style == STYLE_OPEN)
	{
		*problem = contradiction(type, style, in_effect, text, length);
		return true;
	}

	char *start = pnstrdup(text, Min(length, HINTED_LENGTH));

	if (clues & CLUE_NOT(in_effect))
		problem->hint =
			psprintf("The column is read %s. Check the option \"%s\".", style_words[in_effect],
					 holds_dates(type) ? "date_order" : "decimal");
	else if (problem->sqlstate == ERRCODE_DATETIME_FIELD_OVERFLOW && length == 8 &&
			 strspn(start, "0123456789") == length)
		problem->hint = "Eight digits are read year first. To read another order, give the column "
						"a pattern such as DDMMYYYY in the option \"formats\".";
	else if (problem->sqlstate == ERRCODE_DATETIME_FIELD_OVERFLOW)
		problem->hint = NULL; /* PostgreSQL's points to DateStyle, but no order reads this value */
	else if (problem->sqlstate != sqlstate_for(type) || type->container != CONTAINER_NONE ||
			 strpbrk(start, "0123456789") == NULL)
		return false;
	else if (holds_dates(type))
		problem->hint =
			"To read another spelling, give the column a pattern in the option \"formats\".";
	else
		problem->hint = number_hint(type, clues, start);
	return false;
}
