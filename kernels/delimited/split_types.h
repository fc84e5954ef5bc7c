/* What the kernels for delimited text share with the backend. */
#ifndef KERNELS_DELIMITED_SPLIT_TYPES_H
#define KERNELS_DELIMITED_SPLIT_TYPES_H

#include "kernels/tuple/cell_types.h"

typedef enum Quoting
{
	QUOTING_NONE,
	QUOTING_QUOTES,
	QUOTING_BACKSLASHES /* COPY's text format */
} Quoting;

/* The option `ragged`. */
typedef enum Ragged
{
	RAGGED_UNSET,
	RAGGED_FALSE,
	RAGGED_TRUE
} Ragged;

/*
 * What the options say about every document of a call. Its texts are the null strings, each after
 * a byte that gives its length, and then the comment prefix.
 */
typedef struct Dialect
{
	u32 quoting;
	u32 quote; /* a backslash under QUOTING_BACKSLASHES, like `escape` */
	u32 escape;
	u32 null_size;    /* of all the null strings, with their length bytes */
	u32 null_lengths; /* the LENGTH_BIT of each */
	u32 comment_size;
	u32 keeps_empty_rows;
	u32 trims;
	u32 ragged;
	u32 columns;
	u32 max_record;
} Dialect;

#define LENGTH_BIT(size) (1u << ((size) &31))

#define SEGMENT_ENDS 1          /* the document ends with the segment */
#define SEGMENT_CR_ENDS_LINES 2 /* a lone CR is a line end */
#define SEGMENT_LACKS_COLUMNS 4 /* some column has no field */
#define SEGMENT_COUNTS_LINES 8

/* What a document's own text adds to the Dialect. */
#define SEGMENT_QUOTED 16  /* TSV whose quotes are quotes */
#define SEGMENT_ESCAPED 32 /* a backslash is the escape character */
#define SEGMENT_TRIMMED 64

/* What neither an option nor the sample has ruled out, so that later rows have to be checked. */
#define SEGMENT_WATCHES_QUOTES 128
#define SEGMENT_WATCHES_ESCAPES 256
#define SEGMENT_WATCHES_BACKSLASHES 512

/* The rows of one document that are in a window: at least a byte, from the start of a line. */
typedef struct Segment
{
	u32 begin;
	u32 size;
	u32 first_word; /* in the bitmaps, whose bits count from `begin` */
	u32 first_chunk;
	u32 delimiter;
	u32 flags;
	u32 map; /* where its fields' column numbers start; NONE skips a field */
	u32 fields;
	u32 width;       /* the fields of a row, counting the empty extra ones */
	u32 header_size; /* of the header's text, which follows the map; 0 if it is not looked for */
	u32 sampled;     /* how many of its bytes were in the document's sample */
} Segment;

/*
 * Words that describe a window. Offsets are inverted, so that 0 is none and the greatest is first.
 */
#define FOUND_LINES 0
#define FOUND_FAULT(segment) (1 + 4 * (segment))       /* a bad byte, or the end of an open quote */
#define FOUND_END_MARKER(segment) (2 + 4 * (segment))  /* COPY's \. */
#define FOUND_ESCAPE(segment) (3 + 4 * (segment))      /* a BACKSLASH_ESCAPE */
#define FOUND_BACKSLASHES(segment) (4 + 4 * (segment)) /* no offset, but their kinds */
#define FOUND_WORDS(segments) (1 + 4 * (segments))

/* The kinds of backslash in plain TSV. */
#define BACKSLASH_NULL 1   /* a field \N */
#define BACKSLASH_ESCAPE 2 /* one that COPY's text format would use */
#define BACKSLASH_OTHER 4  /* one that it would not, so the document is not in that format */
#define BACKSLASHES_OF_COPY (BACKSLASH_NULL | BACKSLASH_ESCAPE)

/* Words that describe a batch of rows. */
typedef enum Count
{
	COUNT_DROPPED,
	COUNT_EMPTY,
	COUNT_LOOKS_QUOTED,
	COUNT_FATAL_ROW, /* inverted */
	COUNT_END,       /* the offset after the last row */
	COUNT_WORDS
} Count;

/* What becomes of a row. One that ends the reading has this as its first cell's offset. */
typedef enum RowFate
{
	FATE_KEPT,
	FATE_DROPPED,
	FATE_UNREADABLE, /* too long, with bad bytes, or not closed */
	FATE_RAGGED,
	FATE_NEEDS_QUOTE,
	FATE_BREAKS_QUOTES,
	FATE_NEEDS_ESCAPE,
	FATE_REORDERED_HEADER
} RowFate;

/* Why a value is bad. Its cell's offset is where the field begins. */
typedef enum FieldFault
{
	FIELD_GOOD,
	FIELD_TEXT_AFTER_QUOTE,
	FIELD_MISPLACED_END_MARKER,
	FIELD_BAD_BYTES
} FieldFault;

#endif
