/* Finding OpenCL devices and starting them. Both are errands, which a caller need not wait for. */
#include "postgres.h"

#include <unistd.h>

#include "common/hashfn.h"
#include "storage/ipc.h"

#include "base/settings.h"
#include "device/internal.h"

#define MAX_PLATFORMS 16

/* The largest group that a kernel asks for. */
#define MIN_GROUP_LIMIT 256

/* A compute unit of a GPU inside a processor is about this much smaller than one of a card. */
#define UNITS_PER_DISCRETE_UNIT 16

/* Backends on one GPU are counted up to this. */
#define MAX_USERS 64

/* A sound driver starts well within this. */
#define SLOW_START_MS 3000

typedef struct Discovery
{
	Errand errand;
	Device found[MAX_DEVICES];
	int count;
	bool is_done;
	bool is_spoilt; /* see driver_load_pocl() */
} Discovery;

Device devices[MAX_DEVICES];
int device_count;

static Discovery discovery;

#define DEVICE_INFO(id, what, into) clGetDeviceInfo(id, what, sizeof(into), &(into), NULL)

static uint64
hash_text(const char *text, uint64 seed)
{
	return hash_bytes_extended((const unsigned char *) text, (int) strlen(text), seed);
}

/* Kernels share structs and tuples with the backend, so byte order must agree. */
static bool
describe(Device *device, cl_platform_id platform, cl_device_id id)
{
	cl_device_type type;
	cl_bool little_endian, has_compiler;
	cl_bool is_integrated = false;
	cl_uint megahertz = 1;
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
	(void) DEVICE_INFO(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, megahertz);
	(void) DEVICE_INFO(id, CL_DEVICE_HOST_UNIFIED_MEMORY, is_integrated);
	if (strstr(platform_name, "NVIDIA") != NULL)
		(void) DEVICE_INFO(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, device->nvidia_generation);
	snprintf(device->driver, sizeof(device->driver), "%s %s", platform_name, version);
	device->operations = &opencl_operations;
	device->id = id;
	device->key = hash_text(device->name, hash_text(device->driver, 0)) | 1;
	device->type = (type & CL_DEVICE_TYPE_CPU) ? DEVICE_CPU : DEVICE_GPU;
	device->has_double = doubles != 0;
	device->compute_units = Max(device->compute_units, 1);
	device->strength = (double) device->compute_units * Max(megahertz, 1) /
					   (is_integrated ? UNITS_PER_DISCRETE_UNIT : 1);
	return true;
}

static void
ask_drivers(Errand *errand)
{
	cl_platform_id platforms[MAX_PLATFORMS];
	cl_uint platform_count = 0;

	cache_remove_damaged();
	discovery.is_spoilt |= !driver_load_pocl();
	if (discovery.is_spoilt ||
		!errand_check(errand, clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count),
					  "clGetPlatformIDs"))
		return;
	for (cl_uint p = 0; p < Min(platform_count, MAX_PLATFORMS); p++)
	{
		cl_device_id ids[MAX_DEVICES];
		cl_uint count = 0;

		if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count))
			continue;
		for (cl_uint i = 0; i < count && i < MAX_DEVICES && discovery.count < MAX_DEVICES; i++)
			discovery.count += describe(&discovery.found[discovery.count], platforms[p], ids[i]);
	}
}

static void
add_device(const Device *found)
{
	for (int i = 0; i < device_count; i++)
		if (devices[i].id == found->id)
			return;
	if (device_count == MAX_DEVICES)
		return;
	devices[device_count] = *found;
	devices[device_count].index = device_count;
	device_count++;
}

/* A driver that hangs would otherwise go unnoticed, since calls go on without it. */
static void
complain_if_slow(const Errand *errand)
{
	static bool has_complained;

	if (has_complained || !errand->is_running || clock_ms() - errand->began_ms < SLOW_START_MS)
		return;
	has_complained = true;
	ereport(LOG, errmsg("an OpenCL driver has not started after %d ms", SLOW_START_MS),
			errdetail("Until it has, gpuxml.device = auto keeps calls on the host."));
}

static void
complain_at_exit(int code, Datum argument)
{
	complain_if_slow(&discovery.errand);
	for (int i = 0; i < device_count; i++)
		complain_if_slow(&devices[i].start.errand);
}

static bool
has_started(Errand *errand, bool wait)
{
	for (; !errand_has_ended(errand); errand_sleep())
	{
		complain_if_slow(errand);
		if (!wait)
			return false;
	}
	return true;
}

/* Returns whether the devices are known. Without `wait` it only gets the work going. */
bool
devices_discover(bool wait)
{
	if (discovery.is_done)
		return true;
	if (!discovery.errand.was_started)
	{
		driver_prepare();
		if (discovery.errand.function == NULL)
			on_shmem_exit(complain_at_exit, 0);
		discovery.count = 0;
		errand_start(&discovery.errand, ask_drivers);
	}
	if (!has_started(&discovery.errand, wait))
		return false;
	discovery.is_done = true;
	for (int i = 0; i < discovery.count; i++)
		add_device(&discovery.found[i]);
	if (discovery.is_spoilt)
		ereport(LOG, errmsg("gpuxml uses no OpenCL driver in this session: PoCL and the JIT were "
							"loaded at the same time"));
	else if (discovery.errand.status != CL_SUCCESS)
		ereport(LOG, errmsg("gpuxml found no OpenCL driver: %s returned OpenCL error %d",
							discovery.errand.call, discovery.errand.status));
	return true;
}

/* Asks the drivers again, since one may have failed for a moment. Returns whether it found more. */
bool
devices_discover_more(void)
{
	int known = device_count;

	discovery.is_done = false;
	devices_discover(true);
	return device_count > known;
}

/* Shows that the device works and has room. Drivers allocate on first use, which is the fill. */
static void
try_out(Start *start)
{
	static const cl_uint zero = 0;
	Errand *errand = &start->errand;
	cl_int status;
	cl_mem memory = clCreateBuffer(start->context, CL_MEM_READ_WRITE,
								   Max(start->room, sizeof(zero)), NULL, &status);

	if (!errand_check(errand, status, "clCreateBuffer"))
		return;

	/* The second round is the one that is timed. */
	for (int round = 0; round < 2 && errand->status == CL_SUCCESS; round++)
	{
		double began = clock_ms();

		if (errand_check(errand,
						 clEnqueueFillBuffer(start->queue, memory, &zero, sizeof(zero), 0,
											 sizeof(zero), 0, NULL, NULL),
						 "clEnqueueFillBuffer"))
			errand_check(errand, clFinish(start->queue), "clFinish");
		start->round_trip_ms = clock_ms() - began;
	}
	clReleaseMemObject(memory);
}

static void
make_context(Errand *errand)
{
	Start *start = (Start *) errand;
	cl_int status = CL_SUCCESS;

	if (start->context == NULL)
		start->context = clCreateContext(NULL, 1, &start->id, NULL, NULL, &status);
	if (!errand_check(errand, status, "clCreateContext"))
		return;
	if (start->queue == NULL)
		start->queue =
			clCreateCommandQueue(start->context, start->id, CL_QUEUE_PROFILING_ENABLE, &status);
	if (start->is_gpu && start->side_queue == NULL && status == CL_SUCCESS)
		start->side_queue = clCreateCommandQueue(start->context, start->id, 0, &status);
	if (errand_check(errand, status, "clCreateCommandQueue"))
		try_out(start);
}

/*
 * Each backend on a GPU holds the lock of one numbered file. Returns how many come before its own.
 */
static int
lock_as_user(const Device *device, int *lock)
{
	char path[MAXPGPATH];
	int users = 0;

	for (*lock = -1; users < MAX_USERS; users++)
	{
		snprintf(path, sizeof(path), "%s/user-%d-%d", server_folder(), device->index, users);
		if ((*lock = file_lock(path, false)) >= 0 || errno != EWOULDBLOCK)
			break;
	}
	return users;
}

/*
 * Returns whether the device has a context, and has shown `room` bytes to be free if it is new or
 * has failed. Without `wait` it only gets the work going. A failure is left in device->failure.
 */
bool
device_start(Device *device, size_t room, bool wait)
{
	Start *start = &device->start;
	int kept_lock;

	if (device->context != NULL && (room == 0 || device->failure[0] == '\0'))
		return true;
	if (!start->errand.was_started)
	{
		if (device->type == DEVICE_GPU && start->id == NULL)
			lock_as_user(device, &kept_lock);
		start->id = device->id;
		start->is_gpu = device->type == DEVICE_GPU;
		start->room = room;
		errand_start(&start->errand, make_context);
	}
	if (!has_started(&start->errand, wait))
		return false;
	if (start->errand.status != CL_SUCCESS)
	{
		device_fail_call(device, start->errand.call, start->errand.status);
		return false;
	}
	device->failure[0] = '\0';
	if (device->context == NULL)
	{
		device->context = start->context;
		device->queue = start->queue;
		device->side_queue = start->side_queue;
		driver_finish_at_exit(device->queue);
		record_start(device->type, discovery.errand.ms + start->errand.ms, start->round_trip_ms);
	}
	return true;
}

bool
device_is_allowed(const Device *device)
{
	return device->type == DEVICE_GPU ? gpuxml_allows_gpu : gpuxml_allows_cpu;
}

/* The strength that this backend could expect of a device, with the backends that are on it. */
static double
share_of(const Device *device)
{
	int lock;
	int users = lock_as_user(device, &lock);

	if (lock >= 0)
		close(lock);
	return device->strength / (users + 1);
}

/* `candidates` has a bit for each device. A backend stays with the one that it has begun to use. */
Device *
best_device_of(uint32 candidates)
{
	Device *best = NULL;
	double best_share = 0;

	for (int i = 0; i < device_count; i++)
		if (candidates == 1u << i ||
			(candidates >> i & 1 && devices[i].start.id != NULL && !device_is_resting(&devices[i])))
			return &devices[i];
	for (int i = 0; i < device_count; i++)
	{
		if (!(candidates >> i & 1))
			continue;

		double share = device_is_resting(&devices[i]) ? 0 : share_of(&devices[i]);

		if (best == NULL || share > best_share)
		{
			best = &devices[i];
			best_share = share;
		}
	}
	return best;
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
