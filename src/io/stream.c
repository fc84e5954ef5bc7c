/* Buffering between the stages that a document passes through. */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"

#include "io/stream.h"

#define READ_AHEAD ((size_t) 32 * 1024)
#define BYTES_BETWEEN_CHECKS ((size_t) 8 * 1024 * 1024)

/* Moves the pending bytes to the start of storage that holds at least `size` bytes. */
static void
make_room(Stream *stream, size_t size)
{
	size_t pending = stream_pending(stream);
	char *old = stream->storage;

	if (size > stream->capacity)
	{
		stream->storage = MemoryContextAllocHuge(stream->context, size);
		stream->capacity = size;
	}
	memmove(stream->storage, stream->next, pending);
	if (old != NULL && old != stream->storage)
		pfree(old);
	stream->next = stream->storage;
	stream->end = stream->storage + pending;
}

size_t
stream_gather(Stream *stream, size_t size)
{
	make_room(stream, Max(size, READ_AHEAD) + STREAM_MIN_ROOM);
	while (stream_pending(stream) < size && !stream->finished)
	{
		size_t pending = stream_pending(stream);

		CHECK_FOR_INTERRUPTS();
		stream->end += stream->produce(stream, stream->storage + pending,
									   Max(size, READ_AHEAD) + STREAM_MIN_ROOM - pending);
	}
	return stream_pending(stream);
}

size_t
stream_read(Stream *stream, char *into, size_t size)
{
	size_t done = 0;

	for (;;)
	{
		size_t count = Min(stream_pending(stream), Min(size - done, BYTES_BETWEEN_CHECKS));

		memcpy(into + done, stream->next, count);
		stream->next += count;
		done += count;
		if (done == size || (stream->finished && stream_pending(stream) == 0))
			return done;

		CHECK_FOR_INTERRUPTS();
		if (stream_pending(stream) > 0)
			continue;
		if (size - done >= STREAM_MIN_ROOM)
			done += stream->produce(stream, into + done, size - done);
		else
			stream_gather(stream, size - done);
	}
}

void
stream_unread(Stream *stream, const char *bytes, size_t size)
{
	size_t pending = stream_pending(stream);

	make_room(stream, size + pending + 1);
	memmove(stream->storage + size, stream->storage, pending);
	memcpy(stream->storage, bytes, size);
	stream->end += size;
}

Problem *
stream_fail(Stream *stream, int sqlstate, const char *format, ...)
{
	int saved_errno = errno;
	MemoryContext caller = MemoryContextSwitchTo(stream->context);
	StringInfoData message;

	initStringInfo(&message);
	for (int needed = 1; needed > 0;)
	{
		va_list arguments;

		enlargeStringInfo(&message, needed);
		errno = saved_errno;
		va_start(arguments, format);
		needed = appendStringInfoVA(&message, format, arguments);
		va_end(arguments);
	}
	stream->finished = true;
	stream->fault = problem_create(sqlstate, message.data);
	MemoryContextSwitchTo(caller);
	return stream->fault;
}
