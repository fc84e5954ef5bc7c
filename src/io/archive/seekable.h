/* A copy of a stream that can be read in any order: zip and 7z have their directory at the end. */
#ifndef GPUXML_IO_ARCHIVE_SEEKABLE_H
#define GPUXML_IO_ARCHIVE_SEEKABLE_H

#include "io/stream.h"
#include "io/unpack/extent.h"

typedef struct SeekableCopy
{
	Extent extent;
	char *memory;
	bool has_file;
} SeekableCopy;

/* Reads the stream to its end or its fault. A small one stays in memory, in `context`. */
extern void seekable_fill(SeekableCopy *self, Stream *from, MemoryContext context);

/* It raises no error. */
extern void seekable_release(SeekableCopy *self);

#endif
