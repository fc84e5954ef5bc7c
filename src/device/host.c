/*
 * The operations of the host device.
 *
 * A run with one compute unit launches each kernel at once, on the backend. A run with more has a
 * queue like any device's: each launch is a stage of one job of the task pool, so launches run in
 * order and in the background, each spread over the threads.
 */
#include "postgres.h"

#include <pthread.h>
#include <sys/mman.h>

#include "miscadmin.h"

#include "base/settings.h"
#include "base/task_pool.h"
#include "device/internal.h"
#include "kernels/lib/prelude.h"

#define HUGE_PAGE (2 * MEGABYTE)
#define ALIGNMENT 128

/* The backend checks for interrupts this many times in a launch, but not among a few items. */
#define SLICES 64
#define MIN_SLICE 32

/* Reading the exact clock would be a fair part of a launch with fewer items than this. */
#define MIN_TIMED_ITEMS 1024

/* A queued launch has enough tasks to even out the threads' loads, and to keep a cancel short. */
#define TASKS_PER_THREAD 4
#define MIN_TASKS 32

#define WORDS_PER_FILL_TASK (64 * 1024)

/* For the copies of all the queued scalar arguments. */
#define VALUE_BYTES (32 * 1024)

typedef struct Command
{
	const Kernel *kernel; /* NULL for a fill */
	HostEntry *entry;
	uint32 items;
	uint32 first_task;
	uint32 tasks;
	atomic_ullong nanoseconds; /* of all its tasks */
	void *arguments[MAX_KERNEL_ARGUMENTS];
} Command;

/* A command is complete before its stage is added, and stays as it is until the queue is empty. */
typedef struct HostQueue
{
	Job *job;
	MemoryContextCallback cleanup;
	uint32 tasks;
	Command commands[MAX_PENDING];
	size_t value_bytes;
	uint64 values[VALUE_BYTES / sizeof(uint64)];
} HostQueue;

StaticAssertDecl(MAX_PENDING <= MAX_STAGES, "each pending command is a stage");

const volatile int *const host_interrupt_pending = &InterruptPending;

static pthread_t backend_thread;
static bool has_avx2;

__attribute__((constructor)) static void
initialise(void)
{
	backend_thread = pthread_self();
#ifdef __x86_64__
	__builtin_cpu_init();
	has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#endif
}

bool
host_runs_with_avx2(const Kernel *kernel)
{
	return kernel->host[has_avx2] != kernel->host[false];
}

cl_int
host_allocate(MemoryBlock *block)
{
	bool huge = block->size >= HUGE_PAGE;
	void *host;

	if (posix_memalign(&host, huge ? HUGE_PAGE : ALIGNMENT, block->size) != 0)
		return CL_OUT_OF_HOST_MEMORY;
	block->host = host;
#ifdef MADV_HUGEPAGE
	if (huge)
		madvise(host, block->size, MADV_HUGEPAGE);
#endif
	return CL_SUCCESS;
}

static void
release(MemoryBlock *block)
{
	free(block->host);
}

void
fill_words(uint32 *words, size_t count, uint32 value)
{
	if (value == 0 || value == NONE)
		memset(words, (uint8) value, count * sizeof(uint32));
	else
		for (size_t i = 0; i < count; i++)
			words[i] = value;
}

/* Only the backend's thread can tell whether an interrupt will end the statement. */
bool
host_stop_if_cancelled(const u32 *flag)
{
	if (!pthread_equal(pthread_self(), backend_thread) || !(QueryCancelPending || ProcDiePending) ||
		!INTERRUPTS_CAN_BE_PROCESSED())
		return false;
	__atomic_store_n(unconstify(u32 *, flag), 1, __ATOMIC_RELAXED);
	return true;
}

static inline uint32 *
stop_flag_of(const RunState *state)
{
	const DeviceBuffer *flag = state->stop_flag;

	return flag != NULL && flag->block != NULL ? (uint32 *) flag->block->host : NULL;
}

static void
forget_pending(RunState *state)
{
	state->pending_count = 0;
	state->epoch++;
}

static void
abandon(RunState *state)
{
	uint32 *flag = stop_flag_of(state);

	if (state->pending_count > 0)
	{
		if (flag != NULL)
			__atomic_store_n(flag, 1, __ATOMIC_RELAXED);
		job_cancel(state->host_queue->job);
		forget_pending(state);
	}
	if (flag != NULL)
		*flag = 0;
}

/*
 * Registered after the job's own callback so as to run before it, since that stops no kernel. What
 * is pending after a move is the other device's.
 */
static void
abandon_with_context(void *argument)
{
	RunState *state = argument;

	if (state->run.type == DEVICE_HOST)
		abandon(state);
}

/* Kernels that were stopped have left their work undone, so the call must not go on. */
static inline void
check_for_stop(RunState *state)
{
	const uint32 *flag = stop_flag_of(state);

	if (likely(flag == NULL || __atomic_load_n(flag, __ATOMIC_RELAXED) == 0))
		return;
	abandon(state);
	CHECK_FOR_INTERRUPTS();
	ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("canceling statement"));
}

static void
wait_for_queue(RunState *state)
{
	HostQueue *queue = state->host_queue;

	/* A run may outlive the error, and its threads should not go on for nothing. */
	PG_TRY();
	{
		job_wait(queue->job, queue->tasks);
	}
	PG_CATCH();
	{
		abandon(state);
		PG_RE_THROW();
	}
	PG_END_TRY();
	check_for_stop(state);
	for (int i = 0; i < state->pending_count; i++)
	{
		Command *command = &queue->commands[i];

		profile_add(state, command->kernel,
					(double) command->nanoseconds / 1e6 /
						Min(command->tasks, state->run.compute_units));
	}
	forget_pending(state);
}

static bool
is_idle(RunState *state)
{
	return job_done(state->host_queue->job) == state->host_queue->tasks;
}

static void
run_task(void *argument, uint32 task)
{
	Command *command = ((HostQueue *) argument)->commands;
	double began = clock_ms();

	while (task - command->first_task >= command->tasks)
		command++;

	uint64 part = task - command->first_task;

	command->entry((uint32) (part * command->items / command->tasks),
				   (uint32) ((part + 1) * command->items / command->tasks), command->arguments);
	atomic_fetch_add_explicit(&command->nanoseconds, (uint64) ((clock_ms() - began) * 1e6),
							  memory_order_relaxed);
}

/* Makes room for a command and for `value_bytes` of scalars. Follow it with queue_command(). */
static Command *
next_command(RunState *state, size_t value_bytes)
{
	Assert(value_bytes <= VALUE_BYTES);
	if (state->host_queue == NULL)
	{
		HostQueue *made = MemoryContextAlloc(state->run.context, sizeof(HostQueue));

		made->job = job_create(state->run.context);
		made->cleanup = (MemoryContextCallback){.func = abandon_with_context, .arg = state};
		MemoryContextRegisterResetCallback(state->run.context, &made->cleanup);
		state->host_queue = made;
	}

	HostQueue *queue = state->host_queue;

	if (state->pending_count == MAX_PENDING ||
		(state->pending_count > 0 && queue->value_bytes + value_bytes > VALUE_BYTES))
		wait_for_queue(state);
	if (state->pending_count == 0)
	{
		job_start(queue->job, run_task, queue, 0, (int) state->run.compute_units);
		queue->tasks = 0;
		queue->value_bytes = 0;
	}
	return &queue->commands[state->pending_count];
}

static void *
keep_value(HostQueue *queue, const void *value, size_t size)
{
	char *copy = (char *) queue->values + queue->value_bytes;

	queue->value_bytes += MAXALIGN(size);
	return memcpy(copy, value, size);
}

static void
queue_command(RunState *state, const Kernel *kernel, HostEntry *entry, uint32 items)
{
	HostQueue *queue = state->host_queue;
	Command *command = &queue->commands[state->pending_count++];

	command->kernel = kernel;
	command->entry = entry;
	command->items = items;
	command->first_task = queue->tasks;
	command->tasks = Min(items, Max(TASKS_PER_THREAD * state->run.compute_units, MIN_TASKS));
	atomic_init(&command->nanoseconds, 0);
	queue->tasks += command->tasks;
	job_add_stage(queue->job, queue->tasks);
}

static inline void *
address_of(const DeviceBuffer *buffer)
{
	return buffer != NULL && buffer->block != NULL ? buffer->block->host : NULL;
}

static pg_noinline void
launch_on_threads(RunState *state, Kernel *kernel, uint32 items, void *const *arguments)
{
	size_t value_bytes = 0;

	for (uint32 i = 0; i < kernel->argument_count; i++)
		value_bytes += MAXALIGN(kernel->argument_sizes[i]);

	Command *command = next_command(state, value_bytes);

	for (uint32 i = 0; i < kernel->argument_count; i++)
	{
		uint32 size = kernel->argument_sizes[i];

		command->arguments[i] =
			size > 0 ? keep_value(state->host_queue, arguments[i], size) : address_of(arguments[i]);
		if (size == 0 && arguments[i] != NULL)
			((DeviceBuffer *) arguments[i])->used_in_epoch = state->epoch;
	}
	queue_command(state, kernel, kernel->host[has_avx2], items);
}

/* A small document makes dozens of these calls, so every nanosecond here counts. */
static void
launch(RunState *state, Kernel *kernel, uint32 items, void *const *arguments)
{
	if (state->run.compute_units > 1)
	{
		launch_on_threads(state, kernel, items, arguments);
		return;
	}

	void *resolved[MAX_KERNEL_ARGUMENTS];
	uint32 slice = Max(items / SLICES, kernel->is_group ? 1 : MIN_SLICE);

	for (uint32 i = 0; i < kernel->argument_count; i++)
		resolved[i] = kernel->argument_sizes[i] > 0 ? arguments[i] : address_of(arguments[i]);

	/* The coarse clock ticks in some short launches and not in others, which evens out. */
	clockid_t clock =
		items < MIN_TIMED_ITEMS && !gpuxml_profile ? CLOCK_MONOTONIC_COARSE : CLOCK_MONOTONIC;
	double start = read_clock(clock);

	for (uint64 first = 0; first < items; first += slice)
	{
		CHECK_FOR_INTERRUPTS();
		kernel->host[has_avx2]((uint32) first, (uint32) Min(first + slice, items), resolved);
		check_for_stop(state);
	}
	profile_add(state, kernel, read_clock(clock) - start);
}

static void
fill_pieces(u32 first, u32 end, void *const *arguments)
{
	size_t from = (size_t) first * WORDS_PER_FILL_TASK;
	size_t to = Min((size_t) end * WORDS_PER_FILL_TASK, *(size_t *) arguments[1]);

	fill_words((uint32 *) arguments[0] + from, to - from, *(uint32 *) arguments[2]);
}

static void
fill(DeviceBuffer *buffer, size_t count, uint32 value)
{
	RunState *state = buffer->state;
	Command *command = next_command(state, MAXALIGN(sizeof(count)) + MAXALIGN(sizeof(value)));

	command->arguments[0] = address_of(buffer);
	command->arguments[1] = keep_value(state->host_queue, &count, sizeof(count));
	command->arguments[2] = keep_value(state->host_queue, &value, sizeof(value));
	buffer->used_in_epoch = state->epoch;
	queue_command(state, NULL, fill_pieces, (count - 1) / WORDS_PER_FILL_TASK + 1);
}

static void
read_range(DeviceBuffer *buffer, size_t offset, size_t size, void *into)
{
	if (buffer->state->pending_count > 0)
		wait_for_queue(buffer->state);
	memcpy(into, buffer->block->host + offset, size);
}

/* Kernels use the backend's memory, so there is nothing to copy. */
static void
transfer(DeviceBuffer *buffer, size_t offset, size_t size, char *host, bool upload)
{
}

/* The threads begin a launch as soon as it is queued. */
static void
flush(RunState *state)
{
}

static const DeviceOperations host_operations = {.allocate = host_allocate,
												 .release = release,
												 .abandon = abandon,
												 .launch = launch,
												 .fill = fill,
												 .transfer = transfer,
												 .read = read_range,
												 .flush = flush,
												 .is_idle = is_idle,
												 .wait = wait_for_queue};

Device host_device = {.operations = &host_operations,
					  .index = -1,
					  .type = DEVICE_HOST,
					  .name = "host",
					  .driver = "built in",
					  .memory = PG_UINT64_MAX,
					  .max_allocation = PG_UINT64_MAX,
					  .compute_units = 1,
					  .has_double = true};
