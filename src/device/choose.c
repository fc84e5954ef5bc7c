/* gpuxml.device: which device a call runs on. */
#include "postgres.h"

#include "base/settings.h"
#include "device/internal.h"

Call latest_choice;

static bool
is_named(const Device *device, const char *name)
{
	if (pg_strcasecmp(name, "gpu") == 0 || pg_strcasecmp(name, "cpu") == 0)
		return pg_strcasecmp(name, device_type_name(device->type)) == 0;
	return strcasestr(device->name, name) != NULL;
}

static void
refuse_device(void)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("gpuxml.allowed_devices does not allow gpuxml.device = \"%s\"", gpuxml_device),
			errhint("Set gpuxml.device to auto or host."));
}

/* A bit for each device that gpuxml.device names. */
static uint32
find_named(void)
{
	uint32 named = 0;
	uint32 allowed = 0;

	if ((!gpuxml_allows_gpu && (!gpuxml_allows_cpu || pg_strcasecmp(gpuxml_device, "gpu") == 0)) ||
		(!gpuxml_allows_cpu && pg_strcasecmp(gpuxml_device, "cpu") == 0))
		refuse_device();
	devices_discover(true);
	do
	{
		for (int i = 0; i < device_count; i++)
		{
			named |= (uint32) is_named(&devices[i], gpuxml_device) << i;
			allowed |= (uint32) device_is_allowed(&devices[i]) << i;
		}
	} while (named == 0 && devices_discover_more());
	if (named != 0 && (named & allowed) == 0)
		refuse_device();
	return named & allowed;
}

/* It waits for the device to start, which can be cancelled. */
static Device *
named_device(void)
{
	const Device *failed = NULL;
	char problem[sizeof(failed->failure)];

	for (uint32 left = find_named(); left != 0; left &= ~(1u << failed->index))
	{
		Device *device = best_device_of(left);

		if (device_start(device, 0, true))
			return device;
		failed = device;
	}
	if (failed != NULL && means_out_of_memory(failed->start.errand.status))
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("out of memory on device \"%s\"", failed->name),
				errdetail("%s.", failed->failure));
	if (failed != NULL)
		ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
				errmsg("could not start device \"%s\"", failed->name),
				errdetail("%s.", failed->failure));
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("no OpenCL device matches gpuxml.device = \"%s\"", gpuxml_device),
			cache_is_usable(problem, sizeof(problem))
				? 0
				: errdetail("PoCL offers no device while %s.", problem),
			errhint("gpuxml_devices() lists the devices; \"host\" needs no driver."));
}

Device *
device_choose(Program *program, double host_ms)
{
	latest_choice = (Call){.program = program,
						   .host_ms = host_ms,
						   .is_automatic = pg_strcasecmp(gpuxml_device, "auto") == 0};
	if (latest_choice.is_automatic)
		return device_for_call(&latest_choice);
	return pg_strcasecmp(gpuxml_device, "host") == 0 ? &host_device : named_device();
}

Device *
device_host(void)
{
	return &host_device;
}
