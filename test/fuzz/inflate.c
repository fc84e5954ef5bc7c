/* For the target `inflate`: the unpacker by itself, since its text may be any bytes, and zlib. */
#include "postgres.h"

#include <zlib.h>

#include "fmgr.h"
#include "lib/stringinfo.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "io/unpack/unpacker.h"

#define STEP 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

static StringInfo
begin_bytea(void)
{
	StringInfo bytes = makeStringInfo();

	appendStringInfoSpaces(bytes, VARHDRSZ);
	return bytes;
}

static Datum
end_bytea(StringInfo bytes)
{
	SET_VARSIZE(bytes->data, bytes->len);
	return PointerGetDatum(bytes->data);
}

static z_stream
stream_over(bytea *input)
{
	return (z_stream){.next_in = (Bytef *) VARDATA_ANY(input),
					  .avail_in = VARSIZE_ANY_EXHDR(input)};
}

/* Returns whether the data was sound to its end. */
static bool
inflate_all(z_stream *zlib, int window_bits, StringInfo text)
{
	int result = inflateInit2(zlib, window_bits);

	while (result == Z_OK)
	{
		enlargeStringInfo(text, STEP);
		zlib->next_out = (Bytef *) text->data + text->len;
		zlib->avail_out = STEP;
		result = inflate(zlib, Z_NO_FLUSH);
		text->len += STEP - (int) zlib->avail_out;
	}
	inflateEnd(zlib);
	return result == Z_STREAM_END;
}

/* Makes a gzip member of deflate data, with the checksum that a fuzzer would never find. */
PG_FUNCTION_INFO_V1(fuzz_gzip_member);
Datum
fuzz_gzip_member(PG_FUNCTION_ARGS)
{
	bytea *input = PG_GETARG_BYTEA_PP(0);
	z_stream zlib = stream_over(input);
	StringInfo text = makeStringInfo();
	StringInfo member = begin_bytea();
	bool is_sound = inflate_all(&zlib, -MAX_WBITS, text);
	uint64 trailer = crc32(0, (Bytef *) text->data, text->len) | (uint64) text->len << 32;

	appendBinaryStringInfo(member, "\x1F\x8B\x08\0\0\0\0\0\0\3", 10);
	appendBinaryStringInfo(member, VARDATA_ANY(input),
						   (int) (is_sound ? zlib.total_in : VARSIZE_ANY_EXHDR(input)));
	for (int shift = 0; shift < 64; shift += 8)
		appendStringInfoChar(member, (char) (trailer >> shift));
	return end_bytea(member);
}

/* The text of gzip members, each of which zeros may follow; or NULL. */
PG_FUNCTION_INFO_V1(fuzz_zlib);
Datum
fuzz_zlib(PG_FUNCTION_ARGS)
{
	z_stream zlib = stream_over(PG_GETARG_BYTEA_PP(0));
	StringInfo text = begin_bytea();

	while (zlib.avail_in > 0)
	{
		if (*zlib.next_in == 0)
		{
			zlib.next_in++;
			zlib.avail_in--;
		}
		else if (!inflate_all(&zlib, GZIP_WINDOW_BITS, text))
			PG_RETURN_NULL();
	}
	return end_bytea(text);
}

/* The unpacker's text, or NULL. */
PG_FUNCTION_INFO_V1(fuzz_unpack);
Datum
fuzz_unpack(PG_FUNCTION_ARGS)
{
	bytea *input = PG_GETARG_BYTEA_PP(0);
	Extent extent = {.bytes = VARDATA_ANY(input), .size = VARSIZE_ANY_EXHDR(input)};
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "fuzz unpacker", ALLOCSET_DEFAULT_SIZES);
	Stream *stream = unpacker_read_extent(unpacker_create(context, 0), &gzip_codec, &extent);
	StringInfo text = begin_bytea();

	while (stream_peek(stream, 1) > 0)
	{
		appendBinaryStringInfo(text, stream->next, (int) stream_pending(stream));
		stream->next = stream->end;
	}
	fcinfo->isnull = stream->fault != NULL;
	MemoryContextDelete(context);
	return end_bytea(text);
}
