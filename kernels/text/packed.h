/* Writes texts as the elements of a text[], so that the backend takes a batch in one copy. */
#ifndef KERNELS_TEXT_PACKED_H
#define KERNELS_TEXT_PACKED_H

#include "kernels/lib/prelude.h"
#include "kernels/text/packed_types.h"

/* The room that a text takes, or NONE if PostgreSQL cannot hold it. */
INLINE u32
element_size(u32 length)
{
	return length > ELEMENT_MAX_LENGTH ? NONE : ELEMENT_HEADER + ((length + 3) & ~3u);
}

/* Writes all but the text of the element at `offset`, and returns where the text belongs. */
INLINE TextSpan
element_frame(GLOBAL u8 *out, u32 offset, u32 length)
{
	TextSpan span = {offset + ELEMENT_HEADER, offset + ELEMENT_HEADER + length};

	/* A little-endian varlena header. */
	*(GLOBAL u32 *) (out + offset) = (ELEMENT_HEADER + length) << 2;
	for (u32 i = span.end; i % 4 != 0; i++)
		out[i] = 0;
	return span;
}

#endif
