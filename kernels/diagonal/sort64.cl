/* Sorting int8 and float8. */
#include "kernels/lib/types.h"

#define DIAGONAL diagonal_sort64
#define ELEMENT_BYTES 8
#define INFINITY_BITS 0x7FF0000000000000L

typedef i64 Element;

#include "kernels/diagonal/sort.h"
