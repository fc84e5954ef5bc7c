/*
 * Writes the bytes of a value through an Emitter. Of a varlena these are the bytes after its
 * header, and they are aligned as they would be after a header of four bytes.
 */
#ifndef KERNELS_TUPLE_DATUM_H
#define KERNELS_TUPLE_DATUM_H

#include "kernels/lib/emit.h"
#include "kernels/tuple/short_numbers.h"

#define VARLENA_HEADER 4

/* Overwrites `width` bytes that were emitted earlier. */
INLINE void
patch_word(Emitter *e, u32 at, u64 value, u32 width)
{
	if (at + width > e->room)
		return;

	GLOBAL u8 *to = e->out + at;

#if !GPU_SHAPE
	if (width == 4)
		*(GLOBAL Unaligned32 *) to = (u32) value;
	else if (width == 8)
		*(GLOBAL Unaligned64 *) to = value;
	else
#endif
		for (u32 i = 0; i < width; i++)
			to[i] = (u8) (value >> (8 * i));
}

INLINE void
emit_word(Emitter *e, u64 value, u32 width)
{
	patch_word(e, e->length, value, width);
	e->length += width;
}

INLINE void
emit_padding(Emitter *e, u32 alignment)
{
	emit_word(e, 0, (0 - (e->length + VARLENA_HEADER)) & (alignment - 1));
}

/* Gives a varlena inside a value its header, for which four bytes at `start` were kept. */
INLINE void
close_varlena(Emitter *e, u32 start)
{
	patch_word(e, start, (e->length - start) << 2, VARLENA_HEADER);
}

/* False if the number overflows the typmod, which is none if `precision` is 0. */
OUTLINE bool
emit_numeric(Emitter *e, Decimal *d, u32 precision, u32 scale)
{
	NumericForm form;

	if (!numeric_prepare(d, precision, scale, &form))
		return false;
	if (e->length + numeric_size(&form) <= e->room)
		numeric_store(e->out + e->length, d, &form);
	e->length += numeric_size(&form);
	return true;
}

INLINE void
emit_short_numeric(Emitter *e, const ShortNumber *number)
{
	ShortNumeric numeric = short_numeric(number, number->scale);

	emit_word(e, numeric.header, 2);
	emit_word(e, numeric.groups, numeric.size);
}

OUTLINE bool
plain_decimal_read(Decimal *d, GLOBAL const u8 *p, u32 n)
{
	NumberSyntax plain = {{'.', 1, 0}, {0, 0, 0}, true, 0};

	return n - 1 < LONGEST_SPELLING && decimal_read(d, p, n, &plain);
}

#endif
