/*
 * Programs and kernels on an OpenCL device. They last as long as the backend.
 *
 * A backend loads a program from its stored binary. The compiler makes that with the same code,
 * which compiles whatever has no binary; so does a backend that can get no compiler.
 */
#include "postgres.h"

#include <unistd.h>

#include "utils/memutils.h"

#include "base/settings.h"
#include "device/internal.h"

#define MAX_LOG_SIZE 32768

/* A program in one shape on one device. The errand owns it while it runs. */
typedef struct Build
{
	Errand errand;
	const Program *program;
	const Device *device;
	bool gpu_shape;
	char options[64];
	char path[MAXPGPATH];
	cl_program built;
	char *log; /* from malloc() */
} Build;

static Build *builds[MAX_PROGRAMS][MAX_BUILDS];

static int
build_slot(const Device *device, bool gpu_shape)
{
	return 2 * device->index + gpu_shape;
}

bool
wants_gpu_shape(const Device *device)
{
	return device->type == DEVICE_GPU || (device->type == DEVICE_CPU && gpuxml_gpu_shape);
}

bool
program_is_stored(const Program *program, const Device *device, bool gpu_shape)
{
	char path[MAXPGPATH];

	binary_path(path, program, device, gpu_shape);
	return access(path, F_OK) == 0;
}

/* A driver gives none of its log to a buffer that is too small for all of it. */
static char *
read_log(cl_program program, const Device *device)
{
	size_t size = 0;

	clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);

	char *log = calloc(size + 1, 1);

	if (log != NULL)
		clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
	return log;
}

/* Returns the program, or releases it and returns NULL. */
static cl_program
finish(Build *build, cl_program program)
{
	cl_int status = clBuildProgram(program, 1, &build->device->id, build->options, NULL, NULL);

	if (errand_check(&build->errand, status, "clBuildProgram"))
		return program;
	free(build->log);
	build->log = read_log(program, build->device);
	clReleaseProgram(program);
	return NULL;
}

static cl_program
from_binary(Build *build, const unsigned char *bytes, size_t size)
{
	cl_int status;
	cl_program program = clCreateProgramWithBinary(build->device->context, 1, &build->device->id,
												   &size, &bytes, NULL, &status);

	return errand_check(&build->errand, status, "clCreateProgramWithBinary")
			   ? finish(build, program)
			   : NULL;
}

/* Returns false if compiling may do better: the binary is missing, damaged or refused. */
static bool
load(Build *build)
{
	size_t size;
	unsigned char *bytes = binary_read(build->path, &size);

	if (bytes == NULL)
		return false;
	build->built = from_binary(build, bytes, size);
	free(bytes);
	return build->errand.status != CL_INVALID_BINARY &&
		   build->errand.status != CL_BUILD_PROGRAM_FAILURE;
}

/*
 * Asking for the binary is what makes PoCL compile the kernels. NVIDIA's binary is still assembly
 * text, and loading it once puts the machine code in that driver's own cache.
 */
static void
store(Build *build)
{
	unsigned char *bytes = NULL;
	size_t size = 0;

	if (clGetProgramInfo(build->built, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL) ==
			CL_SUCCESS &&
		size > 0 && (bytes = malloc(size)) != NULL &&
		clGetProgramInfo(build->built, CL_PROGRAM_BINARIES, sizeof(bytes), &bytes, NULL) ==
			CL_SUCCESS)
	{
		cl_program loaded = from_binary(build, bytes, size);

		if (loaded != NULL)
		{
			binary_write(build->path, bytes, size);
			clReleaseProgram(loaded);
		}
	}
	free(bytes);
}

static void
set_options(Build *build, uint32 nvidia_generation)
{
	snprintf(build->options, sizeof(build->options),
			 "-cl-std=CL1.2 -w -DGPU_SHAPE=%d -DNVIDIA_GENERATION=%u", build->gpu_shape,
			 nvidia_generation);
}

static void
compile(Build *build)
{
	const char *source = build->program->source;
	cl_int status;
	cl_program program =
		clCreateProgramWithSource(build->device->context, 1, &source, NULL, &status);

	if (errand_check(&build->errand, status, "clCreateProgramWithSource") &&
		(build->built = finish(build, program)) != NULL)
		store(build);
}

/* The lock lets one process compile while the others wait for its binary. */
static void
load_or_compile(Errand *errand)
{
	Build *build = (Build *) errand;
	char path[MAXPGPATH];

	if (load(build))
		return;
	snprintf(path, sizeof(path), "%s.lock", build->path);

	int lock = file_lock(path, true);

	if (!load(build))
		compile(build);

	/* A driver may know a chip and not all of its instructions. The portable forms then serve. */
	if (build->errand.status == CL_BUILD_PROGRAM_FAILURE && build->device->nvidia_generation > 0)
	{
		set_options(build, 0);
		compile(build);
	}
	if (lock >= 0)
		close(lock);
}

static Build *
find_build(const Program *program, const Device *device, bool gpu_shape)
{
	Build **slot = &builds[program->index][build_slot(device, gpu_shape)];

	if (*slot == NULL)
	{
		Build *build = MemoryContextAllocZero(TopMemoryContext, sizeof(Build));

		build->program = program;
		build->device = device;
		build->gpu_shape = gpu_shape;
		set_options(build, device->nvidia_generation);
		binary_path(build->path, program, device, gpu_shape);
		*slot = build;
	}
	return *slot;
}

static bool
is_built(const Build *build)
{
	return !build->errand.was_started && build->built != NULL;
}

static bool
check_cache(Device *device, int error_level)
{
	char problem[sizeof(device->failure)];

	if (device->type != DEVICE_CPU || cache_is_usable(problem, sizeof(problem)))
		return true;
	device_fail(device, "%s", problem);
	ereport(error_level, errcode(ERRCODE_SYSTEM_ERROR),
			errmsg("could not use device \"%s\": %s", device->name, problem));
	return false;
}

/*
 * Builds a program in this process, and returns whether that is done. Without `wait` it only gets
 * the work going. A failure is reported at `error_level`, with the compiler's log.
 */
bool
program_build(const Program *program, Device *device, bool gpu_shape, bool wait, int error_level)
{
	Build *build = find_build(program, device, gpu_shape);

	if (is_built(build))
		return true;
	if (!build->errand.was_started)
	{
		if (!check_cache(device, error_level))
			return false;
		errand_start(&build->errand, load_or_compile);
	}
	for (; !errand_has_ended(&build->errand); errand_sleep())
		if (!wait)
			return false;
	if (build->built != NULL)
		return true;
	device_fail_call(device, build->errand.call, build->errand.status);
	ereport(error_level, errcode(ERRCODE_SYSTEM_ERROR),
			errmsg("could not build program \"%s\" for device \"%s\"", program->name, device->name),
			errdetail("%s.\n%.*s", device->failure, MAX_LOG_SIZE, build->log ? build->log : ""));
	return false;
}

/*
 * Waits until a program can be launched, or raises an error. If the compiler fails, compiling here
 * again gives the user its message.
 */
void
program_require(const Program *program, Device *device, bool gpu_shape)
{
	const Build *build = find_build(program, device, gpu_shape);

	if (!is_built(build) && !build->errand.was_started &&
		!program_is_stored(program, device, gpu_shape) && check_cache(device, ERROR))
		order_and_wait(&(Order){program, device->key, gpu_shape, .is_awaited = true});
	program_build(program, device, gpu_shape, true, ERROR);
}

cl_kernel
kernel_for(Kernel *kernel, const Run *run)
{
	int slot = build_slot(run->device, run->gpu_shape);

	if (kernel->builds[slot] == NULL)
	{
		cl_int status;

		program_require(kernel->program, run->device, run->gpu_shape);

		cl_kernel created =
			clCreateKernel(builds[kernel->program->index][slot]->built, kernel->name, &status);

		driver_check(run->device, status, "clCreateKernel");
		kernel->builds[slot] = created;
	}
	return kernel->builds[slot];
}
