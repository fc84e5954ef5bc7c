/* Finding OpenCL devices and starting them. */
#include "postgres.h"

#include <unistd.h>

#include "device/internal.h"

#define MAX_PLATFORMS 16

/* The largest group that a kernel asks for. */
#define MIN_GROUP_LIMIT 256

Device host_device = {.index = -1,
					  .type = DEVICE_HOST,
					  .name = "host",
					  .driver = "built in",
					  .compute_units = 1,
					  .has_double = true};
Device devices[MAX_DEVICES];
int device_count = -1;

#define DEVICE_INFO(id, what, into) clGetDeviceInfo(id, what, sizeof(into), &(into), NULL)

/* Kernels share structs and tuples with the backend, so byte order must agree. */
static bool
describe(Device *device, cl_platform_id platform, cl_device_id id)
{
	cl_device_type type;
	cl_bool little_endian, has_compiler;
	cl_device_fp_config doubles = 0;
	char platform_name[120], version[120], standard[256];
	size_t group_limit;

	memset(device, 0, sizeof(Device));
	if (DEVICE_INFO(id, CL_DEVICE_TYPE, type) || DEVICE_INFO(id, CL_DEVICE_NAME, device->name) ||
		DEVICE_INFO(id, CL_DEVICE_GLOBAL_MEM_SIZE, device->memory) ||
		DEVICE_INFO(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->max_allocation) ||
		DEVICE_INFO(id, CL_DEVICE_MAX_COMPUTE_UNITS, device->compute_units) ||
		DEVICE_INFO(id, CL_DEVICE_ENDIAN_LITTLE, little_endian) ||
		DEVICE_INFO(id, CL_DEVICE_COMPILER_AVAILABLE, has_compiler) ||
		DEVICE_INFO(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group_limit) ||
		DEVICE_INFO(id, CL_DEVICE_VERSION, standard) ||
		DEVICE_INFO(id, CL_DRIVER_VERSION, version) ||
		clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(platform_name), platform_name, NULL))
		return false;
	if (!little_endian || !has_compiler || !(type & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU)))
		return false;

	/* The loader would jump through a null pointer for a function that an older driver lacks. */
	if (strcmp(standard, "OpenCL 1.2") < 0 || group_limit < MIN_GROUP_LIMIT)
		return false;
	(void) DEVICE_INFO(id, CL_DEVICE_DOUBLE_FP_CONFIG, doubles);
	snprintf(device->driver, sizeof(device->driver), "%s %s", platform_name, version);
	device->id = id;
	device->type = (type & CL_DEVICE_TYPE_CPU) ? DEVICE_CPU : DEVICE_GPU;
	device->has_double = doubles != 0;
	device->compute_units = Max(device->compute_units, 1);
	return true;
}

static bool
is_known(cl_device_id id)
{
	for (int i = 0; i < device_count; i++)
		if (devices[i].id == id)
			return true;
	return false;
}

/* Asks the drivers again, since one may have failed for a moment. Returns whether it found more. */
bool
devices_discover_more(void)
{
	int known = device_count;
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_uint platform_count = 0;
	DriverGuard guard;

	driver_enter(&guard);
	if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
		platform_count = 0;
	for (cl_uint p = 0; p < Min(platform_count, MAX_PLATFORMS); p++)
	{
		cl_device_id ids[MAX_DEVICES];
		cl_uint count = 0;

		if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count))
			continue;
		for (cl_uint i = 0; i < count && i < MAX_DEVICES && device_count < MAX_DEVICES; i++)
			if (!is_known(ids[i]) && describe(&devices[device_count], platforms[p], ids[i]))
			{
				devices[device_count].index = device_count;
				device_count++;
			}
	}
	driver_leave(&guard);
	return device_count > known;
}

void
devices_discover(void)
{
	if (device_count >= 0)
		return;
	driver_prepare();
	device_count = 0;
	(void) devices_discover_more();
}

/* Records why a device cannot be used for now. */
void
device_fail(Device *device, const char *call, cl_int status)
{
	snprintf(device->failure, sizeof(device->failure), "%s returned OpenCL error %d", call, status);
	device->failed_at_ms = clock_ms();
}

/* Creates the context and the queue, or leaves the reason in device->failure. */
bool
device_start(Device *device)
{
	DriverGuard guard;
	cl_int status;

	if (device->context != NULL)
		return true;

	driver_enter(&guard);

	cl_context context = clCreateContext(NULL, 1, &device->id, NULL, NULL, &status);

	if (status != CL_SUCCESS)
		device_fail(device, "clCreateContext", status);
	else
	{
		device->queue =
			clCreateCommandQueue(context, device->id, CL_QUEUE_PROFILING_ENABLE, &status);
		if (status == CL_SUCCESS)
			device->context = context;
		else
		{
			device_fail(device, "clCreateCommandQueue", status);
			clReleaseContext(context);
		}
	}
	driver_leave(&guard);
	return device->context != NULL;
}

/* Whether the operating system has a GPU driver, which is far quicker to learn than discovery. */
bool
gpu_driver_is_present(void)
{
	static int present = -1;

	if (present < 0)
		present = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/kfd", F_OK) == 0 ||
				  access("/dev/dri/renderD128", F_OK) == 0 || access("/dev/dxg", F_OK) == 0;
	return present;
}
