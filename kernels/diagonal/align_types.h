/* Smith-Waterman alignment. */
#ifndef KERNELS_DIAGONAL_ALIGN_TYPES_H
#define KERNELS_DIAGONAL_ALIGN_TYPES_H

#include "kernels/diagonal/letters_types.h"

#define RESIDUES 24
#define MATRIX_PITCH 32

/* What follows the end of a target. It scores no more than 0 against anything. */
#define NO_RESIDUE RESIDUES
#define NO_LETTER 0xFFFF

typedef struct AlignParameters
{
	u32 query_length;
	u32 is_wide;
	u32 has_matrix;
	i32 match;
	i32 mismatch;
	i32 gap_open;
	i32 gap_extend;
} AlignParameters;

/* The table is this, and then the query: a u16 for each letter, or for its residue. */
typedef struct AlignMatrix
{
	i32 scores[RESIDUES][MATRIX_PITCH];
	u8 residues[FOREIGN_LETTER + 4]; /* of each letter */
} AlignMatrix;

/*
 * Positions count from 1. A traceback also writes the alignment's steps to the task's output, last
 * first: 'M' for a pair, 'I' for a letter of the query alone, 'D' for one of the target alone.
 */
typedef struct Alignment
{
	i32 score;
	u32 query_end;
	u32 target_end;
	u32 steps;
} Alignment;

#endif
