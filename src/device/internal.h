/*
 * What the files of the device layer share. Only they include an OpenCL header. The files are
 * listed from the bottom up: each calls only those before it.
 */
#ifndef GPUXML_DEVICE_INTERNAL_H
#define GPUXML_DEVICE_INTERNAL_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdatomic.h>

#include "lib/ilist.h"
#include "nodes/pg_list.h"

#include "device/device.h"

#define MEGABYTE ((size_t) 1024 * 1024)
#define MAX_PROGRAMS (8 * (int) sizeof(ProgramSet))

/* Queued commands per run, after which it waits. */
#define MAX_PENDING 128

typedef struct DeviceOperations DeviceOperations;

/* A driver call that may take long, on a thread of its own. See errand_start(). */
typedef struct Errand
{
	void (*function)(struct Errand *errand);
	pthread_t thread;
	bool has_thread;
	atomic_bool is_running;
	bool was_started; /* and its outcome has not been taken */
	double began_ms;
	double ms;
	cl_int status;
	const char *call; /* the one that returned the status */
} Errand;

/* The errand that starts a device, with what it makes. */
typedef struct Start
{
	Errand errand;
	cl_device_id id;
	bool is_gpu;
	size_t room; /* how much memory must be free, or 0 */
	cl_context context;
	cl_command_queue queue;
	cl_command_queue side_queue;
	double round_trip_ms;
} Start;

struct Device
{
	const DeviceOperations *operations;
	int index; /* in discovery order; -1 for the host */
	DeviceType type;
	char name[256];
	char driver[256];
	uint64 key; /* the same for devices that can share binaries */
	uint64 memory;
	uint64 max_allocation;
	uint32 compute_units;
	double strength; /* only for comparing GPUs */
	bool has_double;
	uint32 nvidia_generation; /* the major compute capability, or 0 */

	cl_device_id id;
	Start start;
	cl_context context; /* NULL until started */
	cl_command_queue queue;
	cl_command_queue side_queue; /* a GPU's, for blocking calls that must not wait for kernels */
	char failure[512];           /* why "auto" passes it over, or empty */
	double failed_at_ms;

	dlist_head idle_blocks; /* most recently used first */
	size_t idle_bytes;
	size_t held_bytes[2]; /* its own and pinned ones, idle blocks included */
};

/* One allocation: device memory, memory that both sides share, or pinned host memory. */
typedef struct MemoryBlock
{
	dlist_node idle_link;
	Device *device;
	const Device *parked_for; /* see block_park() */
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

/* What device_choose() was asked, and how the call has gone since. */
typedef struct Call
{
	Program *program; /* NULL if the device was not chosen for it */
	double host_ms;
	bool is_automatic;
	bool has_changed;   /* its device or its threads, so that it measures neither */
	double began_ms;    /* 0 until run_between_batches() */
	double transfer_ms; /* beside RunStats.kernel_ms */
	ProgramSet launched;
} Call;

typedef struct RunState
{
	Run run;
	Call call;
	MemoryContextCallback cleanup;
	DeviceBuffer *buffers;
	uint64 epoch; /* counts completed waits */
	int pending_count;
	Launch pending[MAX_PENDING];  /* on an OpenCL device */
	struct HostQueue *host_queue; /* on the host's threads */
	DeviceBuffer *scan_totals;
	DeviceBuffer *stop_flag;
	bool must_clear_stop_flag;
	List *profile;
} RunState;

struct DeviceBuffer
{
	RunState *state;
	DeviceBuffer *next;
	MemoryBlock *block; /* NULL when empty */

	/* The backend's side, where that is not the block: on a GPU, and after a move from the host. */
	MemoryBlock *staging;
	uint64 used_in_epoch;
};

/* All that differs between the host and an OpenCL device. */
struct DeviceOperations
{
	/* These raise no error. release() also takes a block whose allocation failed. */
	cl_int (*allocate)(MemoryBlock *block);
	void (*release)(MemoryBlock *block);
	void (*abandon)(RunState *state); /* ends the run's commands, or leaves them draining */

	/* These queue a command. */
	void (*launch)(RunState *state, Kernel *kernel, uint32 items, void *const *arguments);
	void (*fill)(DeviceBuffer *buffer, size_t count, uint32 value);
	void (*transfer)(DeviceBuffer *buffer, size_t offset, size_t size, char *host, bool upload);

	/* Waits for the queue, and copies a range to any memory. */
	void (*read)(DeviceBuffer *buffer, size_t offset, size_t size, void *into);

	/* These are called only while commands are pending. */
	void (*flush)(RunState *state);
	bool (*is_idle)(RunState *state);
	void (*wait)(RunState *state);
};

/* programs.c: every program of the library. */
extern Program *programs[MAX_PROGRAMS];
extern int program_count;
extern ProgramSet programs_with_kin(ProgramSet set);

#define PROGRAM_BIT(program) ((ProgramSet) 1 << (program)->index)

/* cache.c: compiled programs on disk. But for the first two, any thread may call these. */
extern const char *server_folder(void);
extern void cache_prepare(void);
extern void cache_remove_damaged(void);
extern bool cache_is_usable(char *problem, size_t size);
extern void binary_path(char *path, const Program *program, const Device *device, bool gpu_shape);
extern unsigned char *binary_read(const char *path, size_t *size);
extern void binary_write(const char *path, const unsigned char *bytes, size_t size);
extern int file_lock(const char *path, bool wait);

/* costs.c: what this server has measured. A cost is negative if it has not. */
extern double start_ms(DeviceType type);
extern double round_trip_ms(DeviceType type);
extern double time_ratio(const Program *program, DeviceType type, int threads);
extern void record_start(DeviceType type, double ms, double round_trip);
extern void record_time_ratio(const Program *program, DeviceType type, int threads, double ratio);

/* driver.c: keeping drivers from harming the backend. */
extern void driver_prepare(void);
extern bool driver_load_pocl(void);
extern void driver_finish_at_exit(cl_command_queue queue);
extern void driver_wake_up(void);
extern void driver_sleep(long ms);
extern void errand_start(Errand *errand, void (*function)(Errand *errand));
extern bool errand_has_ended(Errand *errand);
extern void errand_sleep(void);
extern void errand_wait_briefly(const Errand *errand);
extern bool errand_check(Errand *errand, cl_int status, const char *call);

static inline bool
means_out_of_memory(cl_int status)
{
	return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

extern void device_fail(Device *device, const char *format, ...) pg_attribute_printf(2, 3);
extern void device_fail_call(Device *device, const char *call, cl_int status);
extern bool device_is_resting(const Device *device);
extern void driver_check(Device *device, cl_int status, const char *call);

/* orders.c: asking the compiler, a background worker, for programs. */
typedef struct Order
{
	const Program *program;
	uint64 device_key; /* EVERY_GPU, or one device's */
	bool gpu_shape;
	bool is_awaited;
} Order;

#define EVERY_GPU 0

extern void order_place(const Order *order);
extern bool order_is_open(const Order *order);
extern void order_and_wait(const Order *order);
extern bool order_take(Order *order);
extern bool orders_are_waiting(void);
extern void order_close(const Order *order);
extern bool is_done_for_every_gpu(const Program *program);
extern bool compiler_summon(void);
extern int compiler_lock(void);

/* build.c: programs and kernels on a device. */
extern bool wants_gpu_shape(const Device *device);
extern bool program_is_stored(const Program *program, const Device *device, bool gpu_shape);
extern bool program_build(const Program *program, Device *device, bool gpu_shape, bool wait,
						  int error_level);
extern void program_require(const Program *program, Device *device, bool gpu_shape);
extern cl_kernel kernel_for(Kernel *kernel, const Run *run);

/* profile.c */
extern void profile_add(RunState *state, const Kernel *kernel, double ms);
extern void profile_report(RunState *state);

/* host.c */
extern Device host_device;
extern cl_int host_allocate(MemoryBlock *block);
extern void fill_words(uint32 *words, size_t count, uint32 value);

/* drain.c: the commands of a run that no longer wants their results. */
extern void drain_now(RunState *state);
extern void drain_in_background(RunState *state);
extern bool device_is_draining(const Device *device);

/* opencl.c */
extern const DeviceOperations opencl_operations;
extern cl_int opencl_write(MemoryBlock *block, const void *data, size_t size);

/* pool.c */
extern size_t device_memory_limit(const Device *device);
extern size_t device_buffer_limit(const Device *device);
extern MemoryBlock *block_try_take(Device *device, size_t size, bool pinned, cl_int *status);
extern MemoryBlock *block_take(Device *device, size_t size, bool pinned);
extern void block_give_back(MemoryBlock *block);
extern void block_park(MemoryBlock *block, const Device *user);

/* discover.c */
extern Device devices[MAX_DEVICES];
extern int device_count;
extern bool devices_discover(bool wait);
extern bool devices_discover_more(void);
extern bool device_start(Device *device, size_t room, bool wait);
extern bool device_is_allowed(const Device *device);
extern Device *best_device_of(uint32 candidates);
extern bool gpu_driver_is_present(void);

/* automatic.c: what "auto" does. */
extern Device *device_for_call(const Call *call);
extern Device *device_to_move_to(const Call *call, double busy_ms, int threads);
extern Device *device_for_large_inputs(void);
extern void learn_from_call(const Call *call, const Run *run);

/* choose.c */
extern Call latest_choice;

/* buffer.c */
extern bool buffers_move(RunState *state, Device *device);

/* run.c */
extern const Device *last_device; /* NULL before the first call */
extern RunStats last_stats;

static inline const char *
device_type_name(DeviceType type)
{
	return type == DEVICE_GPU ? "gpu" : type == DEVICE_CPU ? "cpu" : "host";
}

#endif
