/* A temporary file that is only appended to, and is read at any offset. */
#ifndef GPUXML_STORE_INDEX_SPILL_H
#define GPUXML_STORE_INDEX_SPILL_H

#include "storage/fd.h"

/* It starts as zeroes, and the file is made by the first write. */
typedef struct Spill
{
	File file;
	off_t size;
} Spill;

/* Returns the offset of the bytes. */
extern off_t spill_write(Spill *spill, const char *data, size_t size);
extern void spill_read(const Spill *spill, off_t offset, char *into, size_t size);

/* Deletes the file. The spill may be written again. */
extern void spill_close(Spill *spill);

#endif
