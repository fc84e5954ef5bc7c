/* The encodings that text can be read from, and their names. */
#ifndef GPUXML_IO_ENCODING_H
#define GPUXML_IO_ENCODING_H

#include "mb/pg_wchar.h"

/*
 * An encoding is one of PostgreSQL's, with PG_SQL_ASCII meaning US-ASCII, or one of these. Any
 * other that iconv knows gets a number from ENCODING_FIRST_OTHER up when the backend first meets
 * it.
 */
enum
{
	ENCODING_UNKNOWN = -1,
	ENCODING_UTF16 = _PG_LAST_ENCODING_, /* in either order; it cannot be decoded as such */
	ENCODING_UTF16LE,
	ENCODING_UTF16BE,
	ENCODING_UTF32, /* likewise */
	ENCODING_UTF32LE,
	ENCODING_UTF32BE,
	ENCODING_FIRST_OTHER
};

typedef struct Encoding
{
	const char *name;       /* for messages */
	const char *iconv_name; /* or NULL if PostgreSQL's own conversion has to do it */
	int ascii_size; /* the bytes of "<": 1, 2 or 4; or 0 if it is not ASCII's, as in EBCDIC */
	bool is_single_byte;
	bool is_stateless; /* decoding can begin at any character */
	bool keeps_ascii;  /* and a character that begins with a byte below 0x80 is that byte */
} Encoding;

/* Knows PostgreSQL's names and IANA's. Gives ENCODING_UNKNOWN for one that cannot be decoded. */
extern int encoding_by_name(const char *name, size_t length);

/* It lasts as long as the backend. */
extern const Encoding *encoding_get(int encoding);

/* Whether it is UTF-16 or UTF-32. */
static inline bool
encoding_is_wide(int encoding)
{
	return encoding >= ENCODING_UTF16 && encoding < ENCODING_FIRST_OTHER;
}

/* Text whose encoding is not known yet is taken to have ASCII in single bytes. */
static inline int
encoding_ascii_size(int encoding)
{
	return encoding < ENCODING_UTF16 ? 1 : encoding_get(encoding)->ascii_size;
}

#endif
