/* Alignment scores, with a target in each 8-bit lane of a CPU's vectors. They may overflow. */
#include "kernels/lib/types.h"

#define DIAGONAL diagonal_align_bytes
#define TRACED 0
#define GANGED
#define ELEMENT_BYTES 1

typedef i8 Element;

#include "kernels/diagonal/align.h"
