/*
 * ISA-L inflates about twice as fast as zlib, but can neither stop between blocks nor begin within
 * a byte. So zlib serves a stream that splits, where it has only the gaps between units to fill.
 */
#include "postgres.h"

#include <zlib.h>
#ifdef HAS_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

#include "io/unpack/inflater.h"

/* What inflate() reports in data_type. */
#define UNUSED_BITS 63
#define IN_FINAL_BLOCK 64
#define AFTER_BLOCK 128

static void
start_zlib(Inflater *self, CodecState *state, const uint8 *window, size_t size)
{
	int shift = (int) (state->position % 8);
	const uint8 *first = shift > 0 ? codec_need(state, 1) : NULL;

	if (self->zlib == NULL && (self->zlib = calloc(1, sizeof(z_stream))) != NULL)
		inflateInit2(self->zlib, -MAX_WBITS);

	/* A stream that could not be initialised cannot be reset. */
	if (inflateReset(self->zlib) != Z_OK ||
		(size > 0 && inflateSetDictionary(self->zlib, window, size) != Z_OK))
		state->status = CODEC_OUT_OF_MEMORY;
	else if (first != NULL)
		inflatePrime(self->zlib, 8 - shift, *first >> shift);
}

static size_t
step_zlib(Inflater *self, CodecState *state, char *into, size_t room)
{
	z_stream *zlib = self->zlib;
	size_t count;

	zlib->next_in = unconstify(uint8 *, cursor_at(&state->cursor, self->next_byte, 1, &count));
	zlib->avail_in = count;
	zlib->next_out = (Bytef *) into;
	zlib->avail_out = room;

	int result = inflate(zlib, state->splits ? Z_BLOCK : Z_NO_FLUSH);
	bool after_block = state->splits && (zlib->data_type & AFTER_BLOCK) != 0;

	self->next_byte += (int64) (count - zlib->avail_in);
	state->position = self->next_byte * 8;
	if (result == Z_MEM_ERROR)
		state->status = CODEC_OUT_OF_MEMORY;
	else if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		codec_fail(state, zlib->msg != NULL ? zlib->msg : zError(result));
	else if (result == Z_STREAM_END || (after_block && (zlib->data_type & IN_FINAL_BLOCK) != 0))
		self->has_ended = true;
	else if (after_block)
	{
		state->position -= zlib->data_type & UNUSED_BITS;
		state->at_unit = true;
	}
	else if (count == 0 && zlib->avail_out == room)
		codec_lack(state);
	return room - zlib->avail_out;
}

#ifdef HAS_ISAL
static void
start_isal(Inflater *self, CodecState *state)
{
	if (self->isal == NULL && (self->isal = calloc(1, sizeof(*self->isal))) == NULL)
		state->status = CODEC_OUT_OF_MEMORY;
	else
		isal_inflate_init(self->isal);
}

static size_t
step_isal(Inflater *self, CodecState *state, char *into, size_t room)
{
	struct inflate_state *isal = self->isal;
	size_t count;

	isal->next_in = unconstify(uint8 *, cursor_at(&state->cursor, self->next_byte, 1, &count));
	isal->avail_in = count;
	isal->next_out = (uint8 *) into;
	isal->avail_out = room;

	int result = isal_inflate(isal);

	self->next_byte += (int64) (count - isal->avail_in);
	state->position = self->next_byte * 8;
	if (result < 0)
		codec_fail(state, "invalid compressed data");
	else if (isal->block_state == ISAL_BLOCK_FINISH)
	{
		/* It has read some whole bytes ahead. */
		state->position -= (int64) (isal->read_in_length / 8) * 8;
		self->has_ended = true;
	}
	else if (count == 0 && isal->avail_out == room)
		codec_lack(state);
	return room - Min(isal->avail_out, room);
}
#endif

void
inflater_start(Inflater *self, CodecState *state, const uint8 *window, size_t size)
{
	Assert(state->splits || (size == 0 && state->position % 8 == 0));
	self->next_byte = (state->position + 7) / 8;
	self->has_ended = false;
#ifdef HAS_ISAL
	if (!state->splits)
	{
		start_isal(self, state);
		return;
	}
#endif
	start_zlib(self, state, window, size);
}

size_t
inflater_step(Inflater *self, CodecState *state, char *into, size_t room)
{
#ifdef HAS_ISAL
	if (!state->splits)
		return step_isal(self, state, into, room);
#endif
	return step_zlib(self, state, into, room);
}

size_t
inflater_window(Inflater *self, uint8 *into)
{
	uInt size = 0;

	inflateGetDictionary(self->zlib, into, &size);
	return size;
}

void
inflater_release(Inflater *self)
{
	inflateEnd(self->zlib);
	free(self->zlib);
	free(self->isal);
	*self = (Inflater){0};
}

uint32
deflate_crc(uint32 crc, const void *bytes, size_t size)
{
#ifdef HAS_ISAL
	return crc32_gzip_refl(crc, bytes, size);
#else
	return crc32_z(crc, bytes, size);
#endif
}
