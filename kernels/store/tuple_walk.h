/* Finds values in a heap tuple that has all of its table's attributes, within the tuple's bounds.
 */
#ifndef KERNELS_STORE_TUPLE_WALK_H
#define KERNELS_STORE_TUPLE_WALK_H

#include "kernels/lib/prelude.h"
#include "kernels/store/classify_types.h"
#include "kernels/tuple/tuple_types.h"

#define TUPLE_INFOMASK_AT 20
#define TUPLE_HOFF_AT 22

typedef struct TupleWalk
{
	GLOBAL const u8 *tuple;
	GLOBAL const AttributeLayout *attributes;
	u32 length;
	u32 attribute; /* the next one */
	u32 at;        /* where the one before it ends */
} TupleWalk;

typedef enum DatumState
{
	DATUM_PLAIN,
	DATUM_NULL,
	DATUM_OPAQUE /* compressed, out of line, or beyond the tuple's end */
} DatumState;

/* A value's bytes, without a varlena header. */
typedef struct Span
{
	GLOBAL const u8 *bytes;
	u32 size;
} Span;

INLINE TupleWalk
walk_begin(GLOBAL const u8 *tuple, u32 length, GLOBAL const AttributeLayout *attributes)
{
	TupleWalk walk = {tuple, attributes, length, 0, tuple[TUPLE_HOFF_AT]};

	return walk;
}

/* Steps over the next attribute. */
INLINE DatumState
walk_next(TupleWalk *walk, Span *value)
{
	GLOBAL const u8 *tuple = walk->tuple;
	u32 attribute = walk->attribute++;
	AttributeLayout layout = walk->attributes[attribute];
	u32 at = (walk->at + layout.padding) & ~(u32) layout.padding;
	u32 size = (u32) layout.length;
	u32 header = 0;
	bool is_plain = true;

	if ((tuple[TUPLE_INFOMASK_AT] & TUPLE_HAS_NULL) &&
		!(tuple[TUPLE_BITMAP_AT + attribute / 8] >> attribute % 8 & 1))
		return DATUM_NULL;
	if (walk->at >= walk->length)
		return DATUM_OPAQUE;
	if (layout.length < 0 && (tuple[walk->at] & 1))
	{
		/* An odd byte is a whole varlena header, and needs no alignment. */
		at = walk->at;
		header = 1;
		size = tuple[at] >> 1;
	}
	else if (layout.length < 0)
	{
		u32 word = at + 4 <= walk->length ? *(GLOBAL const u32 *) (tuple + at) : 0;

		header = 4;
		size = word >> 2;
		is_plain = (word & 3) == 0;
	}
	if (size < header || at + size > walk->length)
	{
		walk->at = walk->length;
		return DATUM_OPAQUE;
	}
	walk->at = at + size;
	value->bytes = tuple + at + header;
	value->size = size - header;
	return is_plain ? DATUM_PLAIN : DATUM_OPAQUE;
}

/* Goes on to an attribute, or starts again if that lies behind. */
FUNCTION DatumState
walk_to(TupleWalk *walk, u32 attribute, Span *value)
{
	DatumState state = DATUM_OPAQUE;

	if (attribute < walk->attribute)
		*walk = walk_begin(walk->tuple, walk->length, walk->attributes);
	while (walk->attribute <= attribute)
		state = walk_next(walk, value);
	return state;
}

#endif
