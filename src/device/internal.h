/* What the files of the device layer share. Only they include an OpenCL header. */
#ifndef GPUXML_DEVICE_INTERNAL_H
#define GPUXML_DEVICE_INTERNAL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <signal.h>

#include "lib/ilist.h"
#include "nodes/pg_list.h"

#include "device/device.h"

struct Device
{
	int index; /* in discovery order; -1 for the host */
	DeviceType type;
	char name[256];
	char driver[256];
	uint64 memory;
	uint64 max_allocation;
	uint32 compute_units;
	bool has_double;

	cl_device_id id;
	cl_context context; /* NULL until started */
	cl_command_queue queue;
	char failure[512]; /* why "auto" passes it over, or empty */
	double failed_at_ms;

	dlist_head idle_blocks; /* most recently used first */
	size_t idle_bytes;
	size_t held_bytes; /* on the device, idle blocks included */
};

/* One allocation: device memory, memory that both sides share, or pinned host memory. */
typedef struct MemoryBlock
{
	dlist_node idle_link;
	bool pinned;
	size_t size;
	cl_mem memory; /* NULL on the host */
	char *host;    /* NULL for a GPU's own memory */
} MemoryBlock;

typedef struct Launch
{
	const Kernel *kernel; /* NULL for a transfer */
	cl_event event;
} Launch;

/* Queued commands per run, after which it waits. */
#define MAX_PENDING 128

typedef struct RunState
{
	Run run;
	MemoryContextCallback cleanup;
	DeviceBuffer *buffers;
	uint64 epoch; /* counts completed waits */
	Launch pending[MAX_PENDING];
	int pending_count;
	DeviceBuffer *scan_totals;
	List *profile;
} RunState;

struct DeviceBuffer
{
	RunState *state;
	DeviceBuffer *next;
	MemoryBlock *block;   /* NULL when empty */
	MemoryBlock *staging; /* on a GPU, once buffer_host() has been called */
	uint64 used_in_epoch;
};

/* driver.c: keeping drivers from harming the backend. Nothing may throw between enter and leave. */
typedef struct DriverGuard
{
	sigset_t mask;
	struct sigaction handlers[NSIG];
} DriverGuard;

extern void driver_prepare(void);
extern void driver_enter(DriverGuard *guard);
extern void driver_leave(const DriverGuard *guard);
extern void driver_check(Device *device, cl_int status, const char *call);

/* cache.c: the folder in which drivers keep compiled kernels. */
extern void cache_prepare(void);
extern bool cache_is_warm(const Program *program, DeviceType type);
extern int cache_lock(const Program *program, const Kernel *kernel, bool gpu_shape);
extern void cache_unlock(int lock, bool compiled);
extern bool cache_is_writable(Device *device);

/* discover.c */
extern Device host_device;
extern Device devices[MAX_DEVICES];
extern int device_count; /* -1 before devices_discover() */
extern void devices_discover(void);
extern bool devices_discover_more(void);
extern bool device_start(Device *device);
extern void device_fail(Device *device, const char *call, cl_int status);
extern bool gpu_driver_is_present(void);

/* choose.c */
extern bool device_is_resting(const Device *device);
extern Device *device_for_large_inputs(void);

/* program.c */
extern bool wants_gpu_shape(const Device *device);
extern bool program_is_built(const Program *program, const Device *device);
extern bool program_build(Program *program, Device *device, bool gpu_shape, int error_level);
extern cl_kernel kernel_for(Kernel *kernel, const Run *run, bool *is_new);

/* pool.c */
extern size_t device_memory_limit(const Device *device);
extern size_t device_buffer_limit(const Device *device);
extern MemoryBlock *block_take(Device *device, size_t size, bool pinned);
extern void block_give_back(Device *device, MemoryBlock *block);
extern bool device_has_room(Device *device);

/* run.c */
extern cl_event *run_command(RunState *state);
extern void run_check(RunState *state, cl_int status, const char *call);
extern void run_queued(RunState *state, const Kernel *kernel, cl_int status, const char *call);
extern const char *device_type_name(DeviceType type);
extern const Device *last_device; /* NULL before the first call */
extern RunStats last_stats;

#endif
