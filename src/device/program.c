/* Building programs for a device. Builds last as long as the backend. */
#include "postgres.h"

#include "base/settings.h"
#include "device/internal.h"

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
program_is_built(const Program *program, const Device *device)
{
	return program->builds[build_slot(device, wants_gpu_shape(device))] != NULL;
}

/* A driver gives none of its log to a buffer that is too small for all of it. */
static void
read_log(cl_program program, const Device *device, char *into, size_t capacity)
{
	size_t size = 0;

	clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);

	char *log = calloc(size + 1, 1);

	if (log == NULL)
		return;
	clGetProgramBuildInfo(program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL);
	strlcpy(into, log, capacity);
	free(log);
}

/* Reports a failure at `error_level`, with the compiler's log. */
bool
program_build(Program *program, Device *device, bool gpu_shape, int error_level)
{
	void **slot = &program->builds[build_slot(device, gpu_shape)];
	static char log[32768];
	DriverGuard guard;
	cl_int status;

	if (*slot != NULL)
		return true;
	if (device->type == DEVICE_CPU && !cache_is_writable(device))
	{
		ereport(error_level, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not use device \"%s\": %s", device->name, device->failure));
		return false;
	}

	int lock = cache_lock(program, NULL, gpu_shape);

	log[0] = '\0';
	driver_enter(&guard);

	cl_program built =
		clCreateProgramWithSource(device->context, 1, &program->source, NULL, &status);

	if (status == CL_SUCCESS)
	{
		status = clBuildProgram(built, 1, &device->id,
								gpu_shape ? "-cl-std=CL1.2 -w -DGPU_SHAPE=1"
										  : "-cl-std=CL1.2 -w -DGPU_SHAPE=0",
								NULL, NULL);
		if (status != CL_SUCCESS)
		{
			read_log(built, device, log, sizeof(log));
			clReleaseProgram(built);
		}
	}
	cache_unlock(lock, status == CL_SUCCESS);
	driver_leave(&guard);

	if (status == CL_SUCCESS)
	{
		*slot = built;
		return true;
	}
	device_fail(device, "clBuildProgram", status);
	ereport(error_level, errcode(ERRCODE_SYSTEM_ERROR),
			errmsg("could not build program \"%s\" for device \"%s\"", program->name, device->name),
			errdetail("%s.\n%s", device->failure, log));
	return false;
}

cl_kernel
kernel_for(Kernel *kernel, const Run *run, bool *is_new)
{
	int slot = build_slot(run->device, run->gpu_shape);

	*is_new = kernel->builds[slot] == NULL;
	if (*is_new)
	{
		cl_int status;

		program_build(kernel->program, run->device, run->gpu_shape, ERROR);

		cl_kernel created = clCreateKernel(kernel->program->builds[slot], kernel->name, &status);

		driver_check(run->device, status, "clCreateKernel");
		kernel->builds[slot] = created;
	}
	return kernel->builds[slot];
}
