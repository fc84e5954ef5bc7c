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

/* What holds for every document of a call. Its texts are the null string, then the comment prefix.
 */
typedef struct Dialect
{
	u32 quoting;
	u32 quote; /* a backslash under QUOTING_BACKSLASHES, like `escape` */
	u32 escape;
	u32 null_size;
	u32 comment_size;
	u32 keeps_empty_rows;
	u32 trims;
	u32 columns;
	u32 max_record;
} Dialect;

#define SEGMENT_ENDS 1          /* the document ends with the segment */
#define SEGMENT_CR_ENDS_LINES 2 /* a lone CR is a line end */
#define SEGMENT_LACKS_COLUMNS 4 /* some column has no field */
#define SEGMENT_COUNTS_LINES 8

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
} Segment;

/* Words that describe a window. Offsets are inverted, so that 0 is none and the greatest is first.
 */
#define FOUND_LINES 0
#define FOUND_FAULT(segment) (1 + 2 * (segment))      /* a bad byte, or the end of an open quote */
#define FOUND_END_MARKER(segment) (2 + 2 * (segment)) /* COPY's \. */
#define FOUND_WORDS(segments) (1 + 2 * (segments))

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

/* Why a value is bad. Its cell's offset is where the field begins. */
typedef enum FieldFault
{
	FIELD_GOOD,
	FIELD_TEXT_AFTER_QUOTE,
	FIELD_MISPLACED_END_MARKER,
	FIELD_BAD_BYTES
} FieldFault;

#endif
