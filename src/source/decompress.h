/* Compressed documents. */
#ifndef GPUXML_SOURCE_DECOMPRESS_H
#define GPUXML_SOURCE_DECOMPRESS_H

#include "source/stored.h"
#include "source/unpacker.h"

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
