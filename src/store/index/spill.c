/* A temporary file. A BufFile would make a system call for every 8 kB. */
#include "postgres.h"

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "utils/wait_event.h"

#include "store/index/spill.h"

/* A cancel is looked for after each write of this many bytes. */
#define WRITE_SIZE ((size_t) 1024 * 1024)

off_t
spill_write(Spill *spill, const char *data, size_t size)
{
	off_t begin = spill->size;

	Assert(size > 0);
	if (spill->size == 0)
	{
		PrepareTempTablespaces();
		spill->file = OpenTemporaryFile(false);
	}
	while (size > 0)
	{
		ssize_t written =
			FileWrite(spill->file, unconstify(char *, data), (int) Min(size, WRITE_SIZE),
					  spill->size, WAIT_EVENT_BUFFILE_WRITE);

		if (written <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not write to file \"%s\": %m", FilePathName(spill->file)));
		data += written;
		size -= written;
		spill->size += written;
		CHECK_FOR_INTERRUPTS();
	}
	return begin;
}

void
spill_read(const Spill *spill, off_t offset, char *into, size_t size)
{
	Assert(offset + (off_t) size <= spill->size);
	while (size > 0)
	{
		ssize_t got = FileRead(spill->file, into, (int) size, offset, WAIT_EVENT_BUFFILE_READ);

		if (got == 0)
			errno = EIO;
		if (got <= 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not read file \"%s\": %m", FilePathName(spill->file)));
		into += got;
		size -= got;
		offset += got;
	}
}

void
spill_close(Spill *spill)
{
	if (spill->size > 0)
		FileClose(spill->file);
	spill->size = 0;
}
