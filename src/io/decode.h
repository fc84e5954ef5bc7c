/* Text in other encodings than UTF-8. */
#ifndef GPUXML_IO_DECODE_H
#define GPUXML_IO_DECODE_H

#include <iconv.h>

#include "io/encoding.h"
#include "io/stream.h"

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF8_MARK_SIZE 3

#define MAX_DECODER_SLICES 16

/* What one task decodes. The pointers advance as it does. */
typedef struct DecoderSlice
{
	iconv_t converter;
	const char *in;
	const char *in_end;
	char *text; /* what has not been given out yet begins here */
	char *out;
	char *out_end;
} DecoderSlice;

/* It starts zeroed but for stream.context, in which it lives. */
typedef struct Decoder
{
	Stream stream;
	Stream *from;
	int encoding;
	bool pauses; /* it produces nothing past a "?>" until asked again; not for UTF-16 or UTF-32 */

	const Encoding *kind; /* of the latest text, which the converters are for */
	MemoryContextCallback cleanup;
	Oid conversion; /* PostgreSQL's function, if iconv does not serve */
	size_t step;    /* how much to read next; it grows as the text goes on */
	DecoderSlice slices[MAX_DECODER_SLICES];
	int open_count; /* slices that have a converter */
	int next_slice; /* those from here to ready_count have text to give out */
	int ready_count;
	char *room;
	size_t room_size;
} Decoder;

extern Stream *decoder_begin(Decoder *self, Stream *from, int encoding);

#endif
