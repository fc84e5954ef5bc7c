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
	i32 best_pair; /* the highest score of two letters */
	i32 headroom;  /* how far below 0 a sum may fall */
	u32 profile;   /* where it begins in the table */
	u32 profile_rows;
} AlignParameters;

/* The table is this, and then the query: a u16 for each letter, or for its residue. */
typedef struct AlignMatrix
{
	i32 scores[RESIDUES][MATRIX_PITCH];
	u8 residues[FOREIGN_LETTER + 4]; /* of each letter */
} AlignMatrix;

/*
 * For align_halves.cl the table also has a profile: for each chunk of the query and each letter,
 * their scores as signed bytes. Scores of 0 fill up the last strip.
 */
#define PROFILE_CHUNK 16
#define PROFILE_STRIP 64

typedef struct __attribute__((aligned(PROFILE_CHUNK))) ProfileChunk
{
	u32 words[PROFILE_CHUNK / 4];
} ProfileChunk;

/* In place of a score that may be too high for a narrow build. */
#define OVERFLOWED (-1)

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
