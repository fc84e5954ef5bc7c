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
} Column;

/* The rows of one table or result. Attributes that no Column names are NULL, or take defaults. */
typedef struct Shape
{
	TupleDesc desc;
	Oid relid; /* the target of a load, or InvalidOid */
	Column *columns;
	int column_count;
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
} CellBatch;

/* How cell text is to be read, beyond what the column's type says. */
typedef struct ValueStyle
{
	bool keep_blanks;         /* blank text goes to the input function instead of being NULL */
	bool hint_number_options; /* errors in number columns point to `decimal` and `thousands` */
	char *decimal;            /* UTF-8; NULL means "." */
	char *thousands;          /* UTF-8, or NULL */
} ValueStyle;

/*
 * The shape of a query's result (relid is InvalidOid) or of a load. `attnums` lists the columns
 * to fill, in order; NIL is all that are neither dropped nor generated.
 */
extern Shape shape_make(TupleDesc desc, Oid relid, List *attnums);

#endif
