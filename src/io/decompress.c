/*
 * A compressed document as a stream.
 *
 * A large file goes to an unpacker first. That stops at anything out of the ordinary, the end of
 * the file included, and the backend goes on from there; so faults are dealt with only here.
 */
#include "postgres.h"

#include "base/task_pool.h"
#include "io/decompress.h"

/* The most that one call takes in or gives out, which keeps it short enough to be cancelled. */
#define STEP ((size_t) 1024 * 1024)

static void
fail_like_codec(Decompressor *self)
{
	const Codec *codec = &self->codec;

	if (codec->out_of_memory)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed while decompressing."));
	stream_fail(&self->stream, ERRCODE_DATA_EXCEPTION, "%s data cannot be read: %s",
				compression_name(codec->compression), codec->damage);
}

static size_t
produce(Stream *stream, char *into, size_t room)
{
	Decompressor *self = (Decompressor *) stream;
	Stream *from = &self->from->stream;
	Codec *codec = &self->codec;

	if (self->unpacking)
	{
		size_t count = unpacker_take(self->unpacker, into, Min(room, STEP), &self->from->position);

		if (count > 0)
			return count;
		decompressor_stop(self);
	}
	if (codec_failed(codec))
	{
		fail_like_codec(self);
		return 0;
	}

	size_t available = stream_peek_some(from, 1, STEP);
	size_t count = codec_step(codec, &from->next, available, into, Min(room, STEP));

	if (available > 0 || count > 0 || codec_failed(codec))
		return count;
	if (codec->between_members || from->fault != NULL)
		stream_finish_like(stream, from);
	else
		stream_fail(stream, ERRCODE_DATA_EXCEPTION, "%s data is truncated",
					compression_name(codec->compression));
	return 0;
}

static void
start_unpacker(Decompressor *self)
{
	Stored *from = self->from;

	if (self->unpacker == NULL)
		self->unpacker = unpacker_create(from->run);

	/* What is pending will be read again. */
	from->position -= (int64) stream_pending(&from->stream);
	from->stream.next = from->stream.end;
	self->unpacking = unpacker_start(self->unpacker, &self->codec, from->file, from->position);
}

Stream *
decompressor_begin(Decompressor *self, Stored *from, Compression compression)
{
	self->from = from;
	stream_begin(&self->stream, produce);
	if (compression != COMPRESSION_GZIP && compression != COMPRESSION_ZSTD)
	{
		Problem *fault = stream_fail(&self->stream, ERRCODE_FEATURE_NOT_SUPPORTED,
									 "%s archives cannot be read", compression_name(compression));

		fault->hint = "Unpack it first, or compress it with gzip or zstd.";
		fault->of_system = true;
		return &self->stream;
	}
	codec_begin(&self->codec, compression);
	if (stored_unread(from) >= (int64) MIN_THREADED_READ && task_pool_size() > 1)
		start_unpacker(self);
	return &self->stream;
}

void
decompressor_stop(Decompressor *self)
{
	if (self->unpacking)
		unpacker_stop(self->unpacker);
	self->unpacking = false;
}
