/*
 * Tasks that open, read and unpack small documents whole, ahead of their turn.
 *
 * A task leaves alone whatever is large or gives any trouble. The backend then reads that in the
 * ordinary way, so faults are reported in one place.
 */
#ifndef GPUXML_IO_UNPACK_PREFETCH_H
#define GPUXML_IO_UNPACK_PREFETCH_H

#include "io/unpack/codec.h"

/*
 * One of `path`, `value` and `extent` is set. The first two are copied, the last is read in place.
 */
typedef struct PrefetchItem
{
	const char *path;
	const char *value;
	Extent extent;
	int64 size;         /* as stored */
	const Codec *codec; /* or NULL to tell by the content */
} PrefetchItem;

/* Fills in an item, or returns false if there is nothing to gain from it. */
typedef bool PrefetchDescriber(void *argument, int index, PrefetchItem *item);

typedef struct Prefetched
{
	const char *bytes;
	size_t size;
	bool was_packed;
} Prefetched;

typedef struct Prefetcher Prefetcher;

/* Deleting the context stops it. */
extern Prefetcher *prefetcher_create(MemoryContext context);
extern void prefetcher_start(Prefetcher *self, PrefetchDescriber *describe, void *argument,
							 int count);

/*
 * Waits for an item, and returns false if it was left alone. It is valid until a later one's turn.
 */
extern bool prefetcher_take(Prefetcher *self, int index, Prefetched *into);

/* It raises no error. */
extern void prefetcher_stop(Prefetcher *self);

#endif
