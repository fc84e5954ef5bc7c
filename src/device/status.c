/* What the device layer tells about itself, and warming a device up. */
#include "postgres.h"

#include <unistd.h>

#include "base/settings.h"
#include "device/internal.h"
#include "device/status.h"

/* Why a device is missing. */
static const char *
host_note(void)
{
	char problem[sizeof(host_device.failure)];
	bool has_gpu = false;

	if (!gpuxml_allows_gpu || !gpuxml_allows_cpu)
		return "gpuxml.allowed_devices leaves other devices out";
	for (int i = 0; i < device_count; i++)
		has_gpu |= devices[i].type == DEVICE_GPU;
	if (!has_gpu && access("/dev/nvidiactl", F_OK) == 0)
		return "NVIDIA's driver is loaded, but OpenCL offers no GPU: /etc/OpenCL/vendors needs an "
			   ".icd file that names libnvidia-opencl.so.1";
	if (device_count > 0)
		return NULL;
	return cache_is_usable(problem, sizeof(problem)) ? "no OpenCL driver offers a device"
													 : pstrdup(problem);
}

static DeviceStatus *
status_of(Device *device, const Device *for_large_inputs)
{
	DeviceStatus *status = palloc(sizeof(DeviceStatus));
	bool is_host = device->type == DEVICE_HOST;

	*status = (DeviceStatus){.device = device,
							 .name = device->name,
							 .type = device_type_name(device->type),
							 .driver = device->driver,
							 .memory = is_host ? -1 : (int64) device->memory,
							 .is_for_large_inputs = device == for_large_inputs,
							 .held = (int64) device->held_bytes[false],
							 .note = is_host                     ? host_note()
									 : device_is_resting(device) ? device->failure
																 : NULL};
	return status;
}

List *
device_statuses(void)
{
	List *statuses = NIL;

	if (gpuxml_allows_gpu || gpuxml_allows_cpu)
		devices_discover(true);

	const Device *for_large_inputs = device_for_large_inputs();

	for (int i = 0; i < device_count; i++)
		if (device_is_allowed(&devices[i]))
			statuses = lappend(statuses, status_of(&devices[i], for_large_inputs));
	return lappend(statuses, status_of(&host_device, for_large_inputs));
}

const RunStats *
last_run(const char **name, const char **type)
{
	if (last_device == NULL)
		return NULL;
	*name = last_device->name;
	*type = device_type_name(last_device->type);
	return &last_stats;
}

int
device_warm_up(Device *device, int *compiled)
{
	bool gpu_shape = wants_gpu_shape(device);

	if (!device_start(device, 0, true))
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not start device \"%s\"", device->name),
				errdetail("%s.", device->failure));

	/* All are ordered first, so that a cancel leaves none out. */
	*compiled = 0;
	for (int i = 0; i < program_count; i++)
		if (!program_is_stored(programs[i], device, gpu_shape))
		{
			order_place(&(Order){programs[i], device->key, gpu_shape, .is_awaited = false});
			++*compiled;
		}
	for (int i = 0; i < program_count; i++)
		program_require(programs[i], device, gpu_shape);
	return program_count;
}
