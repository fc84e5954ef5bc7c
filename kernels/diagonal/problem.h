/*
 * What an algorithm sees of the scheduler; docs/adding-a-computation.md is the guide.
 *
 * A problem is a sequence of stages. The cells of one stage are independent: none may write a
 * Value of the problem's state that another of them reads or writes.
 *
 * An algorithm defines the types Value, Parameters and Result, includes this file, defines the four
 * functions that it declares, and includes schedule.h. It may first define:
 *
 *   GANGED        a problem is several tasks, one in each lane of the vectors that make up a Value
 *   LOCAL_BYTES   keep this much state in a GPU's local memory; a power of two times sizeof(Value)
 *   GROUP_LANES   the work-items that share a problem on a GPU
 *   HAS_REACH     stages state their reach
 */
#ifndef KERNELS_DIAGONAL_PROBLEM_H
#define KERNELS_DIAGONAL_PROBLEM_H

#include "kernels/diagonal/schedule_types.h"
#include "kernels/lib/prelude.h"

#ifndef VECTOR_LANES
#define VECTOR_LANES 1
#endif

typedef struct Problem
{
	/* state_size(), stage_count() and stage_of() also run on the host, and may use only these. */
	Parameters parameters;
	u32 size;  /* the largest in a gang */
	u32 grain; /* how many steps a cell should take, where that is free to choose */
	u32 lanes; /* VECTOR_LANES on the device */
	bool gpu_shape;

	GLOBAL const Task *tasks; /* one, unless GANGED */
	u32 task_count;
	GLOBAL const u8 *table; /* shared by all tasks */
	GLOBAL const u8 *input;
	GLOBAL u8 *output;
	GLOBAL Result *results;
	GLOBAL const u32 *stop; /* for IS_STOPPED(), in cells that may far outlast their cost */

	/* For load() and store(). */
	GLOBAL Value *far;
	u32 stride;
	LOCAL Value *near;
	u32 first_near;
	bool is_near;
} Problem;

typedef struct Stage
{
	u32 width; /* its cells */
	u32 cost;  /* of a cell: roughly, nanoseconds on one core */

	/*
	 * With HAS_REACH, a power of two or NONE: cell i touches only the aligned block of this many
	 * Values that holds Value 2i. Stages of short reach run tile by tile, several to a launch.
	 */
	u32 reach;

	/* The algorithm's own, worked out once for all the cells. */
	u32 kind;
	u32 level;
	u32 extent;
} Stage;

/*
 * The state is counted in Values, and starts undefined. A batch is planned by its largest problem:
 * no other may have more state, more stages, or a wider or farther-reaching stage of any number.
 */
INLINE u64 state_size(const Problem *problem);
INLINE u32 stage_count(const Problem *problem);
INLINE Stage stage_of(const Problem *problem, u32 number);
INLINE void cell(const Problem *problem, const Stage *stage, u32 index);

INLINE Value
load(const Problem *problem, u32 index)
{
	if (problem->is_near)
		return problem->near[index - problem->first_near];
	return problem->far[index * problem->stride];
}

INLINE void
store(const Problem *problem, u32 index, Value value)
{
	if (problem->is_near)
		problem->near[index - problem->first_near] = value;
	else
		problem->far[index * problem->stride] = value;
}

/* A lane without a task gets one of size 0. */
INLINE Task
task_in_lane(const Problem *problem, u32 lane)
{
	Task none = {0, 0, 0, 0};

	return lane < problem->task_count ? problem->tasks[lane] : none;
}

INLINE u32
divide_up(u32 a, u32 b)
{
	return (a + b - 1) / b;
}

/* The least k with n <= 2^k. */
INLINE u32
log2_up(u32 n)
{
	return n <= 1 ? 0 : 64 - CLZ64(n - 1);
}

#endif
