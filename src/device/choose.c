/* gpuxml.device: which device a call runs on. */
#include "postgres.h"

#include <math.h>
#include <unistd.h>

#include "base/settings.h"
#include "device/internal.h"

/* What "auto" reckons with, in milliseconds; docs/devices.md gives the method. */
typedef struct Costs
{
	double start;      /* context and buffers, once per backend */
	double build_warm; /* a call's programs, once per backend */
	double build_cold; /* the same with an empty kernel cache */
	double call;       /* launches and waits */
} Costs;

static const Costs costs[] = {
	[DEVICE_GPU] = {.start = 450, .build_warm = 50, .build_cold = 5000, .call = 0.4},
	[DEVICE_CPU] = {.start = 50, .build_warm = 200, .build_cold = 8000, .call = 1.0},
};

#define GPU_SPEEDUP 20.0
#define CPU_SPEEDUP_PER_CORE 0.85
#define MAX_USEFUL_CORES 8

/* A device that failed is tried again after this long: a full card may have emptied. */
#define RETRY_AFTER_MS 60000

/* What calls on the host would have saved on a started device. It pays for starting one. */
static double forgone_ms = 0;

static double
saving_ms(DeviceType type, uint32 cores, double host_ms)
{
	double speedup =
		type == DEVICE_GPU ? GPU_SPEEDUP : CPU_SPEEDUP_PER_CORE * Min(cores, MAX_USEFUL_CORES);

	return host_ms - host_ms / speedup - costs[type].call;
}

/* `device` is NULL before discovery. */
static double
setup_ms(const Program *program, DeviceType type, const Device *device)
{
	if (device != NULL && program_is_built(program, device))
		return 0;
	return (device != NULL && device->context != NULL ? 0 : costs[type].start) +
		   (cache_is_warm(program, type) ? costs[type].build_warm : costs[type].build_cold);
}

bool
device_is_resting(const Device *device)
{
	return device->failure[0] != '\0' && clock_ms() - device->failed_at_ms < RETRY_AFTER_MS;
}

/* The device that gains most over the host, or NULL. Without a program, set-up counts as free. */
static Device *
best_device(const Program *program, double host_ms)
{
	Device *best = NULL;
	double best_gain = 0;
	double best_saving = 0;

	for (int i = 0; i < device_count; i++)
	{
		Device *device = &devices[i];
		double saving = saving_ms(device->type, device->compute_units, host_ms);

		if (saving <= 0 || device_is_resting(device))
			continue;

		double setup = program != NULL ? setup_ms(program, device->type, device) : 0;
		double gain = saving - Max(setup - forgone_ms, 0);

		best_saving = Max(best_saving, saving);
		if (gain > best_gain)
		{
			best = device;
			best_gain = gain;
		}
	}
	if (best == NULL && program != NULL)
		forgone_ms += best_saving;
	return best;
}

Device *
device_for_large_inputs(void)
{
	Device *best = best_device(NULL, 1e9);

	return best != NULL ? best : &host_device;
}

/* Discovery itself loads the drivers, so this guesses what it would find. */
static bool
discovery_may_pay(const Program *program, double host_ms)
{
	static long cores = 0;

	if (cores == 0)
		cores = Max(sysconf(_SC_NPROCESSORS_ONLN), 1);

	DeviceType type = gpu_driver_is_present() ? DEVICE_GPU : DEVICE_CPU;
	double saving = saving_ms(type, (uint32) cores, host_ms);

	if (saving <= 0)
		return false;
	if (saving + forgone_ms > setup_ms(program, type, NULL))
		return true;
	forgone_ms += saving;
	return false;
}

static Device *
choose_automatically(Program *program, double host_ms)
{
	Device *device;

	if (host_ms < costs[DEVICE_GPU].call ||
		(device_count < 0 && !discovery_may_pay(program, host_ms)))
		return &host_device;
	devices_discover();
	while ((device = best_device(program, host_ms)) != NULL)
	{
		forgone_ms = Max(forgone_ms - setup_ms(program, device->type, device), 0);
		if (device_start(device) && device_has_room(device) &&
			program_build(program, device, wants_gpu_shape(device), LOG))
		{
			device->failure[0] = '\0';
			return device;
		}
		ereport(LOG,
				errmsg("gpuxml is passing over device \"%s\": %s", device->name, device->failure));
	}
	return &host_device;
}

static bool
is_named(const Device *device, const char *name)
{
	if (pg_strcasecmp(name, "gpu") == 0 || pg_strcasecmp(name, "cpu") == 0)
		return pg_strcasecmp(name, device_type_name(device->type)) == 0;
	return strcasestr(device->name, name) != NULL;
}

Device *
device_choose(Program *program, double host_ms)
{
	if (pg_strcasecmp(gpuxml_device, "auto") == 0)
		return choose_automatically(program, host_ms);
	if (pg_strcasecmp(gpuxml_device, "host") == 0)
		return &host_device;

	Device *failed = NULL;

	devices_discover();
	for (int i = 0; i < device_count; i++)
	{
		if (!is_named(&devices[i], gpuxml_device))
			continue;
		if (device_start(&devices[i]))
			return &devices[i];
		failed = &devices[i];
	}
	if (failed == NULL && devices_discover_more())
		return device_choose(program, host_ms);
	if (failed != NULL)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not start device \"%s\"", failed->name),
				errdetail("%s.", failed->failure));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("no OpenCL device matches gpuxml.device = \"%s\"", gpuxml_device),
			cache_is_writable(&host_device)
				? 0
				: errdetail("PoCL offers no device while %s.", host_device.failure),
			errhint("gpuxml_devices() lists the devices; \"host\" needs no driver."));
}

Device *
device_host(void)
{
	return &host_device;
}
