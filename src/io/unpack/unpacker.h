/* Compressed data as a stream of text, unpacked on as many threads as it has use for. */
#ifndef GPUXML_IO_UNPACK_UNPACKER_H
#define GPUXML_IO_UNPACK_UNPACKER_H

#include "device/device.h"
#include "io/stream.h"
#include "io/unpack/codec.h"

typedef struct Unpacker Unpacker;

/* It lives in run->context, and serves any number of documents, one after another. */
extern Unpacker *unpacker_create(const Run *run);

/* Tasks read the extent until unpacker_stop(). They never touch `from`, or what it points to. */
extern Stream *unpacker_read_extent(Unpacker *self, const Codec *codec, const Extent *extent);
extern Stream *unpacker_read_stream(Unpacker *self, const Codec *codec, Stream *from);

/* Compressed bytes used so far. */
extern int64 unpacker_progress(const Unpacker *self);

/* It raises no error. */
extern void unpacker_stop(Unpacker *self);

#endif
