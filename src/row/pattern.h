/* The option `formats`: text that is read by a pattern of to_number, to_date or to_timestamp. */
#ifndef GPUXML_ROW_PATTERN_H
#define GPUXML_ROW_PATTERN_H

#include "row/types.h"

/*
 * The value of UTF-8 text, spelled as a plain number or in ISO 8601. Raises the function's errors.
 */
extern char *pattern_read(const ColumnType *type, const char *text);

#endif
