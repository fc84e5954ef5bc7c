/* Exclusive prefix scans of 32-bit values: reduce each tile, scan the totals, scan each tile. */
#include "kernels/lib/prelude.h"
#include "kernels/lib/scan_types.h"

#define SCAN_LANES 256

typedef struct ScanShared
{
	u32 lane[SCAN_LANES];
} ScanShared;

INLINE u32
identity(u32 op)
{
	return op == SCAN_COMPOSE ? TRANSITION_IDENTITY : 0;
}

INLINE u32
combine(u32 op, u32 first, u32 second)
{
	if (op == SCAN_SUM)
		return add_saturating(first, second);
	if (op == SCAN_MAX)
		return MAX(first, second);

	u32 both = 0;

	for (u32 state = 0; state < 8; state++)
		both |= TRANSITION_APPLY(second, TRANSITION_APPLY(first, state)) << (4 * state);
	return both;
}

/* Where a lane's share of a tile starts. */
INLINE u32
share_start(u32 group, u32 lane, u32 tile, u32 n)
{
	u32 start = group * tile + MIN(lane * ((tile + LANES - 1) / LANES), tile);

	return MIN(start, n);
}

/* Leaves in shared->lane[l] the combination of the shares of lanes 0 to l. */
INLINE void
combine_shares(u32 group, LOCAL ScanShared *shared, GLOBAL const u32 *values, u32 n, u32 tile,
			   u32 op)
{
	u32 total = identity(op);
	u32 end = share_start(group, LANE + 1, tile, n);

	for (u32 i = share_start(group, LANE, tile, n); i < end; i++)
		total = combine(op, total, values[i]);
	shared->lane[LANE] = total;
	BARRIER();
#if GPU_SHAPE
	for (u32 reach = 1; reach < LANES; reach *= 2)
	{
		if (LANE >= reach)
			total = combine(op, shared->lane[LANE - reach], total);
		BARRIER();
		shared->lane[LANE] = total;
		BARRIER();
	}
#endif
}

GROUP_KERNEL(SCAN_LANES)
void
scan_reduce(u32 group, LOCAL ScanShared *shared, GLOBAL const u32 *values, GLOBAL u32 *totals,
			u32 n, u32 tile, u32 op)
{
	combine_shares(group, shared, values, n, tile, op);
	if (LANE == 0)
		totals[group] = shared->lane[LANES - 1];
}

/* Scans each of `tiles` tiles from its entry in `totals`. The last one also writes values[n]. */
GROUP_KERNEL(SCAN_LANES)
void
scan_apply(u32 group, LOCAL ScanShared *shared, GLOBAL u32 *values, GLOBAL const u32 *totals, u32 n,
		   u32 tile, u32 tiles, u32 op)
{
	u32 before = tiles > 1 ? totals[group] : identity(op);
	u32 end = share_start(group, LANE + 1, tile, n);

#if GPU_SHAPE
	combine_shares(group, shared, values, n, tile, op);
	if (LANE > 0)
		before = combine(op, before, shared->lane[LANE - 1]);
#endif
	for (u32 i = share_start(group, LANE, tile, n); i < end; i++)
	{
		u32 value = values[i];

		values[i] = before;
		before = combine(op, before, value);
	}
	if (group == tiles - 1 && LANE == LANES - 1)
		values[n] = before;
}
