/*
 * Streams that turn text into UTF-8.
 *
 * Input is cut into slices between characters, and each task calls iconv on one. The text counts up
 * to the first slice that stops short, and the next round begins at that very byte. So a fault is
 * found in one way: as a round that gets nowhere.
 */
#include "postgres.h"

#include "catalog/namespace.h"

#include "base/task_pool.h"
#include "io/decode.h"

/* Longer than any one character or escape sequence, in any encoding. */
#define LONGEST_CHARACTER 8

#define FIRST_STEP ((size_t) 32 * 1024)
#define MIN_SLICE ((size_t) 64 * 1024)
#define MAX_SLICE ((size_t) 256 * 1024)

/* A byte becomes at most this many in nearly every encoding. In others a slice stops short. */
#define GROWTH 3

/* ASCII is looked for this many bytes at a time. */
#define RUN 16

/* In the multi-byte encodings that are cut, a byte below this is never part of a character. */
#define LOWEST_TRAIL_BYTE 0x30

/* The bytes of the character that is next, as far as its start tells. */
static size_t
character_size(const Decoder *self)
{
	const char *next = self->from->next;
	bool has_two = stream_pending(self->from) >= 2;

	if (self->kind->is_single_byte)
		return 1;
	if (self->kind->ascii_size == 4)
		return 4;
	if (has_two && self->kind->ascii_size == 2)
		return is_utf16_surrogate_first((uint8) next[self->encoding == ENCODING_UTF16LE] << 8) ? 4
																							   : 2;
	return has_two && self->encoding < ENCODING_UTF16 ? pg_encoding_mblen(self->encoding, next) : 2;
}

/* The next character could not be decoded, or there is none. */
static void
finish(Decoder *self)
{
	Stream *from = self->from;
	size_t pending = stream_pending(from);
	size_t size = character_size(self);
	char shown[LONGEST_CHARACTER * sizeof(" 0x00")] = "";

	if (pending == 0 || (pending < size && from->fault != NULL))
	{
		stream_finish_like(&self->stream, from);
		return;
	}
	for (size_t i = 0; i < Min(pending, size); i++)
		sprintf(shown + strlen(shown), " 0x%02x", (uint8) from->next[i]);
	stream_fail(&self->stream, ERRCODE_CHARACTER_NOT_IN_REPERTOIRE,
				"invalid byte sequence for encoding \"%s\":%s", self->kind->name, shown)
		->hint = "If the source has another encoding, name it in the option \"encoding\".";
}

/* How many pending bytes to decode, of at most `most`. */
static size_t
take_input(Decoder *self, size_t most)
{
	if (stream_pending(self->from) < LONGEST_CHARACTER)
		stream_peek(self->from, self->step);

	size_t available = Min(stream_pending(self->from), most);
	const char *begin = self->from->next;
	const char *end = begin + available;

	if (!self->pauses || available == 0)
		return available;

	/* The "?" may have been the last byte of the call before. */
	if (*begin == '>')
		return 1;
	for (const char *at = begin; (at = memchr(at, '?', end - at)) != NULL && ++at < end;)
		if (*at == '>')
			return at + 1 - begin;
	return available;
}

/* PostgreSQL's conversions work on C strings, and only the backend may call them. */
static size_t
produce_by_postgres(Stream *stream, char *into, size_t room)
{
	Decoder *self = (Decoder *) stream;
	Stream *from = self->from;
	size_t size = take_input(self, Min(room, MAX_SLICE));

	if (size > 0 && *from->next == '\0')
	{
		*into = *from->next++;
		return 1;
	}

	int used = pg_do_encoding_conversion_buf(
		self->conversion, self->encoding, PG_UTF8, (unsigned char *) from->next, (int) size,
		(unsigned char *) into, (int) Min(room, MAX_SLICE * MAX_CONVERSION_GROWTH), true);

	from->next += used;
	if (used > 0)
		return strlen(into);
	finish(self);
	return 0;
}

/* Returns whether it got to `end`. */
static bool
convert(DecoderSlice *slice, const char *end)
{
	size_t left = end - slice->in;
	size_t room = slice->out_end - slice->out;

	iconv(slice->converter, (char **) &slice->in, &left, &slice->out, &room);
	return left == 0;
}

/* `beyond` has the bits that ASCII does not use, in each unit of a word. */
static inline bool
is_ascii_run(const char *at, const char *end, uint64 beyond)
{
	uint64 words[RUN / sizeof(uint64)];

	if (end - at < RUN)
		return false;
	memcpy(words, at, RUN);
	return ((words[0] | words[1]) & beyond) == 0;
}

/*
 * Most text is nearly all ASCII, which is copied many times faster than iconv would convert it. An
 * ASCII character is the byte at `place` in a unit of `width` bytes.
 */
static pg_attribute_always_inline void
convert_around_ascii(DecoderSlice *slice, int width, int place)
{
	const char *end = slice->in_end;
	const char *stop;
	uint8 bits[sizeof(uint64)];
	uint64 beyond;

	for (int i = 0; i < (int) sizeof(bits); i++)
		bits[i] = i % width == place ? 0x80 : 0xFF;
	memcpy(&beyond, bits, sizeof(beyond));
	do
	{
		const char *in = slice->in;
		char *out = slice->out;

		for (; is_ascii_run(in, end, beyond) && slice->out_end - out >= RUN; in += RUN)
		{
			char run[RUN];

			for (int i = 0; i < RUN / width; i++)
				run[i] = in[i * width + place];
			memcpy(out, run, RUN / width);
			out += RUN / width;
		}
		slice->in = stop = in;
		slice->out = out;
		while (stop < end && !is_ascii_run(stop, end, beyond))
			stop += Min(RUN / 4, end - stop);

		/* The first byte of a run may be the last of a character. */
		stop += stop < end ? width : 0;
	} while (convert(slice, stop) && stop < end);
}

/* The slice is copied since its neighbours share its cache line. */
static void
decode_slice(void *argument, uint32 task)
{
	Decoder *self = argument;
	DecoderSlice slice = self->slices[task];

	if (self->kind->keeps_ascii)
		convert_around_ascii(&slice, 1, 0);
	else if (self->kind->ascii_size == 2)
		convert_around_ascii(&slice, 2, self->encoding == ENCODING_UTF16BE);
	else
		convert(&slice, slice.in_end);
	self->slices[task] = slice;
}

/* The start of a character, at `at` or soon after. `at` is a multiple of four bytes from one. */
static const char *
next_boundary(const Decoder *self, const char *at, const char *end)
{
	if (self->kind->ascii_size == 2 &&
		is_utf16_surrogate_second((uint8) at[self->encoding == ENCODING_UTF16LE] << 8))
		return at + 2;
	if (self->kind->ascii_size == 1 && !self->kind->is_single_byte)
		while (at < end && (uint8) *at >= LOWEST_TRAIL_BYTE)
			at++;
	return at;
}

static void
open_converters(Decoder *self, int count)
{
	for (; self->open_count < count; self->open_count++)
	{
		iconv_t converter = iconv_open("UTF-8", self->kind->iconv_name);

		if (converter == (iconv_t) -1)
			ereport(ERROR, errcode(ERRCODE_SYSTEM_ERROR),
					errmsg("could not convert from encoding \"%s\": %m", self->kind->name));
		self->slices[self->open_count].converter = converter;
	}
}

static void
close_converters(void *argument)
{
	Decoder *self = argument;

	while (self->open_count > 0)
		iconv_close(self->slices[--self->open_count].converter);
}

static void
reserve_room(Decoder *self, size_t size)
{
	if (size <= self->room_size)
		return;

	char *room = MemoryContextAlloc(self->stream.context, size);

	if (self->room != NULL)
		pfree(self->room);
	self->room = room;
	self->room_size = size;
}

static int
most_slices(const Decoder *self)
{
	return self->kind->is_stateless ? Min(task_pool_size(), MAX_DECODER_SLICES) : 1;
}

/* Decodes what it can of the next `size` bytes. Returns whether that was any. */
static bool
decode_round(Decoder *self, size_t size)
{
	const char *begin = self->from->next;
	int count = size < 2 * MIN_SLICE ? 1 : Min((int) (size / MIN_SLICE), most_slices(self));
	size_t share = TYPEALIGN(4, size / count);

	open_converters(self, count);
	reserve_room(self, size * GROWTH + (size_t) count * STREAM_MIN_ROOM);
	for (int i = 0; i < count; i++)
	{
		DecoderSlice *slice = &self->slices[i];

		slice->in = i == 0 ? begin : slice[-1].in_end;
		slice->in_end = i + 1 < count ? next_boundary(self, begin + share * (i + 1), begin + size)
									  : begin + size;
		slice->text = slice->out = i == 0 ? self->room : slice[-1].out_end;
		slice->out_end = slice->out + (slice->in_end - slice->in) * GROWTH + STREAM_MIN_ROOM;
	}
	tasks_run(decode_slice, self, count);

	const DecoderSlice *last = self->slices;

	while (last + 1 < self->slices + count && last->in == last->in_end)
		last++;
	self->from->next = last->in;
	self->next_slice = 0;
	self->ready_count = (int) (last + 1 - self->slices);
	return last->in > begin || last->out > last->text;
}

/* Some converters hold a letter back, in case an accent follows. */
static size_t
flush(Decoder *self, char *into, size_t room)
{
	char *out = into;

	iconv(self->slices[0].converter, NULL, NULL, &out, &room);
	return out - into;
}

static size_t
produce(Stream *stream, char *into, size_t room)
{
	Decoder *self = (Decoder *) stream;

	if (self->next_slice == self->ready_count)
	{
		size_t size = take_input(self, self->step);

		if (size > self->step / 2)
			self->step = Min(self->step * 2, most_slices(self) * MAX_SLICE);

		/* In an encoding with state, what looked like a ">" to pause at may be half a character. */
		if (!decode_round(self, size) &&
			!decode_round(self, Min(stream_pending(self->from), LONGEST_CHARACTER)))
		{
			finish(self);
			return flush(self, into, room);
		}
	}

	DecoderSlice *slice = &self->slices[self->next_slice];
	size_t size = Min((size_t) (slice->out - slice->text), room);

	memcpy(into, slice->text, size);
	slice->text += size;
	self->next_slice += slice->text == slice->out;
	return size;
}

static void
prepare(Decoder *self, const Encoding *kind)
{
	if (self->cleanup.func == NULL)
	{
		self->cleanup = (MemoryContextCallback){.func = close_converters, .arg = self};
		MemoryContextRegisterResetCallback(self->stream.context, &self->cleanup);
	}
	close_converters(self);
	self->kind = NULL;
	if (kind->iconv_name == NULL &&
		!OidIsValid(self->conversion = FindDefaultConversionProc(self->encoding, PG_UTF8)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("there is no conversion from encoding \"%s\" to \"UTF8\"", kind->name));
	self->kind = kind;
}

Stream *
decoder_begin(Decoder *self, Stream *from, int encoding)
{
	const Encoding *kind = encoding_get(encoding);

	self->from = from;
	self->encoding = encoding;
	self->step = FIRST_STEP;
	self->next_slice = self->ready_count = 0;

	/* A reset would not make iconv forget a byte order mark. */
	if (self->kind != kind || !kind->is_stateless)
		prepare(self, kind);
	stream_begin(&self->stream, kind->iconv_name != NULL ? produce : produce_by_postgres);
	return &self->stream;
}
