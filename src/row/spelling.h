/* A cell's text as its type's input function wants it. */
#ifndef GPUXML_ROW_SPELLING_H
#define GPUXML_ROW_SPELLING_H

#include "row/types.h"

/*
 * The text for the input function, still in UTF-8; or NULL if a number breaks its style. It raises
 * the errors of a pattern. The result may be `text` itself, which comes from spelling_copy().
 */
extern char *respell(const ColumnType *type, const ValueOptions *options, ColumnStyle style,
					 char *text);

#endif
