/* Keeps OpenCL drivers from harming the backend. docs/drivers.md says what each remedy is for. */
#include "postgres.h"

#include <dlfcn.h>
#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "base/cores.h"
#include "base/task_pool.h"
#include "device/internal.h"

/* File descriptors that PostgreSQL must leave to the drivers, which abort without them. */
#define DRIVER_FILES 64

/* Compilers recurse deeply. */
#define ERRAND_STACK_SIZE (16 * MEGABYTE)

/* Signals are held back for this long at a time while the backend waits for an errand. */
#define ERRAND_POLL_MS 10

/* A device that failed is tried again after this long: a full card may have emptied. */
#define RETRY_AFTER_MS 60000

/* How long a cancel or an exit waits for kernels, and how often it looks. */
#define PATIENCE_MS 200.0
#define PATIENT_POLL_MICROSECONDS 50

static int wake_up_file = -1;
static cl_command_queue queues[MAX_DEVICES];
static int queue_count;

/* The backend's signal handlers, noted only while no errand runs. */
static struct sigaction handlers[NSIG];
static atomic_int errands_running;

static void
leave_at_once(int code, void *argument)
{
	(void) fflush(NULL);
	_exit(code);
}

/*
 * exit() tears down a driver's libraries beneath its threads, which then crash. So while an errand
 * is starting a driver, compiling or waiting for a long kernel, the process ends without running
 * the libraries' exit handlers: the one that is registered last runs first.
 */
static void
prepare_exit(int code, Datum argument)
{
	if (errands_running > 0)
		on_exit(leave_at_once, NULL);
}

static void
finish_queues(Errand *errand)
{
	for (int i = 0; i < queue_count; i++)
		clFinish(queues[i]);
}

static void
wait_for_kernels(int code, Datum argument)
{
	static Errand errand;

	if (queue_count == 0)
		return;
	errand_start(&errand, finish_queues);
	errand_wait_briefly(&errand);
	if (errand_has_ended(&errand) && errand.status != CL_SUCCESS)
		finish_queues(&errand);
}

void
driver_finish_at_exit(cl_command_queue queue)
{
	Assert(queue_count < MAX_DEVICES);
	queues[queue_count++] = queue;
}

static bool
has_jit_llvm(void)
{
	return dlsym(RTLD_DEFAULT, "LLVMContextCreate") != NULL;
}

/*
 * PostgreSQL's JIT puts its LLVM in the global scope, where PoCL would bind to it in place of its
 * own version. Loading PoCL first, with its own libraries preferred, prevents that. Sanitizers
 * refuse RTLD_DEEPBIND, so it is used only when needed.
 *
 * This runs on an errand. It returns false if the backend loaded the JIT at that very moment.
 */
bool
driver_load_pocl(void)
{
	const char *vendors = getenv("OCL_ICD_VENDORS");
	bool is_safe = true;
	char pattern[MAXPGPATH];
	glob_t found;

	if (vendors == NULL || *vendors == '\0')
		vendors = "/etc/OpenCL/vendors";
	snprintf(pattern, sizeof(pattern), "%s%s", vendors, strstr(vendors, ".icd") ? "" : "/*.icd");
	if (glob(pattern, 0, NULL, &found) != 0)
		return true;
	for (size_t i = 0; i < found.gl_pathc; i++)
	{
		FILE *file = fopen(found.gl_pathv[i], "re");
		char library[MAXPGPATH];

		if (file == NULL)
			continue;
		if (fgets(library, sizeof(library), file) != NULL && strstr(library, "pocl") != NULL)
		{
			bool isolates = has_jit_llvm();

			library[strcspn(library, "\r\n")] = '\0';
			(void) dlopen(library, RTLD_NOW | RTLD_LOCAL | (isolates ? RTLD_DEEPBIND : 0));
			is_safe &= isolates || !has_jit_llvm();
		}
		(void) fclose(file);
	}
	globfree(&found);
	return is_safe;
}

/* Everything that must precede the first errand. */
void
driver_prepare(void)
{
	char threads[16];

	if (wake_up_file >= 0)
		return;
	cache_prepare();
	snprintf(threads, sizeof(threads), "%d", Min(task_pool_size(), usable_cores()));
	setenv("POCL_MAX_PTHREAD_COUNT", threads, false);
	setenv("POCL_SIGFPE_HANDLER", "0", true);

	/* Otherwise PoCL passes over the kernels in a binary, and compiles each at its first launch. */
	setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", true);

	if ((wake_up_file = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not create an eventfd: %m"));
	for (int i = 0; i < Min(DRIVER_FILES, max_safe_fds / 6); i++)
		ReserveExternalFD();

	/* Not before_shmem_exit(): PG_ENSURE_ERROR_CLEANUP needs its own entry to stay the last. */
	on_shmem_exit(wait_for_kernels, 0);
	on_proc_exit(prepare_exit, 0);
}

/* Ends driver_sleep(). Any thread may call it. */
void
driver_wake_up(void)
{
	(void) eventfd_write(wake_up_file, 1);
}

void
driver_sleep(long ms)
{
	eventfd_t count;

	(void) WaitLatchOrSocket(MyLatch,
							 WL_LATCH_SET | WL_TIMEOUT | WL_SOCKET_READABLE | WL_EXIT_ON_PM_DEATH,
							 wake_up_file, ms, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	(void) eventfd_read(wake_up_file, &count);
}

/* Threads and processes that a driver starts inherit the blocked mask. */
static void
block_signals(sigset_t *saved)
{
	static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS};
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < lengthof(synchronous); i++)
		sigdelset(&blocked, synchronous[i]);
	pthread_sigmask(SIG_BLOCK, &blocked, saved);
}

/*
 * Puts back the handlers that a driver replaced. Setting an unchanged one could lose a signal. If
 * the driver's handler swallowed a SIGUSR1, its reason is still in shared memory, and another
 * delivers it.
 */
static void
restore_handlers(void)
{
	for (int number = 1; number < NSIG; number++)
	{
		struct sigaction now;

		if (sigaction(number, NULL, &now) != 0 || now.sa_handler == handlers[number].sa_handler)
			continue;
		sigaction(number, &handlers[number], NULL);
		if (number == SIGUSR1)
			kill(getpid(), SIGUSR1);
	}
}

static void *
run_errand(void *argument)
{
	Errand *errand = argument;

	errand->function(errand);
	restore_handlers();
	errand->ms = clock_ms() - errand->began_ms;
	errands_running--;
	errand->is_running = false;
	driver_wake_up();
	return NULL;
}

/*
 * Calls a function on a new thread, so that the backend can go on working or be cancelled. The
 * function calls nothing of PostgreSQL's, and uses only memory that no error can free.
 */
void
errand_start(Errand *errand, void (*function)(Errand *errand))
{
	pthread_attr_t attributes;
	sigset_t saved;

	Assert(!errand->was_started);
	errand->function = function;
	errand->status = CL_SUCCESS;
	errand->began_ms = clock_ms();
	errand->is_running = errand->was_started = true;
	if (errands_running++ == 0)
		for (int number = 1; number < NSIG; number++)
			sigaction(number, NULL, &handlers[number]);

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, ERRAND_STACK_SIZE);
	block_signals(&saved);
	errand->has_thread = pthread_create(&errand->thread, &attributes, run_errand, errand) == 0;
	if (!errand->has_thread)
	{
		errand_check(errand, CL_OUT_OF_HOST_MEMORY, "pthread_create");
		errands_running--;
		errand->is_running = false;
	}
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	pthread_attr_destroy(&attributes);
}

/* After it returns true, the caller takes the outcome and may start the errand again. */
bool
errand_has_ended(Errand *errand)
{
	Assert(errand->was_started);
	if (errand->is_running)
		return false;
	if (errand->has_thread)
		pthread_join(errand->thread, NULL);
	errand->was_started = false;
	return true;
}

/* For clean-up code: it raises no error, and leaves the latch alone. */
void
errand_wait_briefly(const Errand *errand)
{
	while (errand->is_running && clock_ms() - errand->began_ms < PATIENCE_MS)
		pg_usleep(PATIENT_POLL_MICROSECONDS);
}

static void
let_signals_in(const sigset_t *saved)
{
	restore_handlers();
	pthread_sigmask(SIG_SETMASK, saved, NULL);
}

/*
 * Waits a moment for an errand to end. It can be cancelled, but lets signals in only just after the
 * backend's own handlers have been put back.
 */
void
errand_sleep(void)
{
	sigset_t saved;

	block_signals(&saved);
	PG_TRY();
	{
		driver_sleep(ERRAND_POLL_MS);
	}
	PG_CATCH();
	{
		let_signals_in(&saved);
		PG_RE_THROW();
	}
	PG_END_TRY();
	let_signals_in(&saved);
	CHECK_FOR_INTERRUPTS();
}

/* Notes the outcome of an errand's latest call, and returns whether it succeeded. */
bool
errand_check(Errand *errand, cl_int status, const char *call)
{
	errand->status = status;
	errand->call = call;
	return status == CL_SUCCESS;
}

/* Records why a device cannot be used for now. */
void
device_fail(Device *device, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(device->failure, sizeof(device->failure), format, arguments);
	va_end(arguments);
	device->failed_at_ms = clock_ms();
}

void
device_fail_call(Device *device, const char *call, cl_int status)
{
	device_fail(device, "%s returned OpenCL error %d", call, status);
}

bool
device_is_resting(const Device *device)
{
	return device->failure[0] != '\0' && clock_ms() - device->failed_at_ms < RETRY_AFTER_MS;
}

/* After a fault, NVIDIA's driver fails every later call, so "auto" must hear of each failure. */
void
driver_check(Device *device, cl_int status, const char *call)
{
	if (status == CL_SUCCESS)
		return;

	bool full = means_out_of_memory(status);

	device_fail_call(device, call, status);
	ereport(ERROR, errcode(full ? ERRCODE_OUT_OF_MEMORY : ERRCODE_SYSTEM_ERROR),
			full ? errmsg("out of memory on device \"%s\"", device->name)
				 : errmsg("device \"%s\" failed", device->name),
			errdetail("%s returned OpenCL error %d.", call, status),
			errhint("Set gpuxml.device to another device, or to host."));
}
