/* The design for TSV and CSV: a table for each group of batches, and a load for each batch. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/value.h"

#include "api/import/append.h"
#include "api/import/groups.h"
#include "api/import/naming.h"
#include "api/import/types.h"
#include "io/source.h"

/* It holds the fields that have no room for columns. */
#define REST_COLUMN "_rest"

/* Names as many of the columns as a row has room for. Returns false if some are left over. */
static bool
place_columns(ImportTable *table, const List *columns)
{
	RowWidth width = {0};
	ListCell *cell;

	foreach (cell, columns)
	{
		ImportColumn *column = lfirst(cell);

		row_width_add(&width, &column->values);
		if (width.bytes > MAX_ROW_WIDTH || foreach_current_index(cell) == MAX_VALUE_COLUMNS)
			return false;
		column->name = free_column_name(table->columns, name_from_text(to_utf8(column->origin)));
		table->columns = lappend(table->columns, column);
	}
	return true;
}

/* The option `fields`, or NULL if the fields fill the table's columns in order. */
static char *
fields_json(const Batch *batch, const ImportTable *table)
{
	uint32 width = batch->arrangement.width;
	bool is_plain = !OidIsValid(table->relid) && width == (uint32) list_length(table->columns);
	StringInfoData json;

	initStringInfo(&json);
	for (uint32 i = 0; i < width; i++)
	{
		const ImportColumn *column = batch->columns[i];

		is_plain = is_plain && column == list_nth(table->columns, (int) i);
		appendStringInfo(&json, "%c%s", i == 0 ? '[' : ',',
						 column != NULL && column->name != NULL ? json_string(column->name)
																: "null");
	}
	return is_plain ? NULL : psprintf("%s]", json.data);
}

static void
add_loads(Design *design, ImportTable *table, const List *group, Jsonb *about_values,
		  const ImportColumn *rest)
{
	ListCell *cell;

	foreach (cell, group)
	{
		const Batch *batch = lfirst(cell);
		ImportLoad *load = palloc(sizeof(ImportLoad));
		char *fields = fields_json(batch, table);
		Jsonb *options = batch->arrangement.options;

		if (about_values != NULL)
			options = DatumGetJsonbP(DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(options),
														 JsonbPGetDatum(about_values)));
		if (fields != NULL)
			options = options_with(options, "fields", fields);
		if (rest != NULL)
			options = options_with(options, "unknown_into", json_string(rest->name));
		else if (!batch->survey.is_whole)
			options = options_with(options, "unknown", "\"error\"");
		*load = (ImportLoad){batch->arrangement.csv ? "csv" : "tsv", table, options};
		design->loads = lappend(design->loads, load);
	}
}

/* Titles are no rows, but what they say is kept. */
static void
keep_titles(Design *design, ImportTable *table, const Batch *batch)
{
	char *titles = pnstrdup(batch->start, batch->arrangement.title_size);
	size_t size = strlen(titles);

	while (size > 0 && strchr("\r\n", titles[size - 1]) != NULL)
		titles[--size] = '\0';
	if (size == 0 || (pg_strncasecmp(titles, "sep=", 4) == 0 && strpbrk(titles, "\r\n") == NULL))
		return;
	table->comment = to_server(titles);
	batch_note(design, batch, "The lines above the rows are kept as the table's comment.");
}

static Jsonb *
settle_types(Design *design, const ImportRequest *request, const List *group, const List *columns)
{
	bool has_semicolons = false;
	bool is_whole = true;
	ListCell *cell;

	foreach (cell, group)
	{
		has_semicolons |= ((Batch *) lfirst(cell))->arrangement.delimiter == ';';
		is_whole &= ((Batch *) lfirst(cell))->survey.is_whole;
	}
	return types_settle(columns, request, has_semicolons, is_whole, NULL, design);
}

/* Fields with no headings fill a table in order, if it has as many columns. */
static void
name_by_position(const ImportTable *table)
{
	List *names = existing_column_names(table->relid);
	bool fits = list_length(names) == list_length(table->columns);
	ListCell *cell;

	foreach (cell, table->columns)
	{
		const char *heading = ((ImportColumn *) lfirst(cell))->origin;

		fits &= heading != NULL && heading[0] == '\0';
	}
	for (int i = 0; fits && i < list_length(names); i++)
		((ImportColumn *) list_nth(table->columns, i))->name = strVal(list_nth(names, i));
}

static void
add_table(Design *design, const ImportRequest *request, const List *group, const char *name)
{
	ImportTable *table = palloc0(sizeof(ImportTable));
	ImportColumn *rest = NULL;

	table->name = design->tables == NIL && request->table != NULL ? request->table
																  : free_table_name(design, name);
	design->tables = lappend(design->tables, table);
	if (!place_columns(table, gather_columns(group)))
	{
		rest = add_column(table, REST_COLUMN);
		rest->type = JSONBOID;
		batch_note(design, linitial(group),
				   "A row has no room for all the fields, so the last are kept as jsonb.");
	}
	if (request->appends && OidIsValid(table->relid = existing_table(design, table->name)))
	{
		name_by_position(table);
		adapt_to_existing(table, false);
	}
	else
		keep_titles(design, table, linitial(group));
	add_loads(design, table, group, settle_types(design, request, group, table->columns), rest);
}

/* Returns the groups, and gives each a name for its table. */
static List *
survey_groups(Design *design, ImportRequest *request, List **names)
{
	const Source *source = request->source;
	int64 documents;
	List *groups = group_batches(batches_survey(design, request, &documents));
	ListCell *cell;

	foreach (cell, groups)
	{
		const char *file = ((Batch *) linitial(lfirst(cell)))->file;

		if (list_length(groups) == 1 && documents > 1)
			file =
				source->kind == SOURCE_FILES && source->count == 1 ? source->files[0].name : NULL;
		*names = lappend(*names, file != NULL ? name_from_file(file) : "");
	}
	return groups;
}

Design *
delimited_design(ImportRequest *request)
{
	Design *design = palloc0(sizeof(Design));
	List *names = NIL;

	design->schema = request->schema;

	List *groups = survey_groups(design, request, &names);

	for (int i = 0; i < list_length(groups); i++)
		add_table(design, request, list_nth(groups, i), list_nth(names, i));
	return design;
}

static List *
add_findings(List *findings, const ImportRequest *request, const List *group, const char *prefix)
{
	List *columns = gather_columns(group);
	int first = list_length(findings);
	ListCell *cell;

	/* Options name the columns as an import would. */
	(void) place_columns(&(ImportTable){0}, columns);
	foreach (cell, columns)
	{
		ImportColumn *column = lfirst(cell);
		Finding *finding = palloc0(sizeof(Finding));

		column->name = column->name != NULL ? column->name : "";
		finding->path = column->origin[0] != '\0'
							? psprintf("%s%s", prefix, column->origin)
							: psprintf("%scolumn%d", prefix, foreach_current_index(cell) + 1);
		finding->most_per_parent = 1;
		finding->column = column;
		finding->has_type = true;
		findings = lappend(findings, finding);
	}
	(void) settle_types(NULL, request, group, columns);
	foreach (cell, group)
	{
		const Batch *batch = lfirst(cell);
		int count = list_length(columns);

		for (uint32 i = 0; i < batch->arrangement.width; i++)
			for (int j = 0; j < count && batch->columns[i] != NULL; j++)
			{
				Finding *finding = list_nth(findings, first + (int) ((i + j) % count));

				CHECK_FOR_INTERRUPTS();
				if (finding->column != batch->columns[i])
					continue;
				finding->occurrences += batch->survey.rows;
				break;
			}
	}
	return findings;
}

List *
delimited_findings(ImportRequest *request)
{
	Design design = {.schema = request->schema};
	List *names = NIL;
	List *groups = survey_groups(&design, request, &names);
	List *findings = NIL;

	for (int i = 0; i < list_length(groups); i++)
	{
		ImportTable *table = palloc0(sizeof(ImportTable));

		table->name = free_table_name(&design, list_nth(names, i));
		design.tables = lappend(design.tables, table);
		findings = add_findings(findings, request, list_nth(groups, i),
								list_length(groups) > 1 ? psprintf("%s/", table->name) : "");
	}
	return findings;
}
