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

static bool
is_in_use(const DeviceBuffer *buffer)
{
	return buffer->used_in_epoch == buffer->state->epoch && buffer->state->pending_count > 0;
}

static void
wait_if_in_use(DeviceBuffer *buffer)
{
	if (is_in_use(buffer))
		buffer->state->run.device->operations->wait(buffer->state);
}

/* After a move, the backend's side may be the smaller one. */
static size_t
size_of(const DeviceBuffer *buffer)
{
	return (buffer->staging != NULL ? buffer->staging : buffer->block)->size;
}

size_t
buffer_capacity(const DeviceBuffer *buffer)
{
	return buffer->block != NULL ? size_of(buffer) - BUFFER_SLACK : 0;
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
	wait_if_in_use(buffer);
	if (buffer->block != NULL)
		block_give_back(buffer->block);
	if (buffer->staging != NULL)
		block_give_back(buffer->staging);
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
	if (buffer->block->host != NULL && buffer->staging == NULL)
		return buffer->block->host;
	if (buffer->staging == NULL)
		buffer->staging = block_take(buffer->state->run.device, buffer->block->size, true);
	return buffer->staging->host;
}

static void
check_range(const DeviceBuffer *buffer, size_t offset, size_t size)
{
	if (buffer->block == NULL || offset > size_of(buffer) || size > size_of(buffer) - offset)
		elog(ERROR, "range of %zu bytes at %zu is outside its buffer", size, offset);
}

static void
transfer(DeviceBuffer *buffer, size_t offset, size_t size, bool upload)
{
	if (size == 0)
		return;
	check_range(buffer, offset, size);
	buffer->block->device->operations->transfer(buffer, offset, size,
												(char *) buffer_host(buffer) + offset, upload);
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
	if (size == 0)
		return;
	check_range(buffer, offset, size);
	buffer->block->device->operations->read(buffer, offset, size, into);
}

void
buffer_fill(DeviceBuffer *buffer, size_t count, uint32 value)
{
	buffer_reserve(buffer, count * sizeof(uint32));
	if (count == 0)
		return;

	/* Drivers for CPUs fill on one thread, and more slowly than the backend does. */
	if (buffer->block->host != NULL && buffer->staging == NULL && !is_in_use(buffer))
	{
		fill_words(buffer_host(buffer), count, value);
		buffer_upload(buffer, 0, count * sizeof(uint32));
	}
	else
		buffer->block->device->operations->fill(buffer, count, value);
}

/* Puts a copy of a buffer on a device, as its staging block for now. */
static bool
copy_to(DeviceBuffer *buffer, Device *device)
{
	cl_int status;

	buffer->staging = block_try_take(device, buffer->block->size, false, &status);
	if (buffer->staging != NULL)
		status = opencl_write(buffer->staging, buffer->block->host, buffer->block->size);
	if (status != CL_SUCCESS)
		device_fail_call(device, "Moving a buffer", status);
	return buffer->staging != NULL && status == CL_SUCCESS;
}

/*
 * Moves all the buffers of an idle run from the host to a device, or none. Callers and their
 * threads hold addresses in the host's blocks, so those stay on as the backend's side.
 */
bool
buffers_move(RunState *state, Device *device)
{
	bool are_copied = true;

	Assert(state->run.type == DEVICE_HOST && state->pending_count == 0);
	for (DeviceBuffer *buffer = state->buffers; buffer != NULL; buffer = buffer->next)
		are_copied &= buffer->block == NULL || buffer->block->size <= device_buffer_limit(device);
	for (DeviceBuffer *buffer = state->buffers; buffer != NULL && are_copied; buffer = buffer->next)
		are_copied = buffer->block == NULL || copy_to(buffer, device);
	for (DeviceBuffer *buffer = state->buffers; buffer != NULL; buffer = buffer->next)
	{
		MemoryBlock *copy = buffer->staging;

		buffer->staging = are_copied ? buffer->block : NULL;
		if (are_copied)
			buffer->block = copy;
		else if (copy != NULL)
			block_give_back(copy);
	}
	return are_copied;
}
