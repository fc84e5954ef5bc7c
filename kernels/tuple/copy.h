/* A copy that a group's lanes share. */
#ifndef KERNELS_TUPLE_COPY_H
#define KERNELS_TUPLE_COPY_H

#include "kernels/lib/bytes.h"

/* Neighbouring lanes write neighbouring aligned words. */
INLINE void
copy_together(GLOBAL u8 *to, GLOBAL const u8 *from, u32 n)
{
#if GPU_SHAPE
	u32 head = MIN((0 - (u32) (size_t) to) & 7, n);
	u32 tail = head + (n - head) / 8 * 8;

	for (u32 at = head + 8 * LANE; at < tail; at += 8 * LANES)
		*(GLOBAL u64 *) (to + at) = load64(from + at);
	if (LANE < head)
		to[LANE] = from[LANE];
	if (tail + LANE < n)
		to[tail + LANE] = from[tail + LANE];
#else
	copy_bytes(to, from, n);
#endif
}

#endif
