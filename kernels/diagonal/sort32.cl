/* Sorting int4 and float4. */
#include "kernels/lib/types.h"

#define DIAGONAL diagonal_sort32
#define ELEMENT_BYTES 4
#define INFINITY_BITS 0x7F800000

typedef i32 Element;

#include "kernels/diagonal/sort.h"
