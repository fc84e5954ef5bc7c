/* The columns of the rows that a read makes, and the cells that their values come from. */
#ifndef GPUXML_ROW_SHAPE_H
#define GPUXML_ROW_SHAPE_H

#include "access/tupdesc.h"

#include "io/input.h"
#include "kernels/tuple/cell_types.h"

/* A column that a parser fills. */
typedef struct Column
{
	const char *name; /* in the database encoding */
	int attnum;       /* from 1, in Shape.desc */
	Oid type;         /* with domains resolved to their base type */
	bool is_string;   /* of the string category, where empty text is not NULL */
	bool has_default; /* in a load: CELL_MISSING takes a default or an identity value */
	bool is_watched;  /* TupleBatch.missing tells of it as if it had a default, which is NULL */
	bool is_unused;   /* nobody looks at it: it is left NULL, and its value cannot be bad */
} Column;

/* The rows of one table or result. Attributes that no Column names are NULL, or take defaults. */
typedef struct Shape
{
	TupleDesc desc;
	Oid relid; /* the target of a load, or InvalidOid */
	Column *columns;
	int column_count;

	/*
	 * By attribute, or NULL: the value of one that no Column names, or whose cell is CELL_MISSING
	 * where it `has_default`. Varlenas are plain, and of 1 kB at most.
	 */
	const NullableDatum *constants;
} Shape;

/* Rows of one shape, in file order. Valid until the parser's next call. */
typedef struct CellBatch
{
	int shape; /* an index into the shapes that the parser was made for */
	uint32 rows;
	DeviceBuffer *cells; /* Cell[rows][column_count] */
	DeviceBuffer *spans; /* RowSpan[rows] */
	Window *window;
	DeviceBuffer *scratch; /* unescaped and computed values; may be NULL */
	bool is_last;          /* the parser knows that no rows of the window follow */
} CellBatch;

/* What the cells in a window's or a scratch buffer have to stay within. It may be NULL. */
static inline uint32
buffer_extent(const DeviceBuffer *buffer)
{
	return buffer != NULL ? (uint32) Min(buffer_capacity(buffer), NONE) : 0;
}

/*
 * The shape of a query's result (relid is InvalidOid) or of a load. `attnums` lists the columns
 * to fill, in order; NIL is all that are neither dropped nor generated.
 */
extern Shape shape_make(TupleDesc desc, Oid relid, List *attnums);

#endif
