/* Deflate data in order, by zlib or by ISA-L. */
#ifndef GPUXML_IO_UNPACK_INFLATER_H
#define GPUXML_IO_UNPACK_INFLATER_H

#include "io/unpack/codec.h"

/* How far back a match may reach. */
#define DEFLATE_WINDOW 32768

typedef struct Inflater
{
	struct z_stream_s *zlib;
	struct inflate_state *isal;
	int64 next_byte; /* the first that the library has not taken */
	bool has_ended;  /* the final block is over, and the state's position is the byte after it */
} Inflater;

/* Begins at the state's position. Only a state that splits may begin after the first block. */
extern void inflater_start(Inflater *self, CodecState *state, const uint8 *window, size_t size);

/* If the state splits, this stops after each block, and sets at_unit if another follows. */
extern size_t inflater_step(Inflater *self, CodecState *state, char *into, size_t room);

/* Copies the latest text of a state that splits, up to DEFLATE_WINDOW bytes. Returns its size. */
extern size_t inflater_window(Inflater *self, uint8 *into);

extern void inflater_release(Inflater *self);

/* The CRC of gzip and zip, which starts from 0. */
extern uint32 deflate_crc(uint32 crc, const void *bytes, size_t size);

#endif
