/* Prefix scans. */
#include "postgres.h"

#include "device/internal.h"
#include "launch/lib/scan.h"

/* Values per group. A CPU scans this many faster than it launches twice more. */
#define GPU_TILE 4096
#define CPU_TILE (1024 * 1024)

void
scan(Run *run, DeviceBuffer *values, uint32 n, ScanOperator op)
{
	RunState *state = (RunState *) run;
	uint32 tile = run->gpu_shape ? GPU_TILE : CPU_TILE;

	if (buffer_capacity(values) < ((size_t) n + 1) * sizeof(uint32))
		elog(ERROR, "scan of %u values is outside its buffer", n);
	if (n <= tile || run->type == DEVICE_HOST)
	{
		launch_scan_apply(run, 1, values, NULL, n, n, 1, op);
		return;
	}

	uint32 tiles = (n - 1) / tile + 1;

	if (state->scan_totals == NULL)
		state->scan_totals = buffer_create(run);
	buffer_reserve(state->scan_totals, ((size_t) tiles + 1) * sizeof(uint32));
	launch_scan_reduce(run, tiles, values, state->scan_totals, n, tile, op);
	launch_scan_apply(run, 1, state->scan_totals, NULL, tiles, tiles, 1, op);
	launch_scan_apply(run, tiles, values, state->scan_totals, n, tile, tiles, op);
}

uint32
scan_total(DeviceBuffer *values, uint32 n)
{
	uint32 total;

	buffer_get(values, (size_t) n * sizeof(uint32), sizeof(total), &total);
	return total;
}

uint32
scan_sum(Run *run, DeviceBuffer *values, uint32 n)
{
	scan(run, values, n, SCAN_SUM);
	return scan_total(values, n);
}
