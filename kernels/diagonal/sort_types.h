/* Sorting networks. The one task's numbers lie in the output buffer, and are sorted there. */
#ifndef KERNELS_DIAGONAL_SORT_TYPES_H
#define KERNELS_DIAGONAL_SORT_TYPES_H

#include "kernels/lib/types.h"

typedef enum SortNetwork
{
	NETWORK_BITONIC,
	NETWORK_ODD_EVEN
} SortNetwork;

typedef struct SortParameters
{
	u32 network;
	u32 is_float;
} SortParameters;

#endif
