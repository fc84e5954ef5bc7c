/*
 * What gpuxml.device = auto does. Nothing here waits.
 *
 * A call begins on the host unless a better device is ready. Meanwhile it gets one ready, a step
 * each time that it asks: the compiler is sent for, the drivers load, a context is made, binaries
 * load.
 */
#include "postgres.h"

#include "base/settings.h"
#include "base/task_pool.h"
#include "device/internal.h"

/* No device repays its launches for less work than this, so such calls do not look further. */
#define MIN_DEVICE_MS 0.4

/* Less work than this loads no driver and orders no compile, whatever was measured. */
#define MIN_START_MS 50.0

/* Shorter calls say more about launches than about a device's speed. */
#define MIN_MEASURED_MS 20.0

/* About how often a call waits for its device. */
#define ROUND_TRIPS_PER_CALL 12

/* A GPU leaves the cores to other backends, so the host has to be this much faster to be kept. */
#define GPU_PREFERENCE 2.0

/* A CPU device uses the same cores as the host, and has to be this much faster to be taken. */
#define CPU_MARGIN 1.2

/* The part of the host's time that wider vectors are taken to save, until that is measured. */
#define GUESSED_CPU_SAVING 0.3

/* A call that has lasted this many times a device's start can spare the time that a move takes. */
#define LONG_CALL_STARTS 4

/* What "auto" wants to find free on a GPU. */
#define WORKING_ROOM (256 * MEGABYTE)

#define LOOK_INTERVAL_MS 100.0

/* How far a device's binaries have come, in one shape. */
typedef struct Binaries
{
	ProgramSet stored;
	ProgramSet ordered;
	double looked_at_ms;
} Binaries;

/* Processor time that calls have spent on the host. It pays for starting a device. */
static double spent_ms;

/* What calls that were chosen for a program have launched. */
static ProgramSet launched_with[MAX_PROGRAMS];

static double
host_ratio(const Program *program, int threads)
{
	double ratio = time_ratio(program, DEVICE_HOST, threads);

	return ratio > 0 ? ratio : 1.0 / threads;
}

static uint32
usable_devices(DeviceType type)
{
	uint32 usable = 0;

	for (int i = 0; i < device_count; i++)
		if (devices[i].type == type && device_is_allowed(&devices[i]) &&
			!device_is_resting(&devices[i]) && !device_is_draining(&devices[i]))
			usable |= 1u << i;
	return usable;
}

Device *
device_for_large_inputs(void)
{
	Device *best = best_device_of(usable_devices(DEVICE_GPU));

	return best != NULL ? best : &host_device;
}

/* Before any driver is loaded, this goes by what the operating system has. */
static bool
may_have(DeviceType type)
{
	if (device_count > 0)
		return usable_devices(type) != 0;
	return type == DEVICE_GPU ? gpuxml_allows_gpu && gpu_driver_is_present() : gpuxml_allows_cpu;
}

/*
 * A GPU is tried until it is measured to be slower. A CPU device must first be measured faster,
 * except where its wider vectors make that likely and there is no GPU to take such work.
 */
static double
saving_ms(const Program *program, DeviceType type, double host_ms, int threads)
{
	double on_host = host_ms * host_ratio(program, threads);
	double ratio = time_ratio(program, type, 0);
	double waits = Max(ROUND_TRIPS_PER_CALL * round_trip_ms(type), MIN_DEVICE_MS);

	if (type == DEVICE_GPU)
		return on_host - host_ms * Max(ratio, 0) / GPU_PREFERENCE - waits;
	if (ratio > 0)
		return on_host - host_ms * ratio * CPU_MARGIN - waits;
	return program->has_vectors && !may_have(DEVICE_GPU) ? on_host * GUESSED_CPU_SAVING - waits : 0;
}

static DeviceType
best_type(const Program *program, double host_ms, int threads)
{
	for (DeviceType type = DEVICE_GPU; type < DEVICE_HOST; type++)
		if (may_have(type) && saving_ms(program, type, host_ms, threads) > 0)
			return type;
	return DEVICE_HOST;
}

/* Fills the cache for later connections, even if this one ends before any driver has started. */
static void
order_for_every_gpu(ProgramSet wanted)
{
	static ProgramSet considered;
	bool has_ordered = false;

	for (int i = 0; i < program_count; i++)
		if ((wanted & ~considered) >> i & 1 && !is_done_for_every_gpu(programs[i]))
		{
			order_place(&(Order){programs[i], EVERY_GPU, .gpu_shape = true});
			has_ordered = true;
		}
	considered |= wanted;
	if (has_ordered)
		compiler_summon();
}

static void
look_for_binary(Binaries *binaries, const Program *program, Device *device)
{
	Order order = {program, device->key, wants_gpu_shape(device), .is_awaited = false};

	/* In this order, because the compiler stores a binary before it closes the order. */
	bool is_open = order_is_open(&order);

	if (program_is_stored(program, device, order.gpu_shape))
		binaries->stored |= PROGRAM_BIT(program);
	else if (!(binaries->ordered & PROGRAM_BIT(program)))
	{
		order_place(&order);
		binaries->ordered |= PROGRAM_BIT(program);
	}
	else if (!is_open)
	{
		device_fail(device, "program \"%s\" could not be compiled and stored", program->name);
		binaries->ordered &= ~PROGRAM_BIT(program);
	}
}

static bool
are_stored(ProgramSet wanted, Device *device)
{
	static Binaries all[MAX_DEVICES][2];
	Binaries *binaries = &all[device->index][wants_gpu_shape(device)];

	if ((wanted & ~binaries->stored) == 0)
		return true;
	if ((wanted & ~binaries->stored & ~binaries->ordered) == 0 &&
		clock_ms() - binaries->looked_at_ms < LOOK_INTERVAL_MS)
		return false;
	binaries->looked_at_ms = clock_ms();
	for (int i = 0; i < program_count; i++)
		if ((wanted & ~binaries->stored) >> i & 1)
			look_for_binary(binaries, programs[i], device);
	if ((wanted & ~binaries->stored) == 0)
		return true;
	compiler_summon();
	return false;
}

static bool
are_loaded(ProgramSet wanted, Device *device)
{
	bool are_all = true;

	for (int i = 0; i < program_count && !device_is_resting(device); i++)
		if (wanted >> i & 1)
			are_all &= program_build(programs[i], device, wants_gpu_shape(device), false, LOG);
	return are_all;
}

/*
 * The programs in use must be loaded. Their kin, which a later batch may need, must have binaries,
 * so that the call never waits for a compile.
 */
static bool
get_ready(Device *device, ProgramSet in_use)
{
	size_t room = Min(device->type == DEVICE_GPU ? WORKING_ROOM : 1, device_buffer_limit(device));
	bool is_ready = are_stored(programs_with_kin(in_use), device) &&
					device_start(device, room, false) && are_loaded(in_use, device);

	if (!device_is_resting(device))
		return is_ready;
	ereport(LOG, errmsg("gpuxml is passing over device \"%s\": %s", device->name, device->failure));
	return false;
}

/* The device that would be better for `work_ms` of this call, if it is ready. */
static Device *
ready_device(const Call *call, double work_ms, int threads)
{
	static bool has_begun;
	DeviceType type = best_type(call->program, work_ms, threads);
	ProgramSet in_use =
		PROGRAM_BIT(call->program) | call->launched | launched_with[call->program->index];

	if (type == DEVICE_HOST || (device_count == 0 && spent_ms + work_ms < MIN_START_MS))
		return NULL;
	if (type == DEVICE_GPU && device_count == 0)
		order_for_every_gpu(programs_with_kin(in_use));
	has_begun |= device_count > 0 || spent_ms + work_ms > start_ms(type);
	if (!has_begun || !devices_discover(false))
		return NULL;

	Device *device = best_device_of(usable_devices(type));

	return device != NULL && get_ready(device, in_use) ? device : NULL;
}

/* Only the host can show which programs a kind of call needs, without waiting for any of them. */
Device *
device_for_call(const Call *call)
{
	if (call->host_ms < MIN_DEVICE_MS)
		return &host_device;

	Device *device = ready_device(call, call->host_ms, task_pool_size());

	return device != NULL && launched_with[call->program->index] != 0 ? device : &host_device;
}

/*
 * For a call that has kept `threads` of the host busy for `busy_ms`; NULL if it should stay. The
 * first call on a device also pays for its buffers, which takes about half as long as starting it.
 */
Device *
device_to_move_to(const Call *call, double busy_ms, int threads)
{
	double elapsed_ms = clock_ms() - call->began_ms;
	double left_ms = call->host_ms - busy_ms / host_ratio(call->program, threads);
	Device *device = ready_device(call, Max(call->host_ms, elapsed_ms), threads);

	/* Which kernels need doubles is known only to the callers of device_choose(). */
	if (device == NULL || !device->has_double)
		return NULL;

	double start = Max(start_ms(device->type), MIN_START_MS);
	double move_ms = device->held_bytes[false] == 0 ? start / 2 : 0;

	if (saving_ms(call->program, device->type, Max(left_ms, 0), threads) > move_ms ||
		elapsed_ms > LONG_CALL_STARTS * start)
		return device;
	return NULL;
}

void
learn_from_call(const Call *call, const Run *run)
{
	double busy_ms = run->stats.kernel_ms + call->transfer_ms;

	launched_with[call->program->index] |= call->launched;
	if (run->type == DEVICE_HOST && call->is_automatic && call->host_ms >= MIN_DEVICE_MS)
		spent_ms += busy_ms * run->compute_units;

	/* The settings for testing would make a device look slow. */
	if (call->host_ms >= MIN_MEASURED_MS && busy_ms > 0 && !call->has_changed &&
		!run->stats.is_partial && gpuxml_batch_size == 0 && !gpuxml_gpu_shape)
		record_time_ratio(call->program, run->type, (int) run->compute_units,
						  busy_ms / call->host_ms);
}
