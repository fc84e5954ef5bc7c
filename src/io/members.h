/* The documents of a source, one after another, as unpacked bytes. */
#ifndef GPUXML_IO_MEMBERS_H
#define GPUXML_IO_MEMBERS_H

#include "io/stored.h"

typedef struct Member
{
	Stream *stream;
	int64 number;     /* as in Part.document */
	const char *file; /* as in Part; these last until the next members_start() */
	const char *name;
} Member;

typedef struct Members Members;

/* It lives in run->context, and can read any number of sources. */
extern Members *members_create(Run *run, const InputOptions *options);
extern void members_start(Members *self, Source *source);

/*
 * Leaves the document before, whether or not it was read, and opens the next. Returns NULL if there
 * is none. A fault between documents comes as a document whose stream has failed.
 */
extern const Member *members_next(Members *self);

/* The open item of the source. Its stream is the member's, unless it is packed. */
extern Stored *members_stored(Members *self);

/* Stored bytes consumed so far. */
extern int64 members_progress(const Members *self);

/* Ends all tasks and closes all files. It raises no error. */
extern void members_stop(Members *self);

#endif
