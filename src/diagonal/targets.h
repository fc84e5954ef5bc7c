/*
 * Solves a problem for each text of an array, a batch at a time. While the device works on one
 * batch, the backend takes in the results of the one before and packs the one after.
 *
 *   targets_begin(&targets, &texts, solver, encoder, &method, &parameters);
 *   while (targets_next(&targets))
 *       ... targets.results, targets.tasks, targets.count ...
 */
#ifndef GPUXML_DIAGONAL_TARGETS_H
#define GPUXML_DIAGONAL_TARGETS_H

#include "diagonal/solver.h"
#include "text/packed.h"

/* How an algorithm wants its texts. */
typedef struct Encoder
{
	/* Writes at most growth * (length + 1) bytes, and returns how many units that was. */
	uint32 (*encode)(const struct Encoder *encoder, const char *text, uint32 length, void *into);

	/* May be NULL. Copies a text on any thread, and returns whether encode would give that. */
	bool (*copy)(char *into, const char *text, uint32 length);
	uint32 growth;
	uint32 unit; /* bytes: 1, 2 or 4 */
} Encoder;

typedef struct Targets
{
	/* The batch, without NULLs. A task's `output` is its text's place in the array, from 0. */
	Solver *solver; /* which has the batch's input still, and is free for further work on it */
	const Task *tasks;
	const void *results;
	uint32 count;

	Texts *texts;
	size_t batch_size;
	const Encoder *encoder;
	bool copies; /* no text so far has needed more than the encoder's copy */
	const Method *method;
	const void *parameters;
	Solver *busy; /* with the next batch; NULL if there is none */
} Targets;

/* Without a method, batches are packed but not solved. */
extern void targets_begin(Targets *targets, Texts *texts, Solver *solver, const Encoder *encoder,
						  const Method *method, const void *parameters);
extern bool targets_next(Targets *targets);

/* Runs every batch, and gives the results the array's shape and NULLs. `type` is as wide as they.
 */
extern ArrayType *targets_collect(Targets *targets, Oid type);

#endif
