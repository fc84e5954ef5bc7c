/* Definitions of the shared settings. None of them changes a result. */
#include "postgres.h"

#include <limits.h>

#include "utils/guc.h"
#include "utils/varlena.h"

#include "base/compat_guc.h"
#include "base/cores.h"
#include "base/guarded.h"
#include "base/settings.h"

#define MEGABYTE (1024 * 1024)
#define MIN_BATCH_SIZE 64
#define DEFAULT_MAX_RECORD_SIZE (256 * MEGABYTE)
#define DEFAULT_MAX_DEVICE_MEMORY_KB (4 * MEGABYTE)

/* Beyond this many, threads only contend for memory bandwidth and for other backends' cores. */
#define DEFAULT_MOST_THREADS 16

static char *allowed_devices;

char *gpuxml_device;
bool gpuxml_allows_gpu = true;
bool gpuxml_allows_cpu = true;
int gpuxml_batch_size = 0;
int gpuxml_max_threads = 0;
int gpuxml_max_record_size = DEFAULT_MAX_RECORD_SIZE;
int gpuxml_max_device_memory_kb = DEFAULT_MAX_DEVICE_MEMORY_KB;
bool gpuxml_gpu_shape = false;
bool gpuxml_profile = false;
int gpuxml_route = ROUTE_SETTING_AUTO;

static const struct config_enum_entry routes[] = {{"auto", ROUTE_SETTING_AUTO, false},
												  {"pages", ROUTE_SETTING_PAGES, false},
												  {"tuples", ROUTE_SETTING_TUPLES, false},
												  {"copy", ROUTE_SETTING_COPY, false},
												  {NULL, 0, false}};
int gpuxml_diagonal_schedule = SCHEDULE_AUTO;

static const struct config_enum_entry diagonal_schedules[] = {{"auto", SCHEDULE_AUTO, false},
															  {"work_item", SCHEDULE_ITEM, false},
															  {"work_group", SCHEDULE_GROUP, false},
															  {"spread", SCHEDULE_SPREAD, false},
															  {NULL, 0, false}};

static bool check_record_size(int *value, void **extra, GucSource source);
static bool check_device_memory(int *value, void **extra, GucSource source);
static bool check_threads(int *value, void **extra, GucSource source);

static Limit record_size = {.name = "gpuxml.max_record_size",
							.description = "The largest single record or line.",
							.variable = &gpuxml_max_record_size,
							.initial = DEFAULT_MAX_RECORD_SIZE,
							.least = MIN_BATCH_SIZE,
							.most = 1024 * MEGABYTE,
							.unit = GUC_UNIT_BYTE,
							.check = check_record_size};

static Limit device_memory = {.name = "gpuxml.max_device_memory",
							  .description =
								  "What one backend's buffers may hold on a device or the host.",
							  .variable = &gpuxml_max_device_memory_kb,
							  .initial = DEFAULT_MAX_DEVICE_MEMORY_KB,
							  .least = 1024,
							  .most = INT_MAX,
							  .unit = GUC_UNIT_KB,
							  .check = check_device_memory};

static Limit threads = {.name = "gpuxml.max_threads",
						.description = "Threads that one call may use.",
						.details = "0 follows the cores that the process may use, up to 16.",
						.variable = &gpuxml_max_threads,
						.most = MAX_THREADS,
						.meaning_of_zero = default_thread_count,
						.check = check_threads};

int
default_thread_count(void)
{
	return Min(usable_cores(), DEFAULT_MOST_THREADS);
}

static bool
check_record_size(int *value, void **extra, GucSource source)
{
	return limit_allows(&record_size, *value, source);
}

static bool
check_device_memory(int *value, void **extra, GucSource source)
{
	return limit_allows(&device_memory, *value, source);
}

static bool
check_threads(int *value, void **extra, GucSource source)
{
	return limit_allows(&threads, *value, source);
}

static bool
check_allowed_devices(char **value, void **extra, GucSource source)
{
	List *names;
	ListCell *cell;
	bool is_valid = SplitIdentifierString(pstrdup(*value), ',', &names);

	foreach (cell, names)
		is_valid &= strcmp(lfirst(cell), "gpu") == 0 || strcmp(lfirst(cell), "cpu") == 0;
	GUC_check_errdetail("List gpu, cpu, both or neither. The host is always allowed.");
	return is_valid;
}

static void
assign_allowed_devices(const char *value, void *extra)
{
	gpuxml_allows_gpu = strcasestr(value, "gpu") != NULL;
	gpuxml_allows_cpu = strcasestr(value, "cpu") != NULL;
}

static bool
check_batch_size(int *value, void **extra, GucSource source)
{
	GUC_check_errdetail("A batch is at least %d bytes; 0 picks the device's default.",
						MIN_BATCH_SIZE);
	return *value == 0 || *value >= MIN_BATCH_SIZE;
}

static bool
check_device(char **value, void **extra, GucSource source)
{
	GUC_check_errdetail("Use auto, gpu, cpu, host, or part of a name from gpuxml_devices().");
	return *value != NULL && **value != '\0';
}

void
settings_define(void)
{
	DefineCustomStringVariable(
		"gpuxml.device", "Where kernels run.", "auto, gpu, cpu, host, or part of a device's name.",
		&gpuxml_device, "auto", PGC_USERSET, GUC_ALLOW_IN_PARALLEL, check_device, NULL, NULL);
	DefineCustomIntVariable("gpuxml.batch_size", "Input bytes per batch.",
							"0 picks the device's default.", &gpuxml_batch_size, 0, 0,
							1024 * MEGABYTE, PGC_USERSET, GUC_UNIT_BYTE | GUC_ALLOW_IN_PARALLEL,
							check_batch_size, NULL, NULL);
	allow_list_define("gpuxml.allowed_devices", "The types of OpenCL device that may be used.",
					  "With an empty list no driver is loaded.", &allowed_devices, "gpu,cpu",
					  check_allowed_devices, assign_allowed_devices);
	limit_define(&record_size);
	limit_define(&device_memory);
	limit_define(&threads);
	DefineCustomBoolVariable("gpuxml.gpu_shape", "Runs the GPU form of kernels on a CPU device.",
							 "For testing without a GPU.", &gpuxml_gpu_shape, false, PGC_USERSET,
							 GUC_ALLOW_IN_PARALLEL, NULL, NULL, NULL);
	DefineCustomEnumVariable("gpuxml.route",
							 "How a load stores rows, where the table allows a choice.", NULL,
							 &gpuxml_route, ROUTE_SETTING_AUTO, routes, PGC_USERSET,
							 GUC_ALLOW_IN_PARALLEL, NULL, NULL, NULL);
	DefineCustomEnumVariable("gpuxml.diagonal_schedule", "How diagonal computations are laid out.",
							 "For testing and tuning.", &gpuxml_diagonal_schedule, SCHEDULE_AUTO,
							 diagonal_schedules, PGC_USERSET, GUC_ALLOW_IN_PARALLEL, NULL, NULL,
							 NULL);
	DefineCustomBoolVariable("gpuxml.profile", "Reports the time in each kernel after a call.",
							 NULL, &gpuxml_profile, false, PGC_USERSET, GUC_ALLOW_IN_PARALLEL, NULL,
							 NULL, NULL);
}
