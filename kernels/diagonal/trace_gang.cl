/* Alignments with their steps, with a target in each 16-bit lane of a CPU's vectors. */
#include "kernels/lib/types.h"

#define DIAGONAL diagonal_trace_gang
#define TRACED 1
#define GANGED
#define ELEMENT_BYTES 2

typedef i16 Element;

#include "kernels/diagonal/align.h"
