/*
 * Batcher's two sorting networks. A stage is a layer and a cell is a comparator. Every comparator
 * puts the smaller key first, so for any length those that reach past the end are just left out.
 *
 * On a CPU each wire carries a vector of keys. The bitonic network's last layers then lie within
 * vectors. The odd-even network keeps every vector sorted, and its comparators merge two and split
 * them, which any sorting network allows.
 *
 * The includer defines Element, a signed integer, and the bits of a float's infinity in it.
 */
#include "kernels/diagonal/sort_types.h"
#include "kernels/diagonal/vector.h"

typedef Vector Value;
typedef SortParameters Parameters;
typedef u8 Result;

#define HAS_REACH
#define LOCAL_BYTES 32768
#define GROUP_LANES 256

#include "kernels/diagonal/problem.h"

#define LARGEST_KEY ((Element) (~(u64) 0 >> (65 - 8 * ELEMENT_BYTES)))

enum
{
	READ,
	MIRROR, /* the first layer of a bitonic merge */
	HALVE,  /* its other layers, and the first of an odd-even merge */
	MEND,   /* the other layers of an odd-even merge */
	WRITE
};

INLINE u64
state_size(const Problem *problem)
{
	return divide_up(problem->size, problem->lanes);
}

INLINE u32
stage_count(const Problem *problem)
{
	u32 merges = log2_up((u32) state_size(problem));

	return merges * (merges + 1) / 2 + 2;
}

/* A layer helps to merge runs into ones of `extent` wires, by comparators that span `level`. */
INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	u32 wires = (u32) state_size(problem);
	bool is_bitonic = problem->parameters.network == NETWORK_BITONIC;
	Stage stage = {.width = divide_up(wires, 2), .cost = 2 + problem->lanes / 2, .reach = 2};
	u32 merge = 1;

	if (number == 0 || number + 1 == stage_count(problem))
	{
		stage.kind = number == 0 ? READ : WRITE;
		return stage;
	}
	for (; number > merge; merge++)
		number -= merge;
	stage.extent = 1u << merge;
	stage.level = stage.extent >> number;
	stage.kind = is_bitonic ? (number == 1 ? MIRROR : HALVE) : (number == 1 ? HALVE : MEND);
	stage.reach = is_bitonic ? 2 * stage.level : stage.extent;
	stage.width =
		(wires & -(2 * stage.level)) / 2 + MIN(wires & (2 * stage.level - 1), stage.level);
	return stage;
}

INLINE Vector
lane_numbers(void)
{
	Vector numbers = splat(0);

	UNROLLED
	for (u32 lane = 0; lane < VECTOR_LANES; lane++)
		LANE_OF(numbers, lane) = (Element) lane;
	return numbers;
}

/* Lane i takes the key of lane i ^ flip. */
INLINE Vector
swapped(Vector keys, u32 flip)
{
#if AVX2_ELEMENT_BYTES > 0
	return __builtin_shuffle(keys, lane_numbers() ^ splat(flip));
#else
	Vector result = keys;

	UNROLLED
	for (u32 lane = 0; lane < VECTOR_LANES; lane++)
		LANE_OF(result, lane) = LANE_OF(keys, lane ^ flip);
	return result;
#endif
}

/* A layer within a vector. `upper` is the highest bit of `flip`. */
INLINE Vector
compare_lanes(Vector keys, u32 flip, u32 upper)
{
	Vector others = swapped(keys, flip);

	return choose(is_equal(lane_numbers() & splat(upper), splat(0)), smaller(keys, others),
				  larger(keys, others));
}

/* Sorts each run of 2 * span lanes, given that it is bitonic. */
INLINE Vector
halve_lanes(Vector keys, u32 span)
{
	UNROLLED
	for (u32 bit = 0; bit < 4; bit++)
		if (8u >> bit <= span)
			keys = compare_lanes(keys, 8u >> bit, 8u >> bit);
	return keys;
}

INLINE Vector
sort_lanes(Vector keys)
{
	UNROLLED
	for (u32 bit = 0; bit < 4; bit++)
		if (1u << bit < VECTOR_LANES)
			keys = halve_lanes(compare_lanes(keys, (2u << bit) - 1, 1u << bit), (1u << bit) / 2);
	return keys;
}

/* Makes the bits of floats order as integers do, and back. */
INLINE Vector
flip_negatives(Vector bits)
{
	return choose(is_less(bits, splat(0)), bits ^ splat(LARGEST_KEY), bits);
}

/* Buffers are padded, so the last vector may be read and written whole. */
INLINE void
read_wire(const Problem *problem, u32 wire)
{
	Vector keys = ((GLOBAL const Vector *) problem->output)[wire];
	Vector sizes = keys & splat(LARGEST_KEY);

	/* A NaN of either sign sorts last. */
	if (problem->parameters.is_float)
		keys = choose(is_less(splat(INFINITY_BITS), sizes), sizes, flip_negatives(keys));
	for (u32 lane = problem->size - wire * VECTOR_LANES; lane < VECTOR_LANES; lane++)
		LANE_OF(keys, lane) = LARGEST_KEY;
	store(problem, wire, sort_lanes(keys));
}

INLINE void
write_wire(const Problem *problem, u32 wire)
{
	Vector keys = load(problem, wire);

	((GLOBAL Vector *) problem->output)[wire] =
		problem->parameters.is_float ? flip_negatives(keys) : keys;
}

INLINE void
compare_wires(const Problem *problem, const Stage *stage, u32 index)
{
	u32 wires = divide_up(problem->size, VECTOR_LANES);
	u32 span = stage->level;
	u32 low = index + (index & -span) + (stage->kind == MEND ? span : 0);
	u32 high = stage->kind == MIRROR ? low ^ (2 * span - 1) : low + span;
	bool is_bitonic = problem->parameters.network == NETWORK_BITONIC;
	bool ends_sorted = !is_bitonic || span == 1;
	bool is_reversed = !is_bitonic || stage->kind == MIRROR;

	if (high >= wires || (low ^ high) >= stage->extent)
	{
		if (VECTOR_LANES > 1 && is_bitonic && span == 1)
			store(problem, low, halve_lanes(load(problem, low), VECTOR_LANES / 2));
		return;
	}

	Vector a = load(problem, low);
	Vector b = load(problem, high);

	if (is_reversed)
		b = swapped(b, VECTOR_LANES - 1);

	Vector least = smaller(a, b);
	Vector most = larger(a, b);

	if (ends_sorted)
	{
		least = halve_lanes(least, VECTOR_LANES / 2);
		most = halve_lanes(most, VECTOR_LANES / 2);
	}
	else if (is_reversed)
		most = swapped(most, VECTOR_LANES - 1);
	store(problem, low, least);
	store(problem, high, most);
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 index)
{
	if (stage->kind != READ && stage->kind != WRITE)
	{
		compare_wires(problem, stage, index);
		return;
	}
	for (u32 wire = 2 * index; wire < MIN(2 * index + 2, divide_up(problem->size, VECTOR_LANES));
		 wire++)
		if (stage->kind == READ)
			read_wire(problem, wire);
		else
			write_wire(problem, wire);
}

#include "kernels/diagonal/schedule.h"
