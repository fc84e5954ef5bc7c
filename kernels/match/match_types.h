/*
 * A compiled keyword set: a filter, and a trie for the positions that pass it.
 *
 * Keywords fall into a few tiers by length, so that one short keyword does not weaken the
 * filter for all the long ones. Each tier has a window, which none of its keywords is shorter than.
 * The filter has a byte for each hash value: 0 if no keyword starts with such a window, a mark of
 * the byte that follows the window if all those keywords agree on it, and otherwise FILTER_ANY.
 *
 * Each tier also has a trie whose edges are labelled with up to eight bytes. All edges from a node
 * are equally long (its stride: the distance to the nearest end of a keyword), so a step is one
 * look-up of (node, next bytes) in a hash table. An edge's slot is the number of the node it
 * enters.
 *
 * In memory the edges come first and the filter follows them.
 */
#ifndef KERNELS_MATCH_MATCH_TYPES_H
#define KERNELS_MATCH_MATCH_TYPES_H

#include "kernels/lib/types.h"

#define MAX_STRIDE 8
#define FILTER_ANY 0x80
#define TIER_ROOT(tier) (NONE - (tier))

/* Filters that fit a core's first-level and second-level caches. */
#define SMALL_FILTER_BITS 15
#define MEDIUM_FILTER_BITS 18

typedef struct Edge
{
	u64 label; /* 0 in a free slot, as no keyword holds a zero byte */
	u32 from;
	u32 target; /* the stride of the node entered, and above it the keyword that ends there, plus 1
				 */
} Edge;

#define TARGET_STRIDE_BITS 4
#define TARGET_STRIDE(target) ((target) & ((1u << TARGET_STRIDE_BITS) - 1))
#define TARGET_KEYWORD(target) (((target) >> TARGET_STRIDE_BITS) - 1) /* or NONE */

typedef struct SetShape
{
	u32 edge_bits;   /* log2 of the slots for edges */
	u32 filter_bits; /* log2 of the filter's bytes */
	u32 tiers;
	u32 windows; /* four bits for each tier, ascending */
	u32 ignore_case;
	u32 whole_word;
} SetShape;

#define TIER_WINDOW(windows, tier) (((windows) >> (4 * (tier))) & 15)

/* One launch's share of a batch: item i takes the matches that start in piece `first` + i. */
typedef struct Slice
{
	u32 first;
	u32 pieces;
	u32 piece_bits; /* log2 of a piece's bytes */
	u32 texts;      /* in the whole batch */
} Slice;

/* An entry of a list that has a text's keywords in no order, some of them several times. */
typedef struct Sighting
{
	u32 text;
	u32 keyword;
} Sighting;

/* A keyword that occurs in a text. */
typedef struct Pair
{
	u32 keyword; /* plus 1; 0 in a free slot */
	u32 first;   /* NONE less the offset of its first occurrence, so that all zeroes is none yet */
	u32 hits;
} Pair;

#endif
