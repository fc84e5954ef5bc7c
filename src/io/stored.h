/* A document's bytes as they are stored. */
#ifndef GPUXML_IO_STORED_H
#define GPUXML_IO_STORED_H

#include "io/file_pool.h"
#include "io/source.h"
#include "io/stream.h"

/* A read of a file that is shorter than this is not worth a thread. */
#define MIN_THREADED_READ ((size_t) 128 * 1024)

typedef struct Stored
{
	Stream stream;
	Run *run;
	Source *source;
	const char *name; /* of the file, or NULL */
	int file;         /* or -1 */
	int64 size;       /* of the file, when it was opened */
	int64 position;   /* of stream.end */
	FilePool *pool;   /* made on first use */
	size_t fetching;  /* bytes from `position` on that the pool was asked for */
} Stored;

/* Opens a document of the source, counted from 0, after closing the one before. */
extern Stream *stored_open(Stored *self, Source *source, int index);

/* Closes the file and stops the threads. It raises no error. */
extern void stored_release(Stored *self);

/* Bytes that are known to lie in the file beyond those pending. */
static inline int64
stored_unread(const Stored *self)
{
	return self->file < 0 || self->stream.finished ? 0 : Max(self->size - self->position, 0);
}

/*
 * Starts reading the next `size` of stored_unread() bytes in the background; nothing may be
 * pending. stored_await() returns how many of them are there, once at least `size` are or the
 * stream has failed. stored_end_fetch() then consumes the first `used` and forgets the rest.
 */
extern void stored_fetch(Stored *self, char *into, size_t size);
extern size_t stored_await(Stored *self, size_t size);
extern void stored_end_fetch(Stored *self, size_t used);

#endif
