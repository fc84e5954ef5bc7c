/* What a parser's kernels hand to the tuple kernels: a Cell per value and a RowSpan per row. */
#ifndef KERNELS_TUPLE_CELL_TYPES_H
#define KERNELS_TUPLE_CELL_TYPES_H

#include "kernels/lib/types.h"

/* A value's text: valid UTF-8 with no NUL, and nothing left to unescape. */
typedef struct Cell
{
	u32 offset;
	u32 size; /* the length, with CELL_IN_SCRATCH if it is not in the window; or a code below */
} Cell;

#define CELL_IN_SCRATCH 0x40000000u
#define CELL_LENGTH(size) ((size) & (CELL_IN_SCRATCH - 1))
#define CELL_HAS_TEXT(size) ((size) < CELL_NULL)

#define CELL_NULL 0x80000000u
#define CELL_MISSING 0x80000001u   /* NULL, or in a load the column's default if it has one */
#define CELL_BAD_VALUE 0x80000002u /* a data error that Parser.describe explains from `offset` */
#define CELL_BAD_ROW 0x80000003u   /* the same, but on_error cannot mend it with a NULL */

/* A row's bytes in the window, for error locations and reject_table. */
typedef struct RowSpan
{
	u32 begin;
	u32 end;
} RowSpan;

#endif
