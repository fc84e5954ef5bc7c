/* The WAL records of the page route. Log inside the critical section that changed the pages. */
#ifndef GPUXML_STORE_PAGE_LOG_H
#define GPUXML_STORE_PAGE_LOG_H

#include "storage/buf.h"
#include "storage/off.h"
#include "utils/relcache.h"

/* Whether a table's new pages are best logged as images. */
extern bool page_images_suit(Relation rel);

extern void log_page_images(const Buffer *buffers, uint32 count);

/*
 * Logs a page's tuples from `first` on, as heap_multi_insert() does. `is_last` ends a group of rows
 * whose TOAST chunks were all logged just before it.
 */
extern void log_page_tuples(Relation rel, Buffer buffer, OffsetNumber first, bool is_last);

#endif
