/*
 * Inflates from the middle of a deflate stream, without the 32 kB of text before it.
 *
 * The output is 16-bit symbols: a byte, or FIRST_PLACEHOLDER + i for byte i of that unknown window.
 * Matches copy placeholders like any other symbol. This is the method of pugz and rapidgzip.
 */
#ifndef GPUXML_IO_UNPACK_SPECULATE_H
#define GPUXML_IO_UNPACK_SPECULATE_H

#include "io/unpack/inflater.h"

#define FIRST_PLACEHOLDER 256

/* What speculate_starts() reads. */
#define SPECULATE_REACH 16

/*
 * The bits of the first byte at which a block seems to begin that has its own codes and is not
 * final, as a mask. Other blocks have too little of a header to tell them by.
 */
extern uint32 speculate_starts(const uint8 *bytes);

/*
 * Inflates whole blocks from unit->start on, until one is final, ends past `to` or fails. Returns
 * false if the first fails. It accepts nothing that zlib refuses. If no placeholder was needed, the
 * unit is plain bytes, and its check is their CRC.
 */
extern bool speculate_unit(Cursor *cursor, Unit *unit, int64 to, Spill *text, Brake *brake);

#endif
