/* Launches the kernels that turn segments of a window into cells. */
#ifndef GPUXML_FORMAT_DELIMITED_SPLITTER_H
#define GPUXML_FORMAT_DELIMITED_SPLITTER_H

#include "format/delimited/head.h"

typedef struct Splitter Splitter;

/* What the kernels found in a window. */
typedef struct Findings
{
	uint32 rows_left; /* whole lines whose cells have not yet been taken */
	uint32 end;       /* the offset after the last that it has, or 0 */
	uint32 fatal;     /* where a row begins that ends the reading, or NONE */

	/* About the last segment, if its document goes on. */
	uint32 lines;
	bool has_end_marker;
} Findings;

extern Splitter *splitter_create(Run *run, const Style *style, Remarks *remarks);

/* Lists a window's segments in order, and then finds their rows. */
extern void splitter_clear(Splitter *splitter);
extern void splitter_add(Splitter *splitter, Segment segment, const FieldMap *map);
extern void splitter_queue_marks(Splitter *splitter, Window *window);
extern const Findings *splitter_find_rows(Splitter *splitter);

/* Takes as many of the rows left as fit in memory. They may all be dropped, leaving no rows. */
extern void splitter_queue_cells(Splitter *splitter);
extern void splitter_take_cells(Splitter *splitter, CellBatch *batch);

/* The segment that holds an offset, from there on, and its fields' columns. */
extern Segment splitter_segment_at(const Splitter *splitter, uint32 offset, const uint32 **columns);

#endif
