/* Compiles the tables of a call: their row paths, and where each column comes from. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "format/xml/compiler.h"

static const char *
in_utf8(const char *text)
{
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

static void
name_the_path(void *argument)
{
	const Compiler *c = argument;
	const PathLabel *label = &c->program->labels[c->label];
	int length =
		label->path != NULL ? pg_mbcliplen(label->path, (int) strlen(label->path), 200) : 0;

	if (label->column == NULL)
		errcontext("row path \"%.*s\"", length, label->path);
	else if (label->path != NULL)
		errcontext("path \"%.*s\" of column \"%s\"", length, label->path, label->column);
}

/* Gives each key of `paths` to its column's label. */
static void
assign_paths(PathLabel *labels, const Shape *shape, Jsonb *paths)
{
	if (paths == NULL)
		return;
	if (!JB_ROOT_IS_OBJECT(paths))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("paths must be a JSON object that maps column names to paths"));

	JsonbIterator *iterator = JsonbIteratorInit(&paths->root);
	JsonbValue key;
	JsonbValue value;

	JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		char *name = pnstrdup(key.val.string.val, key.val.string.len);
		List *names = NIL;
		int i = 0;

		JsonbIteratorNext(&iterator, &value, true);
		for (; i < shape->column_count && strcmp(labels[i].column, name) != 0; i++)
			names = lappend(names, unconstify(char *, labels[i].column));
		if (i == shape->column_count)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("paths names \"%s\", which is not one of the columns to fill", name),
					errhint_closest(name, names));
		if (value.type != jbvString)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("the path of column \"%s\" must be a string", name));
		labels[i].path = pnstrdup(value.val.string.val, value.val.string.len);
	}
}

static uint32
compile_ordinal(Compiler *c, uint32 ordinal)
{
	for (uint32 i = 0; i < c->program->layout.task_count; i++)
	{
		const XmlTask *task = &ITEM_OF(c->tasks, XmlTask, i);

		if (task->kind == TASK_ORDINAL && task->ordinal == ordinal)
			return i;
	}

	XmlStep step = step_for(AXIS_SELF, TARGET_ELEMENT, 1, ordinal == ORDINAL_ROOTS ? 1 : ANY_DEPTH);

	return add_task(c,
					(XmlTask){.kind = TASK_ORDINAL, .step = add_step(c, step), .ordinal = ordinal});
}

/* The step that every match of a column's path passes, or NONE if there is no one such step. */
static uint32
final_step(const Compiler *c, XmlPath path, XmlPath row_path)
{
	const XmlBranch *branch = &ITEM_OF(c->branches, XmlBranch, path.first);
	const XmlBranch *rows = &ITEM_OF(c->branches, XmlBranch, row_path.first);
	const XmlStep *steps = &ITEM_OF(c->steps, XmlStep, 0);

	if (path.count > 1)
		return NONE;
	if (branch->down_count > 0 ||
		(branch->up_count > 0 && steps[branch->down - 1].axis == AXIS_ANCESTOR))
		return branch->down + branch->down_count - 1;
	if (row_path.count > 1 || branch->up_count >= rows->down_count)
		return NONE;

	uint32 step = rows->down + rows->down_count - 1;

	for (uint32 i = 0; i < branch->up_count; i++, step--)
		if (steps[branch->up + i].axis != AXIS_PARENT || steps[step].axis != AXIS_CHILD)
			return NONE;
	return step;
}

/* Elements of one known name are ranked by a scan; others, parent by parent. */
static uint32
compile_position(Compiler *c, XmlPath path, XmlPath row_path)
{
	uint32 named = final_step(c, path, row_path);
	Scope scope = scope_after(c, path, false);
	XmlStep step = step_for(AXIS_CHILD, TARGET_ELEMENT, scope.low, scope.high);

	if (named == NONE || ITEM_OF(c->steps, XmlStep, named).local_name.length == 0 ||
		ITEM_OF(c->steps, XmlStep, named).target != TARGET_ELEMENT)
		return add_task(c, (XmlTask){.kind = TASK_POSITION, .step = add_step(c, step)});
	step = ITEM_OF(c->steps, XmlStep, named);
	step.mark = NONE;
	return compile_rank(c, add_step(c, step));
}

static void
compile_by_name(Compiler *c, XmlColumn *column, const char *name)
{
	XmlStep step = step_for(AXIS_CHILD, TARGET_ANY, 0, ANY_DEPTH);
	const char *colon = strchr(name, ':');

	step.local_name = compile_string(c, name);
	step.key = key_of_name(colon != NULL && colon > name && colon[1] != '\0' ? colon + 1 : name);
	column->source = FROM_NAME;
	column->step = add_step(c, step);
}

static void
compile_by_path(Compiler *c, XmlColumn *column, const char *path, const XmlRowSet *table,
				char category)
{
	Scope scope = {table->depth_low, table->depth_high, table->is_large, NONE};
	ExtraStep extra;
	const char *refusal;
	Term *term = xpath_try_parse(path, &extra, &refusal);

	if (term == NULL && table->is_large)
		xpath_refuse(psprintf("%s, in a \"large\" table,", refusal));
	if (term == NULL)
	{
		compile_full_path(c, full_path_parse(path, refusal), table);
		column->source = FROM_LIBRARY;
		column->operand.as_word = category != TYPCATEGORY_NUMERIC;
	}
	else if (term->kind != TERM_PATH)
	{
		column->source = FROM_OPERAND;
		column->operand = compile_value(c, term, &scope, &column->code);
		column->operand.as_word &=
			category != TYPCATEGORY_NUMERIC || term_type(term) != TYPE_BOOLEAN;
	}
	else if (extra >= EXTRA_ROW)
	{
		column->source = extra == EXTRA_ROW    ? FROM_ROW
						 : extra == EXTRA_FILE ? FROM_FILE
											   : FROM_DOCUMENT;
		c->program->wants_files |= extra == EXTRA_FILE;
		if (extra == EXTRA_DOCUMENT)
			column->task = compile_ordinal(c, ORDINAL_ROOTS);
	}
	else if (extra != EXTRA_NONE)
	{
		column->source = extra == EXTRA_ID ? FROM_ORDINAL : FROM_RANK;
		column->operand.path = compile_path(c, term, &scope, column->is_array ? USE_ALL : USE_ONE);
		column->task = extra == EXTRA_ID ? compile_ordinal(c, ORDINAL_ELEMENTS)
										 : compile_position(c, column->operand.path, table->path);
	}
	else
	{
		XmlPath compiled =
			compile_path(c, term, &scope, column->is_array ? USE_ALL_VALUES : USE_ONE_VALUE);
		const XmlBranch *branch = &ITEM_OF(c->branches, XmlBranch, compiled.first);
		bool is_one_step = !table->is_large && compiled.count == 1 && compiled.pick == 0 &&
						   branch->up_count == 0 && branch->down_count == 1 && branch->fixed &&
						   ITEM_OF(c->steps, XmlStep, branch->down).local_name.length > 0;

		column->source = is_one_step ? FROM_STEP : FROM_PATH;
		column->step = branch->down;
		column->operand.path = compiled;
	}
}

/* One task serves all columns that make JSON, from the least depth of their elements. */
static void
want_namesakes(Compiler *c, uint32 depth)
{
	if (c->namesakes == NONE)
	{
		c->namesakes = add_step(c, step_for(AXIS_SELF, TARGET_ELEMENT, depth, ANY_DEPTH));

		uint32 task = add_task(c, (XmlTask){.kind = TASK_NAMESAKES, .step = c->namesakes});

		c->program->layout.namesakes = ITEM_OF(c->tasks, XmlTask, task).plane;
	}

	XmlStep *step = &ITEM_OF(c->steps, XmlStep, c->namesakes);

	step->depth_low = Min(step->depth_low, depth);
}

static void
compile_unknown_into(Compiler *c, XmlColumn *column, const XmlRowSet *table)
{
	const PathLabel *label = &c->program->labels[c->label];

	if (label->path != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("column \"%s\" in option \"unknown_into\" cannot have a path", label->column));
	column->source = FROM_UNKNOWN;
	column->has_matched = true;
	want_namesakes(c, table->depth_low);
}

static void
compile_column(Compiler *c, XmlColumn *column, const Column *source, const XmlRowSet *table)
{
	const char *path = c->program->labels[c->label].path;
	Oid element = get_element_type(source->type);
	bool is_array = OidIsValid(element) && get_array_type(element) == source->type;
	Oid type = is_array ? getBaseType(element) : source->type;
	char category = TypeCategory(type);

	if (is_array)
	{
		int16 length;
		bool by_value;
		char alignment;
		Oid unused;

		get_type_io_data(element, IOFunc_input, &length, &by_value, &alignment,
						 (char *) &column->delimiter, &unused, &unused);
	}
	column->is_array = is_array;
	column->is_xml = type == XMLOID;
	column->is_json = type == JSONOID || type == JSONBOID;
	column->is_number = category == TYPCATEGORY_NUMERIC;
	column->unwraps = path == NULL && !column->is_xml && !column->is_json;
	column->keeps_blanks = category == TYPCATEGORY_STRING || type == CHAROID;
	c->leaves_rows = false;
	if (path == NULL)
		compile_by_name(c, column, in_utf8(source->name));
	else
		compile_by_path(c, column, in_utf8(path), table, category);
	column->is_shared = c->leaves_rows;
	column->in_bucket =
		column->source <= FROM_STEP && !column->is_array && !column->is_xml && !column->is_json;
	if (column->is_json && column->source <= FROM_PATH)
		want_namesakes(c, path == NULL ? table->depth_low + 1
									   : scope_after(c, column->operand.path, false).low);
	c->program->has_shared_columns |= column->is_shared;
}

static void
compile_rows(Compiler *c, XmlRowSet *table, const char *row_path, bool is_large)
{
	Scope document = {0, 0, true, NONE};
	const char *path = in_utf8(row_path);
	const char *refusal;
	Term *term = xpath_try_parse(path, NULL, &refusal);
	ListCell *cell;

	if (term == NULL && is_large)
		xpath_refuse(psprintf("%s, in a \"large\" table,", refusal));

	FullPath *filter = term == NULL ? full_path_split(path, refusal, &term) : NULL;

	if (term->kind != TERM_PATH)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the row path must select nodes"));
	table->path = compile_path(c, term, &document, USE_ROWS);

	Scope scope = scope_after(c, table->path, false);

	table->depth_low = scope.low;
	table->depth_high = scope.high;
	if (filter != NULL)
		compile_full_path(c, filter, table);
	foreach (cell, term->branches)
		if (lfirst(cell) != NIL)
			table->has_attributes |=
				((PathStep *) llast((List *) lfirst(cell)))->target == TARGET_ATTRIBUTE;
}

static void
fill_buckets(const Compiler *c, XmlRowSet *table, XmlColumn *columns)
{
	memset(table->buckets, 0xFF, sizeof(table->buckets));
	for (uint32 i = 0; i < table->column_count; i++)
	{
		if (!columns[i].in_bucket)
			continue;

		uint16 *bucket = &table->buckets[ITEM_OF(c->steps, XmlStep, columns[i].step).key];

		columns[i].next = *bucket;
		*bucket = (uint16) i;
		table->has_buckets = true;
	}
}

static void
check_namespaces(const JsonbValue *namespaces)
{
	bool valid =
		namespaces->type == jbvBinary && JsonContainerIsObject(namespaces->val.binary.data);
	JsonbIterator *iterator = valid ? JsonbIteratorInit(namespaces->val.binary.data) : NULL;
	JsonbIteratorToken token;
	JsonbValue value;

	while (valid && (token = JsonbIteratorNext(&iterator, &value, true)) != WJB_DONE)
		if (token == WJB_KEY || token == WJB_VALUE)
			valid = value.type == jbvString && (token == WJB_VALUE || value.val.string.len > 0);
	if (!valid)
		option_error("namespaces", "an object that maps prefixes to URIs");
}

static uint32
add_section(StringInfo bytes, const void *data, size_t size)
{
	uint32 at = bytes->len;

	appendBinaryStringInfo(bytes, data, (int) size);
	appendStringInfoSpaces(bytes, MAXALIGN(bytes->len) - bytes->len);
	return at;
}

static void
assemble(Compiler *c)
{
	XmlProgram *program = c->program;
	XmlLayout *layout = &program->layout;
	StringInfoData bytes;

	initStringInfo(&bytes);
	layout->steps = add_section(&bytes, c->steps.data, c->steps.len);
	layout->branches = add_section(&bytes, c->branches.data, c->branches.len);
	layout->instructions = add_section(&bytes, c->instructions.data, c->instructions.len);
	layout->tasks = add_section(&bytes, c->tasks.data, c->tasks.len);
	layout->columns =
		add_section(&bytes, program->columns, program->column_count * sizeof(XmlColumn));
	layout->tables = add_section(&bytes, program->tables, layout->table_count * sizeof(XmlRowSet));
	layout->claims = add_section(&bytes, c->claims.data, c->claims.len);
	layout->strings = add_section(&bytes, c->strings.data, c->strings.len);
	program->bytes = bytes.data;
	program->size = bytes.len;
	program->branches = (XmlBranch *) (bytes.data + layout->branches);
	program->tasks = (XmlTask *) (bytes.data + layout->tasks);
	program->columns = (XmlColumn *) (bytes.data + layout->columns);
	program->tables = (XmlRowSet *) (bytes.data + layout->tables);
}

XmlProgram *
program_compile(const Shape *shapes, const XmlTable *tables, int count,
				const JsonbValue *namespaces, const Unknown *unknown)
{
	XmlProgram *program = palloc0(sizeof(XmlProgram));
	Compiler c = {.namespaces = namespaces, .program = program, .namesakes = NONE};
	ErrorContextCallback context = {error_context_stack, name_the_path, &c};

	if (namespaces != NULL)
		check_namespaces(namespaces);
	initStringInfo(&c.steps);
	initStringInfo(&c.branches);
	initStringInfo(&c.instructions);
	initStringInfo(&c.tasks);
	initStringInfo(&c.claims);
	initStringInfo(&c.strings);
	program->layout.table_count = count;
	program->tables = palloc0(count * sizeof(XmlRowSet));
	for (int i = 0; i < count; i++)
	{
		program->tables[i].columns = program->column_count;
		program->tables[i].column_count = shapes[i].column_count;
		program->tables[i].unknown_into = unknown->into[i] >= 0 ? (uint32) unknown->into[i] : NONE;
		program->column_count += shapes[i].column_count;
	}
	program->columns = palloc0(program->column_count * sizeof(XmlColumn));
	program->labels = palloc0((program->column_count + count) * sizeof(PathLabel));
	for (int i = 0; i < count; i++)
	{
		PathLabel *labels = &program->labels[program->tables[i].columns];

		for (int j = 0; j < shapes[i].column_count; j++)
			labels[j].column = shapes[i].columns[j].name;
		assign_paths(labels, &shapes[i], tables[i].paths);
		program->labels[program->column_count + i].path = tables[i].row_path;
	}

	/* The row paths come first, so that their marks are known when other tasks run. */
	error_context_stack = &context;
	for (int i = 0; i < count; i++)
	{
		c.label = program->column_count + i;
		compile_rows(&c, &program->tables[i], tables[i].row_path, tables[i].is_large);
	}
	for (int i = 0; i < count; i++)
	{
		XmlRowSet *table = &program->tables[i];

		/* Only an element's row can wait for an end tag. */
		c.carries = tables[i].is_large && !table->has_attributes && table->depth_low > 0;
		table->is_large = c.carries;
		for (uint32 j = 0; j < table->column_count; j++)
		{
			c.label = table->columns + j;
			if (table->is_large && program->labels[c.label].path == NULL)
				ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("column \"%s\" needs a path, since its table is \"large\"",
							   program->labels[c.label].column));
			if (j == table->unknown_into)
				compile_unknown_into(&c, &program->columns[c.label], table);
			else
				compile_column(&c, &program->columns[c.label], &shapes[i].columns[j], table);
		}
		fill_buckets(&c, table, &program->columns[table->columns]);
	}
	error_context_stack = context.previous;
	if (unknown->action != UNKNOWN_IGNORE || c.namesakes != NONE)
		compile_claims(&c);
	assemble(&c);
	return program;
}
