/* What clean_cell shares with the backend. */
#ifndef KERNELS_TUPLE_CLEAN_TYPES_H
#define KERNELS_TUPLE_CLEAN_TYPES_H

#include "kernels/tuple/cell_types.h"

typedef struct CleanRule
{
	u32 nulls_size; /* how much of the list of texts stands for NULL in this column */
	u16 compares_trimmed;
	u16 trims;
} CleanRule;

#endif
