/*
 * Deflate data, framed as gzip members or as one member of a zip archive. A unit is a run of
 * blocks.
 *
 * A unit from the middle of a member has placeholders for the text before it. Adopting it fills in
 * only its last 32 kB, which is all that the next unit waits for; tasks fill in the rest on its way
 * to the window, and work out the CRC as they go.
 */
#include "postgres.h"

#include <zlib.h>

#include "port/pg_bitutils.h"

#include "base/task_pool.h"
#include "io/unpack/speculate.h"
#include "io/unpack/zip_header.h"

#define GZIP_MAGIC "\x1F\x8B"
#define GZIP_FIXED_SIZE 10
#define GZIP_TRAILER_SIZE 8
#define USUAL_HEADER_SIZE 512

/* A gzip header's flags. */
#define HAS_HEADER_CRC 0x02
#define HAS_EXTRA 0x04
#define HAS_NAME 0x08
#define HAS_COMMENT 0x10
#define RESERVED_FLAGS 0xE0

#define MAX_DELIVERY_TASKS 32
#define MIN_DELIVERY_SIZE ((size_t) 128 * 1024)

typedef enum DeflatePhase
{
	DEFLATE_HEADER,
	DEFLATE_BLOCKS,
	DEFLATE_TRAILER
} DeflatePhase;

typedef struct Deflate
{
	DeflatePhase phase;
	bool is_bgzf;        /* the latest member has BGZF's extra field */
	bool has_descriptor; /* a zip member's CRC follows its data */
	uint32 stated_crc;   /* or else is this */
	uint32 crc;
	uint32 size;

	Inflater inflater;
	bool is_inflating; /* it has the latest text; otherwise that ends `window` */
	size_t window_size;
	uint8 window[DEFLATE_WINDOW];
	uint8 meanings[FIRST_PLACEHOLDER + DEFLATE_WINDOW]; /* of the adopted unit's symbols */
} Deflate;

typedef struct Delivery
{
	const uint8 *meanings;
	const uint16 *symbols;
	uint8 *into;
	size_t size;
	size_t task_size;
	uint32 crcs[MAX_DELIVERY_TASKS];
} Delivery;

static bool
recognises(const uint8 *bytes, size_t size)
{
	return HAS_MAGIC(bytes, size, GZIP_MAGIC);
}

static void
begin(CodecState *state)
{
	Deflate *self = state->own;

	self->phase = DEFLATE_HEADER;
	self->is_bgzf = false;
}

static void
release(CodecState *state)
{
	inflater_release(&((Deflate *) state->own)->inflater);
}

static void
begin_blocks(CodecState *state, size_t header_size)
{
	Deflate *self = state->own;

	state->position += (int64) header_size * 8;
	state->at_unit = true;
	self->phase = DEFLATE_BLOCKS;
	self->crc = self->size = 0;
	self->window_size = 0;
	self->is_inflating = false;
}

static size_t
read_blocks(CodecState *state, char *into, size_t room)
{
	Deflate *self = state->own;

	if (!self->is_inflating)
		inflater_start(&self->inflater, state, self->window + DEFLATE_WINDOW - self->window_size,
					   self->window_size);
	if (state->status != CODEC_GOING)
		return 0;
	self->is_inflating = true;
	state->at_unit = false;

	size_t size = inflater_step(&self->inflater, state, into, room);

	self->crc = deflate_crc(self->crc, into, size);
	self->size += size;
	if (self->inflater.has_ended)
		self->phase = DEFLATE_TRAILER;
	return size;
}

static size_t
skip_string(const uint8 *bytes, size_t count, size_t at)
{
	const uint8 *end = at < count ? memchr(bytes + at, '\0', count - at) : NULL;

	return end != NULL ? (size_t) (end + 1 - bytes) : count + 1;
}

/* Returns 0 if this is no header, and more than `count` if it is not all there. */
static size_t
gzip_header_size(const uint8 *bytes, size_t count)
{
	size_t size = GZIP_FIXED_SIZE;

	if (memcmp(bytes, GZIP_MAGIC "\x08", Min(count, 3)) != 0)
		return 0;
	if (count < size)
		return size;

	uint8 flags = bytes[3];

	if ((flags & HAS_EXTRA) != 0)
		size += 2 + (count >= size + 2 ? load_16(bytes + size) : 0);
	if ((flags & HAS_NAME) != 0)
		size = skip_string(bytes, count, size);
	if ((flags & HAS_COMMENT) != 0)
		size = skip_string(bytes, count, size);
	if ((flags & HAS_HEADER_CRC) != 0 && (size += 2) <= count &&
		load_16(bytes + size - 2) != (deflate_crc(0, bytes, size - 2) & 0xFFFF))
		return 0;
	return (flags & RESERVED_FLAGS) == 0 ? size : 0;
}

static void
read_gzip_header(CodecState *state)
{
	size_t count;
	const uint8 *bytes = cursor_at(&state->cursor, state->position / 8, USUAL_HEADER_SIZE, &count);

	if (gzip_header_size(bytes, count) > count)
		bytes = cursor_at(&state->cursor, state->position / 8, CURSOR_SIZE, &count);

	size_t size = gzip_header_size(bytes, count);

	if (size == 0 || size > CURSOR_SIZE)
		codec_fail(state, "incorrect header check");
	else if (size > count)
		codec_lack(state);
	else
	{
		((Deflate *) state->own)->is_bgzf =
			(bytes[3] & HAS_EXTRA) != 0 &&
			HAS_MAGIC(bytes + GZIP_FIXED_SIZE, size - GZIP_FIXED_SIZE, "\6\0BC\2\0");
		begin_blocks(state, size);
	}
}

static void
read_gzip_trailer(CodecState *state)
{
	Deflate *self = state->own;
	const uint8 *bytes = codec_need(state, GZIP_TRAILER_SIZE);

	if (bytes == NULL)
		return;
	if (load_32(bytes) != self->crc)
		codec_fail(state, "incorrect data check");
	else if (load_32(bytes + 4) != self->size)
		codec_fail(state, "incorrect length check");
	state->position += (int64) GZIP_TRAILER_SIZE * 8;
	self->phase = DEFLATE_HEADER;
}

/*
 * BGZF ends with an empty member, just so that a cut between members shows. Tape archives pad with
 * zeros, which gzip accepts.
 */
static size_t
step_gzip(CodecState *state, char *into, size_t room)
{
	Deflate *self = state->own;

	if (self->phase == DEFLATE_BLOCKS)
		return read_blocks(state, into, room);
	if (self->phase == DEFLATE_TRAILER)
		read_gzip_trailer(state);
	else if (codec_is_at_end(state))
		state->status = self->is_bgzf && self->size > 0 ? CODEC_TRUNCATED : CODEC_DONE;
	else if (!codec_skip_padding(state, 1))
		read_gzip_header(state);
	return 0;
}

static void
read_zip_header(CodecState *state)
{
	Deflate *self = state->own;
	const uint8 *header = codec_need(state, ZIP_HEADER_SIZE);

	if (header == NULL)
		return;
	self->has_descriptor = (load_16(header + ZIP_FLAGS_AT) & ZIP_HAS_DESCRIPTOR) != 0;
	self->stated_crc = load_32(header + ZIP_CRC_AT);
	begin_blocks(state, zip_header_size(header));
}

/* A descriptor may or may not begin with a signature. */
static void
read_zip_trailer(CodecState *state)
{
	Deflate *self = state->own;
	bool is_right = self->crc == self->stated_crc;

	if (self->has_descriptor)
	{
		const uint8 *bytes = codec_need(state, 2 * sizeof(uint32));

		if (bytes == NULL)
			return;
		is_right = load_32(bytes) == self->crc ||
				   (memcmp(bytes, "PK\7\10", 4) == 0 && load_32(bytes + 4) == self->crc);
	}
	if (is_right)
		state->status = CODEC_DONE;
	else
		codec_fail(state, "incorrect data check");
}

static size_t
step_zip(CodecState *state, char *into, size_t room)
{
	Deflate *self = state->own;

	if (self->phase == DEFLATE_BLOCKS)
		return read_blocks(state, into, room);
	if (self->phase == DEFLATE_TRAILER)
		read_zip_trailer(state);
	else
		read_zip_header(state);
	return 0;
}

/* A block that looks right, or whatever block follows a gzip header. */
static int64
find(CodecState *state, int64 from, int64 to)
{
	for (int64 at = from / 8; at * 8 < to;)
	{
		size_t count;
		const uint8 *bytes = cursor_at(&state->cursor, at, USUAL_HEADER_SIZE, &count);

		if (count < SPECULATE_REACH)
			break;
		for (; count >= SPECULATE_REACH && at * 8 < to; count--, bytes++, at++)
		{
			uint32 starts = speculate_starts(bytes) & ~0U << Max(from - at * 8, 0);
			size_t header = recognises(bytes, count)
								? gzip_header_size(bytes, Min(count, USUAL_HEADER_SIZE))
								: 0;

			if (header > 0 && header <= Min(count, USUAL_HEADER_SIZE))
				return (at + (int64) header) * 8;
			if (starts != 0)
				return at * 8 + pg_rightmost_one_pos32(starts);
		}
	}
	return -1;
}

static bool
unpack_unit(CodecState *state, Unit *unit, int64 to, Spill *text, Brake *brake)
{
	return speculate_unit(&state->cursor, unit, to, text, brake);
}

static void
resolve(const uint8 *restrict meanings, const uint16 *restrict symbols, uint8 *restrict into,
		size_t size)
{
#pragma GCC unroll 8
	for (size_t i = 0; i < size; i++)
		into[i] = meanings[symbols[i]];
}

static void
take_window(Deflate *self)
{
	self->window_size = inflater_window(&self->inflater, self->window);
	memmove(self->window + DEFLATE_WINDOW - self->window_size, self->window, self->window_size);
}

static void
slide_window(Deflate *self, const Unit *unit, const char *text)
{
	size_t size = Min(unit->size, DEFLATE_WINDOW);
	uint8 *tail = self->window + DEFLATE_WINDOW - size;

	memmove(self->window, self->window + size, DEFLATE_WINDOW - size);
	if (unit->has_placeholders)
		resolve(self->meanings, (const uint16 *) text + unit->size - size, tail, size);
	else
		memcpy(tail, text + unit->size - size, size);
	self->window_size = Min(self->window_size + size, DEFLATE_WINDOW);
}

static bool
adopt(CodecState *state, const Unit *unit, const char *text)
{
	Deflate *self = state->own;

	if (self->is_inflating)
		take_window(self);

	/* Near a member's start, a placeholder may stand for a byte that there is not. */
	if (unit->has_placeholders && self->window_size < DEFLATE_WINDOW)
		return false;
	if (unit->has_placeholders)
	{
		for (int i = 0; i < FIRST_PLACEHOLDER; i++)
			self->meanings[i] = i;
		memcpy(self->meanings + FIRST_PLACEHOLDER, self->window, DEFLATE_WINDOW);
	}
	else
		self->crc = crc32_combine(self->crc, unit->check, (z_off_t) unit->size);
	self->size += unit->size;
	self->is_inflating = false;
	if (unit->is_final)
		self->phase = DEFLATE_TRAILER;
	else
		slide_window(self, unit, text);
	state->at_unit = !unit->is_final;
	return true;
}

static void
deliver_part(void *argument, uint32 task)
{
	Delivery *delivery = argument;
	size_t at = task * delivery->task_size;
	size_t size = Min(delivery->task_size, delivery->size - at);

	resolve(delivery->meanings, delivery->symbols + at, delivery->into + at, size);
	delivery->crcs[task] = deflate_crc(0, delivery->into + at, size);
}

static void
deliver(CodecState *state, const uint16 *symbols, char *into, size_t size)
{
	Deflate *self = state->own;
	size_t task_size = Max(size / MAX_DELIVERY_TASKS + 1, MIN_DELIVERY_SIZE);
	Delivery delivery = {self->meanings, symbols, (uint8 *) into, size, task_size, {0}};
	uint32 count = (size + task_size - 1) / task_size;

	tasks_run(deliver_part, &delivery, count);
	for (uint32 i = 0; i < count; i++)
		self->crc = crc32_combine(self->crc, delivery.crcs[i],
								  (z_off_t) Min(task_size, size - i * task_size));
}

#define DEFLATE_CODEC                                                                              \
	.own_size = sizeof(Deflate), .begin = begin, .release = release, .min_threads = 4,             \
	.piece_text = (size_t) 2 * 1024 * 1024, .whole_size = (size_t) 2 * 1024 * 1024, .find = find,  \
	.unpack_unit = unpack_unit, .adopt = adopt, .deliver = deliver

const Codec gzip_codec = {
	.name = "gzip", .recognises = recognises, .step = step_gzip, DEFLATE_CODEC};
const Codec zip_member_codec = {.name = "zip", .step = step_zip, DEFLATE_CODEC};
