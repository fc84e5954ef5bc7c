/* A foreign table's options: checking them, and reading them from the catalog. */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_table.h"
#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "api/fdw/table.h"
#include "base/compat.h"

static const struct
{
	const char *name;
	Oid catalog;
} wrapper_options[] = {
	{"filename", ForeignTableRelationId}, {"format", ForeignTableRelationId},
	{"row_path", ForeignTableRelationId}, {"options", ForeignTableRelationId},
	{"path", AttributeRelationId},
};

static char *
find_option(List *options, const char *name)
{
	ListCell *cell;

	foreach (cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, name) == 0)
			return defGetString(lfirst(cell));
	return NULL;
}

static char *
require_option(List *options, const char *name)
{
	char *value = find_option(options, name);

	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND),
				errmsg("the foreign table needs the option \"%s\"", name));
	return value;
}

static FileTable
parse_table_options(List *options)
{
	FileTable table = {.filename = require_option(options, "filename")};
	int format = format_named(require_option(options, "format"));
	const char *json = find_option(options, "options");

	if (format < 0)
		option_error("format", "\"xml\", \"csv\" or \"tsv\"");
	table.spec.format = format;
	if (format == FORMAT_XML)
		table.spec.row_path = cstring_to_text(require_option(options, "row_path"));
	else if (find_option(options, "row_path") != NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
				errmsg("option \"row_path\" is only for the format \"xml\""));
	if (json != NULL)
		table.spec.options = DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(json)));
	return table;
}

FileTable
file_table_get(Relation rel)
{
	FileTable table = parse_table_options(GetForeignTable(RelationGetRelid(rel))->options);
	TupleDesc desc = RelationGetDescr(rel);

	for (int i = 0; i < desc->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(desc, i)->attname);
		const char *path = NULL;

		if (!TupleDescAttr(desc, i)->attisdropped)
			path = find_option(GetForeignColumnOptions(RelationGetRelid(rel), i + 1), "path");
		if (path != NULL && table.spec.format != FORMAT_XML)
			ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME),
					errmsg("column \"%s\" has a path, which is only for the format \"xml\"", name),
					errhint("The key \"headings\" of the table's option \"options\" names a "
							"column's heading."));
		if (path != NULL)
			table.spec.paths = options_with(table.spec.paths, name, json_string(path));
	}
	return table;
}

static void
check_option_name(const char *name, Oid catalog)
{
	List *known = NIL;

	for (size_t i = 0; i < lengthof(wrapper_options); i++)
	{
		if (wrapper_options[i].catalog != catalog)
			continue;
		if (strcmp(name, wrapper_options[i].name) == 0)
			return;
		known = lappend(known, unconstify(char *, wrapper_options[i].name));
	}

	bool is_misplaced = catalog == ForeignTableRelationId &&
						option_is_declared(name, OPTIONS_OF_XML | OPTIONS_OF_DELIMITED);

	ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("invalid option \"%s\"", name),
			is_misplaced   ? errhint("Write it as JSON: options '{\"%s\": ...}'.", name)
			: known == NIL ? errhint("Only foreign tables and their columns have options.")
						   : errhint_closest(name, known));
}

/*
 * A validator is not shown the columns. So it opens a read of one column, without the options that
 * name columns; those are checked by name here, and in full by the first query.
 */
static void
check_read(ReadSpec spec)
{
	static const char *const about_columns[] = {"fields", "formats", "headings", "unknown_into"};
	TupleDesc desc = CreateTemplateTupleDesc(1);

	options_check_names(spec.options, format_table[spec.format].scope);
	for (size_t i = 0; i < lengthof(about_columns); i++)
		if (option_value(options_begin(spec.options), about_columns[i]) != NULL)
			spec.options = options_with(spec.options, about_columns[i], "null");
	TupleDescInitEntry(desc, 1, "value", TEXTOID, -1, 0);
	reader_end(read_spec_open(&spec, desc, NULL));
}

PG_FUNCTION_INFO_V1(gpuxml_fdw_validator);
Datum
gpuxml_fdw_validator(PG_FUNCTION_ARGS)
{
	List *options = untransformRelOptions(PG_GETARG_DATUM(0));
	Oid catalog = PG_GETARG_OID(1);
	ListCell *cell;

	foreach (cell, options)
		check_option_name(lfirst_node(DefElem, cell)->defname, catalog);
	if (catalog == ForeignTableRelationId)
	{
		/* This is the only check of the right: a scan needs no more than SELECT. */
		source_check_file_rights();
		check_read(parse_table_options(options).spec);
	}
	PG_RETURN_VOID();
}
