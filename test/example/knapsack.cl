/* The 0/1 knapsack: the worked example of docs/adding-a-computation.md. */
#include "kernels/lib/types.h"

typedef i64 Value;      /* the most that a capacity can hold */
typedef u32 Parameters; /* how many items there are */
typedef i64 Result;

#define DIAGONAL diagonal_knapsack
#define LOCAL_BYTES 16384

#include "kernels/diagonal/problem.h"

/* A problem's size is its capacity. Stages write two rows of the table in turn. */
INLINE u64
state_size(const Problem *problem)
{
	return 2 * ((u64) problem->size + 1);
}

INLINE u32
stage_count(const Problem *problem)
{
	return problem->parameters + 1;
}

/* Stage n may use the first n items. */
INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	Stage stage = {.width = problem->size + 1, .cost = 2, .level = number};

	return stage;
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 room)
{
	GLOBAL const u32 *weights = (GLOBAL const u32 *) problem->table;
	GLOBAL const i32 *worths = (GLOBAL const i32 *) problem->input;
	u32 row = stage->level % 2 * stage->width;
	u32 last_row = stage->width - row;
	u32 item = stage->level - 1;
	i64 best = stage->level > 0 ? load(problem, last_row + room) : 0;

	if (stage->level > 0 && weights[item] <= room)
		best = MAX(best, load(problem, last_row + room - weights[item]) + worths[item]);
	store(problem, row + room, best);
	if (stage->level == problem->parameters && room == problem->size)
		problem->results[problem->tasks->number] = best;
}

#include "kernels/diagonal/schedule.h"
