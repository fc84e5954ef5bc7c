/* Copies a stream to memory, or to a temporary file. */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "io/archive/seekable.h"

#define FIRST_SIZE ((size_t) 64 * 1024)
#define MAX_IN_MEMORY ((size_t) 16 * 1024 * 1024)
#define WRITE_SIZE ((size_t) 1024 * 1024)

/* Returns whether the stream ended within the limit. */
static bool
fill_memory(SeekableCopy *self, Stream *from, MemoryContext context)
{
	size_t size = 0;

	self->memory = MemoryContextAlloc(context, FIRST_SIZE);
	for (size_t room = FIRST_SIZE;; self->memory = repalloc(self->memory, room *= 4))
	{
		size += stream_read(from, self->memory + size, room - size);
		self->extent = (Extent){.bytes = self->memory, .size = (int64) size};
		if (size < room || room >= MAX_IN_MEMORY)
			return size < room;
	}
}

static void
write_all(File file, char *bytes, size_t size, int64 position)
{
	errno = 0;
	if (FileWrite(file, bytes, (int) size, position, PG_WAIT_EXTENSION) == (int) size)
		return;
	if (errno == 0)
		errno = ENOSPC;
	ereport(ERROR, errcode_for_file_access(),
			errmsg("could not write to file \"%s\": %m", FilePathName(file)));
}

/*
 * PostgreSQL's temporary file obeys temp_file_limit and temp_tablespaces. But an abort closes it
 * while tasks may be reading, so they get a descriptor of their own, which outlives its name.
 */
static void
fill_file(SeekableCopy *self, Stream *from)
{
	PrepareTempTablespaces();

	File file = OpenTemporaryFile(false);
	int64 size = 0;

	for (size_t count = self->extent.size; count > 0;
		 count = stream_read(from, self->memory, WRITE_SIZE))
	{
		CHECK_FOR_INTERRUPTS();
		write_all(file, self->memory, count, size);
		size += (int64) count;
	}
	seekable_release(self);
	self->extent =
		(Extent){.file = BasicOpenFile(FilePathName(file), O_RDONLY | O_CLOEXEC), .size = size};
	if (self->extent.file < 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\": %m", FilePathName(file)));
	self->has_file = true;
	ReserveExternalFD();
	FileClose(file);
}

void
seekable_fill(SeekableCopy *self, Stream *from, MemoryContext context)
{
	if (!fill_memory(self, from, context))
		fill_file(self, from);
}

void
seekable_release(SeekableCopy *self)
{
	if (self->memory != NULL)
		pfree(self->memory);
	if (self->has_file)
	{
		close(self->extent.file);
		ReleaseExternalFD();
	}
	*self = (SeekableCopy){0};
}
