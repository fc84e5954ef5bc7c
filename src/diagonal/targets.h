/* The texts of an array as problems for a solver, a batch at a time. */
#ifndef GPUXML_DIAGONAL_TARGETS_H
#define GPUXML_DIAGONAL_TARGETS_H

#include "utils/array.h"

#include "diagonal/solver.h"

/* How an algorithm wants its texts. */
typedef struct Encoder
{
	/* Writes at most `growth` times length + 1 bytes, and returns how many units that was. */
	uint32 (*encode)(const struct Encoder *encoder, const char *text, uint32 length, void *into);
	uint32 growth;
	uint32 unit; /* bytes: 1, 2 or 4 */
} Encoder;

typedef struct Targets
{
	ArrayType *array;
	Datum *values; /* detoasted texts */
	bool *nulls;
	int count;
	size_t bytes;

	/* The batch is the texts from `first` up to `next` that are not NULL. */
	int first;
	int next;
} Targets;

extern void targets_from_array(Targets *targets, ArrayType *array);

/* Fills the solver's input, and adds a task for each text of the next batch. False at the end. */
extern bool targets_next(Targets *targets, Solver *solver, const Encoder *encoder);

/* An array of their shape and NULLs, once the caller has put a result in place of each value. */
extern ArrayType *targets_finish(Targets *targets, Oid type);

#endif
