/* The operations of an OpenCL device: its memory, its queue, and waits that can be cancelled. */
#include "postgres.h"

#include "miscadmin.h"

#include "device/internal.h"

/* A CPU's work-items each take a range of items; this many per core even out their loads. */
#define RANGES_PER_CORE 16

/* How long a wait for a GPU spins before it sleeps. */
#define GPU_POLL_MS 5.0

static cl_int
allocate_on_gpu(MemoryBlock *block)
{
	const Device *device = block->device;
	cl_mem_flags flags = CL_MEM_READ_WRITE | (block->pinned ? CL_MEM_ALLOC_HOST_PTR : 0);
	cl_int status;

	block->memory = clCreateBuffer(device->context, flags, block->size, NULL, &status);
	if (status != CL_SUCCESS)
		return status;
	if (block->pinned)
	{
		block->host =
			clEnqueueMapBuffer(device->side_queue, block->memory, CL_TRUE,
							   CL_MAP_READ | CL_MAP_WRITE, 0, block->size, 0, NULL, NULL, &status);
		return status;
	}

	/* Drivers allocate on first use; this makes a full card show now. */
	static const cl_uint zero = 0;

	return clEnqueueFillBuffer(device->queue, block->memory, &zero, sizeof(zero), 0, sizeof(zero),
							   0, NULL, NULL);
}

static cl_int
allocate(MemoryBlock *block)
{
	if (block->device->type == DEVICE_GPU)
		return allocate_on_gpu(block);

	cl_int status = host_allocate(block);

	if (status == CL_SUCCESS)
		block->memory =
			clCreateBuffer(block->device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
						   block->size, block->host, &status);
	return status;
}

static void
release(MemoryBlock *block)
{
	const Device *device = block->device;

	if (block->pinned && block->host != NULL)
		clEnqueueUnmapMemObject(device->queue, block->memory, block->host, 0, NULL, NULL);
	if (block->memory != NULL)
		clReleaseMemObject(block->memory);

	/* The memory goes only once the queue has dealt with it, and the next call may be far off. */
	if (device->type == DEVICE_GPU)
		clFlush(device->queue);
	else
		free(block->host);
}

/* Fills the start of a block at once. It raises no error. */
cl_int
opencl_write(MemoryBlock *block, const void *data, size_t size)
{
	return clEnqueueWriteBuffer(block->device->queue, block->memory, CL_TRUE, 0, size, data, 0,
								NULL, NULL);
}

static void
forget_pending(RunState *state)
{
	for (int i = 0; i < state->pending_count; i++)
		clReleaseEvent(state->pending[i].event);
	state->pending_count = 0;
	state->epoch++;
}

/* A run may outlive the error, so it must not keep a failed command to trip over again. */
static void
check(RunState *state, cl_int status, const char *call)
{
	if (status == CL_SUCCESS)
		return;
	drain_now(state);
	driver_check(state->run.device, status, call);
}

static void CL_CALLBACK
wake_up(cl_event event, cl_int status, void *argument)
{
	driver_wake_up();
}

static bool
is_complete(RunState *state, cl_event event)
{
	cl_int status = CL_COMPLETE;

	check(state,
		  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status, NULL),
		  "clGetEventInfo");
	check(state, Min(status, CL_SUCCESS), "A queued command");
	return status == CL_COMPLETE;
}

/* clWaitForEvents() cannot be cancelled, so a callback wakes a wait on the latch. */
static void
sleep_until_complete(RunState *state, cl_event event)
{
	/* GPU drivers call back milliseconds late, so for them the timeout does the work. */
	bool will_wake = state->run.type == DEVICE_CPU &&
					 clSetEventCallback(event, CL_COMPLETE, wake_up, NULL) == CL_SUCCESS;

	while (!is_complete(state, event))
	{
		driver_sleep(will_wake ? 100 : 1);
		CHECK_FOR_INTERRUPTS();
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

static void
flush(RunState *state)
{
	check(state, clFlush(state->run.device->queue), "clFlush");
}

/* The queue is in order, so the last command ends last. */
static bool
is_idle(RunState *state)
{
	flush(state);
	return is_complete(state, state->pending[state->pending_count - 1].event);
}

static void
wait_for_queue(RunState *state)
{
	cl_event last = state->pending[state->pending_count - 1].event;
	double poll_until = state->run.type == DEVICE_GPU ? clock_ms() + GPU_POLL_MS : 0;

	flush(state);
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
		profile_add(state, launch->kernel, duration_ms(launch->event));
	}
	forget_pending(state);
}

/* Where the next command's event goes. Follow the command with queued(). */
static cl_event *
next_event(RunState *state)
{
	if (state->pending_count == MAX_PENDING)
		wait_for_queue(state);
	return &state->pending[state->pending_count].event;
}

static void
queued(RunState *state, const Kernel *kernel, cl_int status, const char *call)
{
	check(state, status, call);
	state->pending[state->pending_count++].kernel = kernel;
}

static void
launch(RunState *state, Kernel *kernel, uint32 items, void *const *arguments)
{
	Run *run = &state->run;
	cl_kernel built = kernel_for(kernel, run);
	cl_event *event = next_event(state);
	uint32 grain = run->gpu_shape ? 1 : (items - 1) / (RANGES_PER_CORE * run->compute_units) + 1;
	uint32 range[] = {0, items, grain};
	cl_int status = CL_SUCCESS;

	/* The local size is fixed, because a driver may compile a kernel again for each one. */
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
	check(state, status, "clSetKernelArg");
	queued(
		state, kernel,
		clEnqueueNDRangeKernel(run->device->queue, built, 1, NULL, &global, &local, 0, NULL, event),
		"clEnqueueNDRangeKernel");
}

static void
fill(DeviceBuffer *buffer, size_t count, uint32 value)
{
	RunState *state = buffer->state;
	cl_event *event = next_event(state);

	buffer->used_in_epoch = state->epoch;
	queued(state, NULL,
		   clEnqueueFillBuffer(state->run.device->queue, buffer->block->memory, &value,
							   sizeof(value), 0, count * sizeof(uint32), 0, NULL, event),
		   "clEnqueueFillBuffer");
}

/* On a CPU device the two addresses are the same, and the driver copies nothing. */
static void
transfer(DeviceBuffer *buffer, size_t offset, size_t size, char *host, bool upload)
{
	RunState *state = buffer->state;
	cl_command_queue queue = state->run.device->queue;
	cl_mem memory = buffer->block->memory;
	cl_event *event = next_event(state);

	buffer->used_in_epoch = state->epoch;
	if (upload)
		queued(state, NULL,
			   clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, size, host, 0, NULL, event),
			   "clEnqueueWriteBuffer");
	else
		queued(state, NULL,
			   clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, size, host, 0, NULL, event),
			   "clEnqueueReadBuffer");
}

static void
read_range(DeviceBuffer *buffer, size_t offset, size_t size, void *into)
{
	RunState *state = buffer->state;
	const MemoryBlock *block = buffer->block;

	if (block->host != NULL)
	{
		transfer(buffer, offset, size, block->host + offset, false);
		wait_for_queue(state);
		memcpy(into, block->host + offset, size);
		return;
	}

	/* A blocking read cannot be cancelled, so it follows a wait that can. */
	if (state->pending_count > 0)
		wait_for_queue(state);
	check(state,
		  clEnqueueReadBuffer(state->run.device->side_queue, block->memory, CL_TRUE, offset, size,
							  into, 0, NULL, NULL),
		  "clEnqueueReadBuffer");
}

const DeviceOperations opencl_operations = {.allocate = allocate,
											.release = release,
											.abandon = drain_in_background,
											.launch = launch,
											.fill = fill,
											.transfer = transfer,
											.read = read_range,
											.flush = flush,
											.is_idle = is_idle,
											.wait = wait_for_queue};
