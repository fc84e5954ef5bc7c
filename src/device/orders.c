/*
 * Orders for the compiler, which is a background worker: see compiler.c.
 *
 * An order is a file whose name says what to compile. So it needs no shared memory, and therefore
 * no preloading; it outlasts the backend that placed it; and placing it twice is placing it once.
 */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/fd.h"
#include "utils/memutils.h"

#include "device/internal.h"

#define ORDER_PREFIX "order-"
#define ORDER_POLL_MS 10

/* How long a backend waits while no compiler is at work, before it compiles by itself. */
#define PATIENCE_MS 500

static void
order_path(char *path, const Order *order)
{
	snprintf(path, MAXPGPATH, "%s/" ORDER_PREFIX "%d-%d-%016llx-%s", server_folder(),
			 order->is_awaited, order->gpu_shape, (unsigned long long) order->device_key,
			 order->program->digest);
}

static void
create_empty(const char *path)
{
	int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (file >= 0)
		close(file);
}

void
order_place(const Order *order)
{
	char path[MAXPGPATH];

	order_path(path, order);
	create_empty(path);
}

bool
order_is_open(const Order *order)
{
	char path[MAXPGPATH];

	order_path(path, order);
	return access(path, F_OK) == 0;
}

static void
done_path(char *path, const Program *program)
{
	snprintf(path, MAXPGPATH, "%s/done-%s-%s", server_folder(), program->name, program->digest);
}

/* Tells a backend that has loaded no driver, and so knows no GPU, that it need not order. */
bool
is_done_for_every_gpu(const Program *program)
{
	char path[MAXPGPATH];

	done_path(path, program);
	return access(path, F_OK) == 0;
}

void
order_close(const Order *order)
{
	char path[MAXPGPATH];

	if (order->device_key == EVERY_GPU)
	{
		done_path(path, order->program);
		create_empty(path);
	}
	order_path(path, order);
	unlink(path);
}

static bool
is_order(const struct dirent *entry)
{
	return strncmp(entry->d_name, ORDER_PREFIX, strlen(ORDER_PREFIX)) == 0;
}

/* The program is NULL if the order comes from another version of the library. */
static Order
parse_order(const char *name)
{
	char *rest = unconstify(char *, name) + strlen(ORDER_PREFIX);
	uint64 numbers[3] = {0};

	for (size_t i = 0; i < lengthof(numbers) && *rest != '\0'; i++)
	{
		numbers[i] = strtoull(rest, &rest, 16);
		rest += *rest == '-';
	}

	Order order = {.is_awaited = numbers[0], .gpu_shape = numbers[1], .device_key = numbers[2]};

	for (int i = 0; i < program_count; i++)
		if (strcmp(programs[i]->digest, rest) == 0)
			order.program = programs[i];
	return order;
}

/*
 * Finds the next order, awaited ones first, and marks it as begun. One that an earlier compiler
 * began is dropped: it may be what crashed that one, and whoever still wants it will order again.
 */
bool
order_take(Order *order)
{
	DIR *folder = AllocateDir(server_folder());
	const struct dirent *entry;
	char path[MAXPGPATH];

	*order = (Order){0};
	while (!order->is_awaited && (entry = ReadDir(folder, server_folder())) != NULL)
	{
		if (!is_order(entry))
			continue;

		Order found = parse_order(entry->d_name);
		struct stat status;

		snprintf(path, sizeof(path), "%s/%s", server_folder(), entry->d_name);
		if (found.program == NULL || stat(path, &status) != 0 || status.st_size > 0)
			unlink(path);
		else
			*order = found;
	}
	FreeDir(folder);
	if (order->program == NULL)
		return false;
	order_path(path, order);
	if (truncate(path, 1) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not write file \"%s\": %m", path));
	return true;
}

bool
orders_are_waiting(void)
{
	DIR *folder = AllocateDir(server_folder());
	const struct dirent *entry;

	while ((entry = ReadDir(folder, server_folder())) != NULL && !is_order(entry))
		;
	FreeDir(folder);
	return entry != NULL;
}

/* The compiler holds this while it takes orders. Returns as file_lock() does. */
int
compiler_lock(void)
{
	char path[MAXPGPATH];

	snprintf(path, sizeof(path), "%s/compiler.lock", server_folder());
	return file_lock(path, false);
}

static BackgroundWorkerHandle *
register_compiler(void)
{
	BackgroundWorker worker = {.bgw_name = "gpuxml compiler",
							   .bgw_type = "gpuxml compiler",
							   .bgw_flags = BGWORKER_SHMEM_ACCESS,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "$libdir/gpuxml",
							   .bgw_function_name = "gpuxml_compiler_main",
							   .bgw_notify_pid = MyProcPid};
	BackgroundWorkerHandle *handle = NULL;
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	RegisterDynamicBackgroundWorker(&worker, &handle);
	MemoryContextSwitchTo(caller);
	return handle;
}

/* Returns whether a compiler is at work, and otherwise asks the postmaster for one. */
bool
compiler_summon(void)
{
	static BackgroundWorkerHandle *summoned;
	int lock = compiler_lock();
	pid_t pid;

	if (lock < 0)
		return errno == EWOULDBLOCK;
	close(lock);
	if (summoned != NULL && GetBackgroundWorkerPid(summoned, &pid) != BGWH_STOPPED)
		return false;
	if (summoned != NULL)
		pfree(summoned);
	summoned = NULL;
	summoned = register_compiler();
	return false;
}

/*
 * Returns when the compiler has dealt with the order, well or not, or when there is no compiler to
 * be had, as when all of max_worker_processes are taken. It can be cancelled, and the order then
 * stands.
 */
void
order_and_wait(const Order *order)
{
	double last_seen = clock_ms();

	order_place(order);
	while (order_is_open(order) && clock_ms() - last_seen < PATIENCE_MS)
	{
		if (compiler_summon())
			last_seen = clock_ms();
		driver_sleep(ORDER_POLL_MS);
		CHECK_FOR_INTERRUPTS();
	}
}
