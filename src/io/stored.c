/* Streams of values, files, large objects and callbacks. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/fd.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "io/stored.h"

#define LARGE_OBJECT_STEP ((size_t) 256 * 1024)

/* With errno at 0, the file ended too soon. */
static void
fail(Stored *self, const char *action)
{
	int sqlstate = errno == ENOENT                     ? ERRCODE_UNDEFINED_FILE
				   : errno == EACCES || errno == EPERM ? ERRCODE_INSUFFICIENT_PRIVILEGE
													   : ERRCODE_IO_ERROR;
	const char *reason = errno == 0 ? "it shrank while being read" : strerror(errno);

	stream_fail(&self->stream, sqlstate, "could not %s file \"%s\": %s", action, self->name, reason)
		->of_system = true;
}

void
stored_fetch(Stored *self, char *into, size_t size)
{
	if (self->pool == NULL)
		self->pool = file_pool_create(self->run);
	file_pool_start(self->pool, self->file, self->position, into, size);
	self->fetching = size;
}

size_t
stored_await(Stored *self, size_t size)
{
	size_t ready = file_pool_wait(self->pool, size);

	if (ready < size)
		fail(self, "read");
	return ready;
}

void
stored_end_fetch(Stored *self, size_t used)
{
	if (self->fetching > 0)
		file_pool_cancel(self->pool);
	self->fetching = 0;
	self->position += used;
}

static size_t
produce_file(Stream *stream, char *into, size_t room)
{
	Stored *self = (Stored *) stream;
	size_t known = Min((int64) room, stored_unread(self));

	if (known >= 4 * MIN_THREADED_READ)
	{
		stored_fetch(self, into, known);
		known = stored_await(self, known);
		stored_end_fetch(self, known);
		return known;
	}

	ssize_t count = pread(self->file, into, room, self->position);

	if (count > 0)
	{
		self->position += count;
		return count;
	}
	if (count == 0)
		errno = 0;
	if (count == 0 && known == 0)
		stream->finished = true;
	else if (errno != EINTR)
		fail(self, "read");
	return 0;
}

/* lo_get() leaves nothing open, which suits a reader that outlives subtransactions. */
static size_t
produce_large_object(Stream *stream, char *into, size_t room)
{
	Stored *self = (Stored *) stream;
	bytea *fragment = DatumGetByteaP(DirectFunctionCall3(
		be_lo_get_fragment, ObjectIdGetDatum(self->source->large_object),
		Int64GetDatum(self->position), Int32GetDatum(Min(room, LARGE_OBJECT_STEP))));
	size_t count = VARSIZE(fragment) - VARHDRSZ;

	memcpy(into, VARDATA(fragment), count);
	pfree(fragment);
	self->position += count;
	stream->finished = count == 0;
	return count;
}

static size_t
produce_callback(Stream *stream, char *into, size_t room)
{
	Stored *self = (Stored *) stream;
	Source *source = self->source;
	size_t count = source->read != NULL ? source->read(source->argument, into, room) : 0;

	self->position += count;
	stream->finished = count == 0;
	return count;
}

static void
close_file(Stored *self)
{
	if (self->file < 0)
		return;
	stored_end_fetch(self, 0);
	close(self->file);
	ReleaseExternalFD();
	self->file = -1;
}

/*
 * An abort closes PostgreSQL's transient files while the threads may still be reading, so the
 * descriptor is our own. O_NONBLOCK guards against a pipe that has taken the file's place.
 */
static void
open_file(Stored *self, const SourceFile *file)
{
	struct stat status;

	self->name = file->name;
	stream_begin(&self->stream, produce_file);
	self->file = BasicOpenFile(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (self->file >= 0)
		ReserveExternalFD();
	if (self->file < 0 || fstat(self->file, &status) != 0)
		fail(self, "open");
	else
		self->size = status.st_size;
}

static void
offer(Stored *self, const char *bytes, size_t size)
{
	self->stream.next = bytes;
	self->stream.end = bytes + size;
	self->position = size;
}

Stream *
stored_open(Stored *self, Source *source, int index)
{
	Stream *stream = &self->stream;

	close_file(self);
	self->source = source;
	self->name = NULL;
	self->position = 0;
	stream_begin(stream, NULL);
	switch (source->kind)
	{
		case SOURCE_VALUE:
			offer(self, source->bytes, source->byte_count);
			stream->finished = true;
			break;
		case SOURCE_ARRAY:
			offer(self, VARDATA_ANY(DatumGetPointer(source->elements[index])),
				  VARSIZE_ANY_EXHDR(DatumGetPointer(source->elements[index])));
			stream->finished = true;
			break;
		case SOURCE_FILES:
			open_file(self, &source->files[index]);
			break;
		case SOURCE_LARGE_OBJECT:
			stream->produce = produce_large_object;
			break;
		case SOURCE_CALLBACK:
			stream->produce = produce_callback;
			if (source->bytes != NULL)
				offer(self, source->bytes, source->byte_count);
			break;
	}
	return stream;
}

void
stored_release(Stored *self)
{
	close_file(self);
	if (self->pool != NULL)
		file_pool_destroy(self->pool);
	self->pool = NULL;
}
