/* gpu_xml_load, gpu_tsv_load, gpu_csv_load and gpu_xml_shred. */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "io/source.h"
#include "store/insert/statement.h"
#include "store/load.h"
#include "store/side_table.h"

PG_FUNCTION_INFO_V1(gpu_xml_load);
PG_FUNCTION_INFO_V1(gpu_tsv_load);
PG_FUNCTION_INFO_V1(gpu_csv_load);
PG_FUNCTION_INFO_V1(gpu_xml_shred);
PG_FUNCTION_INFO_V1(gpuxml_spooled_rows);

/* What a function's arguments ask for. */
typedef struct Request
{
	FormatKind format;
	LoadTable *tables;
	int count;
	int source_argument;
} Request;

static void
require_argument(FunctionCallInfo fcinfo, int argument, const char *name)
{
	if (PG_ARGISNULL(argument))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s must not be null", name));
}

static Jsonb *
optional_jsonb(FunctionCallInfo fcinfo, int argument)
{
	return PG_ARGISNULL(argument) ? NULL : PG_GETARG_JSONB_P(argument);
}

static Request
read_load_arguments(FunctionCallInfo fcinfo, FormatKind format)
{
	LoadTable *table = palloc0(sizeof(LoadTable));

	require_argument(fcinfo, 0, "target");
	table->relid = PG_GETARG_OID(0);
	if (format == FORMAT_XML)
	{
		require_argument(fcinfo, 2, "row_path");
		table->xml = (XmlTable){.row_path = text_to_cstring(PG_GETARG_TEXT_PP(2)),
								.paths = optional_jsonb(fcinfo, 3)};
	}
	return (Request){format, table, 1, 1};
}

static void
refuse_tables(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("tables must be a JSON array of one or more objects, each with the keys "
				   "\"table\" and \"row_path\""));
}

static LoadTable
read_shred_entry(JsonbValue *value)
{
	if (value->type != jbvBinary || !JsonContainerIsObject(value->val.binary.data))
		refuse_tables();

	Options *entry = options_begin(JsonbValueToJsonb(value));
	JsonbValue *paths = option_value(entry, "paths");
	LoadTable table = {
		.relid = table_option(entry, "table"),
		.columns = option_column_names(entry, "columns"),
		.xml = {option_string(entry, "row_path"), paths != NULL ? JsonbValueToJsonb(paths) : NULL,
				.is_shredded = true, .is_large = option_bool(entry, "large", false)},
	};

	conflict_options_read(&table.conflict, entry);
	table.has_own_action = option_value(entry, "on_conflict") != NULL;
	options_finish(entry);
	if (!OidIsValid(table.relid) || table.xml.row_path == NULL)
		refuse_tables();
	return table;
}

static Request
read_shred_arguments(FunctionCallInfo fcinfo, FormatKind format)
{
	require_argument(fcinfo, 1, "tables");

	Jsonb *entries = PG_GETARG_JSONB_P(1);
	int count = JB_ROOT_COUNT(entries);

	if (!JB_ROOT_IS_ARRAY(entries) || count == 0)
		refuse_tables();

	LoadTable *tables = palloc(count * sizeof(LoadTable));

	for (int i = 0; i < count; i++)
		tables[i] = read_shred_entry(getIthJsonbValueFromContainer(&entries->root, i));
	return (Request){format, tables, count, 0};
}

/* Under a file log, a night with no files is no error. */
static Source *
read_source(FunctionCallInfo fcinfo, int argument, Options *options)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, argument);

	if (PG_ARGISNULL(argument))
		return NULL;
	if (option_value(options, "file_log") != NULL)
		return source_from_datum_or_empty(PG_GETARG_DATUM(argument), type);
	return source_from_datum(PG_GETARG_DATUM(argument), type);
}

/* Loads on the first call, and returns a row for each table. The options are the last argument. */
static Datum
load_and_report(FunctionCallInfo fcinfo, FormatKind format,
				Request (*read_arguments)(FunctionCallInfo, FormatKind))
{
	FuncCallContext *call;

	if (SRF_IS_FIRSTCALL())
	{
		call = SRF_FIRSTCALL_INIT();

		MemoryContext caller = MemoryContextSwitchTo(call->multi_call_memory_ctx);
		Request request = read_arguments(fcinfo, format);
		Options *options = options_begin(optional_jsonb(fcinfo, PG_NARGS() - 1));
		Source *source = read_source(fcinfo, request.source_argument, options);

		if (get_call_result_type(fcinfo, NULL, &call->tuple_desc) != TYPEFUNC_COMPOSITE)
			elog(ERROR, "return type must be a row type");
		BlessTupleDesc(call->tuple_desc);
		load_tables(request.tables, request.count, source, request.format, options);
		call->user_fctx = request.tables;
		call->max_calls = request.count;
		MemoryContextSwitchTo(caller);
	}
	call = SRF_PERCALL_SETUP();
	if (call->call_cntr == call->max_calls)
		SRF_RETURN_DONE(call);

	const LoadTable *table = (LoadTable *) call->user_fctx + call->call_cntr;
	Datum values[] = {ObjectIdGetDatum(table->relid), Int64GetDatum(table->rows_loaded),
					  Int64GetDatum(table->rows_rejected)};
	bool nulls[lengthof(values)] = {false};

	SRF_RETURN_NEXT(call, HeapTupleGetDatum(heap_form_tuple(call->tuple_desc, values, nulls)));
}

Datum
gpu_xml_load(PG_FUNCTION_ARGS)
{
	return load_and_report(fcinfo, FORMAT_XML, read_load_arguments);
}

Datum
gpu_tsv_load(PG_FUNCTION_ARGS)
{
	return load_and_report(fcinfo, FORMAT_TSV, read_load_arguments);
}

Datum
gpu_csv_load(PG_FUNCTION_ARGS)
{
	return load_and_report(fcinfo, FORMAT_CSV, read_load_arguments);
}

Datum
gpu_xml_shred(PG_FUNCTION_ARGS)
{
	return load_and_report(fcinfo, FORMAT_XML, read_shred_arguments);
}

Datum
gpuxml_spooled_rows(PG_FUNCTION_ARGS)
{
	return statement_next_row(fcinfo);
}
