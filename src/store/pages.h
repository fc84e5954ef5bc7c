/* The page route: heap pages that the load fills itself, in shared buffers. */
#ifndef GPUXML_STORE_PAGES_H
#define GPUXML_STORE_PAGES_H

#include "store/extend.h"
#include "store/rows.h"

typedef struct PageWriter
{
	Relation rel;
	CommandId command;
	uint32 reserve;     /* what fillfactor keeps free on each page */
	uint32 round_pages; /* how many are locked at once */
	Extension extension;

	/* A page that has a row of this load, where the next row goes if it fits. */
	BlockNumber last_block;
	uint32 last_room;      /* its free bytes when last seen */
	bool last_is_recorded; /* the free space map may know it, with more room than it has */
} PageWriter;

/* Whether the table has emptied pages, which this route would leave unused. */
extern bool pages_are_half_empty(Relation rel);

extern void pages_init(PageWriter *writer, Relation rel, CommandId command);

/* How many of these tuples fill the last page and then `pages` new ones. */
extern uint32 pages_capacity(const PageWriter *writer, const uint32 *lengths, uint32 count,
							 uint32 pages);

/* Stores tuples that need no TOAST and fit a page, in order, and fills in their tids. */
extern void pages_write(PageWriter *writer, BufferAccessStrategy strategy, const Rows *rows);

/* Says that a row of this load went to `block` by other means. */
extern void pages_continue_at(PageWriter *writer, BlockNumber block);

/* Offers what is left of the last page to later inserts. */
extern void pages_finish(PageWriter *writer);

#endif
