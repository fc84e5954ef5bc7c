/* Runs: a call's queue and buffers, from its first launch to cleaning up after an error. */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/settings.h"
#include "base/task_pool.h"
#include "device/internal.h"

/* A batch's index, cells and tuples take several times its size, and more when rows are tiny. */
#define MEMORY_PER_BATCH_BYTE 48

/* The generation of NVIDIA's chips that brought instructions for halves. */
#define HOPPER 9

/* Shorter work on the host does not repay waking the threads for each launch. */
#define MIN_THREADED_MS 3.0

/* A call that was expected to be short gets the threads once it has taken this long. */
#define UNEXPECTEDLY_LONG_MS 20.0

const Device *last_device;
RunStats last_stats;

/* Runs before the context's memory goes, whether by run_end(), an error or exit. */
static void
clean_up(void *argument)
{
	RunState *state = argument;
	Device *device = state->run.device;

	device->operations->abandon(state);
	for (DeviceBuffer *buffer = state->buffers; buffer != NULL; buffer = buffer->next)
	{
		/* After a move, transfers go to and from a block of the host's. */
		if (buffer->staging != NULL && device_is_draining(device))
		{
			block_park(buffer->staging, device);
			buffer->staging = NULL;
		}
		buffer_release(buffer);
	}
}

static void
set_device(Run *run, Device *device)
{
	run->device = device;
	run->type = device->type;
	run->gpu_shape = wants_gpu_shape(device);
	run->has_double = device->has_double;
	run->prefers_halves =
		device->type == DEVICE_GPU ? device->nvidia_generation >= HOPPER : run->gpu_shape;
	run->compute_units = device->compute_units;
}

static bool
set_threads(Run *run, uint32 threads)
{
	if (threads == run->compute_units)
		return false;
	run_wait(run);
	run->compute_units = threads;
	return true;
}

static void
take_on_call(Run *run)
{
	/* Setting both of these gives small calls the threads too, so that tests reach them. */
	bool wants_threads = latest_choice.host_ms >= MIN_THREADED_MS ||
						 (gpuxml_batch_size > 0 && gpuxml_max_threads > 0);

	((RunState *) run)->call = latest_choice;
	if (run->type == DEVICE_HOST)
		set_threads(run, wants_threads ? task_pool_size() : 1);
}

Run *
run_begin(Device *device)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml run", ALLOCSET_DEFAULT_SIZES);
	RunState *state = MemoryContextAllocZero(context, sizeof(RunState));

	state->run.context = context;
	set_device(&state->run, device);
	state->epoch = 1;
	state->cleanup = (MemoryContextCallback){.func = clean_up, .arg = state};
	MemoryContextRegisterResetCallback(context, &state->cleanup);
	take_on_call(&state->run);
	return &state->run;
}

bool
run_is_on(Run *run, const Device *device)
{
	if (run->device != device || run->gpu_shape != wants_gpu_shape(device))
		return false;
	take_on_call(run);
	return true;
}

static bool
move_if_better(RunState *state)
{
	Run *run = &state->run;
	Device *device =
		device_to_move_to(&state->call, run->stats.kernel_ms, (int) run->compute_units);

	if (device == NULL)
		return false;
	run_wait(run);
	if (!buffers_move(state, device))
	{
		state->call.is_automatic = false;
		return false;
	}
	set_device(run, device);
	ereport(DEBUG1, errmsg("gpuxml moved to device \"%s\" after %lld batches", device->name,
						   (long long) run->stats.batches));
	return true;
}

bool
run_between_batches(Run *run)
{
	RunState *state = (RunState *) run;
	Call *call = &state->call;

	if (run->type != DEVICE_HOST || call->program == NULL || call->launched == 0)
		return false;
	if (call->began_ms == 0)
		call->began_ms = clock_ms();

	bool has_changed =
		(call->is_automatic && move_if_better(state)) ||
		(clock_ms() - call->began_ms > UNEXPECTEDLY_LONG_MS && set_threads(run, task_pool_size()));

	call->has_changed |= has_changed;
	return has_changed;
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

void
run_publish(Run *run)
{
	RunState *state = (RunState *) run;

	if (state->call.program != NULL)
		learn_from_call(&state->call, run);
	state->call.program = NULL;
	last_device = run->device;
	last_stats = run->stats;
	memset(&run->stats, 0, sizeof(RunStats));
	if (state->profile != NIL)
		profile_report(state);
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

/* Each host thread's share stays in its caches; a device's batch must outweigh the launches. */
uint32
run_batch_size(const Run *run)
{
	size_t size = gpuxml_batch_size > 0     ? (size_t) gpuxml_batch_size
				  : run->type == DEVICE_GPU ? 32 * MEGABYTE
				  : run->type == DEVICE_CPU ? 4 * MEGABYTE * Min(run->compute_units, 4)
				  : run->compute_units > 1  ? MEGABYTE * Min(run->compute_units, 8)
											: MEGABYTE / 2;

	size = Min(size, run_memory_limit(run) / MEMORY_PER_BATCH_BYTE);
	return (uint32) Min(size, run_buffer_limit(run) / 16);
}

DeviceBuffer *
run_stop_flag(Run *run)
{
	RunState *state = (RunState *) run;

	if (state->stop_flag == NULL)
	{
		DeviceBuffer *flag = buffer_create(run);

		buffer_fill(flag, 1, 0);
		state->stop_flag = flag;
	}
	return state->stop_flag;
}

void
run_launch(Run *run, Kernel *kernel, uint32 items, void *const *arguments)
{
	RunState *state = (RunState *) run;

	if (items == 0)
		return;
	if (unlikely(state->must_clear_stop_flag))
	{
		buffer_fill(state->stop_flag, 1, 0);
		state->must_clear_stop_flag = false;
	}
	run->stats.launches++;
	state->call.launched |= PROGRAM_BIT(kernel->program);
	run->device->operations->launch(state, kernel, items, arguments);
}

void
run_flush(Run *run)
{
	if (((RunState *) run)->pending_count > 0)
		run->device->operations->flush((RunState *) run);
}

bool
run_is_idle(Run *run)
{
	RunState *state = (RunState *) run;

	return state->pending_count == 0 || run->device->operations->is_idle(state);
}

void
run_wait(Run *run)
{
	if (((RunState *) run)->pending_count > 0)
		run->device->operations->wait((RunState *) run);
}
