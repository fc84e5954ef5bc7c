/*
 * Devices, runs and buffers: all that the rest of the extension knows about OpenCL.
 *
 * A Run is one call's use of one device. Launches and transfers are queued in order and are
 * complete after run_wait(), on the host too. Kernels touch only Buffers, which the Run owns, so an
 * error may be thrown at any point: deleting the memory context in which the Run began ends it,
 * and nothing else gets their memory while a kernel may still use it.
 */
#ifndef GPUXML_DEVICE_DEVICE_H
#define GPUXML_DEVICE_DEVICE_H

#include "base/clock.h"
#include "device/kernel.h"
#include "kernels/lib/scan_types.h"

typedef enum DeviceType
{
	DEVICE_GPU,
	DEVICE_CPU,
	DEVICE_HOST
} DeviceType;

typedef struct Device Device;
typedef struct DeviceBuffer DeviceBuffer;

/* What gpuxml_last_run() shows. The device layer counts launches and kernel_ms. */
typedef struct RunStats
{
	int64 batches;
	int64 launches;
	int64 bytes;
	int64 rows;
	int64 host_converted;
	const char *route; /* a string literal, or NULL */
	bool is_partial;   /* the call left some of its input unread */
	double read_ms;
	double kernel_ms;
	double write_ms;
} RunStats;

typedef struct Run
{
	Device *device;
	DeviceType type;
	bool gpu_shape; /* kernels are built with GPU_SHAPE */
	bool has_double;
	bool prefers_halves; /* kernels/lib/halves.h is fast here, or gpuxml.gpu_shape is testing it */
	uint32 compute_units;
	MemoryContext context; /* lives exactly as long as the run */
	RunStats stats;
} Run;

/*
 * The device that gpuxml.device names, started. Under "auto", the best one that is ready now, for
 * work that would take one thread of the host `host_ms` and that needs `program`. Cheap enough to
 * call per row. Follow it with run_begin() or run_is_on(), which take on this call.
 */
extern Device *device_choose(Program *program, double host_ms);

/* The host device, whatever the setting. */
extern Device *device_host(void);

/* Which of a kernel's builds the host runs. */
extern bool host_runs_with_avx2(const Kernel *kernel);

/* Begins a run in a child of the current memory context. */
extern Run *run_begin(Device *device);

/* Whether a run kept from an earlier call is what run_begin(device) would give now. */
extern bool run_is_on(Run *run, const Device *device);

/*
 * Lets a long call move from the host to a device that has become ready, and returns whether
 * anything changed. Buffers keep their contents and their addresses from buffer_host(), but the
 * fields of the Run and its sizes and limits change, so nothing derived from those may be kept
 * across this call. Nor may the run's kernels be using another run's buffers.
 */
extern bool run_between_batches(Run *run);

/* The device's name, which lasts as long as the backend. */
extern const char *run_device_name(const Run *run);

/* Makes run->stats what gpuxml_last_run() shows, and zeroes them for the next call. */
extern void run_publish(Run *run);

/* Frees the run and its buffers. It does not publish. */
extern void run_end(Run *run);

/* Input bytes per batch: gpuxml.batch_size or the device's default, within the memory limit. */
extern uint32 run_batch_size(const Run *run);

/* The most that one buffer may hold, and the most that all of them may. */
extern size_t run_buffer_limit(const Run *run);
extern size_t run_memory_limit(const Run *run);

/* What its buffers hold now. */
extern size_t run_buffer_bytes(const Run *run);

/*
 * A word for IS_STOPPED() in kernels with long work-items. It becomes nonzero while they run if the
 * call is cancelled or fails, after which no result is read. Ask for it anew in each call.
 */
extern DeviceBuffer *run_stop_flag(Run *run);

/* Called by the generated launch_* functions. */
extern void run_launch(Run *run, Kernel *kernel, uint32 items, void *const *arguments);

/* Has the device start on what is queued, while the backend does something else. */
extern void run_flush(Run *run);

/* Waits for everything queued. It can be cancelled. */
extern void run_wait(Run *run);

/* Whether everything queued is complete, so that run_wait() would return at once. */
extern bool run_is_idle(Run *run);

/*
 * An empty buffer. Kernels receive a NULL DeviceBuffer, or an empty one, as a pointer they must not
 * use.
 */
extern DeviceBuffer *buffer_create(Run *run);

/*
 * Makes room for `size` bytes and BUFFER_SLACK more, aligned to 128. If it has to grow, the
 * contents and the address from buffer_host() are lost. Past the limits it raises an error.
 */
extern void buffer_reserve(DeviceBuffer *buffer, size_t size);
extern size_t buffer_capacity(const DeviceBuffer *buffer);

/* Gives the memory back; the buffer is empty again. */
extern void buffer_release(DeviceBuffer *buffer);

/*
 * The backend's side of a buffer: the very same memory on a CPU or the host, pinned memory (made
 * on first use) on a GPU. Write there and buffer_upload(), or buffer_download(), run_wait() and
 * read there. Leave a range alone while queued work uses it.
 */
extern void *buffer_host(DeviceBuffer *buffer);
extern void buffer_upload(DeviceBuffer *buffer, size_t offset, size_t size);
extern void buffer_download(DeviceBuffer *buffer, size_t offset, size_t size);

/*
 * Reserves, copies `data` to the start and uploads. It first waits if queued work uses the buffer.
 */
extern void buffer_set(DeviceBuffer *buffer, const void *data, size_t size);

/* Waits, and copies a range out. It needs no pinned memory, so it suits small reads. */
extern void buffer_get(DeviceBuffer *buffer, size_t offset, size_t size, void *into);

/* Reserves `count` 32-bit words and queues setting each to `value`. */
extern void buffer_fill(DeviceBuffer *buffer, size_t count, uint32 value);

/*
 * Queues an exclusive scan, in place, of n 32-bit values. The buffer needs room for one more,
 * which receives the total. scan_total() waits and returns that, which for a sum that overflowed
 * is NONE. scan_sum() does both.
 */
extern void scan(Run *run, DeviceBuffer *values, uint32 n, ScanOperator op);
extern uint32 scan_total(DeviceBuffer *values, uint32 n);
extern uint32 scan_sum(Run *run, DeviceBuffer *values, uint32 n);

#endif
