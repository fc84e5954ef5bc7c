/* The options about values, and the rules that give each column its style. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "row/compat.h"
#include "row/style.h"

/* Kernels compare each cell with each of these texts in turn. */
#define MAX_NULL_TEXTS 64
#define MAX_NULL_SIZE 255

static char *
utf8_of(const JsonbValue *string)
{
	char *text = pnstrdup(string->val.string.val, string->val.string.len);

	return pg_server_to_any(text, string->val.string.len, PG_UTF8);
}

static bool
is_object(const JsonbValue *value)
{
	return value != NULL && value->type == jbvBinary &&
		   JsonContainerIsObject(value->val.binary.data);
}

static void
check_column_name(const char *key, const char *name, const Shape *shapes, int count)
{
	List *known = NIL;

	for (const Shape *shape = shapes; shape < shapes + count; shape++)
		for (int i = 0; i < shape->column_count; i++)
		{
			if (strcmp(shape->columns[i].name, name) == 0)
				return;
			known = lappend(known, unconstify(char *, shape->columns[i].name));
		}
	if (count > 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("\"%s\" in option \"%s\" is not one of the columns to fill", name, key),
				errhint_closest(name, known));
}

/* Reads an object from column names to strings. */
static List *
read_by_column(const char *key, const JsonbValue *object, const Shape *shapes, int count)
{
	JsonbIterator *iterator = JsonbIteratorInit(object->val.binary.data);
	JsonbIteratorToken token;
	JsonbValue value;
	List *list = NIL;

	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
	{
		if (token != WJB_KEY)
			continue;

		ColumnOption *option = palloc0(sizeof(ColumnOption));

		option->column = pnstrdup(value.val.string.val, value.val.string.len);
		check_column_name(key, option->column, shapes, count);
		JsonbIteratorNext(&iterator, &value, true);
		if (value.type != jbvString || value.val.string.len == 0)
			option_error(key, "an object from column names to strings that are not empty");
		option->text = pnstrdup(value.val.string.val, value.val.string.len);
		list = lappend(list, option);
	}
	return list;
}

static char *
separator_option(Options *options, const char *key)
{
	char *value = option_string(options, key);

	if (value == NULL)
		return NULL;
	value = pg_server_to_any(value, (int) strlen(value), PG_UTF8);
	if (value[0] == '\0' || value[pg_utf_mblen((uint8 *) value)] != '\0' ||
		strpbrk(value, "0123456789+-eE\r\n") != NULL)
		option_error(key, "one character that is no digit, sign or exponent");
	return value;
}

static void
read_number_options(ValueOptions *into, const Shape *shapes, int count, Options *options)
{
	JsonbValue *value = option_value(options, "decimal");
	char *decimal = is_object(value) ? NULL : separator_option(options, "decimal");
	char *thousands = into->thousands = separator_option(options, "thousands");
	ListCell *cell;

	if (is_object(value))
		into->number_styles = read_by_column("decimal", value, shapes, count);
	foreach (cell, into->number_styles)
	{
		ColumnOption *option = lfirst(cell);

		if (strcmp(option->text, ".") != 0 && strcmp(option->text, ",") != 0)
			option_error("decimal", "\".\" or \",\" where it is given by column");
		if (thousands != NULL && strcmp(thousands, option->text) == 0)
			option_error("thousands", "different from \"decimal\"");
		option->style = option->text[0] == ',' ? STYLE_COMMA : STYLE_POINT;
	}

	/* If one of the two marks separates groups, the other is the decimal point. */
	if (decimal == NULL && thousands != NULL && strchr(".,", thousands[0]) != NULL)
		decimal = thousands[0] == '.' ? "," : ".";
	if (decimal == NULL)
		return;
	if (thousands != NULL && strcmp(thousands, decimal) == 0)
		option_error("thousands", "different from \"decimal\"");
	into->number_style = decimal[0] == ',' ? STYLE_COMMA : STYLE_POINT;
	into->decimal = decimal[0] == '.' ? NULL : decimal;
}

static ColumnStyle
date_order_named(const char *name)
{
	static const char *const names[] = {
		[STYLE_MDY] = "MDY", [STYLE_DMY] = "DMY", [STYLE_YMD] = "YMD"};

	for (ColumnStyle order = STYLE_MDY; order <= STYLE_YMD; order++)
		if (pg_strcasecmp(name, names[order]) == 0)
			return order;
	option_error("date_order", "\"DMY\", \"MDY\" or \"YMD\"");
}

static void
read_date_options(ValueOptions *into, const Shape *shapes, int count, Options *options)
{
	JsonbValue *value = option_value(options, "date_order");
	ListCell *cell;

	if (is_object(value))
		into->date_orders = read_by_column("date_order", value, shapes, count);
	else if (value != NULL)
		into->date_order = date_order_named(option_string(options, "date_order"));
	foreach (cell, into->date_orders)
	{
		ColumnOption *option = lfirst(cell);

		option->style = date_order_named(option->text);
	}
	if (into->date_order == STYLE_OPEN && date_style_is_chosen())
		into->date_order = usual_date_order();
}

/* Reads a string, or an array of them. */
static List *
read_null_texts(Options *options, const char *key)
{
	JsonbValue *value = option_value(options, key);
	bool is_list =
		value != NULL && value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data);
	uint32 count = is_list ? JsonContainerSize(value->val.binary.data) : value != NULL;
	List *texts = NIL;

	for (uint32 i = 0; i < count; i++)
	{
		JsonbValue *item =
			is_list ? getIthJsonbValueFromContainer(value->val.binary.data, i) : value;

		if (item->type != jbvString || item->val.string.len > MAX_NULL_SIZE || i == MAX_NULL_TEXTS)
			option_error(key, psprintf("a string of at most %d bytes, or an array of up to %d",
									   MAX_NULL_SIZE, MAX_NULL_TEXTS));
		texts = lappend(texts, utf8_of(item));
	}
	return texts;
}

void
value_options_read(ValueOptions *into, const Shape *shapes, int count, bool is_exact,
				   Options *options)
{
	JsonbValue *formats = option_value(options, "formats");

	*into = (ValueOptions){.is_exact = is_exact};
	read_number_options(into, shapes, count, options);
	read_date_options(into, shapes, count, options);
	if (formats != NULL && !is_object(formats))
		option_error("formats", "an object from column names to patterns");
	if (formats != NULL)
		into->patterns = read_by_column("formats", formats, shapes, count);
	into->missing = read_null_texts(options, "missing");
}

void
cell_options_read(ValueOptions *into, Options *options)
{
	into->has_made_arrays = true;
	into->trims = option_bool(options, "trim", false);
	into->nulls = read_null_texts(options, "null");
}

static const ColumnOption *
find_column(const List *options, const Column *column)
{
	ListCell *cell;

	foreach (cell, options)
		if (strcmp(((ColumnOption *) lfirst(cell))->column, column->name) == 0)
			return lfirst(cell);
	return NULL;
}

ColumnStyle
given_style(const ValueOptions *options, const Column *column, bool is_date)
{
	const ColumnOption *own =
		find_column(is_date ? options->date_orders : options->number_styles, column);
	ColumnStyle style = is_date ? options->date_order : options->number_style;

	if (own != NULL)
		return own->style;
	if (style == STYLE_OPEN && options->is_exact)
		return is_date ? usual_date_order() : STYLE_POINT;
	return style;
}

const char *
given_pattern(const ValueOptions *options, const Column *column)
{
	const ColumnOption *option = find_column(options->patterns, column);

	return option != NULL ? option->text : NULL;
}

ColumnStyle
usual_date_order(void)
{
	return DateOrder == DATEORDER_MDY   ? STYLE_MDY
		   : DateOrder == DATEORDER_DMY ? STYLE_DMY
										: STYLE_YMD;
}

bool
date_style_is_chosen(void)
{
	static const struct config_generic *setting = NULL;

	if (setting == NULL)
		setting = find_builtin_setting("DateStyle");

	/*
	 * JDBC asks for DateStyle=ISO as it connects, which chooses no order but looks like "ISO, MDY".
	 */
	if (setting->source == PGC_S_CLIENT)
		return DateStyle != USE_ISO_DATES || DateOrder != DATEORDER_MDY;
	return setting->source >= PGC_S_GLOBAL;
}

ColumnStyle
settle_date_order(uint32 clues)
{
	for (ColumnStyle order = STYLE_MDY; order <= STYLE_YMD; order++)
		if ((clues & CLUE_DATE_ORDERS) == (CLUE_DATE_ORDERS & ~CLUE_NOT(order)))
			return order;

	/* Dots mean day first, but that says nothing about dates with slashes beside them. */
	if ((clues & (CLUE_DOTTED_DATE | CLUE_DATE_DOUBT | CLUE_NOT(STYLE_DMY))) == CLUE_DOTTED_DATE)
		return STYLE_DMY;
	return STYLE_OPEN;
}

ColumnStyle
settle_number_style(uint32 own_clues, uint32 all_clues)
{
	uint32 clues = (own_clues & CLUE_NUMBER_STYLES ? own_clues : all_clues) & CLUE_NUMBER_STYLES;

	return clues == CLUE_NOT_COMMA   ? STYLE_POINT
		   : clues == CLUE_NOT_POINT ? STYLE_COMMA
									 : STYLE_OPEN;
}
