/* What the device layer tells about itself, and does on an administrator's request. */
#ifndef GPUXML_DEVICE_STATUS_H
#define GPUXML_DEVICE_STATUS_H

#include "nodes/pg_list.h"

#include "device/device.h"

typedef struct DeviceStatus
{
	Device *device;
	const char *name;
	const char *type;
	const char *driver;
	int64 memory; /* -1 for the host */
	bool is_for_large_inputs;
	int64 held;
	const char *note; /* may be NULL */
} DeviceStatus;

/* A DeviceStatus for each allowed device, the host last. It waits for the drivers to load. */
extern List *device_statuses(void);

/* The backend's last call, with its device's name and type. NULL before the first. */
extern const RunStats *last_run(const char **name, const char **type);

/*
 * Waits until every program is built for an OpenCL device. Returns how many programs there are, and
 * how many of them had to be compiled. After a cancel the compiler goes on.
 */
extern int device_warm_up(Device *device, int *compiled);

#endif
