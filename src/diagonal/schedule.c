/*
 * The scheduler's host half; its kernels are in kernels/diagonal/schedule.h.
 *
 * A batch is ordered by size and cut into waves of similar problems. Each wave runs in the way that
 * an estimate finds fastest:
 *
 *   item     a work-item for each problem
 *   group    a work-group for each problem, with its state in local memory if it fits
 *   spread   a launch for each stage, or for each run of stages that keep within tiles
 *
 * A cancelled query has to wait for whatever is queued. So the same estimate cuts the work into
 * launches, by problems, stages or cells, and no more than a slice of time is queued at once.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "base/settings.h"
#include "diagonal/schedule.h"

#define MEGABYTE ((size_t) 1024 * 1024)

#define SLICE_NS 40e6

/* A small gpuxml.batch_size shortens the slice, so that tests reach every cut. */
#define SLICE_NS_PER_BATCH_BYTE 32.0

/* Sizes are ordered by their leading bits, this many after the first. */
#define CLASS_BITS 5
#define CLASSES ((33 - CLASS_BITS) << CLASS_BITS)

/* A wave's problems are at least this part of its largest, unless that is small itself. */
#define WAVE_SPAN 8
#define SMALL_SIZE 64

/* Fewer lanes in use than this do not repay a vector's work. */
#define MIN_GANG 4

/* The estimate looks at no more stages than this. */
#define SAMPLED_STAGES 128

/* Tiles of this size stay in a core's own cache. */
#define CPU_TILE_BYTES (256 * 1024)

/* What the scheduler reckons with for a kind of device. */
typedef struct Machine
{
	uint32 parallel;   /* cells at once, for each compute unit */
	uint32 slots;      /* problems under way by item, for each compute unit */
	double slowdown;   /* of a cell, against its stated cost */
	double barrier_ns; /* between stages in a group */
	double launch_ns;
	size_t state_bytes; /* for a wave, unless one problem needs more */
} Machine;

static const Machine machines[] = {
	[DEVICE_GPU] = {128, 512, 8, 100, 6000, 512 * MEGABYTE},
	[DEVICE_CPU] = {1, 16, 1, 0, 30000, 96 * MEGABYTE},
	[DEVICE_HOST] = {1, 1, 1, 0, 200, 32 * MEGABYTE},
};

/* Steps in a cell of a grid: as few as leave the stages wide, as many as hide a cell's set-up. */
static const uint32 grains[][2] = {
	[SCHEDULE_ITEM] = {4096, 4096},
	[SCHEDULE_GROUP] = {4096, 32},
	[SCHEDULE_SPREAD] = {1024, 64},
};

/* Problems that run together, and how. */
typedef struct Wave
{
	Solver *solver;
	const Machine *machine;
	double parallel;
	double slice_ns;
	size_t state_bytes;
	uint32 vector_bytes;

	const Diagonal *diagonal;
	Outline outline; /* of the largest */
	uint32 gang;
	uint32 first_task;
	uint32 end_task;

	DiagonalSchedule way;
	uint32 stages;
	uint64 slot_values;
	uint32 tile_values; /* 0 if the state is not cut into tiles */
	uint32 slots;
} Wave;

static uint32
size_class(uint32 size)
{
	int shift = size >> CLASS_BITS == 0 ? 0 : pg_leftmost_one_pos32(size) - CLASS_BITS;

	return (shift << CLASS_BITS) + (size >> shift);
}

/* Largest first, so that neighbours finish together and the small ones fill in at the end. */
static void
order_tasks(const Task *tasks, uint32 count, Task *ordered)
{
	if (count == 1)
	{
		ordered[0] = tasks[0];
		return;
	}

	uint32 ends[CLASSES] = {0};

	for (uint32 i = 0; i < count; i++)
		ends[size_class(tasks[i].size)]++;
	for (int i = CLASSES - 2; i >= 0; i--)
		ends[i] += ends[i + 1];
	for (uint32 i = count; i > 0; i--)
		ordered[--ends[size_class(tasks[i - 1].size)]] = tasks[i - 1];
}

static uint32
unit_count(const Wave *wave)
{
	return (wave->end_task - wave->first_task + wave->gang - 1) / wave->gang;
}

static size_t
value_bytes(const Wave *wave)
{
	return (size_t) wave->diagonal->value_size * wave->outline.lanes;
}

static uint32
interleave(const Wave *wave)
{
	return wave->way == SCHEDULE_ITEM && wave->outline.gpu_shape ? INTERLEAVE : 1;
}

static void
set_algorithm(Wave *wave, const Diagonal *diagonal)
{
	wave->diagonal = diagonal;
	wave->outline.lanes = wave->outline.gpu_shape || diagonal->element_size == 0
							  ? 1
							  : wave->vector_bytes / diagonal->element_size;
	wave->gang = diagonal->is_ganged ? wave->outline.lanes : 1;
}

/* Returns false if the way would take too much memory. Spreading is always allowed. */
static bool
set_way(Wave *wave, DiagonalSchedule way)
{
	const Diagonal *diagonal = wave->diagonal;

	wave->way = way;
	wave->outline.grain = grains[way][wave->outline.gpu_shape];
	wave->stages = diagonal->stage_count(&wave->outline);
	wave->slot_values = diagonal->state_size(&wave->outline);
	wave->slot_values = Max(wave->slot_values, 1);
	wave->tile_values = 0;
	if (diagonal->has_reach && way == SCHEDULE_SPREAD)
		wave->tile_values =
			wave->outline.gpu_shape ? diagonal->local_values : CPU_TILE_BYTES / value_bytes(wave);

	uint64 room = wave->state_bytes / (wave->slot_values * value_bytes(wave));

	room -= room % interleave(wave);
	wave->slots = Min(Max(room, 1), unit_count(wave));
	if (way == SCHEDULE_ITEM)
		wave->slots = Min(wave->slots, wave->machine->slots * wave->solver->run->compute_units);
	return room > 0 || interleave(wave) == 1;
}

/* How long a stage takes for `units` problems at once, without the launch. */
static double
stage_ns(const Wave *wave, StageOutline stage, double units)
{
	double cell_ns = stage.cost * wave->machine->slowdown;
	double lanes = wave->outline.gpu_shape ? wave->diagonal->by_group->lanes : 1;

	if (wave->way == SCHEDULE_ITEM)
		return stage.width * cell_ns * Max(1, units / wave->parallel);
	if (wave->way == SCHEDULE_GROUP)
		return (ceil(stage.width / lanes) * cell_ns + wave->machine->barrier_ns) *
			   Max(1, units * lanes / wave->parallel);
	return cell_ns * Max(1, units * stage.width / wave->parallel);
}

/* The time to fill every slot once, and that of the longest stage in it. */
static double
round_ns(const Wave *wave, double *longest)
{
	uint32 step = wave->stages / SAMPLED_STAGES + 1;
	double sum = 0;

	*longest = 0;
	for (uint32 number = step / 2; number < wave->stages; number += step)
	{
		double ns = stage_ns(wave, wave->diagonal->stage(&wave->outline, number), wave->slots);

		*longest = Max(*longest, ns);
		sum += ns + (wave->way == SCHEDULE_SPREAD ? wave->machine->launch_ns : 0);
	}
	return sum * step;
}

static double
estimate_ns(Wave *wave, DiagonalSchedule way)
{
	double longest;

	if (!set_way(wave, way))
		return INFINITY;

	double ns = round_ns(wave, &longest) * unit_count(wave) / wave->slots;

	/* Only spreading can stop within a stage. */
	if (way != SCHEDULE_SPREAD && longest > 4 * SLICE_NS)
		return INFINITY;

	/* State in local memory, or in a cache, is about twice as fast. */
	if (way == SCHEDULE_GROUP ? wave->slot_values <= wave->diagonal->local_values
							  : wave->tile_values > 0 && wave->slot_values > wave->tile_values)
		ns /= 2;
	return ns;
}

static DiagonalSchedule
fastest_way(Wave *wave)
{
	double item = estimate_ns(wave, SCHEDULE_ITEM);

	if (item < wave->machine->launch_ns * 50 && !wave->outline.gpu_shape && wave->stages < 50)
		return SCHEDULE_ITEM;

	double group = wave->outline.gpu_shape ? estimate_ns(wave, SCHEDULE_GROUP) : INFINITY;
	double spread = estimate_ns(wave, SCHEDULE_SPREAD);

	return spread < Min(item, group) ? SCHEDULE_SPREAD
		   : group < item            ? SCHEDULE_GROUP
									 : SCHEDULE_ITEM;
}

/* Returns false unless the build's gangs get `least` tasks, and have room. */
static bool
try_gang(Wave *wave, const Diagonal *diagonal, uint32 least)
{
	if (diagonal == NULL || wave->end_task - wave->first_task < least)
		return false;
	set_algorithm(wave, diagonal);
	set_way(wave, SCHEDULE_SPREAD);
	return wave->gang >= MIN_GANG && wave->slot_values * value_bytes(wave) <= wave->state_bytes;
}

/* Changes a planned wave to a build that runs only by item, if that is faster. */
static void
try_by_item(Wave *wave, const Diagonal *diagonal)
{
	Wave other = *wave;
	bool is_chosen = gpuxml_diagonal_schedule == SCHEDULE_AUTO;

	if (!is_chosen && gpuxml_diagonal_schedule != SCHEDULE_ITEM)
		return;
	set_algorithm(&other, diagonal);
	if (estimate_ns(&other, SCHEDULE_ITEM) < (is_chosen ? estimate_ns(wave, wave->way) : INFINITY))
		*wave = other;
}

/* Takes the next wave from the ordered tasks, and decides how it runs. */
static void
plan_wave(Wave *wave, const Method *method, const Task *tasks, uint32 count)
{
	uint32 largest = tasks[wave->first_task].size;
	uint32 end = wave->first_task;
	bool is_too_large = method->ganged != NULL && largest > method->max_ganged_size;

	for (; end < count; end++)
	{
		uint32 size = tasks[end].size;

		/* Fewer stragglers than there are tasks so far cannot cost as much as those do. */
		if (largest > SMALL_SIZE && size < largest / WAVE_SPAN &&
			count - end > end - wave->first_task)
			break;
		if (is_too_large && !wave->outline.gpu_shape && size <= method->max_ganged_size)
			break;
		largest = Max(largest, size);
	}
	wave->end_task = end;
	wave->outline.size = largest;
	wave->vector_bytes = wave->solver->run->type == DEVICE_HOST
							 ? HOST_VECTOR_BYTES(host_runs_with_avx2(method->single->by_item))
							 : CPU_VECTOR_BYTES;

	/* Tasks that fill no more than half of a narrow gang fit a wider one as well. */
	if (!try_gang(wave, method->narrow_gang, wave->vector_bytes / 2 + 1) &&
		!(largest <= method->max_ganged_size && try_gang(wave, method->ganged, MIN_GANG)))
		set_algorithm(wave, method->single);
	if (gpuxml_diagonal_schedule == SCHEDULE_AUTO || !set_way(wave, gpuxml_diagonal_schedule))
		set_way(wave, fastest_way(wave));
	if (method->narrow_item != NULL && wave->solver->run->prefers_halves)
		try_by_item(wave, method->narrow_item);
}

static void
enqueue(const Wave *wave, Kernel *kernel, uint32 items, Launch *launch, double ns)
{
	Solver *solver = wave->solver;
	void *arguments[] = {launch,
						 (void *) wave->outline.parameters,
						 solver->ordered,
						 solver->table,
						 solver->input,
						 solver->output,
						 solver->results,
						 solver->state,
						 run_stop_flag(solver->run)};

	CHECK_FOR_INTERRUPTS();
	if (solver->queued_ns > wave->slice_ns)
	{
		run_wait(solver->run);
		solver->queued_ns = 0;
	}
	run_launch(solver->run, kernel, items, arguments);
	solver->queued_ns += ns + wave->machine->launch_ns;
}

/* Queues one stage, in as many launches as its length asks for. */
static void
spread_stage(const Wave *wave, Launch *launch, uint32 units, StageOutline stage)
{
	double ns = stage_ns(wave, stage, units);
	uint32 share = Min(ceil(stage.width * wave->slice_ns / Max(ns, 1)), stage.width);

	share = Max(share, Min(wave->parallel, stage.width));
	launch->part_size =
		wave->outline.gpu_shape ? 1 : share / (wave->machine->slots * wave->parallel) + 1;
	launch->parts = (share + launch->part_size - 1) / launch->part_size;
	for (launch->first_cell = 0; launch->first_cell < stage.width;
		 launch->first_cell += launch->parts * launch->part_size)
		enqueue(wave, wave->diagonal->by_cell, units * launch->parts, launch,
				ns * share / stage.width);
}

/* Queues all the stages of the launch's tasks. */
static void
run_stages(const Wave *wave, Launch *launch, uint32 units)
{
	const Diagonal *diagonal = wave->diagonal;

	for (; launch->first_stage < wave->stages; launch->first_stage = launch->end_stage)
	{
		StageOutline stage = {0};
		double ns = 0;

		for (launch->end_stage = launch->first_stage;
			 launch->end_stage < wave->stages && ns < wave->slice_ns; launch->end_stage++)
		{
			stage = diagonal->stage(&wave->outline, launch->end_stage);
			if (wave->way == SCHEDULE_SPREAD &&
				(wave->tile_values == 0 || stage.reach > wave->tile_values))
				break;
			ns += stage_ns(wave, stage, units);
		}
		if (launch->end_stage == launch->first_stage)
		{
			launch->end_stage++;
			spread_stage(wave, launch, units, stage);
		}
		else if (wave->way == SCHEDULE_ITEM)
			enqueue(wave, diagonal->by_item, units, launch, ns);
		else
		{
			launch->part_size = wave->tile_values > 0 ? wave->tile_values : launch->slot_values;
			launch->parts = (launch->slot_values - 1) / launch->part_size + 1;
			enqueue(wave, diagonal->by_group, units * launch->parts, launch, ns);
		}
	}
}

/* If the run moves to another device, the wave ends early, and the rest is planned anew. */
static void
run_wave(Wave *wave)
{
	double longest;
	double ns = round_ns(wave, &longest);
	uint32 all_rounds = (unit_count(wave) - 1) / wave->slots + 1;
	uint32 rounds = 1;

	/* A work-item can go on to further problems, if the launch sees each of them through. */
	if (wave->way == SCHEDULE_ITEM && ns < wave->slice_ns)
		rounds = Min(wave->slice_ns / Max(ns, 1), all_rounds);
	buffer_reserve(wave->solver->state, TYPEALIGN(interleave(wave), wave->slots) *
											wave->slot_values * value_bytes(wave));

	for (uint32 first = wave->first_task; first < wave->end_task;)
	{
		uint32 count = Min((uint64) rounds * wave->slots * wave->gang, wave->end_task - first);
		uint32 units = (count - 1) / wave->gang + 1;
		Launch launch = {.first_task = first,
						 .end_task = first + count,
						 .slots = Min(units, wave->slots),
						 .slot_values = wave->slot_values,
						 .grain = wave->outline.grain};

		if (wave->way == SCHEDULE_ITEM && ns < wave->slice_ns)
		{
			launch.end_stage = wave->stages;
			enqueue(wave, wave->diagonal->by_item, launch.slots, &launch, ns * rounds);
		}
		else
			run_stages(wave, &launch, units);
		first += count;
		if (first < wave->solver->count && run_between_batches(wave->solver->run))
			wave->end_task = first;
	}
}

static Wave
begin_wave(Solver *solver, const void *parameters, uint32 first_task)
{
	const Run *run = solver->run;

	/* The host's threads wait for one another after each launch, as a CPU device's do. */
	const Machine *machine =
		&machines[run->type == DEVICE_HOST && run->compute_units > 1 ? DEVICE_CPU : run->type];
	Wave wave = {.solver = solver,
				 .machine = machine,
				 .parallel = (double) machine->parallel * run->compute_units,
				 .slice_ns = SLICE_NS,
				 .state_bytes = Min(machine->state_bytes, run_buffer_limit(run) / 4),
				 .outline = {.parameters = parameters, .gpu_shape = run->gpu_shape},
				 .first_task = first_task};

	if (gpuxml_batch_size > 0)
		wave.slice_ns = Min(SLICE_NS, SLICE_NS_PER_BATCH_BYTE * gpuxml_batch_size);
	return wave;
}

void
schedule_batch(Solver *solver, const Method *method, const void *parameters)
{
	run_between_batches(solver->run);
	buffer_reserve(solver->ordered, solver->count * sizeof(Task));

	Task *tasks = buffer_host(solver->ordered);

	order_tasks(solver->tasks, solver->count, tasks);
	buffer_upload(solver->ordered, 0, solver->count * sizeof(Task));
	solver->queued_ns = 0;
	for (uint32 first = 0; first < solver->count;)
	{
		Wave wave = begin_wave(solver, parameters, first);

		plan_wave(&wave, method, tasks, solver->count);
		run_wave(&wave);
		first = wave.end_task;
	}
}
