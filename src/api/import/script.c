/* A design as SQL. Whatever comes from the source is quoted here, and nowhere else. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/value.h"
#include "utils/lsyscache.h"

#include "api/import/append.h"
#include "api/import/script.h"
#include "api/import/types.h"
#include "io/source.h"

/* So that the script still runs where a later version has made a keyword of the name. */
static char *
always_quoted(const char *name)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	appendStringInfoChar(&quoted, '"');
	for (; *name != '\0'; name++)
		appendBinaryStringInfo(&quoted, *name == '"' ? "\"\"" : name, *name == '"' ? 2 : 1);
	appendStringInfoChar(&quoted, '"');
	return quoted.data;
}

/* A temporary or system table of the same name would be found before the current schema's. */
static char *
qualified(const Design *design, const ImportTable *table, const char *name)
{
	const char *schema = design->schema;
	Oid visible = schema == NULL ? RelnameGetRelid(table->name) : InvalidOid;

	if (OidIsValid(visible) && visible != existing_table(design, table->name))
	{
		List *path = fetch_search_path(false);

		schema = path != NIL ? get_namespace_name(linitial_oid(path)) : NULL;
	}
	return schema != NULL ? psprintf("%s.%s", quote_identifier(schema), name) : pstrdup(name);
}

static char *
table_sql(const Design *design, const ImportTable *table)
{
	return qualified(design, table, always_quoted(table->name));
}

/* As regclass reads it, which has no keywords, but takes digits for an OID. */
static char *
table_text(const Design *design, const ImportTable *table)
{
	const char *name = table->name;
	bool is_plain = name[strspn(name, "abcdefghijklmnopqrstuvwxyz_0123456789")] == '\0' &&
					!isdigit((unsigned char) name[0]);

	return qualified(design, table, is_plain ? name : always_quoted(name));
}

/* Under `limit` each table stops by itself, so a row's parent may not be loaded. */
static bool
keeps_references(const Design *design)
{
	return !has_option(((ImportLoad *) linitial(design->loads))->options, "limit");
}

static char *
column_sql(const Design *design, const ImportColumn *column)
{
	char *sql = psprintf("%s %s", always_quoted(column->name), column_type_name(column));

	if (column->references != NULL && keeps_references(design))
		return psprintf("%s REFERENCES %s", sql, table_sql(design, column->references));
	return column->is_key ? psprintf("%s PRIMARY KEY", sql) : sql;
}

static void
append_creation(StringInfo sql, const Design *design, const ImportTable *table, const char *name)
{
	ListCell *cell;

	appendStringInfo(sql, "CREATE TABLE %s (", name);
	foreach (cell, table->columns)
		appendStringInfo(sql, "%s\n    %s", foreach_current_index(cell) > 0 ? "," : "",
						 column_sql(design, lfirst(cell)));
	foreach (cell, table->unique_key)
		appendStringInfo(sql, "%s%s%s", foreach_current_index(cell) > 0 ? ", " : ",\n    UNIQUE (",
						 always_quoted(strVal(lfirst(cell))),
						 lnext(table->unique_key, cell) == NULL ? ")" : "");
	appendStringInfoString(sql, "\n);\n");
	if (table->comment != NULL)
		appendStringInfo(sql, "COMMENT ON TABLE %s IS %s;\n", name,
						 quote_literal_cstr(table->comment));
}

/* Going through text keeps every digit, which the cast from a float does not. */
static char *
change_sql(const ImportColumn *column)
{
	char *name = always_quoted(column->name);
	char *type = column_type_name(column);

	if (column->becomes_array)
		return psprintf(
			"ALTER %s TYPE %s USING CASE WHEN %s IS NOT NULL THEN ARRAY[%s::text]::%s END", name,
			type, name, name, type);
	return psprintf("ALTER %s TYPE %s USING %s::text%s::%s", name, type, name,
					column->is_array ? "[]" : "", type);
}

static void
append_alterations(StringInfo sql, const Design *design, const ImportTable *table, const char *name)
{
	bool has_changes = false;
	ListCell *cell;

	foreach (cell, table->columns)
	{
		const ImportColumn *column = lfirst(cell);

		/* The identity numbers the rows that are there. */
		if (!column->exists && column->is_key)
			appendStringInfo(
				sql,
				"ALTER TABLE %s ADD \"_id\" bigint GENERATED ALWAYS AS IDENTITY PRIMARY "
				"KEY;\nALTER TABLE %s ALTER \"_id\" DROP IDENTITY;\n",
				name, name);
	}
	foreach (cell, table->columns)
	{
		const ImportColumn *column = lfirst(cell);

		if (column->exists ? !column->changes_type && !column->becomes_array : column->is_key)
			continue;
		appendStringInfo(sql, "%s\n    %s", has_changes ? "," : psprintf("ALTER TABLE %s", name),
						 column->exists ? change_sql(column)
										: psprintf("ADD %s", column_sql(design, column)));
		has_changes = true;
	}
	if (has_changes)
		appendStringInfoString(sql, ";\n");
}

char *
definitions_sql(const Design *design)
{
	StringInfoData sql;
	ListCell *tables;
	ListCell *cell;

	initStringInfo(&sql);
	foreach (tables, design->tables)
	{
		const ImportTable *table = lfirst(tables);
		char *name = table_sql(design, table);

		CHECK_FOR_INTERRUPTS();
		if (OidIsValid(table->relid))
			append_alterations(&sql, design, table, name);
		else
			append_creation(&sql, design, table, name);
		foreach (cell, table->columns)
		{
			const ImportColumn *column = lfirst(cell);

			if (!column->exists && !origin_is_plain(column->name, column->origin))
				appendStringInfo(&sql, "COMMENT ON COLUMN %s.%s IS %s;\n", name,
								 always_quoted(column->name), quote_literal_cstr(column->origin));
		}
	}
	return sql.data;
}

static char *
paths_json(const ImportTable *table, const char *indent)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach (cell, table->columns)
	{
		const ImportColumn *column = lfirst(cell);

		appendStringInfo(&json, "%c\n%s    %s: %s", json.len == 0 ? '{' : ',', indent,
						 json_string(column->name), json_string(column->origin));
	}
	appendStringInfo(&json, "\n%s}", indent);
	return json.data;
}

static char *
columns_json(const ImportTable *table)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach (cell, table->columns)
		appendStringInfo(&json, "%s%s", json.len == 0 ? "[" : ", ",
						 json_string(((ImportColumn *) lfirst(cell))->name));
	appendStringInfoChar(&json, ']');
	return json.data;
}

static char *
shred_json(const Design *design)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach (cell, design->tables)
	{
		const ImportTable *table = lfirst(cell);

		appendStringInfo(
			&json, "%c\n    {\"table\": %s, \"row_path\": %s, %s%s\"paths\": %s}",
			json.len == 0 ? '[' : ',', json_string(table_text(design, table)),
			json_string(table->row_path), table->is_large ? "\"large\": true, " : "",
			table->has_other_columns ? psprintf("\"columns\": %s, ", columns_json(table)) : "",
			paths_json(table, "    "));
	}
	appendStringInfoString(&json, "\n]");
	return json.data;
}

/* New keys follow those of all the tables. They are looked up when the load runs. */
static char *
options_sql(const Design *design, Jsonb *options)
{
	char *sql = quote_literal_cstr(JsonbToCString(NULL, &options->root, (int) VARSIZE(options)));
	StringInfoData keys;
	ListCell *cell;

	initStringInfo(&keys);
	foreach (cell, design->tables)
	{
		const ImportTable *table = lfirst(cell);

		if (OidIsValid(table->relid) && ((ImportColumn *) linitial(table->columns))->is_key)
			appendStringInfo(&keys, ",\n    (SELECT pg_catalog.max(\"_id\") FROM %s)",
							 table_sql(design, table));
	}
	if (keys.len == 0 || has_option(options, "id_offset"))
		return sql;
	return psprintf("pg_catalog.jsonb_set(%s, '{id_offset}', pg_catalog.to_jsonb(GREATEST(0%s)))",
					sql, keys.data);
}

char *
load_sql(const Design *design, const ImportLoad *load, const char *source, const char *schema)
{
	const ImportTable *table = load->table != NULL ? load->table : linitial(design->tables);
	Jsonb *options = load->options;

	if (load->table == NULL && list_length(design->tables) > 1)
		return psprintf("SELECT * FROM %s(%s, %s, %s);",
						quote_qualified_identifier(schema, "gpu_xml_shred"), source,
						quote_literal_cstr(shred_json(design)), options_sql(design, options));

	char *paths = load->table != NULL ? ""
									  : psprintf("%s, %s, ", quote_literal_cstr(table->row_path),
												 quote_literal_cstr(paths_json(table, "")));

	if (table->has_other_columns)
		options = options_with(options, "columns", columns_json(table));
	return psprintf("SELECT * FROM %s(%s, %s, %s%s);",
					quote_qualified_identifier(schema, psprintf("gpu_%s_load", load->format)),
					quote_literal_cstr(table_text(design, table)), source, paths,
					options_sql(design, options));
}

char *
script_sql(const Design *design, const char *source, const char *schema)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);

	/* A note may quote the source, so no line end in it may end the comment. */
	foreach (cell, design->notes)
	{
		appendStringInfoString(&sql, "-- ");
		for (const char *c = lfirst(cell); *c != '\0'; c++)
			appendStringInfoChar(&sql, (char) (*c == '\n' || *c == '\r' ? ' ' : *c));
		appendStringInfoChar(&sql, '\n');
	}
	appendStringInfoString(&sql, definitions_sql(design));
	foreach (cell, design->loads)
		appendStringInfo(&sql, "%s%s", foreach_current_index(cell) > 0 ? "\n" : "",
						 load_sql(design, lfirst(cell), source, schema));
	return sql.data;
}

static char *
files_sql(const Source *source, const char *schema)
{
	StringInfoData patterns;
	ListCell *cell;

	if (source->pattern != NULL)
		return psprintf("%s(%s)", quote_qualified_identifier(schema, "gpu_file"),
						quote_literal_cstr(source->pattern));
	initStringInfo(&patterns);
	foreach (cell, source->patterns)
		appendStringInfo(&patterns, "%s%s", patterns.len > 0 ? ", " : "",
						 quote_literal_cstr(lfirst(cell)));
	return psprintf("%s(ARRAY[%s])", quote_qualified_identifier(schema, "gpu_files"),
					patterns.data);
}

char *
source_sql(const Source *source, Datum value, Oid type, const char *schema)
{
	Oid output;
	bool is_varlena;

	if (source->kind == SOURCE_FILES)
		return files_sql(source, schema);
	if (source->kind == SOURCE_LARGE_OBJECT)
		return psprintf("%s(%u)", quote_qualified_identifier(schema, "gpu_large_object"),
						source->large_object);
	getTypeOutputInfo(type, &output, &is_varlena);
	return psprintf("%s::%s%s", quote_literal_cstr(OidOutputFunctionCall(output, value)),
					source->is_text ? "text" : "bytea", source->kind == SOURCE_ARRAY ? "[]" : "");
}
