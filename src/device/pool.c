/*
 * Memory on and for devices. Blocks are kept between calls, because pinning and first touches
 * cost more than most kernels.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/settings.h"
#include "device/internal.h"

/* Kernels use 32-bit offsets. */
#define MAX_BLOCK_SIZE (4095 * MEGABYTE)

/* An errand's end wakes the backend before this. */
#define DRAIN_POLL_MS 100

/* Under AddressSanitizer sizes are exact and nothing is reused, so that overruns show. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define EXACT_BLOCKS
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define EXACT_BLOCKS
#endif

static dlist_head parked_blocks = DLIST_STATIC_INIT(parked_blocks);

static size_t
idle_limit(const Device *device)
{
#ifdef EXACT_BLOCKS
	return 0;
#else
	return (device->type == DEVICE_GPU ? 768 : 128) * MEGABYTE;
#endif
}

/* Four sizes per doubling, so that a buffer seldom grows twice. */
static size_t
rounded_size(size_t size)
{
#ifdef EXACT_BLOCKS
	return size;
#else
	return TYPEALIGN(Max(pg_nextpower2_64(size) / 8, 4096), size);
#endif
}

size_t
device_memory_limit(const Device *device)
{
	return Min((size_t) gpuxml_max_device_memory_kb * 1024, device->memory);
}

size_t
device_buffer_limit(const Device *device)
{
	return Min(Min(device_memory_limit(device), MAX_BLOCK_SIZE), device->max_allocation);
}

static void
block_free(MemoryBlock *block)
{
	block->device->operations->release(block);
	block->device->held_bytes[block->pinned] -= block->size;
	free(block);
}

static bool
free_oldest_idle(Device *device)
{
	if (dlist_is_empty(&device->idle_blocks))
		return false;

	MemoryBlock *block = dlist_tail_element(MemoryBlock, idle_link, &device->idle_blocks);

	dlist_delete(&block->idle_link);
	device->idle_bytes -= block->size;
	block_free(block);
	return true;
}

static MemoryBlock *
block_allocate(Device *device, size_t size, bool pinned, cl_int *status)
{
	do
	{
		MemoryBlock *block = calloc(1, sizeof(MemoryBlock));

		*status = CL_OUT_OF_HOST_MEMORY;
		if (block == NULL)
			continue;
		*block = (MemoryBlock){.device = device, .pinned = pinned, .size = size};
		device->held_bytes[pinned] += size;
		*status = device->operations->allocate(block);
		if (*status == CL_SUCCESS)
			return block;
		block_free(block);
	} while (free_oldest_idle(device));
	return NULL;
}

/*
 * The smallest idle block that fits without wasting more than it uses. A pinned block is no larger
 * than the one that it serves, so that pinned memory fits the limit whenever the device's does.
 */
static MemoryBlock *
take_idle(Device *device, size_t size, bool pinned)
{
	size_t ideal = rounded_size(size);
	size_t most = pinned ? size : Min(2 * ideal, device_buffer_limit(device));
	MemoryBlock *best = NULL;
	dlist_iter iterator;

	dlist_foreach (iterator, &device->idle_blocks)
	{
		MemoryBlock *block = dlist_container(MemoryBlock, idle_link, iterator.cur);

		if (block->pinned == pinned && block->size >= size && block->size <= most &&
			(best == NULL || block->size < best->size))
			best = block;
		if (best != NULL && best->size <= ideal)
			break;
	}
	if (best != NULL)
	{
		dlist_delete(&best->idle_link);
		device->idle_bytes -= best->size;
	}
	return best;
}

/*
 * Returns NULL if there is no memory, with a status of CL_SUCCESS if that is because of the limits.
 */
MemoryBlock *
block_try_take(Device *device, size_t size, bool pinned, cl_int *status)
{
	size_t limit = device_memory_limit(device);

	*status = CL_SUCCESS;
	if (size > device_buffer_limit(device))
		return NULL;

	/* The limit may have been lowered since the idle blocks were made. */
	while (Max(device->held_bytes[0], device->held_bytes[1]) > limit && free_oldest_idle(device))
		;

	MemoryBlock *block = take_idle(device, size, pinned);

	if (block != NULL)
		return block;

	size_t rounded = pinned ? size : Min(rounded_size(size), device_buffer_limit(device));

	while (device->held_bytes[pinned] + rounded > limit)
		if (!free_oldest_idle(device))
		{
			if (rounded == size)
				return NULL;
			rounded = size;
		}
	return block_allocate(device, rounded, pinned, status);
}

static void
take_back_parked(void)
{
	dlist_mutable_iter iterator;

	dlist_foreach_modify (iterator, &parked_blocks)
	{
		MemoryBlock *block = dlist_container(MemoryBlock, idle_link, iterator.cur);

		if (device_is_draining(block->parked_for))
			continue;
		dlist_delete(&block->idle_link);
		block_give_back(block);
	}
}

/* It waits while the device is draining, which can be cancelled. */
MemoryBlock *
block_take(Device *device, size_t size, bool pinned)
{
	while (device_is_draining(device))
	{
		driver_sleep(DRAIN_POLL_MS);
		CHECK_FOR_INTERRUPTS();
	}
	take_back_parked();

	cl_int status;
	MemoryBlock *block = block_try_take(device, size, pinned, &status);

	if (block == NULL && status == CL_SUCCESS)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("this input needs more memory than may be used on device \"%s\"", device->name),
			errdetail("A buffer of %zu bytes is needed; one may hold %zu, and all together %zu.",
					  size, device_buffer_limit(device), device_memory_limit(device)),
			size > device_buffer_limit(device) && device->type != DEVICE_HOST
				? errhint("Raise gpuxml.max_device_memory. If it is the device that is too small, "
						  "set gpuxml.device to host.")
				: errhint("Raise gpuxml.max_device_memory."));
	if (block == NULL && device->type == DEVICE_HOST)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed on request of size %zu.", size));
	if (block == NULL)
		driver_check(device, status, "clCreateBuffer");
	return block;
}

/* Keeps a block from any other use until `user` has drained. */
void
block_park(MemoryBlock *block, const Device *user)
{
	block->parked_for = user;
	dlist_push_head(&parked_blocks, &block->idle_link);
}

/* No run may still use the block. A kernel that is draining may, since runs share some tables. */
void
block_give_back(MemoryBlock *block)
{
	Device *device = block->device;

	if (device_is_draining(device))
	{
		block_park(block, device);
		return;
	}
	if (block->size > idle_limit(device))
	{
		block_free(block);
		return;
	}
	dlist_push_head(&device->idle_blocks, &block->idle_link);
	device->idle_bytes += block->size;
	while (device->idle_bytes > idle_limit(device))
		free_oldest_idle(device);
}
