/* The hash functions that a keyword set is built and searched with. */
#ifndef KERNELS_MATCH_HASH_H
#define KERNELS_MATCH_HASH_H

#include "kernels/lib/prelude.h"
#include "kernels/match/match_types.h"

#define HASH_MULTIPLIER 0x9E3779B97F4A7C15UL
#define ONES 0x0101010101010101UL

/* Set in each byte before filtering when case is ignored, it makes ASCII's two cases alike. */
#define CASE_BITS 0x2020202020202020UL

/* Shifting the multiplier drops the bytes beyond the window from the product, with no mask. */
INLINE size_t
filter_slot(u64 bytes, u32 window, u32 filter_bits)
{
	return (bytes * (HASH_MULTIPLIER << (64 - 8 * window))) >> (64 - filter_bits);
}

/* For each of eight bytes, the filter's entry for a window that it follows. None is 0. */
INLINE u64
filter_marks(u64 bytes)
{
	return (bytes & (0x3F * ONES)) | (0x40 * ONES);
}

/* The slot of an edge, or the free slot where it would go. */
INLINE u32
edge_slot(GLOBAL const Edge *edges, u32 edge_bits, u32 from, u64 label)
{
	u64 mixed = label * HASH_MULTIPLIER;
	u32 slot = (u32) (((mixed ^ (mixed >> 32) ^ from) * HASH_MULTIPLIER) >> (64 - edge_bits));

	while (edges[slot].label != 0 && (edges[slot].label != label || edges[slot].from != from))
		slot = (slot + 1) & ((1u << edge_bits) - 1);
	return slot;
}

#endif
