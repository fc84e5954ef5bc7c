/* Edit distance, a target at a time. */
#define DIAGONAL diagonal_edit

#include "kernels/diagonal/edit.h"
