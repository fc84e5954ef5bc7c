/* gzip and zstd. Both may hold any number of members, one after another. */
#include "postgres.h"

#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "io/codec.h"

/* Added to zlib's window bits, this asks for a gzip header and trailer. */
#define GZIP_WRAPPER 16

static const char *const compression_names[] = {
	[COMPRESSION_GZIP] = "gzip",   [COMPRESSION_ZSTD] = "zstd", [COMPRESSION_ZIP] = "zip",
	[COMPRESSION_BZIP2] = "bzip2", [COMPRESSION_XZ] = "xz",     [COMPRESSION_7Z] = "7z",
};

#define HAS_AT(offset, magic)                                                                      \
	(size >= (offset) + sizeof(magic) - 1 &&                                                       \
	 memcmp(bytes + (offset), magic, sizeof(magic) - 1) == 0)

Compression
compression_of(const char *bytes, size_t size)
{
	if (HAS_AT(0, "\x1F\x8B"))
		return COMPRESSION_GZIP;
	/* The second is a skippable frame, with which pzstd begins. */
	if (HAS_AT(0, "\x28\xB5\x2F\xFD") || (HAS_AT(1, "\x2A\x4D\x18") && (bytes[0] & 0xF0) == 0x50))
		return COMPRESSION_ZSTD;
	if (HAS_AT(0, "PK\x03\x04"))
		return COMPRESSION_ZIP;
	if (HAS_AT(0, "BZh") && HAS_AT(4, "1AY&SY"))
		return COMPRESSION_BZIP2;
	if (HAS_AT(0, "\xFD\x37zXZ"))
		return COMPRESSION_XZ;
	if (HAS_AT(0, "7z\xBC\xAF\x27\x1C"))
		return COMPRESSION_7Z;
	return COMPRESSION_NONE;
}

const char *
compression_name(Compression compression)
{
	return compression_names[compression];
}

void
codec_begin(Codec *self, Compression compression)
{
	self->compression = compression;
	self->between_members = true;
	self->damage = NULL;
	if (compression == COMPRESSION_GZIP && self->gzip == NULL)
	{
		self->gzip = calloc(1, sizeof(z_stream));
		if (self->gzip != NULL && inflateInit2(self->gzip, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
		{
			free(self->gzip);
			self->gzip = NULL;
		}
	}
	else if (compression == COMPRESSION_ZSTD && self->zstd == NULL)
		self->zstd = ZSTD_createDCtx();
	else if (compression == COMPRESSION_ZSTD)
		ZSTD_DCtx_reset(self->zstd, ZSTD_reset_session_only);
	self->out_of_memory = compression == COMPRESSION_GZIP ? self->gzip == NULL : self->zstd == NULL;
}

static size_t
step_gzip(Codec *self, const char **next, size_t available, char *into, size_t room)
{
	z_stream *gzip = self->gzip;

	if (self->between_members)
	{
		/* Tape archives pad with zeros, which gzip accepts. */
		for (; available > 0 && **next == '\0'; available--)
			++*next;
		if (available == 0)
			return 0;
		inflateReset(gzip);
	}
	gzip->next_in = (Bytef *) *next;
	gzip->avail_in = available;
	gzip->next_out = (Bytef *) into;
	gzip->avail_out = room;

	int result = inflate(gzip, Z_NO_FLUSH);

	*next = (const char *) gzip->next_in;
	self->between_members = result == Z_STREAM_END;
	if (result == Z_MEM_ERROR)
		self->out_of_memory = true;
	else if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
		self->damage = gzip->msg != NULL ? gzip->msg : zError(result);
	return room - gzip->avail_out;
}

static size_t
step_zstd(Codec *self, const char **next, size_t available, char *into, size_t room)
{
	ZSTD_inBuffer in = {*next, available, 0};
	ZSTD_outBuffer out = {into, room, 0};
	size_t result = ZSTD_decompressStream(self->zstd, &out, &in);

	*next += in.pos;
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		self->out_of_memory = true;
	else if (ZSTD_isError(result))
		self->damage = ZSTD_getErrorName(result);
	else if (available > 0 || out.pos > 0)
		self->between_members = result == 0;
	return out.pos;
}

size_t
codec_step(Codec *self, const char **next, size_t available, char *into, size_t room)
{
	return (self->compression == COMPRESSION_GZIP ? step_gzip : step_zstd)(self, next, available,
																		   into, room);
}

void
codec_release(Codec *self)
{
	if (self->gzip != NULL)
		inflateEnd(self->gzip);
	free(self->gzip);
	ZSTD_freeDCtx(self->zstd);
	*self = (Codec){0};
}
