/* A document's bytes as they are stored. */
#ifndef GPUXML_IO_STORED_H
#define GPUXML_IO_STORED_H

#include "base/task_pool.h"
#include "io/source.h"
#include "io/stream.h"

/* A read of a file that is shorter than this is not worth a thread. */
#define MIN_THREADED_READ ((size_t) 128 * 1024)

#define MAX_FETCH_TASKS 64

/* A range of a file that tasks are reading: one thread copies far less than a GPU takes in. */
typedef struct Fetch
{
	Job *job; /* made on first use */
	char *into;
	size_t task_size;
	int errors[MAX_FETCH_TASKS]; /* each task's errno, with 0 for the end of the file; or -1 */
} Fetch;

typedef struct Stored
{
	Stream stream;
	Run *run;
	Source *source;
	const char *name; /* of the file, or NULL */
	int file;         /* or -1 */
	int64 size;       /* as stored, when it was opened; of a callback, so far */
	int64 position;   /* of stream.end */
	Fetch fetch;
	size_t fetching; /* bytes from `position` on that the tasks were asked for */
} Stored;

extern void stored_init(Stored *self, Run *run);

/* Opens an item of the source, counted from 0, after closing the one before. */
extern Stream *stored_open(Stored *self, Source *source, int index);

/* The same for an item that has been read already, and perhaps unpacked. */
extern Stream *stored_open_copy(Stored *self, Source *source, int index, const char *bytes,
								size_t size);

/* Closes the file and ends the tasks. It raises no error. */
extern void stored_close(Stored *self);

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
