/* Definitions of the shared settings. None of them changes a result. */
#include "postgres.h"

#include <limits.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/guc.h"

#include "base/settings.h"

#define MEGABYTE (1024 * 1024)
#define MIN_BATCH_SIZE 64
#define DEFAULT_MAX_RECORD_SIZE (256 * MEGABYTE)

char *gpuxml_device;
int gpuxml_batch_size = 0;
int gpuxml_max_threads = 0;
int gpuxml_max_record_size = DEFAULT_MAX_RECORD_SIZE;
int gpuxml_max_device_memory_kb = 4 * MEGABYTE;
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

/* Anyone may lower max_record_size. Only a superuser may pass what the server is configured with.
 */
static bool
check_record_size(int *value, void **extra, GucSource source)
{
	static int configured = DEFAULT_MAX_RECORD_SIZE;

	if (source < PGC_S_CLIENT)
		configured = *value;
	if (*value <= configured || InitializingParallelWorker || (IsTransactionState() && superuser()))
		return true;
	GUC_check_errcode(ERRCODE_INSUFFICIENT_PRIVILEGE);
	GUC_check_errmsg("permission denied to raise \"gpuxml.max_record_size\"");
	GUC_check_errdetail("Only a superuser may set it above %d bytes.", configured);
	return false;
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
	DefineCustomStringVariable("gpuxml.device", "Where kernels run.",
							   "auto, gpu, cpu, host, or part of a device's name.", &gpuxml_device,
							   "auto", PGC_USERSET, 0, check_device, NULL, NULL);
	DefineCustomIntVariable("gpuxml.batch_size", "Input bytes per batch.",
							"0 picks the device's default.", &gpuxml_batch_size, 0, 0,
							1024 * MEGABYTE, PGC_USERSET, GUC_UNIT_BYTE, check_batch_size, NULL,
							NULL);
	DefineCustomIntVariable("gpuxml.max_record_size", "The largest single record or line.", NULL,
							&gpuxml_max_record_size, DEFAULT_MAX_RECORD_SIZE, MIN_BATCH_SIZE,
							1024 * MEGABYTE, PGC_USERSET, GUC_UNIT_BYTE, check_record_size, NULL,
							NULL);
	DefineCustomIntVariable("gpuxml.max_device_memory", "What one backend may hold on a device.",
							NULL, &gpuxml_max_device_memory_kb, 4 * MEGABYTE, 1024, INT_MAX,
							PGC_USERSET, GUC_UNIT_KB, NULL, NULL, NULL);
	DefineCustomIntVariable("gpuxml.max_threads", "Threads that one call may use.",
							"0 follows the cores that the process may use, up to 16.",
							&gpuxml_max_threads, 0, 0, MAX_THREADS, PGC_USERSET, 0, NULL, NULL,
							NULL);
	DefineCustomBoolVariable("gpuxml.gpu_shape", "Runs the GPU form of kernels on a CPU device.",
							 "For testing without a GPU.", &gpuxml_gpu_shape, false, PGC_USERSET, 0,
							 NULL, NULL, NULL);
	DefineCustomEnumVariable(
		"gpuxml.route", "How a load stores rows, where the table allows a choice.", NULL,
		&gpuxml_route, ROUTE_SETTING_AUTO, routes, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomEnumVariable("gpuxml.diagonal_schedule", "How diagonal computations are laid out.",
							 "For testing and tuning.", &gpuxml_diagonal_schedule, SCHEDULE_AUTO,
							 diagonal_schedules, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomBoolVariable("gpuxml.profile", "Reports the time in each kernel after a call.",
							 NULL, &gpuxml_profile, false, PGC_USERSET, 0, NULL, NULL, NULL);
}
