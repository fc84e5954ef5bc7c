/* Pairs of texts within an edit distance. They are UTF-8, or respelled by text/encoding.h. */
#ifndef KERNELS_DIAGONAL_SIMILAR_TYPES_H
#define KERNELS_DIAGONAL_SIMILAR_TYPES_H

#include "kernels/lib/types.h"

/* Targets are dealt to a query's lanes in blocks of this many. */
#define TARGET_BLOCK 64

/*
 * A query's letters are found in a table of bit masks, with a row for each ASCII letter. Any other
 * letter takes a row for each of its bytes, and is where all of those rows have a bit.
 */
#define ASCII_ROWS 128
#define ROW_OF(byte, place) ((place) < 2 ? (u32) (byte) : 128 + 64 * (place) + ((byte) &63))

typedef struct SimilarParameters
{
	u32 target_count;
	u32 longest; /* of the targets, in letters */
	u32 cutoff;  /* the greatest distance that is wanted */
	u32 top;
	u32 rows;
	u32 lanes;
	u32 span; /* the most targets that a query of the batch is compared with */
} SimilarParameters;

/* The table has the targets' signatures, then these, then their bytes. Short ones come first. */
typedef struct SimilarTarget
{
	u32 begin;
	u32 size;
	u32 length; /* in letters */
	u32 number;
} SimilarTarget;

/* A task's input, which its bytes follow. Its size is its length in letters. */
typedef struct SimilarQuery
{
	u64 signature;
	u32 size;
	u32 first; /* the targets whose length is within the cutoff of its own */
	u32 count;
	u32 middle; /* counted from `first`: where those of its own length begin */
	u32 room;
	u32 padding;
} SimilarQuery;

/*
 * A task's output is a list of u64 for each lane: how many pairs the lane has, and `room` places
 * for them, in no order. Its result is the greatest such count, which shows whether they all fit.
 */
#define PAIR_KEY(distance, number) ((u64) (distance) << 32 | (number))

#endif
