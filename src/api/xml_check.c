/* gpu_xml_check: the index alone, with its first fault as a result instead of an error. */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "base/compat.h"
#include "format/xml/scanner.h"
#include "launch/xml/index.h"
#include "format/xml/prolog/filter.h"

PG_FUNCTION_INFO_V1(gpu_xml_check);

/* Returns NULL if the source is well-formed, and otherwise why not. */
static const char *
find_fault(Run *run, Source *source, const InputOptions *options, Location *where)
{
	Input *input = input_create(run, options);
	Scanner *scanner = scanner_create(run, NULL, xml_input_is_strict(options));
	Problem *problem = &scanner->problem;

	input_keep_faults(input);
	input_start(input, source);
	scanner_start(scanner, input, source);
	while (scanner_step(scanner) != STEP_END)
		;
	if (!scanner->has_failed)
		return input_fault(input, where);

	/* Past a limit there is no verdict. */
	problem->context = location_text(&problem->where);
	if (problem->sqlstate != ERRCODE_INVALID_XML_DOCUMENT &&
		problem->sqlstate != ERRCODE_CHARACTER_NOT_IN_REPERTOIRE)
		problem_raise(problem);
	*where = problem->where;
	return problem->message;
}

Datum
gpu_xml_check(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	Options *options = options_begin(PG_ARGISNULL(1) ? NULL : PG_GETARG_JSONB_P(1));
	InputOptions input_options;
	Location where = {0};

	InitMaterializedSRF(fcinfo, 0);
	xml_input_options_read(&input_options, options, true);
	options_finish(options);
	if (PG_ARGISNULL(0))
		return (Datum) 0;

	Source *source = source_from_datum(PG_GETARG_DATUM(0), get_fn_expr_argtype(fcinfo->flinfo, 0));
	Run *run = run_begin(
		device_choose(&program_xml_index, source_text_estimate(source) * XML_INDEX_MS_PER_BYTE));
	const char *message = find_fault(run, source, &input_options, &where);
	bool is_good = message == NULL;

	if (!is_good && where.file != NULL)
		message = psprintf("file \"%s\": %s", where.file, message);
	else if (!is_good && where.one_of_many)
		message = psprintf("document %lld: %s", (long long) where.document, message);

	Datum values[] = {BoolGetDatum(is_good), Int64GetDatum(where.line),
					  Int64GetDatum(where.byte_offset), is_good ? 0 : CStringGetTextDatum(message)};
	bool nulls[] = {false, is_good, is_good, is_good};

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	run_publish(run);
	run_end(run);
	return (Datum) 0;
}
