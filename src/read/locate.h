/* Where the rows of the reader's latest batch are, for errors that come after it has gone. */
#ifndef GPUXML_READ_LOCATE_H
#define GPUXML_READ_LOCATE_H

#include "read/reader.h"

/* What reader_row_text() puts into words. */
typedef struct RowPlace
{
	Location where;
	int64 row_number;
} RowPlace;

extern RowPlace reader_row_place(Reader *reader, uint32 row);

#define NO_LINE_STEP PG_UINT8_MAX

/*
 * Says for each row how many lines it lies below the row before it. That is NO_LINE_STEP if they
 * are too many, or unless it has the next row number in the same document.
 */
extern void reader_line_steps(Reader *reader, uint8 *steps);

#endif
