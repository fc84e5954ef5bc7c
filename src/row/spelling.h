/* Numbers and dates as the backend sees them: their clues, and their text as PostgreSQL wants it.
 */
#ifndef GPUXML_ROW_SPELLING_H
#define GPUXML_ROW_SPELLING_H

#include "row/types.h"

/* U+2212 in UTF-8. */
#define MINUS_SIGN "\xE2\x88\x92"

/* How the options and a style say that numbers are spelled. */
extern NumberSyntax number_syntax_for(const ValueOptions *options, ColumnStyle style);

/* The clues of a styled column's UTF-8 text. They are those that kernels find, and some more. */
extern uint32 text_clues(const ColumnType *type, const ValueOptions *options, const char *text,
						 uint32 length);

/* The style by which the text is read in the end. It is never STYLE_OPEN. */
extern ColumnStyle style_in_effect(const ColumnType *type, ColumnStyle style, const char *text,
								   uint32 length);

/*
 * The text for the input function, still in UTF-8; or NULL if a number breaks its style. It raises
 * the errors of a pattern. The result may be `text` itself, which needs eight bytes after its end.
 */
extern char *respell(const ColumnType *type, const ValueOptions *options, ColumnStyle style,
					 char *text);

/* A copy of text in the form that respell() needs. */
extern char *spelling_copy(const char *text, uint32 length);

#endif
