/*
 * Stands between a server and OpenCL, through LD_PRELOAD.
 *
 * SHIM_AS_GPU makes every device call itself a GPU, so that the extension keeps separate host and
 * device memory, and fills new buffers with rubbish. A forgotten transfer then shows without a GPU.
 * The operating system then seems to have a GPU driver too.
 *
 * SHIM_CONTROL names a file that holds a Control, through which a test watches one backend and
 * makes its OpenCL calls or allocations fail, or damages what it reads from the device. It can also
 * hold up that backend's kernels, and any process that starts a driver or compiles.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* test/driver/server.py has the same layout. */
typedef struct Control
{
	int64_t pid;
	int64_t calls_to_go;       /* the call that counts this down to 0 fails */
	int64_t allocations_to_go; /* likewise */
	int64_t capacity;          /* of the device in bytes, or 0 */
	int64_t max_allocation;    /* what the device reports, or 0 */
	int64_t events;            /* not yet released */
	int64_t bytes;             /* likewise, leaving out pinned memory */
	int64_t peak_bytes;
	int64_t largest_buffer;
	int64_t launches;
	int64_t damage;        /* XORed into the byte before each DAMAGE_MARK that is read back */
	int64_t damaged_size;  /* a read of this many bytes is also damaged in its first word */
	int64_t holds_kernels; /* one that is queued while this is set does not begin until it is not */

	/* These concern every process. */
	int64_t holds_starts;   /* while it is set, loading the drivers hangs */
	int64_t holds_compiles; /* likewise */
	int64_t compiles;       /* of programs from source, counted before they are held */
	int64_t compiler_pid;   /* that of the latest */
	int64_t version;        /* is added to the driver's, so that no stored binary fits */

	char failed[32]; /* the last function made to fail */
} Control;

#define DAMAGE_MARK "to be damaged"

extern void *__libc_malloc(size_t size);
extern void *__libc_calloc(size_t count, size_t size);
extern void *__libc_realloc(void *pointer, size_t size);
extern void *__libc_memalign(size_t alignment, size_t size);

static Control *shared;
static bool as_gpu;

__attribute__((constructor)) static void
start(void)
{
	const char *path = getenv("SHIM_CONTROL");
	void *frame;

	as_gpu = getenv("SHIM_AS_GPU") != NULL;
	if (path == NULL)
		return;
	backtrace(&frame, 1); /* the first one allocates */

	int file = open(path, O_RDWR);
	void *mapped = mmap(NULL, sizeof(Control), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

	if (mapped == MAP_FAILED)
		abort();
	close(file);
	shared = mapped;
}

static Control *
control(void)
{
	static Control unwatched;

	return shared != NULL && shared->pid == getpid() ? shared : &unwatched;
}

static void
hang_while(const volatile int64_t *is_held)
{
	while (*is_held)
		usleep(1000);
}

static bool
counts_down(int64_t *to_go, const char *function)
{
	if (*to_go <= 0 || --*to_go > 0)
		return false;
	strncpy(shared->failed, function, sizeof(shared->failed) - 1);
	return true;
}

typedef struct Code
{
	const char *name;
	uintptr_t start, end;
} Code;

static int
find_code(struct dl_phdr_info *object, size_t size, void *argument)
{
	Code *code = argument;

	if (strcmp(basename(object->dlpi_name), code->name) != 0)
		return 0;
	for (int i = 0; i < object->dlpi_phnum; i++)
		if (object->dlpi_phdr[i].p_type == PT_LOAD && (object->dlpi_phdr[i].p_flags & PF_X))
		{
			code->start = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr;
			code->end = code->start + object->dlpi_phdr[i].p_memsz;
		}
	return 1;
}

static bool
is_in(void *address, Code *code)
{
	if (code->end == 0)
		dl_iterate_phdr(find_code, code);
	return (uintptr_t) address >= code->start && (uintptr_t) address < code->end;
}

/* Counts what the extension allocates, itself or through PostgreSQL, but not what libraries do. */
static bool
allocation_fails(void *caller, const char *function)
{
	static Code extension = {.name = "gpuxml.so"}, server = {.name = ""};
	void *frames[64];

	if (shared == NULL || shared->allocations_to_go <= 0 || shared->pid != gettid() ||
		!(is_in(caller, &extension) || is_in(caller, &server)))
		return false;
	for (int i = backtrace(frames, 64) - 1; i >= 0; i--)
		if (is_in(frames[i], &extension))
			return counts_down(&shared->allocations_to_go, function) && (errno = ENOMEM);
	return false;
}

#define ALLOCATION_FAILS allocation_fails(__builtin_return_address(0), __func__)

void *
malloc(size_t size)
{
	return ALLOCATION_FAILS ? NULL : __libc_malloc(size);
}

void *
calloc(size_t count, size_t size)
{
	return ALLOCATION_FAILS ? NULL : __libc_calloc(count, size);
}

void *
realloc(void *pointer, size_t size)
{
	return ALLOCATION_FAILS ? NULL : __libc_realloc(pointer, size);
}

int
posix_memalign(void **pointer, size_t alignment, size_t size)
{
	*pointer = ALLOCATION_FAILS ? NULL : __libc_memalign(alignment, size);
	return *pointer != NULL ? 0 : ENOMEM;
}

#define REAL(function) ((__typeof__(&function)) dlsym(RTLD_NEXT, #function))
#define CALL_FAILS counts_down(&control()->calls_to_go, __func__)

/* A function that returns a status. */
#define CALL(function, parameters, ...)                                                            \
	cl_int function parameters                                                                     \
	{                                                                                              \
		return CALL_FAILS ? CL_OUT_OF_RESOURCES : REAL(function)(__VA_ARGS__);                     \
	}

/* One that returns an object, and its status through the last parameter. */
#define CREATE(type, function, parameters, ...)                                                    \
	type function parameters                                                                       \
	{                                                                                              \
		*status = CL_OUT_OF_HOST_MEMORY;                                                           \
		return CALL_FAILS ? NULL : REAL(function)(__VA_ARGS__, status);                            \
	}

/* One that queues a command, and may give an event for it. */
#define ENQUEUE(function, parameters, ...)                                                         \
	cl_int function parameters                                                                     \
	{                                                                                              \
		cl_int status = CALL_FAILS ? CL_OUT_OF_RESOURCES                                           \
								   : REAL(function)(queue, __VA_ARGS__, waits, list, event);       \
		control()->events += status == CL_SUCCESS && event != NULL;                                \
		return status;                                                                             \
	}

#define COMMAND(...)                                                                               \
	(cl_command_queue queue, __VA_ARGS__, cl_uint waits, const cl_event *list, cl_event *event)
#define INFO(...) (__VA_ARGS__, size_t size, void *value, size_t *needed)

/* clang-format off */
CALL(clGetPlatformInfo, INFO(cl_platform_id id, cl_platform_info what), id, what, size, value, needed)
CALL(clGetDeviceIDs, (cl_platform_id id, cl_device_type type, cl_uint n, cl_device_id *ids,
	 cl_uint *found), id, type, n, ids, found)
CALL(clBuildProgram, (cl_program program, cl_uint n, const cl_device_id *ids, const char *options,
	 void (*notify)(cl_program, void *), void *data), program, n, ids, options, notify, data)
CALL(clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value),
	 kernel, index, size, value)
CALL(clSetEventCallback, (cl_event event, cl_int when, void (*notify)(cl_event, cl_int, void *),
	 void *data), event, when, notify, data)
CALL(clGetEventProfilingInfo, INFO(cl_event event, cl_profiling_info what),
	 event, what, size, value, needed)
CALL(clFlush, (cl_command_queue queue), queue)
CALL(clFinish, (cl_command_queue queue), queue)

CREATE(cl_context, clCreateContext, (const cl_context_properties *properties, cl_uint n,
	   const cl_device_id *ids, void (*notify)(const char *, const void *, size_t, void *),
	   void *data, cl_int *status), properties, n, ids, notify, data)
CREATE(cl_command_queue, clCreateCommandQueue, (cl_context context, cl_device_id id,
	   cl_command_queue_properties properties, cl_int *status), context, id, properties)
CREATE(cl_program, clCreateProgramWithBinary, (cl_context context, cl_uint n,
	   const cl_device_id *ids, const size_t *sizes, const unsigned char **binaries, cl_int *each,
	   cl_int *status), context, n, ids, sizes, binaries, each)
CREATE(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *status),
	   program, name)
CREATE(void *, clEnqueueMapBuffer, (cl_command_queue queue, cl_mem memory, cl_bool blocking,
	   cl_map_flags flags, size_t offset, size_t size, cl_uint waits, const cl_event *list,
	   cl_event *event, cl_int *status),
	   queue, memory, blocking, flags, offset, size, waits, list, event)

ENQUEUE(clEnqueueWriteBuffer, COMMAND(cl_mem memory, cl_bool blocking, size_t offset, size_t size,
		const void *host), memory, blocking, offset, size, host)
ENQUEUE(clEnqueueFillBuffer, COMMAND(cl_mem memory, const void *pattern, size_t pattern_size,
		size_t offset, size_t size), memory, pattern, pattern_size, offset, size)
/* clang-format on */

static void *
open_gate(void *gate)
{
	hang_while(&shared->holds_kernels);
	REAL(clSetUserEventStatus)(gate, CL_COMPLETE);
	return NULL;
}

/* An event that completes when holds_kernels is cleared. */
static cl_event
make_gate(cl_command_queue queue)
{
	cl_context context;
	pthread_t thread;
	sigset_t all, saved;

	REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);

	cl_event gate = REAL(clCreateUserEvent)(context, NULL);

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	if (gate == NULL || pthread_create(&thread, NULL, open_gate, gate) != 0)
		abort();
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return gate;
}

cl_int
clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
					   const size_t *offset, const size_t *global, const size_t *local,
					   cl_uint waits, const cl_event *list, cl_event *event)
{
	cl_event gate = control()->holds_kernels ? make_gate(queue) : NULL;
	cl_int status =
		CALL_FAILS ? CL_OUT_OF_RESOURCES
				   : REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local,
												  gate ? 1 : waits, gate ? &gate : list, event);

	control()->events += status == CL_SUCCESS && event != NULL;
	control()->launches++;
	return status;
}

int
access(const char *path, int mode)
{
	return as_gpu && strcmp(path, "/dev/kfd") == 0 ? 0 : REAL(access)(path, mode);
}

cl_int
clGetPlatformIDs(cl_uint n, cl_platform_id *ids, cl_uint *found)
{
	if (shared != NULL)
		hang_while(&shared->holds_starts);
	return CALL_FAILS ? CL_OUT_OF_RESOURCES : REAL(clGetPlatformIDs)(n, ids, found);
}

cl_program
clCreateProgramWithSource(cl_context context, cl_uint n, const char **texts, const size_t *sizes,
						  cl_int *status)
{
	if (shared != NULL)
	{
		shared->compiler_pid = getpid();
		__atomic_fetch_add(&shared->compiles, 1, __ATOMIC_SEQ_CST);
		hang_while(&shared->holds_compiles);
	}
	*status = CL_OUT_OF_HOST_MEMORY;
	return CALL_FAILS ? NULL : REAL(clCreateProgramWithSource)(context, n, texts, sizes, status);
}

cl_int
clEnqueueReadBuffer(cl_command_queue queue, cl_mem memory, cl_bool blocking, size_t offset,
					size_t size, void *host, cl_uint waits, const cl_event *list, cl_event *event)
{
	Control *watch = control();

	if (CALL_FAILS)
		return CL_OUT_OF_RESOURCES;

	cl_int status = REAL(clEnqueueReadBuffer)(queue, memory, blocking || watch->damage != 0, offset,
											  size, host, waits, list, event);
	char *bytes = host;

	watch->events += status == CL_SUCCESS && event != NULL;
	if (status == CL_SUCCESS && watch->damage != 0 && (int64_t) size == watch->damaged_size)
		*(uint32_t *) host ^= (uint32_t) watch->damage;
	for (size_t at = 1; watch->damage != 0 && at + strlen(DAMAGE_MARK) <= size; at++)
		if (memcmp(bytes + at, DAMAGE_MARK, strlen(DAMAGE_MARK)) == 0)
			bytes[at - 1] = (char) (bytes[at - 1] ^ watch->damage);
	return status;
}

cl_int
clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *value, size_t *needed)
{
	cl_int status =
		CALL_FAILS ? CL_OUT_OF_RESOURCES : REAL(clGetDeviceInfo)(id, what, size, value, needed);

	if (value != NULL && what == CL_DEVICE_TYPE && as_gpu)
		*(cl_device_type *) value = CL_DEVICE_TYPE_GPU;
	if (value != NULL && what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && control()->max_allocation > 0)
		*(cl_ulong *) value = control()->max_allocation;
	if (status == CL_SUCCESS && value != NULL && what == CL_DRIVER_VERSION && shared != NULL &&
		shared->version != 0)
		snprintf(value, size, "%lld", (long long) shared->version);
	return status;
}

/* Fails in turn as a query, and as the report of a command that failed on the device. */
cl_int
clGetEventInfo(cl_event event, cl_event_info what, size_t size, void *value, size_t *needed)
{
	static bool command_failed;

	if (!CALL_FAILS)
		return REAL(clGetEventInfo)(event, what, size, value, needed);
	command_failed = !command_failed;
	*(cl_int *) value = CL_OUT_OF_RESOURCES;
	return command_failed ? CL_SUCCESS : CL_OUT_OF_RESOURCES;
}

cl_int
clReleaseEvent(cl_event event)
{
	control()->events--;
	return REAL(clReleaseEvent)(event);
}

static int64_t
size_on_device(cl_mem_flags flags, size_t size)
{
	return flags & CL_MEM_ALLOC_HOST_PTR ? 0 : (int64_t) size;
}

cl_mem
clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
	Control *watch = control();
	int64_t bytes = watch->bytes + size_on_device(flags, size);
	void *rubbish = NULL;

	*status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
	if (CALL_FAILS || (watch->capacity > 0 && bytes > watch->capacity))
		return NULL;
	if (as_gpu && host == NULL && size <= 1 << 22 && (rubbish = __libc_malloc(size)) != NULL)
	{
		host = memset(rubbish, 0xa5, size);
		flags |= CL_MEM_COPY_HOST_PTR;
	}

	cl_mem memory = REAL(clCreateBuffer)(context, flags, size, host, status);

	free(rubbish);
	if (memory == NULL)
		return NULL;
	watch->bytes = bytes;
	if (bytes > watch->peak_bytes)
		watch->peak_bytes = bytes;
	if ((int64_t) size > watch->largest_buffer)
		watch->largest_buffer = (int64_t) size;
	return memory;
}

cl_int
clReleaseMemObject(cl_mem memory)
{
	cl_mem_flags flags;
	size_t size;

	if (REAL(clGetMemObjectInfo)(memory, CL_MEM_FLAGS, sizeof(flags), &flags, NULL) ||
		REAL(clGetMemObjectInfo)(memory, CL_MEM_SIZE, sizeof(size), &size, NULL))
		abort();
	control()->bytes -= size_on_device(flags, size);
	return REAL(clReleaseMemObject)(memory);
}
