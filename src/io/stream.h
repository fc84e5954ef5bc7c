/*
 * One stage of a document's way from storage to text. Each stage pulls from the one before it.
 *
 * Bad data does not raise an error here: the stream ends just before it and keeps a Problem, so
 * that whatever is wrong earlier in the file is found first.
 */
#ifndef GPUXML_IO_STREAM_H
#define GPUXML_IO_STREAM_H

#include "base/problem.h"

/* produce() is always given this much room, so it never has to split a character. */
#define STREAM_MIN_ROOM 256

typedef struct Stream Stream;

struct Stream
{
	const char *next; /* bytes that were produced and not yet consumed */
	const char *end;
	bool finished;  /* nothing follows `end` */
	Problem *fault; /* why it finished, if not at the proper end */

	/* Returns some bytes, or sets `finished`, or both. */
	size_t (*produce)(Stream *stream, char *into, size_t room);

	MemoryContext context;
	char *storage; /* kept from one document to the next */
	size_t capacity;
};

static inline void
stream_begin(Stream *stream, size_t (*produce)(Stream *, char *, size_t))
{
	stream->next = stream->end = "";
	stream->finished = false;
	stream->fault = NULL;
	stream->produce = produce;
}

static inline size_t
stream_pending(const Stream *stream)
{
	return stream->end - stream->next;
}

extern size_t stream_gather(Stream *stream, size_t size);

/* Makes at least `size` bytes pending, or all that are left. Returns how many are pending. */
static inline size_t
stream_peek(Stream *stream, size_t size)
{
	size_t pending = stream_pending(stream);

	return pending >= size || stream->finished ? pending : stream_gather(stream, size);
}

/* The same, but it owns up to no more than `most`. */
static inline size_t
stream_peek_some(Stream *stream, size_t size, size_t most)
{
	size_t pending = stream_peek(stream, size);

	return Min(pending, most);
}

/* Whether the bytes that follow begin with a string literal. */
#define STREAM_STARTS_WITH(stream, literal)                                                        \
	(stream_peek(stream, sizeof(literal) - 1) >= sizeof(literal) - 1 &&                            \
	 memcmp((stream)->next, literal, sizeof(literal) - 1) == 0)

/* Consumes `size` bytes, or all that are left. */
extern size_t stream_read(Stream *stream, char *into, size_t size);

/* Puts a copy of `bytes` in front of what is pending. */
extern void stream_unread(Stream *stream, const char *bytes, size_t size);

/* Finishes the stream with a fault in the data. */
extern Problem *stream_fail(Stream *stream, int sqlstate, const char *format, ...)
	pg_attribute_printf(3, 4);

/* Finishes the stream as `from` did. */
static inline void
stream_finish_like(Stream *stream, const Stream *from)
{
	stream->finished = true;
	stream->fault = from->fault;
}

#endif
