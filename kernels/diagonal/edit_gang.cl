/* Edit distance, with a target in each lane of a CPU's vectors. */
#define DIAGONAL diagonal_edit_gang
#define GANGED
#define ELEMENT_BYTES 8

#include "kernels/diagonal/edit.h"
