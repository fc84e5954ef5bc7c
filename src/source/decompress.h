/* Compressed documents. */
#ifndef GPUXML_SOURCE_DECOMPRESS_H
#define GPUXML_SOURCE_DECOMPRESS_H

#include "source/stream.h"

#define COMPRESSION_MAGIC_SIZE 10

typedef enum Compression
{
	COMPRESSION_NONE,
	COMPRESSION_GZIP,
	COMPRESSION_ZSTD,

	/* Recognised only to be refused by name. */
	COMPRESSION_ZIP,
	COMPRESSION_BZIP2,
	COMPRESSION_XZ,
	COMPRESSION_7Z
} Compression;

typedef struct Decompressor
{
	Stream stream;
	Stream *from;
	bool between_members;
	struct z_stream_s *gzip;
	struct ZSTD_DCtx_s *zstd;
} Decompressor;

extern Compression compression_of(const char *bytes, size_t size);
extern Stream *decompressor_begin(Decompressor *self, Stream *from, Compression compression);

/* Gives back the libraries' memory. It raises no error. */
extern void decompressor_release(Decompressor *self);

#endif
