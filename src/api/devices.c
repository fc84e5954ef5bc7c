/* gpuxml_devices(), gpuxml_last_run() and gpuxml_warm_up(). */
#include "postgres.h"

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "base/compat.h"
#include "device/status.h"

PG_FUNCTION_INFO_V1(gpuxml_devices);
PG_FUNCTION_INFO_V1(gpuxml_last_run);
PG_FUNCTION_INFO_V1(gpuxml_warm_up);

static Datum
result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values, nulls));
}

Datum
gpuxml_devices(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, device_statuses())
	{
		const DeviceStatus *status = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(status->name),
						  CStringGetTextDatum(status->type),
						  CStringGetTextDatum(status->driver),
						  Int64GetDatum(status->memory),
						  BoolGetDatum(status->is_for_large_inputs),
						  Int64GetDatum(status->held),
						  CStringGetTextDatum(status->note != NULL ? status->note : "")};
		bool nulls[lengthof(values)] = {[3] = status->memory < 0, [6] = status->note == NULL};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

Datum
gpuxml_warm_up(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, device_statuses())
	{
		const DeviceStatus *status = lfirst(cell);
		int compiled;

		if (status->device == device_host())
			continue;

		int programs = device_warm_up(status->device, &compiled);
		Datum values[] = {CStringGetTextDatum(status->name), CStringGetTextDatum(status->type),
						  Int32GetDatum(programs), Int32GetDatum(compiled)};
		bool nulls[lengthof(values)] = {0};

		tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
	}
	return (Datum) 0;
}

Datum
gpuxml_last_run(PG_FUNCTION_ARGS)
{
	const char *name;
	const char *type;
	const RunStats *stats = last_run(&name, &type);

	if (stats == NULL)
		PG_RETURN_NULL();

	Datum values[] = {CStringGetTextDatum(name),
					  CStringGetTextDatum(type),
					  Int64GetDatum(stats->batches),
					  Int64GetDatum(stats->launches),
					  Int64GetDatum(stats->bytes),
					  Int64GetDatum(stats->rows),
					  Int64GetDatum(stats->host_converted),
					  CStringGetTextDatum(stats->route != NULL ? stats->route : ""),
					  Float8GetDatum(stats->read_ms),
					  Float8GetDatum(stats->kernel_ms),
					  Float8GetDatum(stats->write_ms)};
	bool nulls[lengthof(values)] = {[7] = stats->route == NULL};

	return result_row(fcinfo, values, nulls);
}
