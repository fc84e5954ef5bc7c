/* Streams of values, files, large objects and callbacks. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "io/stored.h"

#define LARGE_OBJECT_STEP ((size_t) 256 * 1024)
#define MIN_FETCH_TASK_SIZE ((size_t) 256 * 1024)
#define MAX_READERS 12
#define MAX_CPU_READERS 4
#define LEASE_POLL_MS 10

void
stored_init(Stored *self, Run *run)
{
	self->run = run;
	self->file = -1;
	self->stream.context = run->context;
}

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

static void
fetch_piece(void *argument, uint32 task)
{
	Stored *self = argument;
	Fetch *fetch = &self->fetch;
	size_t at = task * fetch->task_size;
	size_t end = Min(at + fetch->task_size, self->fetching);
	ssize_t count = 1;

	while (at < end && (count > 0 || (count < 0 && errno == EINTR)))
	{
		count = pread(self->file, fetch->into + at, end - at, self->position + (int64) at);
		at += Max(count, 0);
	}
	fetch->errors[task] = at == end ? -1 : count == 0 ? 0 : errno;
}

/* The backend is one of them. A device that computes on the CPU needs most cores for that. */
static int
readers_for(const Run *run)
{
	return 1 + (run->type == DEVICE_GPU ? MAX_READERS
										: Min((task_pool_size() + 2) / 4, MAX_CPU_READERS));
}

static uint32
tasks_for(const Fetch *fetch, size_t size)
{
	return (size + fetch->task_size - 1) / fetch->task_size;
}

void
stored_fetch(Stored *self, char *into, size_t size)
{
	Fetch *fetch = &self->fetch;

	if (fetch->job == NULL)
		fetch->job = job_create(self->run->context);
	fetch->into = into;
	fetch->task_size = TYPEALIGN(MIN_FETCH_TASK_SIZE, (size - 1) / MAX_FETCH_TASKS + 1);
	self->fetching = size;
	job_start(fetch->job, fetch_piece, self, tasks_for(fetch, size), readers_for(self->run));
}

size_t
stored_await(Stored *self, size_t size)
{
	Fetch *fetch = &self->fetch;
	uint32 done = job_wait(fetch->job, tasks_for(fetch, size));
	uint32 good = 0;

	while (good < done && fetch->errors[good] < 0)
		good++;

	size_t ready = Min(good * fetch->task_size, self->fetching);

	if (ready < size)
	{
		errno = fetch->errors[good];
		fail(self, "read");
	}
	return ready;
}

void
stored_end_fetch(Stored *self, size_t used)
{
	if (self->fetching > 0)
		job_cancel(self->fetch.job);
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

	self->size = self->position += (int64) count;
	stream->finished = count == 0;
	return count;
}

void
stored_close(Stored *self)
{
	if (self->file < 0)
		return;
	stored_end_fetch(self, 0);
	close(self->file);
	ReleaseExternalFD();
	self->file = -1;
}

/*
 * O_NONBLOCK guards against a pipe that has taken the file's place. If a file server holds a lease,
 * it also makes open() fail at once after asking for the file back, so the waiting is done here.
 */
static int
open_when_free(const char *path)
{
	for (;;)
	{
		int file = BasicOpenFile(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

		if (file >= 0 || (errno != EWOULDBLOCK && errno != EINTR))
			return file;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, LEASE_POLL_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

/* An abort closes PostgreSQL's transient files while tasks still read, so this one is our own. */
static void
open_file(Stored *self, const SourceFile *file)
{
	struct stat status;

	self->name = file->name;
	stream_begin(&self->stream, produce_file);
	self->file = open_when_free(file->path);
	if (self->file >= 0)
		ReserveExternalFD();
	if (self->file < 0 || fstat(self->file, &status) != 0)
		fail(self, "open");
	else if (!S_ISREG(status.st_mode))
		stream_fail(&self->stream, ERRCODE_WRONG_OBJECT_TYPE, "\"%s\" is not a regular file",
					self->name)
			->of_system = true;
	else
		self->size = status.st_size;
}

static void
offer(Stored *self, const char *bytes, size_t size)
{
	self->stream.next = bytes;
	self->stream.end = bytes + size;
	self->size = self->position = (int64) size;
}

Stream *
stored_open(Stored *self, Source *source, int index)
{
	Stream *stream = &self->stream;

	stored_close(self);
	self->source = source;
	self->name = NULL;
	self->size = self->position = 0;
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
			self->size = source->size;
			break;
		case SOURCE_CALLBACK:
			stream->produce = produce_callback;
			if (source->bytes != NULL)
				offer(self, source->bytes, source->byte_count);
			break;
	}
	return stream;
}

Stream *
stored_open_copy(Stored *self, Source *source, int index, const char *bytes, size_t size)
{
	bool is_file = source->kind == SOURCE_FILES;

	stored_close(self);
	stream_begin(&self->stream, NULL);
	self->stream.finished = true;
	offer(self, bytes, size);
	self->source = source;
	self->name = is_file ? source->files[index].name : NULL;
	self->size = is_file ? source->files[index].size
						 : (int64) VARSIZE_ANY_EXHDR(DatumGetPointer(source->elements[index]));
	return &self->stream;
}
