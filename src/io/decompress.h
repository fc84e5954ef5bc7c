/* Compressed documents. */
#ifndef GPUXML_IO_DECOMPRESS_H
#define GPUXML_IO_DECOMPRESS_H

#include "io/stored.h"
#include "io/unpacker.h"

typedef struct Decompressor
{
	Stream stream;
	Stored *from;
	Codec codec;
	Unpacker *unpacker; /* made on first use */
	bool unpacking;     /* it has the codec and the file */
} Decompressor;

extern Stream *decompressor_begin(Decompressor *self, Stored *from, Compression compression);

/* Ends any work in the background, which must come before the file is closed. It raises no error.
 */
extern void decompressor_stop(Decompressor *self);

#endif
