/*
 * Output of unknown length: measure, scan, write.
 *
 * One function produces a piece's output through an Emitter. It runs first with no destination,
 * which only counts; scan_sum() turns the counts into offsets; then it runs again to write.
 */
#ifndef KERNELS_LIB_EMIT_H
#define KERNELS_LIB_EMIT_H

#include "kernels/lib/bytes.h"

typedef struct Emitter
{
	GLOBAL u8 *out;
	u32 room;   /* no write passes this, whatever the input */
	u32 length; /* saturates at NONE */
} Emitter;

INLINE Emitter
emit_measuring(void)
{
	Emitter e = {NULL, 0, 0};

	return e;
}

INLINE Emitter
emit_writing(GLOBAL u8 *out, u32 room)
{
	Emitter e = {out, room, 0};

	return e;
}

INLINE void
emit_byte(Emitter *e, u8 c)
{
	if (e->length < e->room)
		e->out[e->length] = c;
	e->length += e->length != NONE;
}

INLINE void
emit_bytes(Emitter *e, GLOBAL const u8 *from, u32 n)
{
	u32 after = add_saturating(e->length, n);

	if (n > 0 && after <= e->room)
		copy_bytes(e->out + e->length, from, n);
	e->length = after;
}

/* Emits a code point as UTF-8. */
INLINE void
emit_character(Emitter *e, u32 code)
{
	if (code < 0x80)
	{
		emit_byte(e, (u8) code);
		return;
	}

	u32 more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;

	emit_byte(e, (u8) ((0xFF80u >> more) | (code >> (6 * more))));
	while (more-- > 0)
		emit_byte(e, (u8) (0x80 | ((code >> (6 * more)) & 0x3F)));
}

#endif
