/*
 * xz: any number of streams, whose blocks are the units.
 *
 *   stream header | block ... | index | stream footer | padding | stream header ...
 *
 * liblzma reads each of these parts. Its decoder for whole streams could not adopt a block.
 */
#include "postgres.h"

#include <lzma.h>

#include "io/unpack/codec.h"

/* Everything in a file begins at a multiple of this. */
#define ALIGNMENT 4

/* find() passes over longer block headers, which no known tool writes. */
#define MAX_SOUGHT_HEADER 64
#define RESERVED_BLOCK_FLAGS 0x3C

typedef enum XzPhase
{
	XZ_HEADER,
	XZ_BLOCKS,
	XZ_INDEX,
	XZ_FOOTER
} XzPhase;

typedef struct Xz
{
	XzPhase phase;
	lzma_stream_flags flags;
	lzma_index_hash *index; /* what the stream's index has to say; NULL in a task */
	lzma_stream decoder;
	lzma_block block;
} Xz;

static bool
recognises(const uint8 *bytes, size_t size)
{
	return HAS_MAGIC(bytes, size, "\xFD\x37zXZ");
}

static void
begin(CodecState *state)
{
	((Xz *) state->own)->phase = XZ_HEADER;
}

static bool
succeeded(CodecState *state, lzma_ret result)
{
	if (result == LZMA_MEM_ERROR)
		state->status = CODEC_OUT_OF_MEMORY;
	else if (result == LZMA_MEMLIMIT_ERROR)
		state->status = CODEC_PAST_LIMIT;
	else if (result == LZMA_FORMAT_ERROR)
		codec_fail(state, "incorrect header check");
	else if (result == LZMA_OPTIONS_ERROR || result == LZMA_UNSUPPORTED_CHECK)
		codec_fail(state, "unsupported options");
	else if (result != LZMA_OK && result != LZMA_STREAM_END && result != LZMA_BUF_ERROR)
		codec_fail(state, "invalid compressed data");
	return state->status == CODEC_GOING;
}

static void
read_header(CodecState *state)
{
	Xz *self = state->own;
	const uint8 *bytes = codec_need(state, LZMA_STREAM_HEADER_SIZE);

	if (bytes == NULL || !succeeded(state, lzma_stream_header_decode(&self->flags, bytes)))
		return;
	self->index = lzma_index_hash_init(self->index, NULL);
	if (self->index == NULL)
		state->status = CODEC_OUT_OF_MEMORY;
	else if (!lzma_check_is_supported(self->flags.check))
		codec_fail(state, "unsupported checksum");
	state->variant = self->flags.check;
	state->position += (int64) LZMA_STREAM_HEADER_SIZE * 8;
	self->phase = XZ_BLOCKS;
}

static void
read_footer(CodecState *state)
{
	Xz *self = state->own;
	const uint8 *bytes = codec_need(state, LZMA_STREAM_HEADER_SIZE);
	lzma_stream_flags flags;

	if (bytes == NULL || !succeeded(state, lzma_stream_footer_decode(&flags, bytes)) ||
		!succeeded(state, lzma_stream_flags_compare(&self->flags, &flags)))
		return;
	if (flags.backward_size != lzma_index_hash_size(self->index))
		codec_fail(state, "incorrect index size");
	state->position += (int64) LZMA_STREAM_HEADER_SIZE * 8;
	self->phase = XZ_HEADER;
}

static void
read_index(CodecState *state)
{
	Xz *self = state->own;
	size_t count;
	size_t used = 0;
	const uint8 *bytes = cursor_at(&state->cursor, state->position / 8, 1, &count);

	if (count == 0)
	{
		codec_lack(state);
		return;
	}

	lzma_ret result = lzma_index_hash_decode(self->index, bytes, &used, count);

	state->position += (int64) used * 8;
	if (succeeded(state, result) && result == LZMA_STREAM_END)
		self->phase = XZ_FOOTER;
}

static lzma_ret
start_decoder(Xz *self, const uint8 *header)
{
	lzma_filter filters[LZMA_FILTERS_MAX + 1];

	self->block.filters = filters;

	lzma_ret result = lzma_block_header_decode(&self->block, NULL, header);

	if (result == LZMA_OK)
	{
		uint64 memory = lzma_raw_decoder_memusage(filters);

		result = memory != UINT64_MAX && memory > MAX_DECODER_SIZE
					 ? LZMA_MEMLIMIT_ERROR
					 : lzma_block_decoder(&self->decoder, &self->block);
		for (int i = 0; filters[i].id != LZMA_VLI_UNKNOWN; i++)
			free(filters[i].options);
	}
	self->block.filters = NULL;
	return result;
}

static void
begin_block(CodecState *state)
{
	Xz *self = state->own;
	const uint8 *bytes = codec_need(state, 1);

	if (bytes == NULL)
		return;
	self->block = (lzma_block){.check = state->variant,
							   .header_size = lzma_block_header_size_decode(bytes[0])};
	bytes = codec_need(state, self->block.header_size);
	if (bytes == NULL || !succeeded(state, start_decoder(self, bytes)))
		return;
	state->position += (int64) self->block.header_size * 8;
	state->at_unit = false;
	state->in_unit = true;
}

static size_t
read_block(CodecState *state, char *into, size_t room)
{
	Xz *self = state->own;
	lzma_stream *decoder = &self->decoder;
	size_t count;

	decoder->next_in = cursor_at(&state->cursor, state->position / 8, 1, &count);
	decoder->avail_in = count;
	decoder->next_out = (uint8 *) into;
	decoder->avail_out = room;

	lzma_ret result = lzma_code(decoder, LZMA_RUN);

	state->position += (int64) (count - decoder->avail_in) * 8;
	if (result == LZMA_STREAM_END)
	{
		state->in_unit = false;
		state->unit_check = lzma_block_unpadded_size(&self->block);
		if (self->index != NULL)
			succeeded(state, lzma_index_hash_append(self->index, state->unit_check,
													self->block.uncompressed_size));
	}
	else if (succeeded(state, result) && count == 0 && decoder->avail_out == room)
		codec_lack(state);
	return room - decoder->avail_out;
}

/* Where a block would begin with its header's size, the index begins with a zero. */
static void
look_for_block(CodecState *state)
{
	const uint8 *bytes = codec_need(state, 1);

	if (bytes != NULL && bytes[0] == 0)
		((Xz *) state->own)->phase = XZ_INDEX;
	else
		state->at_unit = bytes != NULL;
}

static size_t
step(CodecState *state, char *into, size_t room)
{
	XzPhase phase = ((Xz *) state->own)->phase;

	if (state->in_unit)
		return read_block(state, into, room);
	if (state->at_unit)
		begin_block(state);
	else if (phase == XZ_BLOCKS)
		look_for_block(state);
	else if (phase == XZ_INDEX)
		read_index(state);
	else if (phase == XZ_FOOTER)
		read_footer(state);
	else if (codec_is_at_end(state))
		state->status = CODEC_DONE;
	else if (!codec_skip_padding(state, ALIGNMENT))
		read_header(state);
	return 0;
}

static void
release(CodecState *state)
{
	Xz *self = state->own;

	lzma_end(&self->decoder);
	lzma_index_hash_end(self->index, NULL);
}

/* A block header has no magic number, but it ends with its own CRC. */
static bool
is_block_header(const uint8 *bytes)
{
	size_t covered = (size_t) bytes[0] * ALIGNMENT;

	return covered > 0 && covered < MAX_SOUGHT_HEADER && (bytes[1] & RESERVED_BLOCK_FLAGS) == 0 &&
		   lzma_crc32(bytes, covered, 0) == load_32(bytes + covered);
}

static int64
find(CodecState *state, int64 from, int64 to)
{
	for (int64 at = (int64) TYPEALIGN64(ALIGNMENT, (from + 7) / 8); at * 8 < to;)
	{
		size_t count;
		const uint8 *bytes = cursor_at(&state->cursor, at, MAX_SOUGHT_HEADER, &count);

		if (count < MAX_SOUGHT_HEADER)
			break;
		for (size_t i = 0; i + MAX_SOUGHT_HEADER <= count && at * 8 < to;
			 i += ALIGNMENT, at += ALIGNMENT)
			if (is_block_header(bytes + i))
				return at * 8;
	}
	return -1;
}

static bool
unpack_unit(CodecState *state, Unit *unit, int64 to, Spill *text, Brake *brake)
{
	return codec_step_through(state, unit, text, brake);
}

/* The task took the kind of checksum from an earlier stream, which may have had another. */
static bool
adopt(CodecState *state, const Unit *unit, const char *text)
{
	return unit->variant == state->variant &&
		   lzma_index_hash_append(((Xz *) state->own)->index, unit->check, unit->size) == LZMA_OK;
}

const Codec xz_codec = {
	.name = "xz",
	.recognises = recognises,
	.own_size = sizeof(Xz),
	.begin = begin,
	.step = step,
	.release = release,
	.min_threads = 2,
	.piece_text = (size_t) 12 * 1024 * 1024,
	.whole_size = (size_t) 8 * 1024 * 1024,
	.find = find,
	.unpack_unit = unpack_unit,
	.adopt = adopt,
};
