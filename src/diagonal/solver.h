/*
 * Runs batches of problems for an algorithm of kernels/diagonal.
 *
 *   solver = solver_begin(fcinfo, &method, host_ms);
 *   buffer_set(solver->input, ...);
 *   solver_add(solver, size, input, output);    for each problem
 *   results = solver_solve(solver, &method, &parameters);
 *   solver_end(solver);
 */
#ifndef GPUXML_DIAGONAL_SOLVER_H
#define GPUXML_DIAGONAL_SOLVER_H

#include "fmgr.h"

#include "device/device.h"
#include "kernels/diagonal/schedule_types.h"

/* The builds of one algorithm. They give the same results, but the narrow ones may give up. */
typedef struct Method
{
	const Diagonal *single;
	const Diagonal *ganged;      /* may be NULL */
	uint32 max_ganged_size;      /* of a task */
	const Diagonal *narrow_gang; /* may be NULL; has more lanes, and takes tasks of any size */
	const Diagonal *narrow_item; /* may be NULL; in halves, with a work-item for each task */
	bool needs_double;
} Method;

typedef struct Solver
{
	Run *run;
	struct Solver *twin; /* has the same run and table, to fill while this one works */

	/* The caller fills and reserves these, as far as its algorithm uses them. */
	DeviceBuffer *table;
	DeviceBuffer *input;
	DeviceBuffer *output;

	/* The batch, in the order added. */
	Task *tasks;
	uint32 count;

	/* The scheduler's. */
	uint32 capacity;
	DeviceBuffer *ordered;
	DeviceBuffer *state;
	DeviceBuffer *results;
	double queued_ns;

	struct SolverKeeper *keeper;
} Solver;

/* A solver on the device that suits work of `host_ms`. It is kept from one row to the next. */
extern Solver *solver_begin(FunctionCallInfo fcinfo, const Method *method, double host_ms);

/* The same for one call, in a child of the current memory context. */
extern Solver *solver_create(const Method *method, double host_ms);

/* Adds a problem to the batch. */
extern void solver_add(Solver *solver, uint32 size, uint32 input, uint32 output);

/*
 * Solves and empties the batch. Returns a Result for each problem, in the order added, valid until
 * the next batch is solved.
 */
extern const void *solver_solve(Solver *solver, const Method *method, const void *parameters);

/* The same in two halves, between which the backend is free. */
extern void solver_start(Solver *solver, const Method *method, const void *parameters);
extern const void *solver_finish(Solver *solver);

/* Waits for the first `size` bytes of the output. */
extern const void *solver_output(Solver *solver, size_t size);

/* Publishes the call's figures. The solver must not be used afterwards. */
extern void solver_end(Solver *solver);

#endif
