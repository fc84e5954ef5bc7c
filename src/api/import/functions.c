/* gpu_import, gpu_survey and the _suggest functions. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
#include "utils/varlena.h"

#include "api/import/append.h"
#include "api/import/heads.h"
#include "api/import/script.h"
#include "api/import/types.h"
#include "base/compat.h"
#include "format/formats.h"
#include "read/reader.h"

#define MIN_SAMPLE_SIZE 1024

PG_FUNCTION_INFO_V1(gpu_import);
PG_FUNCTION_INFO_V1(gpu_survey);
PG_FUNCTION_INFO_V1(gpu_xml_suggest);
PG_FUNCTION_INFO_V1(gpu_tsv_suggest);
PG_FUNCTION_INFO_V1(gpu_csv_suggest);

/* What the loads have put in one table. */
typedef struct Outcome
{
	Oid relid;
	int64 rows_loaded;
	int64 rows_rejected;
} Outcome;

/* The option `table` is a name as SQL spells it. */
static void
read_table(ImportRequest *request)
{
	char *given = option_string(request->unread, "table");

	if (given == NULL)
		return;

	RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(given)));

	if (name->catalogname != NULL)
		option_error("table", "a table's name, with or without its schema");
	request->schema = name->schemaname;
	request->table = name->relname;
}

/* TSV has an option `format` of its own, which goes on into the load. */
static const char *
read_format(ImportRequest *request, const char *implied)
{
	static const char *const choices[] = {"xml", "csv", "tsv", "plain", "copy", NULL};
	int choice = option_choice(request->unread, "format", choices, -1);
	const char *format = choice < 0                           ? implied
						 : format_named(choices[choice]) >= 0 ? choices[choice]
															  : "tsv";
	InputOptions input;

	if (implied != NULL && strcmp(format, implied) != 0)
		option_error("format", psprintf("left out in gpu_%s_suggest", implied));
	if (choice >= 0 && format == choices[choice])
	{
		request->options = options_without(request->options, "format");
		request->unread = options_begin(request->options);
	}
	if (format != NULL)
		return format;
	input_options_read(&input, options_begin(request->options));
	return source_is_xml(request->source, &input) ? "xml" : NULL;
}

/* `format` is the one that the function's name implies, or NULL. */
static ImportRequest *
read_request(FunctionCallInfo fcinfo, const char *format)
{
	static const char *const own[] = {"table", "row_path", "types", "if_exists", "sample_size"};
	static const char *const typings[] = {"infer", "text", NULL};
	static const char *const actions[] = {"error", "append", NULL};
	ImportRequest *request = palloc0(sizeof(ImportRequest));
	ReadOptions passed_on;

	request->source = source_from_datum(PG_GETARG_DATUM(0), get_fn_expr_argtype(fcinfo->flinfo, 0));
	request->options = PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1);
	if (source_looks_like_path(request->source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source is a path, not data"),
				errhint("To read a file, use gpu_file()."));
	request->unread = options_begin(request->options);
	request->format = read_format(request, format);
	read_table(request);
	request->row_path = option_string(request->unread, "row_path");
	request->infers_types = option_choice(request->unread, "types", typings, 0) == 0;
	request->appends = option_choice(request->unread, "if_exists", actions, 0) == 1;
	request->survey.sample_size =
		option_int(request->unread, "sample_size", WHOLE_SOURCE, MIN_SAMPLE_SIZE, WHOLE_SOURCE);
	read_options_read(&passed_on, request->unread);
	(void) option_string(request->unread, "reject_table");
	for (size_t i = 0; i < lengthof(own); i++)
		request->options = options_without(request->options, own[i]);
	return request;
}

static bool
is_xml(const ImportRequest *request)
{
	return request->format != NULL && strcmp(request->format, "xml") == 0;
}

static Design *
make_design(ImportRequest *request)
{
	return is_xml(request) ? xml_design(request) : delimited_design(request);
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
	Design *design = make_design(request);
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

static void
refuse_existing(const Design *design)
{
	ListCell *cell;

	foreach (cell, design->tables)
	{
		const ImportTable *table = lfirst(cell);

		if (!OidIsValid(table->relid) && OidIsValid(existing_table(design, table->name)))
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("relation \"%s\" already exists", table->name),
					errhint("To add rows to it, set the option \"if_exists\" to \"append\". The "
							"option \"table\" can name another schema."));
	}
}

/* Adds the rows that a load has returned. Tables that several loads fill come in a row. */
static void
add_outcomes(Outcome *outcomes, int *count, int room)
{
	for (uint64 i = 0; i < SPI_processed; i++)
	{
		Datum values[3];
		bool nulls[lengthof(values)];

		heap_deform_tuple(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, values, nulls);
		if (*count == 0 || outcomes[*count - 1].relid != DatumGetObjectId(values[0]))
		{
			if (*count == room)
				elog(ERROR, "a load returned more tables than it was given");
			outcomes[(*count)++].relid = DatumGetObjectId(values[0]);
		}
		outcomes[*count - 1].rows_loaded += DatumGetInt64(values[1]);
		outcomes[*count - 1].rows_rejected += DatumGetInt64(values[2]);
	}
}

/* Runs the script as the caller, with the source as a parameter. Returns how many tables it filled.
 */
static int
run_design(const Design *design, FunctionCallInfo fcinfo, Outcome *outcomes)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Datum source = PG_GETARG_DATUM(0);
	int count = 0;
	ListCell *cell;

	SPI_connect();
	if (SPI_execute(definitions_sql(design), false, 0) < 0)
		elog(ERROR, "could not define the tables");
	foreach (cell, design->loads)
	{
		char *sql = load_sql(design, lfirst(cell), "$1", own_schema(fcinfo));

		if (SPI_execute_with_args(sql, 1, &type, &source, NULL, false, 0) != SPI_OK_SELECT ||
			SPI_tuptable->tupdesc->natts != 3)
			elog(ERROR, "could not run a load");
		add_outcomes(outcomes, &count, list_length(design->tables));
	}
	SPI_finish();
	return count;
}

Datum
gpu_import(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	if (PG_ARGISNULL(0))
		return (Datum) 0;

	Design *design = make_design(read_request(fcinfo, NULL));
	Outcome *outcomes = palloc0(list_length(design->tables) * sizeof(Outcome));

	refuse_existing(design);

	int count = run_design(design, fcinfo, outcomes);

	foreach (cell, design->notes)
		ereport(NOTICE, errmsg_internal("%s", (char *) lfirst(cell)));
	for (int i = 0; i < count; i++)
	{
		Datum values[] = {ObjectIdGetDatum(outcomes[i].relid),
						  Int64GetDatum(outcomes[i].rows_loaded),
						  Int64GetDatum(outcomes[i].rows_rejected)};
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
	List *findings = is_xml(request) ? xml_findings(request) : delimited_findings(request);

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
