/* The types of columns, from the traits of their values. */
#include "postgres.h"

#include <float.h>

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "api/import/types.h"

/* A value of up to this size stays in its row, and a longer one leaves less behind. */
#define LONGEST_INLINE 24

#define TRAITS_OF_TYPES (~(CLUE_ANY | TRAIT_MISSING | TRAIT_SPACED))

/* A column has the first type that takes all its traits, or else text. */
static const struct
{
	Oid type;
	uint32 traits;
	int width;
} types[] = {
	{INT4OID, TRAIT_INTEGER, 4},
	{INT8OID, TRAIT_INTEGER | TRAIT_BIGINT, 8},
	{FLOAT8OID, TRAIT_EXPONENT, 8}, /* it would round long integers and decimals */
	{NUMERICOID, TRAITS_OF_NUMBERS, 0},
	{DATEOID, TRAIT_DATE, 4},
	{TIMESTAMPOID, TRAIT_DATE | TRAIT_TIMESTAMP, 8},
	{TIMESTAMPTZOID, TRAIT_ZONED, 8},
	{TIMEOID, TRAIT_TIME, 8},
	{INTERVALOID, TRAITS_OF_TIMES, 16},
	{BOOLOID, TRAIT_BOOLEAN, 1},
	{UUIDOID, TRAIT_UUID, 16},
};

/* The columns of one load, while their styles are settled. */
typedef struct Settling
{
	const ImportRequest *request;
	Design *design;
	uint32 doubts;
	uint32 number_clues; /* of all the columns */
	uint32 date_clues;
	bool has_missing;
	List *number_styles; /* of ColumnOption */
	List *date_orders;
} Settling;

/* An index into `types`, or -1 for text. */
static int
narrowest_type(uint32 traits)
{
	if ((traits & TRAITS_OF_TYPES) == 0 ||
		((traits & TRAIT_MISSING) && !(traits & (TRAITS_OF_NUMBERS | TRAITS_OF_DATES))))
		return -1;

	/* Groups parted by spaces make a number only where some value has decimals too. */
	if ((traits & TRAIT_SPACED) && !(traits & TRAIT_DECIMAL))
		return -1;
	for (int i = 0; i < (int) lengthof(types); i++)
		if ((traits & TRAITS_OF_TYPES & ~types[i].traits) == 0)
			return i;
	return -1;
}

void
row_width_add(RowWidth *width, const Values *values)
{
	int type = values != NULL && !(values->traits & CLUE_ANY) ? narrowest_type(values->traits) : -1;
	int fixed = type >= 0 ? types[type].width : 0;
	int alignment = Max(Min(fixed, 8), 1);

	/* A numeric has a header of three bytes, and two bytes even for a single digit. */
	if (fixed == 0)
		width->bytes += values != NULL ? Min(values->longest + 4, LONGEST_INLINE) : LONGEST_INLINE;
	width->bytes += fixed + (alignment > width->last_alignment ? alignment - 1 : 0);
	width->last_alignment = alignment;
}

static void
note_doubt(Settling *s, const ImportColumn *column, const char *what, const char *option)
{
	/* One day's file must not turn a column that has years of dates in it into text. */
	if (column->exists)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("the %s for column \"%s\" can be read in more than one way", what, column->name),
			errhint("Set the option \"%s\".", option));
	if (s->design != NULL)
		s->design->notes = lappend(
			s->design->notes, psprintf("Column \"%s\" is left as text, since its %s can be read in "
									   "more than one way. To convert them, set \"%s\".",
									   column->name, what, option));
}

/* Options name columns without their tables, so namesakes have to agree. */
static bool
record_style(List **styles, const ImportColumn *column, ColumnStyle style)
{
	ColumnOption *option;
	ListCell *cell;

	foreach (cell, *styles)
		if (strcmp((option = lfirst(cell))->column, column->name) == 0)
			return option->style == style;
	option = palloc(sizeof(ColumnOption));
	*option = (ColumnOption){.column = column->name, .style = style};
	*styles = lappend(*styles, option);
	return true;
}

static ColumnStyle
style_given_for(const Settling *s, const ImportColumn *column, bool is_date)
{
	return given_style(&s->request->survey.values, &(Column){.name = column->name}, is_date);
}

/* Returns the traits that the column has under its style. */
static uint32
settle_numbers(Settling *s, const ImportColumn *column)
{
	uint32 traits = column->values.traits;
	ColumnStyle style = style_given_for(s, column, false);
	bool is_given = style != STYLE_OPEN;

	if (!(traits & CLUE_ANY))
		return traits;
	if (!is_given)
		style = settle_number_style(traits, s->number_clues);
	if (style == STYLE_OPEN && !(traits & (s->doubts | CLUE_NUMBER_STYLES)))
		style = STYLE_POINT;
	if (style == STYLE_OPEN || (traits & CLUE_NOT(style)) ||
		!record_style(&s->number_styles, column, style))
	{
		if (!is_given)
			note_doubt(s, column, "numbers", "decimal");
		return TRAIT_TEXT;
	}

	/* Values in doubt were typed as if they had a decimal point. */
	return style == STYLE_COMMA && (traits & CLUE_NUMBER_DOUBT) ? traits | TRAIT_DECIMAL : traits;
}

static uint32
settle_dates(Settling *s, const ImportColumn *column)
{
	uint32 traits = column->values.traits;
	ColumnStyle style = style_given_for(s, column, true);
	bool is_given = has_option(s->request->options, "date_order") && style != STYLE_OPEN;

	if (!(traits & CLUE_ANY))
		return traits;

	/* DateStyle gives way to values that it cannot read. */
	if (style == STYLE_OPEN || (!is_given && (s->date_clues & CLUE_NOT(style))))
		style = settle_date_order(s->date_clues);
	if (style == STYLE_OPEN)
		style = settle_date_order(traits);

	/* Dates such as 01/01/2024 are the same in each order that they allow. */
	for (ColumnStyle order = STYLE_MDY; order <= STYLE_YMD && style == STYLE_OPEN; order++)
		if (!(traits & (CLUE_NOT(order) | CLUE_DATE_DOUBT | CLUE_DOTTED_DATE)))
			style = order;
	if (style != STYLE_OPEN && !(traits & CLUE_NOT(style)) &&
		record_style(&s->date_orders, column, style))
		return traits;
	if (!is_given)
		note_doubt(s, column, "dates", "date_order");
	return TRAIT_TEXT;
}

/* The traits of what a column of this type may hold already; 0 for a type that is left alone. */
static uint32
traits_of_type(Oid type)
{
	for (int i = 0; i < (int) lengthof(types); i++)
		if (types[i].type == type)
			return types[i].traits;
	return 0;
}

static bool
has_only(const ImportColumn *column, uint32 family)
{
	return narrowest_type(column->values.traits) >= 0 && (column->values.traits & family) != 0;
}

static void
settle_column(Settling *s, ImportColumn *column, bool is_whole)
{
	uint32 held = column->exists ? traits_of_type(column->type) : 0;
	uint32 traits = column->values.traits;

	if (OidIsValid(column->type) && held == 0)
		return;
	if (!s->request->infers_types && !column->exists)
		traits = TRAIT_TEXT;
	else if (has_only(column, TRAITS_OF_NUMBERS))
		traits = settle_numbers(s, column);
	else if (has_only(column, TRAITS_OF_DATES))
		traits = settle_dates(s, column);

	/* Beyond a sample, integers get room to grow. */
	if (!is_whole && (traits & TRAIT_INTEGER))
		traits |= TRAIT_BIGINT;

	/* A float column takes decimals as it always would; nothing that it holds is lost. */
	if (held == TRAIT_EXPONENT && (traits & TRAITS_OF_TYPES & ~TRAITS_OF_NUMBERS) == 0 &&
		column->values.longest <= DBL_DIG)
		traits &= ~TRAITS_OF_NUMBERS;

	/* A time without a zone is in the session's, as in any load. */
	if (held == TRAIT_ZONED)
		traits &= ~TRAITS_OF_DATES;

	int narrowest = narrowest_type(traits | held);
	Oid type = narrowest >= 0 ? types[narrowest].type : TEXTOID;

	column->changes_type = column->exists && type != column->type;
	if (column->changes_type && type == TEXTOID)
		s->design->notes =
			lappend(s->design->notes,
					psprintf("Column \"%s\" becomes text, since the new values do not all fit %s.",
							 column->name, format_type_be(column->type)));
	column->type = type;
	s->has_missing |= type != TEXTOID && (traits & TRAIT_MISSING);
}

/* One string if all the columns agree, and otherwise an object. */
static char *
styles_json(const List *styles)
{
	static const char *const names[] = {[STYLE_POINT] = "\".\"",
										[STYLE_COMMA] = "\",\"",
										[STYLE_MDY] = "\"MDY\"",
										[STYLE_DMY] = "\"DMY\"",
										[STYLE_YMD] = "\"YMD\""};
	const ColumnOption *first = linitial(styles);
	bool all_agree = true;
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach (cell, styles)
	{
		const ColumnOption *option = lfirst(cell);

		all_agree &= option->style == first->style;
		appendStringInfo(&json, "%c%s: %s", json.len == 0 ? '{' : ',', json_string(option->column),
						 names[option->style]);
	}
	return all_agree ? pstrdup(names[first->style]) : psprintf("%s}", json.data);
}

Jsonb *
types_settle(const List *columns, const ImportRequest *request, bool has_semicolons, bool is_whole,
			 Jsonb *options, Design *design)
{
	const ValueOptions *given = &request->survey.values;
	Settling s = {.request = request, .design = design, .doubts = doubt_clues(has_semicolons)};
	ListCell *cell;

	foreach (cell, columns)
	{
		const ImportColumn *column = lfirst(cell);

		s.number_clues |= has_only(column, TRAITS_OF_NUMBERS) ? column->values.traits : 0;
		s.date_clues |= has_only(column, TRAITS_OF_DATES) ? column->values.traits : 0;
	}
	foreach (cell, columns)
	{
		CHECK_FOR_INTERRUPTS();
		settle_column(&s, lfirst(cell), is_whole);
	}

	/* The load would settle styles by a document's start, and so is told what all of it showed. */
	if (s.number_styles != NIL && given->number_style == STYLE_OPEN && !given->is_exact &&
		(s.number_clues & (CLUE_NOT_POINT | s.doubts)))
		options = options_with(options, "decimal", styles_json(s.number_styles));
	if (s.date_orders != NIL)
		options = options_with(options, "date_order", styles_json(s.date_orders));
	if (s.has_missing && !has_option(request->options, "missing"))
		options = options_with(options, "missing", USUAL_MISSING_VALUES);
	return options;
}

void
use_usual_missing_values(ImportRequest *request)
{
	ValueOptions usual;

	if (has_option(request->options, "missing"))
		return;
	value_options_read(&usual, NULL, 0, false,
					   options_begin(options_with(NULL, "missing", USUAL_MISSING_VALUES)));
	request->survey.values.missing = usual.missing;
}

char *
column_type_name(const ImportColumn *column)
{
	const char *name = column->type == TIMESTAMPOID     ? "timestamp"
					   : column->type == TIMESTAMPTZOID ? "timestamptz"
					   : column->type == TIMEOID        ? "time"
														: format_type_be(column->type);

	return psprintf("%s%s", name, column->is_array ? "[]" : "");
}
