/* Tridiagonal systems. The input is all the lower diagonals, then the other three arrays alike. */
#ifndef KERNELS_DIAGONAL_TRIDIAGONAL_TYPES_H
#define KERNELS_DIAGONAL_TRIDIAGONAL_TYPES_H

#include "kernels/lib/types.h"

typedef struct TridiagonalParameters
{
	u32 pitch; /* numbers from one array to the next */
} TridiagonalParameters;

typedef enum TridiagonalVerdict
{
	SYSTEM_SOLVED,
	SYSTEM_SINGULAR, /* or close to it, or a pivot was */
	SYSTEM_INACCURATE
} TridiagonalVerdict;

#endif
