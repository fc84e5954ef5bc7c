/* Gathers a batch of problems, and hands it to the scheduler. */
#include "postgres.h"

#include "utils/memutils.h"

#include "base/settings.h"
#include "device/rest.h"
#include "diagonal/schedule.h"

/* Buffers up to this size wait for the next row's call. */
#define KEPT_BYTES (1024 * 1024)

typedef struct SolverKeeper
{
	Run *run;
	Solver *solver; /* lives in the run */
} SolverKeeper;

static Device *
choose_device(const Method *method, double host_ms)
{
	Device *device = device_choose(method->single->by_item->program, host_ms);

	if (!method->needs_double)
		return device;

	Run *trial = run_begin(device);
	bool has_double = trial->has_double;

	run_end(trial);
	if (!has_double && pg_strcasecmp(gpuxml_device, "auto") != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("device \"%s\" has no double precision", gpuxml_device),
				errhint("Set gpuxml.device to auto, or to another device."));
	return has_double ? device : device_host();
}

static Solver *
new_twins(SolverKeeper *keeper)
{
	Run *run = keeper->run;
	Solver *twins = MemoryContextAlloc(run->context, 2 * sizeof(Solver));
	Solver shared = {.run = run,
					 .keeper = keeper,
					 .table = buffer_create(run),
					 .output = buffer_create(run),
					 .capacity = 1,
					 .state = buffer_create(run)};

	for (int i = 0; i < 2; i++)
	{
		twins[i] = shared;
		twins[i].twin = &twins[1 - i];
		twins[i].input = buffer_create(run);
		twins[i].tasks = MemoryContextAlloc(run->context, sizeof(Task));
		twins[i].ordered = buffer_create(run);
		twins[i].results = buffer_create(run);
	}
	return twins;
}

/* `keeper` lives in `context`, and outlasts its runs. */
static Solver *
resume(SolverKeeper *keeper, MemoryContext context, const Method *method, double host_ms)
{
	if (run_resume(&keeper->run, choose_device(method, host_ms), context))
		keeper->solver = NULL;
	if (keeper->solver == NULL)
		keeper->solver = new_twins(keeper);

	Solver *solver = keeper->solver;

	/* The last call may have ended in an error. */
	run_wait(solver->run);
	memset(&solver->run->stats, 0, sizeof(RunStats));
	solver->count = solver->twin->count = 0;
	return solver;
}

Solver *
solver_begin(FunctionCallInfo fcinfo, const Method *method, double host_ms)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra == NULL)
		function->fn_extra = MemoryContextAllocZero(function->fn_mcxt, sizeof(SolverKeeper));
	return resume(function->fn_extra, function->fn_mcxt, method, host_ms);
}

Solver *
solver_create(const Method *method, double host_ms)
{
	return resume(palloc0(sizeof(SolverKeeper)), CurrentMemoryContext, method, host_ms);
}

void
solver_add(Solver *solver, uint32 size, uint32 input, uint32 output)
{
	if (solver->count == solver->capacity)
	{
		solver->tasks = repalloc_huge(solver->tasks, 2 * sizeof(Task) * solver->capacity);
		solver->capacity *= 2;
	}
	solver->tasks[solver->count] = (Task){solver->count, size, input, output};
	solver->count++;
}

void
solver_start(Solver *solver, const Method *method, const void *parameters)
{
	size_t size = (size_t) solver->count * method->single->result_size;

	buffer_reserve(solver->results, size);
	schedule_batch(solver, method, parameters);
	buffer_download(solver->results, 0, size);
	run_flush(solver->run);
	solver->run->stats.batches++;
}

const void *
solver_finish(Solver *solver)
{
	run_wait(solver->run);
	solver->count = 0;
	return buffer_host(solver->results);
}

const void *
solver_solve(Solver *solver, const Method *method, const void *parameters)
{
	solver_start(solver, method, parameters);
	return solver_finish(solver);
}

const void *
solver_output(Solver *solver, size_t size)
{
	buffer_download(solver->output, 0, size);
	run_wait(solver->run);
	return buffer_host(solver->output);
}

void
solver_end(Solver *solver)
{
	Solver *twin = solver->twin;
	DeviceBuffer *buffers[] = {solver->table, solver->output,  solver->state,
							   solver->input, solver->ordered, solver->results,
							   twin->input,   twin->ordered,   twin->results};

	for (size_t i = 0; i < lengthof(buffers); i++)
		if (buffer_capacity(buffers[i]) > KEPT_BYTES)
			buffer_release(buffers[i]);
	run_publish(solver->run);
	run_rest(&solver->keeper->run);
}
