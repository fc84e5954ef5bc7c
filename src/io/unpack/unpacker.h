/* Compressed data as a stream of text, unpacked on as many threads as it has use for. */
#ifndef GPUXML_IO_UNPACK_UNPACKER_H
#define GPUXML_IO_UNPACK_UNPACKER_H

#include "io/stream.h"
#include "io/unpack/codec.h"

typedef struct Unpacker Unpacker;

/* It serves any number of documents in turn, and unpacks enough ahead to fill a batch. */
extern Unpacker *unpacker_create(MemoryContext context, size_t batch_size);

/* Tasks read the extent until unpacker_stop(). They never touch `from`, or what it points to. */
extern Stream *unpacker_read_extent(Unpacker *self, const Codec *codec, const Extent *extent);
extern Stream *unpacker_read_stream(Unpacker *self, const Codec *codec, Stream *from);

/* Compressed bytes used so far. */
extern int64 unpacker_progress(const Unpacker *self);

/* It raises no error. */
extern void unpacker_stop(Unpacker *self);

#endif
