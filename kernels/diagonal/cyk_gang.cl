/* CYK recognition, with a sentence in each lane of a CPU's vectors. */
#define DIAGONAL diagonal_cyk_gang
#define GANGED
#define ELEMENT_BYTES 4

#include "kernels/diagonal/cyk.h"
