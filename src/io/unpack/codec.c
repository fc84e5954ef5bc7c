/* What the codecs share. */
#include "postgres.h"

#include "io/unpack/codec.h"

/* The room that a step into a spill is given: small at first, since most units are. */
#define MIN_STEP ((size_t) 32 * 1024)
#define MAX_STEP ((size_t) 512 * 1024)

static const Codec *const codecs[] = {&gzip_codec, &zstd_codec, &bzip2_codec, &xz_codec};

const Codec *
codec_of(const char *bytes, size_t size)
{
	for (size_t i = 0; i < lengthof(codecs); i++)
		if (codecs[i]->recognises((const uint8 *) bytes, size))
			return codecs[i];
	return NULL;
}

void
codec_begin(CodecState *state, const Codec *codec, const Extent *extent, bool splits)
{
	if (state->codec != codec)
		codec_release(state);
	*state =
		(CodecState){.codec = codec, .own = state->own, .cursor = state->cursor, .splits = splits};
	cursor_begin(&state->cursor, extent);
	if (state->own == NULL && (state->own = calloc(1, codec->own_size)) == NULL)
		state->status = CODEC_OUT_OF_MEMORY;
	else
		codec->begin(state);
}

void
codec_release(CodecState *state)
{
	if (state->own != NULL)
		state->codec->release(state);
	free(state->own);
	cursor_release(&state->cursor);
	*state = (CodecState){0};
}

bool
codec_step_into(CodecState *state, Spill *text, Brake *brake)
{
	size_t room = Min(Max(text->size, MIN_STEP), MAX_STEP);

	if (brake_is_on(brake) || !spill_reserve(text, room))
		return false;
	text->size += state->codec->step(state, text->bytes + text->size, room);
	return true;
}

bool
codec_step_through(CodecState *state, Unit *unit, Spill *text, Brake *brake)
{
	state->status = CODEC_GOING;
	state->position = unit->start;
	state->at_unit = true;
	state->in_unit = false;
	unit->offset = text->size;
	do
	{
		if (!codec_step_into(state, text, brake) || state->status != CODEC_GOING)
			return false;
	} while (state->in_unit);
	unit->end = state->position;
	unit->size = text->size - unit->offset;
	unit->check = state->unit_check;
	return true;
}

const uint8 *
codec_need(CodecState *state, size_t size)
{
	size_t count;
	const uint8 *bytes = cursor_at(&state->cursor, state->position / 8, size, &count);

	if (count >= size)
		return bytes;
	codec_lack(state);
	return NULL;
}

void
codec_lack(CodecState *state)
{
	state->status = state->cursor.has_failed          ? CODEC_UNREADABLE
					: state->cursor.extent.is_growing ? CODEC_STARVED
													  : CODEC_TRUNCATED;
}

void
codec_fail(CodecState *state, const char *damage)
{
	state->status = CODEC_DAMAGED;
	state->damage = damage;
}

bool
codec_is_at_end(const CodecState *state)
{
	return !state->cursor.extent.is_growing && state->position / 8 >= state->cursor.extent.size;
}

bool
codec_skip_padding(CodecState *state, size_t group)
{
	size_t count;
	const uint8 *bytes = cursor_at(&state->cursor, state->position / 8, group, &count);
	size_t zeros = 0;

	while (zeros < count && bytes[zeros] == 0)
		zeros++;
	state->position += (int64) (zeros - zeros % group) * 8;
	return zeros >= group;
}
