/* gpuxml_devices() and gpuxml_last_run(). */
#include "postgres.h"

#include <unistd.h>

#include "access/htup_details.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "device/internal.h"

PG_FUNCTION_INFO_V1(gpuxml_devices);
PG_FUNCTION_INFO_V1(gpuxml_last_run);

static Datum
result_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return HeapTupleGetDatum(heap_form_tuple(BlessTupleDesc(desc), values, nulls));
}

static const char *
device_note(const Device *device)
{
	if (device->type != DEVICE_HOST)
		return device_is_resting(device) ? device->failure : NULL;
	for (int i = 0; i < device_count; i++)
		if (devices[i].type == DEVICE_GPU)
			return NULL;
	if (access("/dev/nvidiactl", F_OK) == 0)
		return "NVIDIA's driver is loaded, but OpenCL offers no GPU: /etc/OpenCL/vendors needs an "
			   ".icd file that names libnvidia-opencl.so.1";
	if (device_count > 0)
		return NULL;
	return cache_is_writable(&host_device) ? "no OpenCL driver offers a device"
										   : host_device.failure;
}

Datum
gpuxml_devices(PG_FUNCTION_ARGS)
{
	FuncCallContext *call = SRF_IS_FIRSTCALL() ? SRF_FIRSTCALL_INIT() : SRF_PERCALL_SETUP();

	devices_discover();
	if (call->call_cntr > (uint64) device_count)
		SRF_RETURN_DONE(call);

	const Device *device =
		call->call_cntr < (uint64) device_count ? &devices[call->call_cntr] : &host_device;
	const char *note = device_note(device);
	Datum values[] = {CStringGetTextDatum(device->name),
					  CStringGetTextDatum(device_type_name(device->type)),
					  CStringGetTextDatum(device->driver),
					  Int64GetDatum((int64) device->memory),
					  BoolGetDatum(device == device_for_large_inputs()),
					  Int64GetDatum((int64) device->held_bytes),
					  CStringGetTextDatum(note != NULL ? note : "")};
	bool nulls[lengthof(values)] = {[3] = device->type == DEVICE_HOST, [6] = note == NULL};

	SRF_RETURN_NEXT(call, result_row(fcinfo, values, nulls));
}

Datum
gpuxml_last_run(PG_FUNCTION_ARGS)
{
	const RunStats *stats = &last_stats;

	if (last_device == NULL)
		PG_RETURN_NULL();

	Datum values[] = {CStringGetTextDatum(last_device->name),
					  CStringGetTextDatum(device_type_name(last_device->type)),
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
