/* gpu_import, gpu_survey and the _suggest functions. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"

#include "api/import/logged.h"
#include "api/import/request.h"
#include "api/import/script.h"
#include "api/import/types.h"
#include "base/compat.h"

PG_FUNCTION_INFO_V1(gpu_import);
PG_FUNCTION_INFO_V1(gpu_survey);
PG_FUNCTION_INFO_V1(gpu_xml_suggest);
PG_FUNCTION_INFO_V1(gpu_tsv_suggest);
PG_FUNCTION_INFO_V1(gpu_csv_suggest);

static Jsonb *
options_of(FunctionCallInfo fcinfo)
{
	return PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1);
}

static ImportRequest *
read_request(FunctionCallInfo fcinfo, const char *format)
{
	Source *source = source_from_datum(PG_GETARG_DATUM(0), get_fn_expr_argtype(fcinfo->flinfo, 0));

	return request_read(source, options_of(fcinfo), format);
}

static char *
own_schema(FunctionCallInfo fcinfo)
{
	return get_namespace_name(get_func_namespace(fcinfo->flinfo->fn_oid));
}

static Datum
suggest(FunctionCallInfo fcinfo, const char *format)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();

	ImportRequest *request = read_request(fcinfo, format);
	Design *design = request_design(request);
	char *schema = FunctionIsVisible(fcinfo->flinfo->fn_oid) ? NULL : own_schema(fcinfo);
	char *source = source_sql(request->source, PG_GETARG_DATUM(0),
							  get_fn_expr_argtype(fcinfo->flinfo, 0), schema);

	PG_RETURN_TEXT_P(cstring_to_text(script_sql(design, source, schema)));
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

Datum
gpu_import(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (PG_ARGISNULL(0))
		return (Datum) 0;

	Importer importer = {.schema = own_schema(fcinfo), .context = CurrentMemoryContext};
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);

	if (has_option(options_of(fcinfo), "file_log") ||
		has_option(options_of(fcinfo), "on_file_error"))
		import_new_files(&importer, source_from_datum_or_empty(PG_GETARG_DATUM(0), type),
						 options_of(fcinfo));
	else
		importer_run(&importer, request_design(read_request(fcinfo, NULL)), "$1",
					 PG_GETARG_DATUM(0), type);
	foreach (cell, importer.outcomes)
	{
		const Outcome *outcome = lfirst(cell);
		Datum values[] = {ObjectIdGetDatum(outcome->relid), Int64GetDatum(outcome->rows_loaded),
						  Int64GetDatum(outcome->rows_rejected)};
		bool nulls[lengthof(values)] = {false};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

Datum
gpu_survey(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (PG_ARGISNULL(0))
		return (Datum) 0;

	ImportRequest *request = read_request(fcinfo, NULL);
	List *findings = request_findings(request);

	foreach (cell, findings)
	{
		const Finding *finding = lfirst(cell);
		const char *example = finding->column->values.example;
		Datum values[] = {
			CStringGetTextDatum(finding->path), Int64GetDatum(finding->occurrences),
			Int64GetDatum(finding->most_per_parent),
			CStringGetTextDatum(column_type_name(finding->column)),
			example != NULL ? CStringGetTextDatum(clip_value(example, strlen(example))) : 0};
		bool nulls[] = {false, false, false, !finding->has_type, example == NULL};

		CHECK_FOR_INTERRUPTS();
		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}
