/* What the two halves of the scheduler, schedule.h and src/diagonal/schedule.c, tell each other. */
#ifndef KERNELS_DIAGONAL_SCHEDULE_TYPES_H
#define KERNELS_DIAGONAL_SCHEDULE_TYPES_H

#include "kernels/lib/types.h"

/* A CPU device's compiler splits vectors that the processor cannot hold; the host's does not. */
#define CPU_VECTOR_BYTES 64
#define HOST_VECTOR_BYTES(has_avx2) ((has_avx2) ? 32 : 16)

/* Neighbouring work-items of a GPU interleave their states, so that their accesses coalesce. */
#define INTERLEAVE 32

/* One problem of a batch. */
typedef struct Task
{
	u32 number; /* its place among the results */
	u32 size;   /* all that its stages depend on, besides the batch's parameters */
	u32 input;  /* offsets, in whatever unit the algorithm likes */
	u32 output;
} Task;

/* A unit is a task, or a gang of tasks that share vectors. A slot holds the state of one. */
typedef struct Launch
{
	u32 first_task;
	u32 end_task;
	u32 slots;
	u32 slot_values;
	u32 grain;
	u32 first_stage;
	u32 end_stage;

	/* A unit may be cut into parts: tiles of its state, or runs of one stage's cells. */
	u32 parts;
	u32 part_size;
	u32 first_cell;
} Launch;

#ifndef __OPENCL_VERSION__

/* A problem as far as its stages go, on a given kind of device. */
typedef struct Outline
{
	const void *parameters;
	u32 size;
	u32 grain;
	u32 lanes;
	bool gpu_shape;
} Outline;

typedef struct StageOutline
{
	u32 width;
	u32 cost;
	u32 reach;
} StageOutline;

/* An algorithm, as schedule.h describes it to the host. */
typedef struct Diagonal
{
	struct Kernel *by_item;
	struct Kernel *by_group;
	struct Kernel *by_cell;
	u64 (*state_size)(const Outline *outline);
	u32 (*stage_count)(const Outline *outline);
	StageOutline (*stage)(const Outline *outline, u32 number);
	u32 element_size; /* of a vector's lanes; 0 without vectors */
	u32 value_size;   /* for each lane */
	u32 result_size;
	u32 local_values;
	bool is_ganged;
	bool has_reach;
} Diagonal;

#endif

#endif
