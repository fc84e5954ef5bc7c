/*
 * Documents that were in a window already, and have to come again.
 *
 * When the input goes back to filter the rest of one document, those after it in the window cannot
 * be read a second time, since they may have come from a stream. They are kept here instead.
 */
#ifndef GPUXML_IO_REPLAY_H
#define GPUXML_IO_REPLAY_H

#include "io/document.h"
#include "io/window.h"

typedef struct Replay
{
	MemoryContext context; /* NULL until it is needed */
	List *parts;           /* the last comes first */
} Replay;

/*
 * Takes back all of a slot's text from `at` on. `open` is the document of its last part. Returns
 * the document that gives the rest of the part that holds `at`, through the filter.
 */
extern Document *replay_rewind(Replay *self, const Slot *slot, uint32 at, Document *open);

/* Adds the next of the later parts to a slot, with no text yet, and returns its document. */
extern Document *replay_open(Replay *self, Slot *slot);

extern void replay_clear(Replay *self);

#endif
