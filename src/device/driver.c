/* Keeps OpenCL drivers from harming the backend. docs/devices.md says what each remedy is for. */
#include "postgres.h"

#include <dlfcn.h>
#include <glob.h>

#include "storage/fd.h"
#include "storage/ipc.h"

#include "device/internal.h"

/* File descriptors that PostgreSQL must leave to the drivers, which abort without them. */
#define DRIVER_FILES 64

/* Exiting while a driver thread compiles or runs a kernel crashes. */
static void
finish_queues(int code, Datum argument)
{
	for (int i = 0; i < device_count; i++)
		if (devices[i].queue != NULL)
			clFinish(devices[i].queue);
}

/*
 * PostgreSQL's JIT puts its LLVM in the global scope, where PoCL would bind to it in place of its
 * own version. Loading PoCL first, with its own libraries preferred, prevents that. Sanitizers
 * refuse RTLD_DEEPBIND, so it is used only when needed.
 */
static void
isolate_pocl(void)
{
	const char *vendors = getenv("OCL_ICD_VENDORS");
	char pattern[MAXPGPATH];
	glob_t found;

	if (dlsym(RTLD_DEFAULT, "LLVMContextCreate") == NULL)
		return;
	if (vendors == NULL || *vendors == '\0')
		vendors = "/etc/OpenCL/vendors";
	snprintf(pattern, sizeof(pattern), "%s%s", vendors, strstr(vendors, ".icd") ? "" : "/*.icd");
	if (glob(pattern, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++)
	{
		FILE *file = fopen(found.gl_pathv[i], "r");
		char library[MAXPGPATH];

		if (file == NULL)
			continue;
		if (fgets(library, sizeof(library), file) != NULL && strstr(library, "pocl") != NULL)
		{
			library[strcspn(library, "\r\n")] = '\0';
			(void) dlopen(library, RTLD_NOW | RTLD_LOCAL | RTLD_DEEPBIND);
		}
		(void) fclose(file);
	}
	globfree(&found);
}

/* Everything that must precede the first OpenCL call. */
void
driver_prepare(void)
{
	DriverGuard guard;

	for (int i = 0; i < Min(DRIVER_FILES, max_safe_fds / 6); i++)
		ReserveExternalFD();
	cache_prepare();
	setenv("POCL_SIGFPE_HANDLER", "0", true);
	driver_enter(&guard);
	isolate_pocl();
	driver_leave(&guard);

	/* Not before_shmem_exit(): PG_ENSURE_ERROR_CLEANUP needs its own entry to stay the last. */
	on_shmem_exit(finish_queues, 0);
}

/* Threads and processes that the driver starts inherit the blocked mask. */
void
driver_enter(DriverGuard *guard)
{
	static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < lengthof(synchronous); i++)
		sigdelset(&blocked, synchronous[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, &guard->mask);
	for (int number = 1; number < NSIG; number++)
		sigaction(number, NULL, &guard->handlers[number]);
}

/* Puts back the handlers that the driver replaced. Setting an unchanged one could lose a signal. */
void
driver_leave(const DriverGuard *guard)
{
	for (int number = 1; number < NSIG; number++)
	{
		struct sigaction now;

		if (sigaction(number, NULL, &now) == 0 &&
			now.sa_handler != guard->handlers[number].sa_handler)
			sigaction(number, &guard->handlers[number], NULL);
	}
	pthread_sigmask(SIG_SETMASK, &guard->mask, NULL);
}

/* After a fault, NVIDIA's driver fails every later call, so "auto" must hear of each failure. */
void
driver_check(Device *device, cl_int status, const char *call)
{
	if (status == CL_SUCCESS)
		return;

	bool full = status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;

	device_fail(device, call, status);
	ereport(ERROR, errcode(full ? ERRCODE_OUT_OF_MEMORY : ERRCODE_SYSTEM_ERROR),
			full ? errmsg("out of memory on device \"%s\"", device->name)
				 : errmsg("device \"%s\" failed", device->name),
			errdetail("%s returned OpenCL error %d.", call, status),
			errhint("Set gpuxml.device to another device, or to host."));
}
