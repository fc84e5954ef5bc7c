/* Runs: launching kernels, waiting for them, and cleaning up after an error. */
#include "postgres.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "base/settings.h"
#include "device/internal.h"

#define MEGABYTE (1024 * 1024)

/* A batch's index, cells and tuples take several times its size, and more when rows are tiny. */
#define MEMORY_PER_BATCH_BYTE 48

/* A CPU's work-items each take a range of items; this many per core even out their loads. */
#define RANGES_PER_CORE 16

/* The host checks for interrupts this many times in a launch, but not among a few items. */
#define HOST_SLICES 64
#define MIN_HOST_SLICE 32

/* Reading the exact clock would be a fair part of a host launch with fewer items than this. */
#define MIN_TIMED_ITEMS 1024

/* How long a wait for a GPU spins before it sleeps. */
#define GPU_POLL_MS 5.0

typedef struct KernelTime
{
	const Kernel *kernel;
	int launches;
	double ms;
} KernelTime;

const Device *last_device;
RunStats last_stats;

static int wake_up_file = -1;
static bool host_has_avx2;

const char *
device_type_name(DeviceType type)
{
	return type == DEVICE_GPU ? "gpu" : type == DEVICE_CPU ? "cpu" : "host";
}

static void
forget_pending(RunState *state)
{
	for (int i = 0; i < state->pending_count; i++)
		clReleaseEvent(state->pending[i].event);
	state->pending_count = 0;
	state->epoch++;
}

/* Leaves nothing of the run's in the queue. It can neither throw nor be cancelled. */
static void
abandon_pending(RunState *state)
{
	if (state->pending_count > 0 && clFinish(state->run.device->queue) != CL_SUCCESS)
		for (int i = 0; i < state->pending_count; i++)
			clWaitForEvents(1, &state->pending[i].event);
	forget_pending(state);
}

/* Runs before the context's memory goes, whether by run_end(), an error or exit. */
static void
clean_up(void *argument)
{
	RunState *state = argument;

	abandon_pending(state);
	for (DeviceBuffer *buffer = state->buffers; buffer != NULL; buffer = buffer->next)
		buffer_release(buffer);
}

Run *
run_begin(Device *device)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml run", ALLOCSET_DEFAULT_SIZES);
	RunState *state = MemoryContextAllocZero(context, sizeof(RunState));

	state->run = (Run){.device = device,
					   .type = device->type,
					   .gpu_shape = wants_gpu_shape(device),
					   .has_double = device->has_double,
					   .compute_units = device->compute_units,
					   .context = context};
#ifdef __x86_64__
	host_has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#endif
	state->epoch = 1;
	state->cleanup = (MemoryContextCallback){.func = clean_up, .arg = state};
	MemoryContextRegisterResetCallback(context, &state->cleanup);
	return &state->run;
}

bool
run_is_on(const Run *run, const Device *device)
{
	return run->device == device && run->gpu_shape == wants_gpu_shape(device);
}

const char *
run_device_name(const Run *run)
{
	return run->device->name;
}

void
run_end(Run *run)
{
	MemoryContextDelete(run->context);
}

static void
report_profile(RunState *state)
{
	StringInfoData text;
	ListCell *cell;

	initStringInfo(&text);
	foreach (cell, state->profile)
	{
		const KernelTime *time = lfirst(cell);

		appendStringInfo(&text, "\n%10.3f ms %7d  %s", time->ms, time->launches,
						 time->kernel != NULL ? time->kernel->name + strlen("run_") : "transfers");
	}
	list_free_deep(state->profile);
	state->profile = NIL;
	ereport(NOTICE, errmsg("time and launches on %s:%s", state->run.device->name, text.data));
}

void
run_publish(Run *run)
{
	last_device = run->device;
	last_stats = run->stats;
	memset(&run->stats, 0, sizeof(RunStats));
	if (((RunState *) run)->profile != NIL)
		report_profile((RunState *) run);
}

size_t
run_buffer_limit(const Run *run)
{
	return device_buffer_limit(run->device) - BUFFER_SLACK;
}

size_t
run_memory_limit(const Run *run)
{
	return device_memory_limit(run->device);
}

/* The host's batches stay in its caches; a device's must outweigh the launches. */
uint32
run_batch_size(const Run *run)
{
	size_t size = gpuxml_batch_size > 0     ? (size_t) gpuxml_batch_size
				  : run->type == DEVICE_GPU ? 32 * MEGABYTE
				  : run->type == DEVICE_CPU ? 4 * MEGABYTE * Min(run->compute_units, 4)
											: MEGABYTE / 2;

	size = Min(size, run_memory_limit(run) / MEMORY_PER_BATCH_BYTE);
	return (uint32) Min(size, run_buffer_limit(run) / 16);
}

static void
add_to_profile(RunState *state, const Kernel *kernel, double ms)
{
	KernelTime *time = NULL;
	ListCell *cell;

	foreach (cell, state->profile)
		if (((KernelTime *) lfirst(cell))->kernel == kernel)
			time = lfirst(cell);
	if (time == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(state->run.context);

		time = palloc0(sizeof(KernelTime));
		time->kernel = kernel;
		state->profile = lappend(state->profile, time);
		MemoryContextSwitchTo(caller);
	}
	time->launches++;
	time->ms += ms;
}

static inline void
account(RunState *state, const Kernel *kernel, double ms)
{
	if (kernel != NULL)
		state->run.stats.kernel_ms += ms;
	if (gpuxml_profile)
		add_to_profile(state, kernel, ms);
}

/* A run may outlive the error, so it must not keep a failed command to trip over again. */
void
run_check(RunState *state, cl_int status, const char *call)
{
	if (status == CL_SUCCESS)
		return;
	abandon_pending(state);
	driver_check(state->run.device, status, call);
}

/* Where the next command's event goes. Follow the command with run_queued(). */
cl_event *
run_command(RunState *state)
{
	if (state->pending_count == MAX_PENDING)
		run_wait(&state->run);
	return &state->pending[state->pending_count].event;
}

void
run_queued(RunState *state, const Kernel *kernel, cl_int status, const char *call)
{
	run_check(state, status, call);
	state->pending[state->pending_count++].kernel = kernel;
}

/* A small document makes dozens of these calls, so every nanosecond here counts. */
static inline void
launch_on_host(RunState *state, Kernel *kernel, uint32 items, void *const *arguments)
{
	void *resolved[MAX_KERNEL_ARGUMENTS];
	uint32 slice = Max(items / HOST_SLICES, kernel->is_group ? 1 : MIN_HOST_SLICE);

	for (uint32 i = 0; i < kernel->argument_count; i++)
	{
		const DeviceBuffer *buffer = arguments[i];

		if (kernel->argument_sizes[i] > 0 || buffer == NULL)
			resolved[i] = arguments[i];
		else
			resolved[i] = buffer->block != NULL ? buffer->block->host : NULL;
	}

	/* The coarse clock ticks in some short launches and not in others, which evens out. */
	clockid_t clock =
		items < MIN_TIMED_ITEMS && !gpuxml_profile ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC;
	double start = read_clock(clock);

	for (uint64 first = 0; first < items; first += slice)
	{
		CHECK_FOR_INTERRUPTS();
		kernel->host[host_has_avx2]((uint32) first, (uint32) Min(first + slice, items), resolved);
	}
	account(state, kernel, read_clock(clock) - start);
}

static void
enqueue(RunState *state, const Kernel *kernel, cl_kernel built, uint32 items,
		void *const *arguments)
{
	Run *run = &state->run;
	cl_event *event = run_command(state);
	uint32 grain = run->gpu_shape ? 1 : (items - 1) / (RANGES_PER_CORE * run->compute_units) + 1;
	uint32 range[] = {0, items, grain};
	cl_int status = CL_SUCCESS;

	/* The local size is fixed, because PoCL compiles a kernel again for each one. */
	size_t local = run->gpu_shape ? kernel->lanes : 1;
	size_t groups = !run->gpu_shape    ? (items - 1) / grain + 1
					: kernel->is_group ? items
									   : (items - 1) / local + 1;
	size_t global = groups * local;

	for (cl_uint i = 0; i < lengthof(range) && status == CL_SUCCESS; i++)
		status = clSetKernelArg(built, i, sizeof(uint32), &range[i]);
	for (cl_uint i = 0; i < kernel->argument_count && status == CL_SUCCESS; i++)
	{
		cl_uint position = lengthof(range) + i;
		DeviceBuffer *buffer = arguments[i];
		cl_mem memory = NULL;

		if (kernel->argument_sizes[i] > 0)
		{
			status = clSetKernelArg(built, position, kernel->argument_sizes[i], arguments[i]);
			continue;
		}
		if (buffer != NULL && buffer->block != NULL)
		{
			memory = buffer->block->memory;
			buffer->used_in_epoch = state->epoch;
		}
		status = clSetKernelArg(built, position, sizeof(cl_mem), &memory);
	}
	run_check(state, status, "clSetKernelArg");
	run_queued(
		state, kernel,
		clEnqueueNDRangeKernel(run->device->queue, built, 1, NULL, &global, &local, 0, NULL, event),
		"clEnqueueNDRangeKernel");
}

/*
 * PoCL compiles a kernel when it first runs. Waiting for that one launch keeps other backends from
 * repeating the work, and keeps a cancel from waiting for a whole queue of compilations.
 */
static pg_noinline void
launch_on_device(RunState *state, Kernel *kernel, uint32 items, void *const *arguments)
{
	const Run *run = &state->run;
	bool is_new;
	cl_kernel built = kernel_for(kernel, run, &is_new);
	int lock = is_new && run->type == DEVICE_CPU
				   ? cache_lock(kernel->program, kernel, run->gpu_shape)
				   : -1;

	if (lock < 0)
	{
		enqueue(state, kernel, built, items, arguments);
		return;
	}
	PG_TRY();
	{
		enqueue(state, kernel, built, items, arguments);
		run_wait(&state->run);
	}
	PG_CATCH();
	{
		cache_unlock(lock, false);
		PG_RE_THROW();
	}
	PG_END_TRY();
	cache_unlock(lock, true);
}

void
run_launch(Run *run, Kernel *kernel, uint32 items, void *const *arguments)
{
	if (items == 0)
		return;
	run->stats.launches++;
	if (run->type == DEVICE_HOST)
		launch_on_host((RunState *) run, kernel, items, arguments);
	else
		launch_on_device((RunState *) run, kernel, items, arguments);
}

/* Runs on a driver thread. */
static void CL_CALLBACK
wake_up(cl_event event, cl_int status, void *argument)
{
	(void) eventfd_write(wake_up_file, 1);
}

static bool
is_complete(RunState *state, cl_event event)
{
	cl_int status = CL_COMPLETE;

	run_check(
		state,
		clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL),
		"clGetEventInfo");
	run_check(state, Min(status, CL_SUCCESS), "A queued command");
	return status == CL_COMPLETE;
}

/* clWaitForEvents() cannot be cancelled, so a callback wakes a wait on the latch. */
static void
sleep_until_complete(RunState *state, cl_event event)
{
	if (wake_up_file < 0)
		wake_up_file = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	/* GPU drivers call back milliseconds late, so for them the timeout does the work. */
	bool will_wake = state->run.type == DEVICE_CPU && wake_up_file >= 0 &&
					 clSetEventCallback(event, CL_COMPLETE, wake_up, NULL) == CL_SUCCESS;

	while (!is_complete(state, event))
	{
		eventfd_t count;
		int reasons = WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH;

		(void) WaitLatchOrSocket(MyLatch, reasons | (will_wake ? WL_SOCKET_READABLE : 0),
								 will_wake ? wake_up_file : PGINVALID_SOCKET, will_wake ? 100 : 1,
								 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (will_wake)
			(void) eventfd_read(wake_up_file, &count);
	}
}

static double
duration_ms(cl_event event)
{
	cl_ulong start, end;

	if (clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start, NULL) ||
		clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL) ||
		end < start)
		return 0;
	return (double) (end - start) / 1e6;
}

/* The queue is in order, so the last command ends last. */
bool
run_is_idle(Run *run)
{
	RunState *state = (RunState *) run;

	if (state->pending_count == 0)
		return true;
	run_check(state, clFlush(run->device->queue), "clFlush");
	return is_complete(state, state->pending[state->pending_count - 1].event);
}

void
run_wait(Run *run)
{
	RunState *state = (RunState *) run;

	if (state->pending_count == 0)
		return;

	cl_event last = state->pending[state->pending_count - 1].event;
	double poll_until = run->type == DEVICE_GPU ? clock_ms() + GPU_POLL_MS : 0;

	run_check(state, clFlush(run->device->queue), "clFlush");
	while (!is_complete(state, last))
	{
		CHECK_FOR_INTERRUPTS();
		if (clock_ms() > poll_until)
			sleep_until_complete(state, last);
	}
	for (int i = 0; i < state->pending_count; i++)
	{
		const Launch *launch = &state->pending[i];

		(void) is_complete(state, launch->event);
		if (launch->kernel != NULL || gpuxml_profile)
			account(state, launch->kernel, duration_ms(launch->event));
	}
	forget_pending(state);
}

void
run_flush(Run *run)
{
	if (((RunState *) run)->pending_count > 0)
		driver_check(run->device, clFlush(run->device->queue), "clFlush");
}
