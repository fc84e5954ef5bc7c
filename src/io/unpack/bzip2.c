/*
 * bzip2: any number of streams, whose blocks are the units.
 *
 *   "BZh9" | block magic, CRC, data | ... | end magic, CRC of the CRCs | padding to a byte
 *
 * Blocks begin at any bit and do not say how long they are, and libbz2 reads only whole streams.
 * So each block is shifted onto a byte and given to it behind a header of its own, up to and with
 * the next magic number. Data can hold such a number by chance: libbz2 then has given no text yet,
 * and is fed on to the next.
 */
#include "postgres.h"

#include <bzlib.h>

#include "port/pg_bitutils.h"

#include "io/unpack/codec.h"

#define BLOCK_MAGIC UINT64CONST(0x314159265359)
#define END_MAGIC UINT64CONST(0x177245385090)
#define MAGIC_BITS 48
#define CRC_BITS 32
#define HEADER_SIZE 4
#define FEED_SIZE ((size_t) 32 * 1024)

/* find_magic() looks at this many bytes for each one that a magic number may begin in. */
#define MAGIC_REACH 7

typedef struct Bzip2
{
	bool in_stream;
	uint32 stream_crc;

	/* About the block at hand. The state's position is as far as it has been fed. */
	bz_stream decoder;
	bool has_decoder;
	bool has_text;
	bool is_full;   /* the last call ran out of room */
	int64 searched; /* no magic number begins before this that is yet to be tried */
	int64 end;      /* the one that is being tried, or -1 */
	char feed[FEED_SIZE + MAGIC_REACH + 1];
} Bzip2;

static bool
is_header(const uint8 *bytes)
{
	return memcmp(bytes, "BZh", 3) == 0 && bytes[3] >= '1' && bytes[3] <= '9';
}

/* The header is plain text, so what follows it has to fit too, as far as it goes. */
static bool
recognises(const uint8 *bytes, size_t size)
{
	if (size < HEADER_SIZE || !is_header(bytes))
		return false;
	size = Min(size - HEADER_SIZE, MAGIC_BITS / 8);
	return memcmp(bytes + HEADER_SIZE, "1AY&SY", size) == 0 ||
		   memcmp(bytes + HEADER_SIZE, "\x17rE8P\x90", size) == 0;
}

static void
begin(CodecState *state)
{
	((Bzip2 *) state->own)->in_stream = false;
}

static void
release(CodecState *state)
{
	Bzip2 *self = state->own;

	if (self->has_decoder)
		BZ2_bzDecompressEnd(&self->decoder);
	self->has_decoder = false;
}

/* `count` bits, the first of which is bit `at` of `bytes`, counting from the top. */
static uint64
bits_at(const uint8 *bytes, int at, int count)
{
	uint64 value = 0;

	for (int i = at / 8; i < (at + count + 7) / 8; i++)
		value = value << 8 | bytes[i];
	return value >> (-(at + count) & 7) & ((UINT64CONST(1) << count) - 1);
}

/*
 * The first magic number from `from` on; or else -1, with `to` lowered to where the input ran out.
 * Whatever bit of a byte it begins in, the next two bytes lie wholly inside it, so two tables of
 * the shifts that fit each of those leave few places to compare.
 */
static int64
find_magic(Cursor *cursor, int64 from, int64 *to, bool or_end)
{
	uint8 fits[2][256] = {0};

	for (int shift = 0; shift < 8; shift++)
		for (int i = 0; i < 2; i++)
		{
			fits[i][(uint8) (BLOCK_MAGIC >> (32 - 8 * i + shift))] |= 1 << shift;
			fits[i][(uint8) (END_MAGIC >> (32 - 8 * i + shift))] |= 1 << shift;
		}
	for (int64 at = from / 8; at * 8 < *to;)
	{
		size_t count;
		const uint8 *bytes = cursor_at(cursor, at, MAGIC_REACH, &count);

		if (count < MAGIC_REACH)
			*to = Max(at * 8, from);
		for (; count >= MAGIC_REACH && at * 8 < *to; count--, bytes++, at++)
			for (uint32 left = fits[0][bytes[1]] & fits[1][bytes[2]]; left != 0; left &= left - 1)
			{
				int shift = pg_rightmost_one_pos32(left);
				uint64 magic = bits_at(bytes, shift, MAGIC_BITS);

				if ((magic == BLOCK_MAGIC || (or_end && magic == END_MAGIC)) &&
					at * 8 + shift >= from && at * 8 + shift < *to)
					return at * 8 + shift;
			}
		if (*to == from)
			break;
	}
	return -1;
}

/* Reads the magic number and CRC at the position. */
static bool
read_marker(CodecState *state, uint64 *magic, uint32 *crc)
{
	int shift = (int) (state->position % 8);
	const uint8 *bytes = codec_need(state, (shift + MAGIC_BITS + CRC_BITS + 7) / 8);

	if (bytes == NULL)
		return false;
	*magic = bits_at(bytes, shift, MAGIC_BITS);
	*crc = bits_at(bytes, shift + MAGIC_BITS, CRC_BITS);
	return true;
}

static void
count_block(Bzip2 *self, uint32 crc)
{
	self->stream_crc = (self->stream_crc << 1 | self->stream_crc >> 31) ^ crc;
}

static void
begin_block(CodecState *state)
{
	Bzip2 *self = state->own;
	uint64 magic;
	uint32 crc;

	if (!read_marker(state, &magic, &crc))
		return;
	release(state);
	self->decoder =
		(bz_stream){.next_in = memcpy(self->feed, "BZh9", HEADER_SIZE), .avail_in = HEADER_SIZE};
	self->has_decoder = BZ2_bzDecompressInit(&self->decoder, 0, 0) == BZ_OK;
	if (!self->has_decoder)
		state->status = CODEC_OUT_OF_MEMORY;
	count_block(self, crc);
	self->has_text = self->is_full = false;
	self->searched = state->position + MAGIC_BITS + CRC_BITS;
	self->end = -1;
	state->unit_check = crc;
	state->at_unit = false;
	state->in_unit = true;
}

static bool
is_fed_to_end(const CodecState *state)
{
	const Bzip2 *self = state->own;

	return self->end >= 0 && state->position >= self->end + MAGIC_BITS;
}

/* Gives the decoder more of the block. Returns false if there is no more input. */
static bool
feed(CodecState *state)
{
	Bzip2 *self = state->own;
	int shift = (int) (state->position % 8);

	if (self->end < 0 || is_fed_to_end(state))
	{
		int64 to = state->position + (int64) FEED_SIZE * 8;

		self->end = find_magic(&state->cursor, self->searched, &to, true);
		self->searched = self->end >= 0 ? self->end + 1 : to;
	}

	int64 bits = (self->end >= 0 ? self->end + MAGIC_BITS + 7 : self->searched) - state->position;
	size_t size = Max(bits / 8, 0);
	const uint8 *bytes = size > 0 ? codec_need(state, size + 1) : NULL;

	if (bytes == NULL)
	{
		codec_lack(state);
		return false;
	}
	Assert(size <= sizeof(self->feed));
	for (size_t i = 0; i < size; i++)
		self->feed[i] = (char) ((bytes[i] << 8 | bytes[i + 1]) >> (8 - shift));
	self->decoder.next_in = self->feed;
	self->decoder.avail_in = size;
	state->position += (int64) size * 8;
	return true;
}

static size_t
read_block(CodecState *state, char *into, size_t room)
{
	Bzip2 *self = state->own;
	bz_stream *decoder = &self->decoder;

	if (decoder->avail_in == 0 && !self->is_full && !feed(state))
		return 0;
	decoder->next_out = into;
	decoder->avail_out = room;

	int result = BZ2_bzDecompress(decoder);

	self->has_text |= decoder->avail_out < room;
	self->is_full = decoder->avail_out == 0;
	if (result == BZ_MEM_ERROR)
		state->status = CODEC_OUT_OF_MEMORY;
	else if (result != BZ_OK)
		codec_fail(state, "invalid compressed data");
	else if (self->has_text && !self->is_full && is_fed_to_end(state))
	{
		state->position = self->end;
		state->in_unit = false;
	}
	return room - decoder->avail_out;
}

static void
read_header(CodecState *state)
{
	Bzip2 *self = state->own;
	const uint8 *bytes = codec_need(state, HEADER_SIZE);

	if (bytes == NULL)
		return;
	if (!is_header(bytes))
		codec_fail(state, "incorrect header check");
	state->position += (int64) HEADER_SIZE * 8;
	self->in_stream = true;
	self->stream_crc = 0;
}

static void
look_for_block(CodecState *state)
{
	Bzip2 *self = state->own;
	uint64 magic;
	uint32 crc;

	if (!read_marker(state, &magic, &crc))
		return;
	if (magic == BLOCK_MAGIC)
		state->at_unit = true;
	else if (magic != END_MAGIC || crc != self->stream_crc)
		codec_fail(state, "incorrect data check");
	else
	{
		state->position = (int64) TYPEALIGN64(8, state->position + MAGIC_BITS + CRC_BITS);
		self->in_stream = false;
	}
}

static size_t
step(CodecState *state, char *into, size_t room)
{
	if (state->in_unit)
		return read_block(state, into, room);
	if (state->at_unit)
		begin_block(state);
	else if (((Bzip2 *) state->own)->in_stream)
		look_for_block(state);
	else if (codec_is_at_end(state))
		state->status = CODEC_DONE;
	else if (!codec_skip_padding(state, 1))
		read_header(state);
	return 0;
}

static int64
find(CodecState *state, int64 from, int64 to)
{
	return find_magic(&state->cursor, from, &to, false);
}

static bool
unpack_unit(CodecState *state, Unit *unit, int64 to, Spill *text, Brake *brake)
{
	return codec_step_through(state, unit, text, brake);
}

static bool
adopt(CodecState *state, const Unit *unit, const char *text)
{
	count_block(state->own, unit->check);
	return true;
}

const Codec bzip2_codec = {
	.name = "bzip2",
	.recognises = recognises,
	.own_size = sizeof(Bzip2),
	.begin = begin,
	.step = step,
	.release = release,
	.min_threads = 2,
	.piece_text = (size_t) 2 * 1024 * 1024,
	.whole_size = (size_t) 2 * 1024 * 1024,
	.find = find,
	.unpack_unit = unpack_unit,
	.adopt = adopt,
};
