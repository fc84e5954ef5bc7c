/* gzip and zstd, a step at a time. A step calls nothing of PostgreSQL's, so any thread may take it.
 */
#ifndef GPUXML_IO_CODEC_H
#define GPUXML_IO_CODEC_H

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

typedef struct Codec
{
	Compression compression;
	bool between_members;
	const char *damage; /* what the library found wrong; no step may follow */
	bool out_of_memory; /* likewise */
	struct z_stream_s *gzip;
	struct ZSTD_DCtx_s *zstd;
} Codec;

extern Compression compression_of(const char *bytes, size_t size);
extern const char *compression_name(Compression compression);

/* Readies a codec, which is zeroed or was used before, for gzip or zstd. */
extern void codec_begin(Codec *self, Compression compression);

/* Takes bytes from *next on, of which there may be none, and returns how many it gave. */
extern size_t codec_step(Codec *self, const char **next, size_t available, char *into, size_t room);

/* Gives back the libraries' memory. */
extern void codec_release(Codec *self);

static inline bool
codec_failed(const Codec *self)
{
	return self->damage != NULL || self->out_of_memory;
}

#endif
