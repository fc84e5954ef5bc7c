/* zstd: any number of frames, each of which is a unit. */
#include "postgres.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "io/unpack/codec.h"

#define FRAME_MAGIC "\x28\xB5\x2F\xFD"
#define MAGIC_SIZE 4

typedef struct Zstd
{
	ZSTD_DCtx *context;
} Zstd;

/* The second is a skippable frame, with which pzstd begins. */
static bool
recognises(const uint8 *bytes, size_t size)
{
	return HAS_MAGIC(bytes, size, FRAME_MAGIC) ||
		   (size >= MAGIC_SIZE &&
			(load_32(bytes) & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START);
}

static void
begin(CodecState *state)
{
	Zstd *self = state->own;

	if (self->context == NULL && (self->context = ZSTD_createDCtx()) == NULL)
		state->status = CODEC_OUT_OF_MEMORY;
}

static size_t
read_frame(CodecState *state, char *into, size_t room)
{
	Zstd *self = state->own;
	ZSTD_inBuffer in = {0};
	ZSTD_outBuffer out = {into, room, 0};

	in.src = cursor_at(&state->cursor, state->position / 8, 1, &in.size);

	size_t result = ZSTD_decompressStream(self->context, &out, &in);

	state->position += (int64) in.pos * 8;
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		state->status = CODEC_OUT_OF_MEMORY;
	else if (ZSTD_isError(result))
		codec_fail(state, ZSTD_getErrorName(result));
	else if (result == 0)
		state->in_unit = false;
	else if (in.size == 0 && out.pos == 0)
		codec_lack(state);
	return out.pos;
}

static size_t
step(CodecState *state, char *into, size_t room)
{
	Zstd *self = state->own;

	if (state->at_unit)
	{
		ZSTD_DCtx_reset(self->context, ZSTD_reset_session_only);
		state->at_unit = false;
		state->in_unit = true;
	}
	if (state->in_unit)
		return read_frame(state, into, room);
	if (codec_is_at_end(state))
		state->status = CODEC_DONE;
	else
		state->at_unit = codec_need(state, 1) != NULL;
	return 0;
}

static void
release(CodecState *state)
{
	ZSTD_freeDCtx(((Zstd *) state->own)->context);
}

static int64
find(CodecState *state, int64 from, int64 to)
{
	size_t count;

	for (int64 at = (from + 7) / 8; at * 8 < to; at += (int64) count - (MAGIC_SIZE - 1))
	{
		const uint8 *bytes = cursor_at(&state->cursor, at, MAGIC_SIZE, &count);
		const uint8 *found = memmem(bytes, count, FRAME_MAGIC, MAGIC_SIZE);

		if (found != NULL && (at + (found - bytes)) * 8 < to)
			return (at + (found - bytes)) * 8;
		if (count < MAGIC_SIZE)
			break;
	}
	return -1;
}

static bool
unpack_unit(CodecState *state, Unit *unit, int64 to, Spill *text, Brake *brake)
{
	return codec_step_through(state, unit, text, brake);
}

/* Frames know nothing of each other. */
static bool
adopt(CodecState *state, const Unit *unit, const char *text)
{
	return true;
}

const Codec zstd_codec = {
	.name = "zstd",
	.recognises = recognises,
	.own_size = sizeof(Zstd),
	.begin = begin,
	.step = step,
	.release = release,
	.min_threads = 3,
	.piece_text = (size_t) 4 * 1024 * 1024,
	.whole_size = (size_t) 8 * 1024 * 1024,
	.find = find,
	.unpack_unit = unpack_unit,
	.adopt = adopt,
};
