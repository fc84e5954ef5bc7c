/* One pass through a tar, zip or 7z archive, by libarchive. */
#ifndef GPUXML_IO_ARCHIVE_CONTAINER_H
#define GPUXML_IO_ARCHIVE_CONTAINER_H

#include "io/stream.h"
#include "io/unpack/extent.h"

/* Enough to tell any of them by: a tar's first header. */
#define CONTAINER_MAGIC_SIZE 512

typedef enum ContainerKind
{
	CONTAINER_NONE,
	CONTAINER_TAR,
	CONTAINER_ZIP,
	CONTAINER_7Z
} ContainerKind;

typedef struct Entry
{
	const char *name; /* in the database encoding, without a leading "./" */
	bool is_file;
	bool is_hard_link;
	bool is_encrypted;
	int64 size;
	int64 data_offset; /* in a zip */
} Entry;

typedef struct Container
{
	Stream stream; /* the latest entry's data; it also takes the faults between entries */
	ContainerKind kind;
	struct archive *archive;
	Stream *from;  /* for a tar */
	Cursor cursor; /* for the others */
	int64 position;
	int64 padding_from;  /* all of a tar that was read from here on is zeros */
	bool watches_memory; /* for its owner to set, if there is enough text for a large dictionary
						  */
	bool is_first_read;
} Container;

extern ContainerKind container_kind_of(const char *bytes, size_t size);
extern const char *container_name(ContainerKind kind);

/* Its stream needs a context. */
extern void container_open_tar(Container *self, Stream *from);
extern void container_open(Container *self, ContainerKind kind, const Extent *extent);

/*
 * Moves to the next entry, whose name is made in the current memory context. Returns false at the
 * end of the archive, or at a fault, which the stream then has.
 */
extern bool container_next(Container *self, Entry *entry);

/* It raises no error. */
extern void container_close(Container *self);

#endif
