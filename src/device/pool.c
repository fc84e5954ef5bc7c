/*
 * Memory on and for devices. Blocks are kept between calls, because pinning and first touches
 * cost more than most kernels.
 */
#include "postgres.h"

#include <sys/mman.h>

#include "port/pg_bitutils.h"

#include "base/settings.h"
#include "device/internal.h"

#define MEGABYTE ((size_t) 1024 * 1024)
#define HUGE_PAGE (2 * MEGABYTE)
#define ALIGNMENT 128

/* Kernels use 32-bit offsets. */
#define MAX_BLOCK_SIZE (4095 * MEGABYTE)

/* What "auto" wants to find free on a GPU. */
#define WORKING_ROOM (256 * MEGABYTE)

/* Under AddressSanitizer sizes are exact and nothing is reused, so that overruns show. */
#ifdef __has_feature
#if __has_feature(address_sanitizer)
#define EXACT_BLOCKS
#endif
#elif defined(__SANITIZE_ADDRESS__)
#define EXACT_BLOCKS
#endif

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
	if (device->type == DEVICE_HOST)
		return 4 * MAX_BLOCK_SIZE;
	return Min((size_t) gpuxml_max_device_memory_kb * 1024, device->memory);
}

size_t
device_buffer_limit(const Device *device)
{
	size_t limit = Min(device_memory_limit(device), MAX_BLOCK_SIZE);

	return device->type == DEVICE_HOST ? limit : Min(limit, device->max_allocation);
}

static void
block_free(Device *device, MemoryBlock *block)
{
	if (block->pinned && block->host != NULL)
		clEnqueueUnmapMemObject(device->queue, block->memory, block->host, 0, NULL, NULL);
	if (block->memory != NULL)
		clReleaseMemObject(block->memory);

	/* The memory goes only once the queue has dealt with it, and the next call may be far off. */
	if (device->type == DEVICE_GPU)
		clFlush(device->queue);
	if (!block->pinned)
	{
		free(block->host);
		device->held_bytes -= block->size;
	}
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
	block_free(device, block);
	return true;
}

static cl_int
allocate_shared(Device *device, MemoryBlock *block)
{
	bool huge = block->size >= HUGE_PAGE;
	cl_int status = CL_SUCCESS;
	void *host;

	if (posix_memalign(&host, huge ? HUGE_PAGE : ALIGNMENT, block->size) != 0)
		return CL_OUT_OF_HOST_MEMORY;
	block->host = host;
#ifdef MADV_HUGEPAGE
	if (huge)
		madvise(host, block->size, MADV_HUGEPAGE);
#endif
	if (device->type == DEVICE_CPU)
		block->memory = clCreateBuffer(device->context, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR,
									   block->size, host, &status);
	return status;
}

static cl_int
allocate_on_gpu(Device *device, MemoryBlock *block)
{
	cl_mem_flags flags = CL_MEM_READ_WRITE | (block->pinned ? CL_MEM_ALLOC_HOST_PTR : 0);
	cl_int status;

	block->memory = clCreateBuffer(device->context, flags, block->size, NULL, &status);
	if (status != CL_SUCCESS)
		return status;
	if (block->pinned)
	{
		block->host =
			clEnqueueMapBuffer(device->queue, block->memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
							   block->size, 0, NULL, NULL, &status);
		return status;
	}

	/* Drivers allocate on first use; this makes a full card show now. */
	static const cl_uint zero = 0;

	return clEnqueueFillBuffer(device->queue, block->memory, &zero, sizeof(zero), 0, sizeof(zero),
							   0, NULL, NULL);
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
		block->size = size;
		block->pinned = pinned;
		device->held_bytes += pinned ? 0 : size;
		*status = device->type == DEVICE_GPU ? allocate_on_gpu(device, block)
											 : allocate_shared(device, block);
		if (*status == CL_SUCCESS)
			return block;
		block_free(device, block);
	} while (free_oldest_idle(device));
	return NULL;
}

/* The smallest idle block that fits without wasting more than it uses. */
static MemoryBlock *
take_idle(Device *device, size_t size, bool pinned)
{
	size_t ideal = rounded_size(size);
	size_t most = Min(2 * ideal, device_buffer_limit(device));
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

static void
refuse_size(const Device *device, size_t size)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("this input needs more memory than may be used on device \"%s\"", device->name),
			errdetail("A buffer of %zu bytes is needed; one may hold %zu, and all together %zu.",
					  size, device_buffer_limit(device), device_memory_limit(device)),
			device->type == DEVICE_HOST
				? 0
				: errhint("Raise gpuxml.max_device_memory, or set gpuxml.device to host."));
}

MemoryBlock *
block_take(Device *device, size_t size, bool pinned)
{
	size_t limit = device_memory_limit(device);
	cl_int status;

	if (size > device_buffer_limit(device))
		refuse_size(device, size);

	/* The limit may have been lowered since the idle blocks were made. */
	while (device->held_bytes > limit && free_oldest_idle(device))
		;

	MemoryBlock *block = take_idle(device, size, pinned);

	if (block != NULL)
		return block;

	size_t rounded = Min(rounded_size(size), device_buffer_limit(device));

	while (!pinned && device->held_bytes + rounded > limit)
		if (!free_oldest_idle(device))
		{
			if (rounded == size)
				refuse_size(device, size);
			rounded = size;
		}
	block = block_allocate(device, rounded, pinned, &status);
	if (block == NULL && device->type == DEVICE_HOST)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed on request of size %zu.", rounded));
	if (block == NULL)
		driver_check(device, status, "clCreateBuffer");
	return block;
}

/* No queued command may still use the block. */
void
block_give_back(Device *device, MemoryBlock *block)
{
	if (block->size > idle_limit(device))
	{
		block_free(device, block);
		return;
	}
	dlist_push_head(&device->idle_blocks, &block->idle_link);
	device->idle_bytes += block->size;
	while (device->idle_bytes > idle_limit(device))
		free_oldest_idle(device);
}

/* Whether a GPU that this backend has not used yet, or that has failed it, has room to work. */
bool
device_has_room(Device *device)
{
	cl_int status;

	if (device->type != DEVICE_GPU || (device->held_bytes > 0 && device->failure[0] == '\0'))
		return true;

	MemoryBlock *block =
		block_allocate(device, Min(WORKING_ROOM, device_buffer_limit(device)), false, &status);

	if (block != NULL)
	{
		status = clFinish(device->queue);
		block_free(device, block);
	}
	if (status != CL_SUCCESS)
		device_fail(device, "clCreateBuffer", status);
	return status == CL_SUCCESS;
}
