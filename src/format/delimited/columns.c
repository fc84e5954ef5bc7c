/* The columns that TSV or CSV is read into, and the options that say where their values are. */
#include "postgres.h"

#include "access/relation.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "format/delimited/columns.h"

#define HEADINGS_FORM "an object from column names to headings"

/* From ROLE_FILE on. */
static const char *const role_names[] = {"#file", "#line", "#row"};

static void refuse_name(const Shape *shape, const char *name, const char *option)
	__attribute__((noreturn));

static void
refuse_name(const Shape *shape, const char *name, const char *option)
{
	List *known = NIL;

	for (int i = 0; i < shape->column_count; i++)
		if (strcmp(shape->columns[i].name, name) != 0)
			known = lappend(known, unconstify(char *, shape->columns[i].name));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("\"%s\" in option \"%s\" is not one of the columns to fill", name, option),
			errhint_closest(name, known));
}

static uint32
column_in_option(const Columns *columns, const char *name, const char *option)
{
	const char *utf8 = name_in_utf8(name);
	uint32 rival;
	uint32 column = names_find(columns->names, utf8, (int) strlen(utf8), &rival);

	if (column == NONE || rival != NONE)
		refuse_name(columns->shape, name, option);
	if (columns->roles[column] != ROLE_FIELD || columns->headings[column] != NULL)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("option \"%s\" names column \"%s\", which is filled already", option,
					   columns->shape->columns[column].name));
	return column;
}

static void
set_heading(Columns *columns, uint32 column, const JsonbValue *value)
{
	if (value->type != jbvString)
		option_error("headings", HEADINGS_FORM);

	const char *heading = name_in_utf8(pnstrdup(value->val.string.val, value->val.string.len));

	if (strlen(heading) > MAX_HEADING_SIZE)
		option_error("headings", psprintf(HEADINGS_FORM " of at most %d bytes", MAX_HEADING_SIZE));
	for (size_t i = 0; i < lengthof(role_names); i++)
		if (strcmp(heading, role_names[i]) == 0)
		{
			columns->roles[column] = ROLE_FILE + i;
			return;
		}
	columns->headings[column] = heading;
	columns->has_headings = true;
}

static void
read_headings(Columns *columns, Options *options)
{
	JsonbValue *object = option_value(options, "headings");

	if (object == NULL)
		return;
	if (object->type != jbvBinary || !JsonContainerIsObject(object->val.binary.data))
		option_error("headings", HEADINGS_FORM);

	JsonbIterator *iterator = JsonbIteratorInit(object->val.binary.data);
	JsonbIteratorToken token;
	JsonbValue value;
	uint32 column = NONE;

	while ((token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
		if (token == WJB_KEY)
			column = column_in_option(columns, pnstrdup(value.val.string.val, value.val.string.len),
									  "headings");
		else if (token == WJB_VALUE)
			set_heading(columns, column, &value);
}

/* From here on a column answers to its heading, if it has one, and only if a field fills it. */
static void
rename_columns(Columns *columns)
{
	const Shape *shape = columns->shape;
	const char **texts = palloc0(shape->column_count * sizeof(char *));

	for (int i = 0; i < shape->column_count; i++)
		if (columns->roles[i] == ROLE_FIELD)
			texts[i] = columns->headings[i] != NULL ? columns->headings[i]
													: name_in_utf8(shape->columns[i].name);
	columns->names = names_from_texts(texts, shape->column_count);
	for (int i = 0; i < shape->column_count; i++)
	{
		uint32 rival;
		uint32 first = texts[i] != NULL
						   ? names_find(columns->names, texts[i], (int) strlen(texts[i]), &rival)
						   : (uint32) i;

		if (first != (uint32) i && (columns->headings[i] || columns->headings[first]))
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("option \"headings\" leaves columns \"%s\" and \"%s\" the same heading",
						   shape->columns[first].name, shape->columns[i].name));
	}
}

static void
map_listed_fields(Columns *columns, List *fields)
{
	FieldMap *map = &columns->by_position;
	bool *is_taken = palloc0(columns->shape->column_count * sizeof(bool));
	ListCell *cell;

	map->columns = palloc(list_length(fields) * sizeof(uint32));
	foreach (cell, fields)
	{
		uint32 column =
			lfirst(cell) != NULL ? column_in_option(columns, lfirst(cell), "fields") : NONE;

		map->columns[map->count++] = column;
		if (column == NONE)
			continue;
		if (is_taken[column])
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("option \"fields\" names column \"%s\" more than once",
						   columns->shape->columns[column].name));
		is_taken[column] = true;
	}
	map->lacks_columns = memchr(is_taken, false, columns->shape->column_count) != NULL;
}

static void
map_in_order(Columns *columns)
{
	FieldMap *map = &columns->by_position;

	map->columns = palloc(columns->shape->column_count * sizeof(uint32));
	for (int i = 0; i < columns->shape->column_count; i++)
		if (columns->roles[i] == ROLE_FIELD)
			map->columns[map->count++] = i;
	map->lacks_columns = columns->field_columns < columns->shape->column_count;
}

static bool
calls_nextval(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, NextValueExpr) ||
		(IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_NEXTVAL))
		return true;
	return expression_tree_walker(node, calls_nextval, context);
}

static void
find_sequences(Columns *columns)
{
	const Shape *shape = columns->shape;
	Relation rel = relation_open(shape->relid, NoLock);

	for (int i = 0; i < shape->column_count; i++)
		columns->has_sequence[i] =
			calls_nextval(build_column_default(rel, shape->columns[i].attnum), NULL);
	relation_close(rel, NoLock);
}

void
columns_init(Columns *columns, const Shape *shape, const Style *style, Options *options)
{
	int count = shape->column_count;

	*columns = (Columns){
		.shape = shape,
		.roles = palloc0(count * sizeof(uint32)),
		.headings = palloc0(count * sizeof(char *)),
		.categories = palloc(count),
		.has_sequence = palloc0(count * sizeof(bool)),
		.names = names_create(shape),
	};
	unknown_read(&columns->unknown, shape, 1, options);
	if (columns->unknown.into[0] >= 0)
		columns->roles[columns->unknown.into[0]] = ROLE_UNKNOWN;
	read_headings(columns, options);
	if (columns->has_headings &&
		(style->has_fields || style->header == HEADER_FALSE || style->header == HEADER_IGNORE))
		option_error("headings", "only #file, #line and #row when fields go by position");
	for (int i = 0; i < count; i++)
	{
		bool is_preferred;

		get_type_category_preferred(shape->columns[i].type, &columns->categories[i], &is_preferred);
		columns->field_columns += columns->roles[i] == ROLE_FIELD;
	}
	if (OidIsValid(shape->relid))
		find_sequences(columns);
	if (style->has_fields)
		map_listed_fields(columns, style->fields);
	else
		map_in_order(columns);
	if (columns->has_headings || columns->field_columns < count)
		rename_columns(columns);
}

bool
column_is_required(const Columns *columns, int column)
{
	return columns->roles[column] == ROLE_FIELD &&
		   (!columns->shape->columns[column].has_default || columns->headings[column] != NULL);
}
