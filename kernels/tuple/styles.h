/* Finds the style of a cell, in the table that the backend has settled for a window. */
#ifndef KERNELS_TUPLE_STYLES_H
#define KERNELS_TUPLE_STYLES_H

#include "kernels/tuple/clues.h"

/* Where the styles of the row that begins at `offset` start. */
INLINE size_t
row_styles(GLOBAL const u32 *starts, const RowFormat *format, u32 offset)
{
	if (LIKELY(format->style_runs <= 1))
		return 0;
	return (size_t) find_owner(starts, format->style_runs, offset) * format->columns;
}

INLINE u32
column_style(GLOBAL const Field *field, GLOBAL const u8 *styles, const RowFormat *format)
{
	return LIKELY(format->style_runs == 0) ? field->style : styles[field->column];
}

INLINE NumberSyntax
number_syntax(const RowFormat *format, u32 style)
{
	NumberSyntax syntax = format->numbers;
	Separator comma = {',', 1, 0};

	if (style == STYLE_COMMA)
		syntax.decimal = comma;
	return syntax;
}

#endif
