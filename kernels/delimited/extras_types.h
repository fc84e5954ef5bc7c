/* What the kernels for columns that no single field fills share with the backend. */
#ifndef KERNELS_DELIMITED_EXTRAS_TYPES_H
#define KERNELS_DELIMITED_EXTRAS_TYPES_H

#include "kernels/tuple/cell_types.h"

/* Where a column's values come from. */
typedef enum ColumnRole
{
	ROLE_FIELD,
	ROLE_FILE,
	ROLE_LINE,
	ROLE_ROW,
	ROLE_UNKNOWN /* the fields that no other column takes, as a JSON object */
} ColumnRole;

/* One document's part of a window. `file` and `keys` are offsets into the names. */
typedef struct ExtrasPart
{
	u64 line; /* the one that `begin` is on */
	u32 begin;
	u32 file; /* NONE if it has none */
	u32 file_size;
	u32 keys; /* each is a JSON string and a colon, and ends with a NUL */
	u32 key_count;
	u32 padding;
} ExtrasPart;

/* A row arrives as `width` cells: its columns, and then one for each of its document's keys. */
typedef struct ExtrasBatch
{
	u64 first_row; /* the number of row 0 */
	u32 columns;
	u32 width;
	u32 part_count;
	u32 end; /* of the window */
} ExtrasBatch;

#endif
