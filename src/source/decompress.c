/* gzip and zstd as streams. Both may hold any number of members, one after another. */
#include "postgres.h"

#include <zlib.h>
#include <zstd.h>

#include "source/decompress.h"

/* The most that one call takes in or gives out, which keeps it short enough to be cancelled. */
#define STEP ((size_t) 1024 * 1024)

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

static void
out_of_memory(void)
{
	ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
			errdetail("Failed while decompressing."));
}

/* The input has run out, and the library has nothing more to give. */
static void
finish(Decompressor *self, Compression compression)
{
	if (self->between_members || self->from->fault != NULL)
		stream_finish_like(&self->stream, self->from);
	else
		stream_fail(&self->stream, ERRCODE_DATA_EXCEPTION, "%s data is truncated",
					compression_names[compression]);
}

static size_t
produce_gzip(Stream *stream, char *into, size_t room)
{
	Decompressor *self = (Decompressor *) stream;
	Stream *from = self->from;
	z_stream *gzip = self->gzip;
	size_t available = stream_peek_some(from, 1, STEP);

	if (self->between_members && available > 0)
	{
		/* Tape archives pad with zeros, which gzip accepts. */
		if (*from->next == '\0')
		{
			while (from->next < from->end && *from->next == '\0')
				from->next++;
			return 0;
		}
		inflateReset(gzip);
		self->between_members = false;
	}
	gzip->next_in = (Bytef *) from->next;
	gzip->avail_in = available;
	gzip->next_out = (Bytef *) into;
	gzip->avail_out = Min(room, STEP);

	int result = self->between_members ? Z_BUF_ERROR : inflate(gzip, Z_NO_FLUSH);

	from->next = (const char *) gzip->next_in;
	if (result == Z_STREAM_END)
		self->between_members = true;
	else if (result == Z_BUF_ERROR)
		finish(self, COMPRESSION_GZIP);
	else if (result == Z_MEM_ERROR)
		out_of_memory();
	else if (result != Z_OK)
		stream_fail(stream, ERRCODE_DATA_EXCEPTION, "gzip data is damaged: %s",
					gzip->msg != NULL ? gzip->msg : zError(result));
	return (char *) gzip->next_out - into;
}

static size_t
produce_zstd(Stream *stream, char *into, size_t room)
{
	Decompressor *self = (Decompressor *) stream;
	size_t available = stream_peek_some(self->from, 1, STEP);
	ZSTD_inBuffer in = {self->from->next, available, 0};
	ZSTD_outBuffer out = {into, Min(room, STEP), 0};
	size_t result = ZSTD_decompressStream(self->zstd, &out, &in);

	self->from->next += in.pos;
	if (ZSTD_isError(result))
		stream_fail(stream, ERRCODE_DATA_EXCEPTION, "zstd data cannot be read: %s",
					ZSTD_getErrorName(result));
	else if (available == 0 && out.pos == 0)
		finish(self, COMPRESSION_ZSTD);
	else
		self->between_members = result == 0;
	return out.pos;
}

Stream *
decompressor_begin(Decompressor *self, Stream *from, Compression compression)
{
	self->from = from;
	self->between_members = true;
	stream_begin(&self->stream, compression == COMPRESSION_GZIP ? produce_gzip : produce_zstd);
	if (compression == COMPRESSION_GZIP)
	{
		if (self->gzip == NULL)
		{
			z_stream *gzip = MemoryContextAllocZero(self->stream.context, sizeof(z_stream));

			if (inflateInit2(gzip, MAX_WBITS + GZIP_WRAPPER) != Z_OK)
				out_of_memory();
			self->gzip = gzip;
		}
	}
	else if (compression == COMPRESSION_ZSTD)
	{
		if (self->zstd == NULL && (self->zstd = ZSTD_createDCtx()) == NULL)
			out_of_memory();
		ZSTD_DCtx_reset(self->zstd, ZSTD_reset_session_only);
	}
	else
	{
		Fault *fault = stream_fail(&self->stream, ERRCODE_FEATURE_NOT_SUPPORTED,
								   "%s archives cannot be read", compression_names[compression]);

		fault->hint = "Unpack it first, or compress it with gzip or zstd.";
		fault->of_system = true;
	}
	return &self->stream;
}

void
decompressor_release(Decompressor *self)
{
	if (self->gzip != NULL)
		inflateEnd(self->gzip);
	ZSTD_freeDCtx(self->zstd);
	self->gzip = NULL;
	self->zstd = NULL;
}
