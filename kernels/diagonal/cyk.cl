/* CYK recognition, a sentence at a time. */
#define DIAGONAL diagonal_cyk

#include "kernels/diagonal/cyk.h"
