/* The scheduler. Algorithms reach it through solver.h. */
#ifndef GPUXML_DIAGONAL_SCHEDULE_H
#define GPUXML_DIAGONAL_SCHEDULE_H

#include "diagonal/solver.h"

/* Queues every stage of every problem in the solver's batch. */
extern void schedule_batch(Solver *solver, const Method *method, const void *parameters);

#endif
