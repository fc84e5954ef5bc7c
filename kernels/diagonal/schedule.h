/*
 * The scheduler's kernels: three ways to run the cells of any algorithm (see problem.h), which
 * includes this file last. src/diagonal/schedule.c chooses among them and cuts up the work.
 *
 * On the host, this also defines the Diagonal named DIAGONAL.
 */
#ifndef KERNELS_DIAGONAL_SCHEDULE_H
#define KERNELS_DIAGONAL_SCHEDULE_H

#include "kernels/diagonal/problem.h"

#ifdef GANGED
#define GANG VECTOR_LANES
#else
#define GANG 1
#endif

#ifndef GROUP_LANES
#define GROUP_LANES 128
#endif

#ifdef LOCAL_BYTES
#define LOCAL_VALUES (LOCAL_BYTES / (sizeof(Value) / VECTOR_LANES))
#else
#define LOCAL_VALUES 0
#endif

typedef struct NearState
{
	Value values[GPU_SHAPE && LOCAL_VALUES > 0 ? LOCAL_VALUES : 1];
} NearState;

INLINE Problem
problem_of(const Launch *launch, u32 unit, Parameters parameters, GLOBAL const Task *tasks,
		   GLOBAL const u8 *table, GLOBAL const u8 *input, GLOBAL u8 *output,
		   GLOBAL Result *results, GLOBAL Value *state, GLOBAL const u32 *stop)
{
	u32 first = launch->first_task + unit * GANG;
	Problem problem = {.parameters = parameters,
					   .size = tasks[first].size,
					   .grain = launch->grain,
					   .lanes = VECTOR_LANES,
					   .gpu_shape = GPU_SHAPE,
					   .tasks = tasks + first,
					   .task_count = GANG == 1 ? 1 : MIN(GANG, launch->end_task - first),
					   .table = table,
					   .input = input,
					   .output = output,
					   .results = results,
					   .stop = stop,
					   .far = state + unit * launch->slot_values,
					   .stride = 1};

	for (u32 i = 1; i < problem.task_count; i++)
		problem.size = MAX(problem.size, problem.tasks[i].size);
	return problem;
}

/* A work-item for each slot. It solves its problems one after another, while the slot is cached. */
ITEM_KERNEL void
diagonal_by_item(u32 slot, Launch launch, Parameters parameters, GLOBAL const Task *tasks,
				 GLOBAL const u8 *table, GLOBAL const u8 *input, GLOBAL u8 *output,
				 GLOBAL Result *results, GLOBAL Value *state, GLOBAL const u32 *stop)
{
	u32 stride = GPU_SHAPE ? INTERLEAVE : 1;

	for (u32 unit = slot; launch.first_task + unit * GANG < launch.end_task; unit += launch.slots)
	{
		Problem problem = problem_of(&launch, unit, parameters, tasks, table, input, output,
									 results, state, stop);
		u32 end = MIN(launch.end_stage, stage_count(&problem));

		problem.far = state + (slot - slot % stride) * launch.slot_values + slot % stride;
		problem.stride = stride;
		for (u32 number = launch.first_stage; number < end; number++)
		{
			Stage stage = stage_of(&problem, number);

			for (u32 i = 0; i < stage.width; i++)
				cell(&problem, &stage, i);
		}
	}
}

/* A work-group for each problem, or for each tile of one, with a barrier after each stage. */
GROUP_KERNEL(GROUP_LANES)
void
diagonal_by_group(u32 group, LOCAL NearState *near, Launch launch, Parameters parameters,
				  GLOBAL const Task *tasks, GLOBAL const u8 *table, GLOBAL const u8 *input,
				  GLOBAL u8 *output, GLOBAL Result *results, GLOBAL Value *state,
				  GLOBAL const u32 *stop)
{
	Problem problem = problem_of(&launch, group / launch.parts, parameters, tasks, table, input,
								 output, results, state, stop);
	Problem nearby = problem;
	u32 stages = stage_count(&problem);
	u32 end = MIN(launch.end_stage, stages);
	u32 first = group % launch.parts * launch.part_size;
	u32 values = MIN(launch.part_size, launch.slot_values - first);
	u32 end_cell = launch.parts > 1 ? (first + launch.part_size) / 2 : NONE;
	bool is_near = GPU_SHAPE && LOCAL_VALUES > 0 && launch.part_size <= LOCAL_VALUES;
	u32 loaded = is_near && launch.first_stage > 0 ? values : 0;
	u32 stored = is_near && end < stages ? values : 0;

	nearby.is_near = true;
	nearby.near = near->values;
	nearby.first_near = first;
	for (u32 i = LANE; i < loaded; i += LANES)
		near->values[i] = problem.far[first + i];
	BARRIER();
	for (u32 number = launch.first_stage; number < end; number++)
	{
		Stage stage = stage_of(&problem, number);
		u32 width = MIN(stage.width, end_cell);

		for (u32 i = first / 2 + LANE; i < width; i += LANES)
			if (is_near)
				cell(&nearby, &stage, i);
			else
				cell(&problem, &stage, i);
		BARRIER();
	}
	for (u32 i = LANE; i < stored; i += LANES)
		problem.far[first + i] = near->values[i];
}

/* One stage, spread over the device: a work-item for each run of cells. */
ITEM_KERNEL void
diagonal_by_cell(u32 item, Launch launch, Parameters parameters, GLOBAL const Task *tasks,
				 GLOBAL const u8 *table, GLOBAL const u8 *input, GLOBAL u8 *output,
				 GLOBAL Result *results, GLOBAL Value *state, GLOBAL const u32 *stop)
{
	Problem problem = problem_of(&launch, item / launch.parts, parameters, tasks, table, input,
								 output, results, state, stop);

	if (launch.first_stage >= stage_count(&problem))
		return;

	Stage stage = stage_of(&problem, launch.first_stage);
	u32 first = launch.first_cell + item % launch.parts * launch.part_size;
	u32 end = MIN(first + launch.part_size, stage.width);

	for (u32 i = first; i < end; i++)
		cell(&problem, &stage, i);
}

#if !defined(__OPENCL_VERSION__) && !defined(HOST_AVX2)

#include <device/kernel.h>

/* Every algorithm has kernels of these names, so they are private to its program. */
static Kernel kernel_diagonal_by_item;
static Kernel kernel_diagonal_by_group;
static Kernel kernel_diagonal_by_cell;

INLINE Problem
outlined(const Outline *outline)
{
	return (Problem){.parameters = *(const Parameters *) outline->parameters,
					 .size = outline->size,
					 .grain = outline->grain,
					 .lanes = outline->lanes,
					 .gpu_shape = outline->gpu_shape};
}

static u64
outline_state_size(const Outline *outline)
{
	Problem problem = outlined(outline);

	return state_size(&problem);
}

static u32
outline_stage_count(const Outline *outline)
{
	Problem problem = outlined(outline);

	return stage_count(&problem);
}

static StageOutline
outline_stage(const Outline *outline, u32 number)
{
	Problem problem = outlined(outline);
	Stage stage = stage_of(&problem, number);

	return (StageOutline){stage.width, stage.cost, stage.reach};
}

extern const Diagonal DIAGONAL;
const Diagonal DIAGONAL = {
	.by_item = &kernel_diagonal_by_item,
	.by_group = &kernel_diagonal_by_group,
	.by_cell = &kernel_diagonal_by_cell,
	.state_size = outline_state_size,
	.stage_count = outline_stage_count,
	.stage = outline_stage,
	.value_size = sizeof(Value) / VECTOR_LANES,
	.result_size = sizeof(Result),
	.local_values = LOCAL_VALUES,
	.is_ganged = GANG > 1,
#ifdef ELEMENT_BYTES
	.element_size = ELEMENT_BYTES,
#endif
#ifdef HAS_REACH
	.has_reach = true,
#endif
};

#endif

#endif
