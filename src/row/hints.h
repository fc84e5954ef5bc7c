/* What to tell the user about a number or a date that was refused, or that is in doubt. */
#ifndef GPUXML_ROW_HINTS_H
#define GPUXML_ROW_HINTS_H

#include "row/types.h"

/*
 * Gives the problem a hint if an option would help. If the value could be read in another style
 * than its document has, the problem becomes that contradiction, and the result is true.
 */
extern bool explain_refusal(Problem *problem, const ColumnType *type, const ValueOptions *options,
							ColumnStyle style, const char *text, uint32 length);

/* For a value that has several readings, in a source that confirms none. */
extern Problem doubt_problem(const ColumnType *type, const char *text, uint32 length);

#endif
