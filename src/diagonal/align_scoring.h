/* How gpu_align() scores: its table for the kernels, and which of their builds can serve. */
#ifndef GPUXML_DIAGONAL_ALIGN_SCORING_H
#define GPUXML_DIAGONAL_ALIGN_SCORING_H

#include "diagonal/letters.h"
#include "kernels/diagonal/align_types.h"

/* MAX_LETTERS matches fit 32 bits, and a gap's opening and extension together fit 16. */
#define MAX_MATCH 127
#define MAX_PENALTY 10000

typedef struct AlignMethods
{
	Method scoring;
	Method tracing;
	Method narrow; /* like `scoring`, but a score may be OVERFLOWED */
} AlignMethods;

/* Completes parameters that have the options, and gives the methods that fit them. */
extern AlignMethods align_methods(AlignParameters *parameters, const Alphabet *alphabet);

/* Queues the table's upload. Where a profile would not repay its making, drops what needs one. */
extern void align_set_table(Solver *solver, const AlignParameters *parameters,
							const Alphabet *alphabet, size_t target_bytes, Method *narrow);

#endif
