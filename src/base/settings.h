/* The gpuxml.* settings that several parts read. Sizes are in bytes unless named otherwise. */
#ifndef GPUXML_BASE_SETTINGS_H
#define GPUXML_BASE_SETTINGS_H

typedef enum RouteSetting
{
	ROUTE_SETTING_AUTO,
	ROUTE_SETTING_PAGES,
	ROUTE_SETTING_TUPLES,
	ROUTE_SETTING_COPY
} RouteSetting;

#define MAX_THREADS 64

extern char *gpuxml_device;
extern bool gpuxml_allows_gpu; /* from gpuxml.allowed_devices */
extern bool gpuxml_allows_cpu;
extern int gpuxml_batch_size;  /* 0 leaves it to the device; see run_batch_size() */
extern int gpuxml_max_threads; /* read it through task_pool_size() */
extern int gpuxml_max_record_size;
extern int gpuxml_max_device_memory_kb;
extern bool gpuxml_gpu_shape;
extern bool gpuxml_profile;
extern int gpuxml_route; /* a RouteSetting */

typedef enum DiagonalSchedule
{
	SCHEDULE_AUTO,
	SCHEDULE_ITEM,
	SCHEDULE_GROUP,
	SCHEDULE_SPREAD
} DiagonalSchedule;

extern int gpuxml_diagonal_schedule;

/* What 0 stands for in gpuxml.max_threads. */
extern int default_thread_count(void);

extern void settings_define(void);

#endif
