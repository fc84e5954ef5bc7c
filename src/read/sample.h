/* Parses the start of a document a second time, on the host, to look ahead in it. */
#ifndef GPUXML_READ_SAMPLE_H
#define GPUXML_READ_SAMPLE_H

#include "format/format.h"
#include "row/cells.h"

/* The shapes of a read, with their columns' types. */
typedef struct TypedShapes
{
	const Shape *shapes;
	ColumnType **types; /* by shape */
	int count;
} TypedShapes;

typedef void RowVisitor(void *argument, HostCells *cells, uint32 row);

/*
 * Visits the whole rows of UTF-8 text, up to its first fault. `is_cut` says that more follows it.
 */
extern void sample_rows(Format *format, const TypedShapes *shapes, const char *text, size_t size,
						bool is_cut, RowVisitor *visit, void *argument);

#endif
