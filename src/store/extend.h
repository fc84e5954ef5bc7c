/* Adding empty pages to a table, several at a time. */
#ifndef GPUXML_STORE_EXTEND_H
#define GPUXML_STORE_EXTEND_H

#include "miscadmin.h"
#include "storage/buf.h"
#include "utils/relcache.h"

#define BUFFERS_PER_PIN 256

/* One load's memory of how it has extended a table. It starts as zeroes. */
typedef struct Extension
{
	BlockNumber added;
	BlockNumber reserved_begin; /* blocks whose disk space is assured */
	BlockNumber reserved_end;
	bool cannot_reserve;
} Extension;

/* How many pages to add at once. That many are pinned, and the server may have few buffers. */
static inline uint32
extension_size(uint32 wanted)
{
	return Min(wanted, (uint32) NBuffers / BUFFERS_PER_PIN + 1);
}

/* Pins and locks up to `count` new pages, in ascending order, and says how many. It may be none. */
extern uint32 extend_table(Extension *extension, Relation rel, BufferAccessStrategy strategy,
						   Buffer *buffers, uint32 count);

#endif
