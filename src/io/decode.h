/* Text in other encodings than UTF-8. */
#ifndef GPUXML_IO_DECODE_H
#define GPUXML_IO_DECODE_H

#include "mb/pg_wchar.h"

#include "io/stream.h"

#define UTF8_MARK "\xEF\xBB\xBF"
#define UTF8_MARK_SIZE 3

/* An encoding is one of PostgreSQL's, with PG_SQL_ASCII meaning US-ASCII, or one of these. */
enum
{
	ENCODING_UNKNOWN = -1,
	ENCODING_UTF16 = _PG_LAST_ENCODING_, /* in either order; it cannot be decoded as such */
	ENCODING_UTF16LE,
	ENCODING_UTF16BE
};

typedef struct Decoder
{
	Stream stream;
	Stream *from;
	int encoding;
	bool pauses; /* it produces nothing past a "?>" until asked again; not for UTF-16 */

	int prepared;   /* the encoding that the rest is for; UTF-8 at first */
	Oid conversion; /* PostgreSQL's function */
	struct
	{
		char bytes[3];
		uint8 size; /* 0 if the encoding has no such character */
	} upper[128];   /* for single-byte encodings: the characters from 0x80 up */
} Decoder;

static inline bool
encoding_is_utf16(int encoding)
{
	return encoding >= ENCODING_UTF16;
}

/* Knows PostgreSQL's names and IANA's. Gives ENCODING_UNKNOWN for one that cannot be decoded. */
extern int encoding_by_name(const char *name, size_t length);
extern const char *encoding_name(int encoding);

extern Stream *decoder_begin(Decoder *self, Stream *from, int encoding);

#endif
