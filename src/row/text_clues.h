/* What the text of a number or a date says about its style, as the backend sees it. */
#ifndef GPUXML_ROW_TEXT_CLUES_H
#define GPUXML_ROW_TEXT_CLUES_H

#include "row/types.h"

/* The clues of a styled column's UTF-8 text. They are those that kernels find, and some more. */
extern uint32 text_clues(const ColumnType *type, const ValueOptions *options, const char *text,
						 uint32 length);

/* The style by which the text is read in the end. It is never STYLE_OPEN. */
extern ColumnStyle style_in_effect(const ColumnType *type, ColumnStyle style, const char *text,
								   uint32 length);

#endif
