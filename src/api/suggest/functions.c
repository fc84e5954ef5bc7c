/* gpu_xml_suggest, gpu_tsv_suggest and gpu_csv_suggest: the script that they return. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "api/suggest/suggestion.h"
#include "base/compat.h"
#include "io/source.h"
#include "read/reader.h"

#define DEFAULT_SAMPLE_SIZE (8 * 1024 * 1024)
#define MIN_SAMPLE_SIZE 1024
#define MAX_SAMPLE_SIZE (64 * 1024 * 1024)

PG_FUNCTION_INFO_V1(gpu_xml_suggest);
PG_FUNCTION_INFO_V1(gpu_tsv_suggest);
PG_FUNCTION_INFO_V1(gpu_csv_suggest);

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

/* The option `table`, which is a name as SQL spells it, in a form that can hold nothing else. */
static char *
given_table(Options *options)
{
	char *given = option_string(options, "table");

	if (given == NULL)
		return NULL;

	RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(given)));

	if (name->catalogname != NULL)
		option_error("table", "a table's name, with or without its schema");
	return quote_qualified_identifier(name->schemaname, name->relname);
}

static char *
default_table(const Suggestion *suggestion, const Source *source)
{
	char *name = suggestion->table != NULL ? suggestion->table : "";

	if (source->kind == SOURCE_FILES && source->count == 1)
	{
		const char *file = source->files[0].name;
		const char *base = last_dir_separator(file) != NULL ? last_dir_separator(file) + 1 : file;
		char *stem = pnstrdup(base, strcspn(base, "."));

		stem = pg_server_to_any(stem, (int) strlen(stem), PG_UTF8);
		name = name_from_text(stem, (int) strlen(stem));
	}
	name = pnstrdup(name, pg_mbcliplen(name, (int) strlen(name), NAMEDATALEN - 1));

	/* The system's tables come first on the search path. */
	return always_quoted(name[0] == '\0' || strncmp(name, "pg_", 3) == 0 ? "imported" : name);
}

/* The name of one of the extension's functions, with the schema if the search path lacks it. */
static char *
function_name(FunctionCallInfo fcinfo, const char *name)
{
	Oid self = fcinfo->flinfo->fn_oid;

	return quote_qualified_identifier(
		FunctionIsVisible(self) ? NULL : get_namespace_name(get_func_namespace(self)), name);
}

static char *
source_expression(FunctionCallInfo fcinfo, const Source *source, Oid type)
{
	Oid output;
	bool is_varlena;

	if (source->kind == SOURCE_FILES)
		return psprintf("%s(%s)", function_name(fcinfo, "gpu_file"),
						quote_literal_cstr(source->pattern));
	if (source->kind == SOURCE_LARGE_OBJECT)
		return psprintf("%s(%u)", function_name(fcinfo, "gpu_large_object"), source->large_object);
	getTypeOutputInfo(type, &output, &is_varlena);
	return psprintf("%s::%s%s",
					quote_literal_cstr(OidOutputFunctionCall(output, PG_GETARG_DATUM(0))),
					source->is_text ? "text" : "bytea", source->kind == SOURCE_ARRAY ? "[]" : "");
}

/* A note may quote the source, so no line end in it may end the comment. */
static void
append_notes(StringInfo script, List *notes)
{
	ListCell *cell;

	foreach (cell, notes)
	{
		appendStringInfoString(script, "-- ");
		for (const char *c = lfirst(cell); *c != '\0'; c++)
			appendStringInfoChar(script, (char) (*c == '\n' || *c == '\r' ? ' ' : *c));
		appendStringInfoChar(script, '\n');
	}
}

static char *
paths_json(List *columns)
{
	StringInfoData json;
	ListCell *cell;

	initStringInfo(&json);
	foreach (cell, columns)
	{
		const SuggestedColumn *column = lfirst(cell);

		appendStringInfo(&json, "%c\n    %s: %s", json.len == 0 ? '{' : ',',
						 json_string(column->name), json_string(column->path));
	}
	appendStringInfoString(&json, "\n}");
	return json.data;
}

static text *
write_script(const Suggestion *suggestion, const char *table, const char *load, const char *source)
{
	Jsonb *options = suggestion->options;
	StringInfoData script;
	ListCell *cell;

	initStringInfo(&script);
	append_notes(&script, suggestion->notes);
	appendStringInfo(&script, "CREATE TABLE %s (", table);
	foreach (cell, suggestion->columns)
	{
		const SuggestedColumn *column = lfirst(cell);

		appendStringInfo(&script, "%s\n    %s %s", foreach_current_index(cell) > 0 ? "," : "",
						 always_quoted(column->name), column->type);
	}
	appendStringInfo(&script, "\n);\nSELECT * FROM %s(%s, %s", load, quote_literal_cstr(table),
					 source);
	if (suggestion->row_path != NULL)
		appendStringInfo(&script, ", %s, %s", quote_literal_cstr(suggestion->row_path),
						 quote_literal_cstr(paths_json(suggestion->columns)));
	if (options != NULL && JB_ROOT_COUNT(options) > 0)
		appendStringInfo(
			&script, ", %s",
			quote_literal_cstr(JsonbToCString(NULL, &options->root, (int) VARSIZE(options))));
	appendStringInfoString(&script, ");");
	return cstring_to_text_with_len(script.data, script.len);
}

/* The options that the load gets: all but those of the suggestion itself. */
static Jsonb *
load_options(Jsonb *given)
{
	static const char *const own[] = {"table", "sample_size", "row_path"};

	for (size_t i = 0; i < lengthof(own) && given != NULL; i++)
		given = DatumGetJsonbP(
			DirectFunctionCall2(jsonb_delete, JsonbPGetDatum(given), CStringGetTextDatum(own[i])));
	return given;
}

static Datum
suggest(FunctionCallInfo fcinfo, const char *format)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Source *source = source_from_datum(PG_GETARG_DATUM(0), type);
	Jsonb *given = PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1);
	Options *options = options_begin(given);
	char *table = given_table(options);
	uint32 sample_size =
		option_int(options, "sample_size", DEFAULT_SAMPLE_SIZE, MIN_SAMPLE_SIZE, MAX_SAMPLE_SIZE);
	Suggestion suggestion = {.options = load_options(given)};
	ReadOptions passed_on;

	if (source_looks_like_path(source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source is a path, not data"),
				errhint("To read a file, use gpu_file()."));
	read_options_read(&passed_on, options);
	if (strcmp(format, "xml") == 0)
		xml_suggest(&suggestion, source, option_string(options, "row_path"), options, sample_size);
	else
		delimited_suggest(&suggestion, source, strcmp(format, "csv") == 0, options, sample_size);

	PG_RETURN_TEXT_P(write_script(&suggestion,
								  table != NULL ? table : default_table(&suggestion, source),
								  function_name(fcinfo, psprintf("gpu_%s_load", format)),
								  source_expression(fcinfo, source, type)));
}

Datum
gpu_xml_suggest(PG_FUNCTION_ARGS)
{
	return suggest(fcinfo, "xml");
}

Datum
gpu_tsv_suggest(PG_FUNCTION_ARGS)
{
	return suggest(fcinfo, "tsv");
}

Datum
gpu_csv_suggest(PG_FUNCTION_ARGS)
{
	return suggest(fcinfo, "csv");
}
