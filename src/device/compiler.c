/*
 * The background worker that compiles programs and stores their binaries. A server has at most one,
 * and only while there are orders.
 */
#include "postgres.h"

#include <unistd.h>

#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "tcop/tcopprot.h"

#include "device/internal.h"

/* A call orders its programs one by one, and starting a driver's compiler again costs a second. */
#define LINGER_MS 2000
#define IDLE_POLL_MS 10

/* A backend that looks whether a compiler is at work holds the lock for a moment. */
#define LOCK_ATTEMPTS 5

PGDLLEXPORT void gpuxml_compiler_main(Datum argument);

/* The backends that ordered were allowed to, so gpuxml.allowed_devices does not apply here. */
static void
carry_out(const Order *order)
{
	devices_discover(true);
	for (int i = 0; i < device_count; i++)
	{
		Device *device = &devices[i];

		if ((order->device_key == EVERY_GPU ? device->type != DEVICE_GPU
											: device->key != order->device_key) ||
			program_is_stored(order->program, device, order->gpu_shape))
			continue;
		if (device_start(device, 0, true))
			program_build(order->program, device, order->gpu_shape, true, LOG);
		else
			ereport(LOG, errmsg("gpuxml could not start device \"%s\": %s", device->name,
								device->failure));
	}
}

static void
serve_until_idle(void)
{
	Order order;

	for (double busy_at = clock_ms(); clock_ms() - busy_at < LINGER_MS;)
	{
		CHECK_FOR_INTERRUPTS();
		if (!order_take(&order))
		{
			driver_sleep(IDLE_POLL_MS);
			continue;
		}
		carry_out(&order);
		order_close(&order);
		busy_at = clock_ms();
	}
}

static int
become_the_compiler(void)
{
	int lock = compiler_lock();

	for (int i = 1; i < LOCK_ATTEMPTS && lock < 0; i++)
	{
		pg_usleep(1000);
		lock = compiler_lock();
	}
	return lock;
}

void
gpuxml_compiler_main(Datum argument)
{
	int lock;

	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	driver_prepare();

	/* An order that came just before the lock was let go has summoned nobody. */
	while ((lock = become_the_compiler()) >= 0)
	{
		serve_until_idle();
		close(lock);
		if (!orders_are_waiting())
			break;
	}
}
