/* Buffers, and transfers to and from them. */
#include "postgres.h"

#include "base/task_pool.h"
#include "device/internal.h"

DeviceBuffer *
buffer_create(Run *run)
{
	RunState *state = (RunState *) run;
	DeviceBuffer *buffer = MemoryContextAllocZero(run->context, sizeof(DeviceBuffer));

	buffer->state = state;
	buffer->next = state->buffers;
	state->buffers = buffer;
	return buffer;
}

static void
wait_if_in_use(DeviceBuffer *buffer)
{
	if (buffer->used_in_epoch == buffer->state->epoch)
		run_wait(&buffer->state->run);
}

size_t
buffer_capacity(const DeviceBuffer *buffer)
{
	return buffer->block != NULL ? buffer->block->size - BUFFER_SLACK : 0;
}

size_t
run_buffer_bytes(const Run *run)
{
	size_t bytes = 0;

	for (DeviceBuffer *buffer = ((RunState *) run)->buffers; buffer != NULL; buffer = buffer->next)
		bytes += buffer_capacity(buffer);
	return bytes;
}

void
buffer_release(DeviceBuffer *buffer)
{
	Device *device = buffer->state->run.device;

	wait_if_in_use(buffer);
	if (buffer->block != NULL)
		block_give_back(device, buffer->block);
	if (buffer->staging != NULL)
		block_give_back(device, buffer->staging);
	buffer->block = buffer->staging = NULL;
}

void
buffer_reserve(DeviceBuffer *buffer, size_t size)
{
	if (buffer->block != NULL && size <= buffer_capacity(buffer))
		return;
	buffer_release(buffer);
	buffer->block =
		block_take(buffer->state->run.device, Min(size, SIZE_MAX / 2) + BUFFER_SLACK, false);
}

void *
buffer_host(DeviceBuffer *buffer)
{
	if (buffer->block == NULL)
		return NULL;
	if (buffer->block->host != NULL)
		return buffer->block->host;
	if (buffer->staging == NULL)
		buffer->staging = block_take(buffer->state->run.device, buffer->block->size, true);
	return buffer->staging->host;
}

static void
check_range(const DeviceBuffer *buffer, size_t offset, size_t size)
{
	if (buffer->block == NULL || offset > buffer->block->size ||
		size > buffer->block->size - offset)
		elog(ERROR, "range of %zu bytes at %zu is outside its buffer", size, offset);
}

/* On a CPU device the two addresses are the same, and the driver copies nothing. */
static void
transfer(DeviceBuffer *buffer, size_t offset, size_t size, bool upload)
{
	RunState *state = buffer->state;
	cl_command_queue queue = state->run.device->queue;

	if (size == 0)
		return;
	check_range(buffer, offset, size);
	if (state->run.type == DEVICE_HOST)
		return;

	char *host = (char *) buffer_host(buffer) + offset;
	cl_mem memory = buffer->block->memory;
	cl_event *event = run_command(state);

	buffer->used_in_epoch = state->epoch;
	if (upload)
		run_queued(
			state, NULL,
			clEnqueueWriteBuffer(queue, memory, CL_FALSE, offset, size, host, 0, NULL, event),
			"clEnqueueWriteBuffer");
	else
		run_queued(state, NULL,
				   clEnqueueReadBuffer(queue, memory, CL_FALSE, offset, size, host, 0, NULL, event),
				   "clEnqueueReadBuffer");
}

void
buffer_upload(DeviceBuffer *buffer, size_t offset, size_t size)
{
	transfer(buffer, offset, size, true);
}

void
buffer_download(DeviceBuffer *buffer, size_t offset, size_t size)
{
	transfer(buffer, offset, size, false);
}

void
buffer_set(DeviceBuffer *buffer, const void *data, size_t size)
{
	wait_if_in_use(buffer);
	buffer_reserve(buffer, size);
	if (size > 0)
		copy_on_threads(buffer_host(buffer), data, size);
	buffer_upload(buffer, 0, size);
}

void
buffer_get(DeviceBuffer *buffer, size_t offset, size_t size, void *into)
{
	Run *run = &buffer->state->run;

	if (size == 0)
		return;
	check_range(buffer, offset, size);
	if (run->type != DEVICE_GPU)
	{
		buffer_download(buffer, offset, size);
		run_wait(run);
		memcpy(into, buffer->block->host + offset, size);
		return;
	}

	/* A blocking read cannot be cancelled, so it follows a wait that can. */
	run_wait(run);
	run_check(buffer->state,
			  clEnqueueReadBuffer(run->device->queue, buffer->block->memory, CL_TRUE, offset, size,
								  into, 0, NULL, NULL),
			  "clEnqueueReadBuffer");
}

void
buffer_fill(DeviceBuffer *buffer, size_t count, uint32 value)
{
	RunState *state = buffer->state;

	buffer_reserve(buffer, count * sizeof(uint32));
	if (count == 0)
		return;

	/* Drivers for CPUs fill on one thread, and more slowly than this. */
	if (state->run.type == DEVICE_HOST ||
		(state->run.type == DEVICE_CPU && buffer->used_in_epoch != state->epoch))
	{
		uint32 *words = buffer_host(buffer);

		if (value == 0 || value == NONE)
			memset(words, (uint8) value, count * sizeof(uint32));
		else
			for (size_t i = 0; i < count; i++)
				words[i] = value;
		buffer_upload(buffer, 0, count * sizeof(uint32));
		return;
	}

	cl_event *event = run_command(state);

	buffer->used_in_epoch = state->epoch;
	run_queued(state, NULL,
			   clEnqueueFillBuffer(state->run.device->queue, buffer->block->memory, &value,
								   sizeof(value), 0, count * sizeof(uint32), 0, NULL, event),
			   "clEnqueueFillBuffer");
}
