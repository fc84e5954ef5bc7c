/* How an attribute is stored, for kernels that read tuples. */
#ifndef KERNELS_TUPLE_WALK_TYPES_H
#define KERNELS_TUPLE_WALK_TYPES_H

#include "kernels/lib/types.h"

/* A length of 0 is a varlena. Both are in bytes. */
#define STORAGE(length, alignment) ((u32) (length) << 4 | (u32) (alignment))
#define STORAGE_LENGTH(storage) ((storage) >> 4)
#define STORAGE_ALIGNMENT(storage) ((storage) &15)
#define STORAGE_UNKNOWN 0u

#endif
