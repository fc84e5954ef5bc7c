/* Edit distance. The table has, for each letter, a bit for each place in the query that holds it.
 */
#ifndef KERNELS_DIAGONAL_EDIT_TYPES_H
#define KERNELS_DIAGONAL_EDIT_TYPES_H

#include "kernels/diagonal/letters_types.h"

typedef struct EditParameters
{
	u32 query_length;
	u32 words; /* of 64 bits, for each letter */
	u32 is_wide;
} EditParameters;

#endif
