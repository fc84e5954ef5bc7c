/* Threads that read one range of a file while the backend does something else. */
#ifndef GPUXML_IO_FILE_POOL_H
#define GPUXML_IO_FILE_POOL_H

#include "device/device.h"

typedef struct FilePool FilePool;

/* The threads run until file_pool_destroy(), which must come before their target is freed. */
extern FilePool *file_pool_create(const Run *run);
extern void file_pool_destroy(FilePool *pool);

/* Begins reading. The read before must be complete or cancelled. */
extern void file_pool_start(FilePool *pool, int file, int64 position, char *into, size_t size);

/*
 * Helps and waits until the first `size` bytes are there, and returns how many are. If that is
 * fewer, the read is over and errno says why, with 0 for the end of the file.
 */
extern size_t file_pool_wait(FilePool *pool, size_t size);

/* Returns once no thread uses the file or the target. It raises no error. */
extern void file_pool_cancel(FilePool *pool);

#endif
