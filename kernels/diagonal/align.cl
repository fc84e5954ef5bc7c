/* Alignment scores, a target at a time. */
#include "kernels/lib/types.h"

#define DIAGONAL diagonal_align
#define TRACED 0

typedef i32 Element;

#include "kernels/diagonal/align.h"
