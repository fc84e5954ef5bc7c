/*
 * Runs that are kept from one call to the next.
 *
 * A plan node cannot know that it will not be called again, and a plan may have a node for each of
 * a thousand partitions. So a run rests between calls, and those that have rested longest are ended
 * once together they hold too much.
 */
#ifndef GPUXML_DEVICE_REST_H
#define GPUXML_DEVICE_REST_H

#include "device/device.h"

/*
 * Makes *run a run on `device`: the one that is there, or a new one in a child of `parent`.
 * Returns whether it is new, in which case all that lived in the old one has gone.
 */
extern bool run_resume(Run **run, Device *device, MemoryContext parent);

/* Any later run_resume() of another run may end this one, and set *run to NULL. */
extern void run_rest(Run **run);

#endif
