/* What a zip or 7z archive holds, listed before any of it is read. */
#ifndef GPUXML_IO_ARCHIVE_DIRECTORY_H
#define GPUXML_IO_ARCHIVE_DIRECTORY_H

#include "io/archive/container.h"

typedef struct Listed
{
	Entry entry;

	/* A deflated zip member, from its local header to about its end. Otherwise it has no size. */
	Extent deflated;
} Listed;

typedef struct Directory
{
	Listed *items;
	int count;
	double text_size;
} Directory;

/* Takes a container to its end or its fault. `scratch` is a cursor for it to use. */
extern void directory_read(Directory *self, Container *container, Cursor *scratch);

/* What kind of office file a zip really is, for a message; or NULL. */
extern const char *directory_office_kind(const Directory *self);

#endif
