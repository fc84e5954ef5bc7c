/* Finds an attribute in a heap tuple, as heap_getattr() does, and never reads outside the tuple. */
#ifndef KERNELS_TUPLE_WALK_H
#define KERNELS_TUPLE_WALK_H

#include "kernels/lib/prelude.h"
#include "kernels/tuple/walk_types.h"

#define TUPLE_INFOMASK_AT 20
#define TUPLE_HOFF_AT 22
#define TUPLE_BITMAP_AT 23

typedef enum AttributeState
{
	ATTRIBUTE_PLAIN,
	ATTRIBUTE_NULL,
	ATTRIBUTE_OPAQUE /* compressed, out of line or damaged: only the backend can read it */
} AttributeState;

/* Where a value's bytes are in its tuple, after any varlena header. */
typedef struct Attribute
{
	u32 state;
	u32 at;
	u32 size;
} Attribute;

/*
 * The value that starts at `at` or after its padding. A varlena with a one-byte header is not
 * aligned; padding is zero, and such a header never is.
 */
INLINE Attribute
attribute_at(GLOBAL const u8 *tuple, u32 length, u32 at, u32 storage)
{
	Attribute found = {ATTRIBUTE_PLAIN, at, STORAGE_LENGTH(storage)};
	bool is_varlena = found.size == 0;

	if (is_varlena && at < length && (tuple[at] & 1) != 0)
	{
		found.at = at + 1;
		found.size = (u32) (tuple[at] >> 1) - 1;
		return found;
	}
	found.at = (at + STORAGE_ALIGNMENT(storage) - 1) & ~(STORAGE_ALIGNMENT(storage) - 1);
	if (is_varlena)
	{
		u32 header = found.at + 4 <= length ? *(GLOBAL const u32 *) (tuple + found.at) : 0;

		found.state = (header & 3) != 0 ? ATTRIBUTE_OPAQUE : ATTRIBUTE_PLAIN;
		found.at += 4;
		found.size = (header >> 2) - 4;
	}
	return found;
}

/* `index` counts from 0, and `storages` has a STORAGE() word for each attribute up to it. */
FUNCTION Attribute
attribute_find(GLOBAL const u8 *tuple, u32 length, GLOBAL const u32 *storages, u32 index)
{
	Attribute found = {ATTRIBUTE_OPAQUE, 0, 0};
	Attribute opaque = found;

	if (length <= TUPLE_BITMAP_AT || tuple[TUPLE_HOFF_AT] > length)
		return opaque;

	bool has_nulls = (tuple[TUPLE_INFOMASK_AT] & 1) != 0;

	if (has_nulls && TUPLE_BITMAP_AT + index / 8 >= length)
		return opaque;
	found.at = tuple[TUPLE_HOFF_AT];
	for (u32 i = 0; i <= index; i++)
	{
		if (has_nulls && (tuple[TUPLE_BITMAP_AT + i / 8] >> (i % 8) & 1) == 0)
		{
			found.state = ATTRIBUTE_NULL;
			continue;
		}
		if (storages[i] == STORAGE_UNKNOWN)
			return opaque;
		found = attribute_at(tuple, length, found.at + found.size, storages[i]);
		if (found.at > length || found.size > length - found.at)
			return opaque;
	}
	return found;
}

/* A signed integer of 1, 2, 4 or 8 bytes, which is aligned to its size. */
INLINE i64
load_signed(GLOBAL const u8 *p, u32 size)
{
	if (size == 8)
		return *(GLOBAL const i64 *) p;
	if (size == 4)
		return *(GLOBAL const i32 *) p;
	return size == 2 ? *(GLOBAL const i16 *) p : (i8) *p;
}

#endif
