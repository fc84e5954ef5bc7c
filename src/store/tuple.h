/* Looking into a load's tuples without taking them apart. */
#ifndef GPUXML_STORE_TUPLE_H
#define GPUXML_STORE_TUPLE_H

#include "access/htup_details.h"

/* How each attribute is stored; see kernels/tuple/walk.h. */
extern uint32 *tuple_storages(TupleDesc desc);

/* Where the tuple holds an attribute of fixed size, which must not be NULL. */
extern char *tuple_find_value(HeapTupleHeader tuple, uint32 length, const uint32 *storages,
							  AttrNumber attnum);

extern bool tuple_has_compressed(HeapTupleHeader tuple, uint32 length, const uint32 *storages);

/* Whether the tuple has a value wherever the bitmap `required`, which may be NULL, has a bit. */
static inline bool
tuple_has_values(HeapTupleHeader tuple, const bits8 *required)
{
	if (required == NULL || !(tuple->t_infomask & HEAP_HASNULL))
		return true;
	for (int i = 0; i < BITMAPLEN(HeapTupleHeaderGetNatts(tuple)); i++)
		if (required[i] & ~tuple->t_bits[i])
			return false;
	return true;
}

#endif
