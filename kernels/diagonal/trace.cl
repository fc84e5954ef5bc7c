/* Alignments with their steps, a target at a time. */
#include "kernels/lib/types.h"

#define DIAGONAL diagonal_trace
#define TRACED 1

typedef i32 Element;

#include "kernels/diagonal/align.h"
