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
	RowFate fate;     /* why it does */

	/* About the last segment, if its document goes on. */
	uint32 lines;
	bool has_end_marker;
} Findings;

extern Splitter *splitter_create(Run *run, const Style *style, Remarks *remarks);

/*
 * Lists a window's segments in order, and then finds their rows. Each row of a segment is going to
 * take `row_bytes` of memory besides its cells.
 */
extern void splitter_clear(Splitter *splitter);
extern void splitter_add(Splitter *splitter, Segment segment, const Head *head, uint32 row_bytes);
extern void splitter_queue_marks(Splitter *splitter, Window *window);
extern const Findings *splitter_find_rows(Splitter *splitter);

/* What the marks of a segment show. They are known once its rows have been found. */
typedef struct Backslashes
{
	uint32 kinds;
	uint32 escape; /* the window offset of the first BACKSLASH_ESCAPE, or NONE */
	bool ends;     /* its document does */
} Backslashes;

/* Returns false if there is no such segment. */
extern bool splitter_backslashes(Splitter *splitter, uint32 segment, Backslashes *into);

/* Leaves out the rows of the segments after one. */
extern void splitter_stop_after(Splitter *splitter, uint32 segment);

/* How many cells a row has: one for each column, and then those for `unknown_into`. */
extern uint32 splitter_row_width(const Splitter *splitter);

/* Takes as many of the rows left as fit in memory. They may all be dropped, leaving no rows. */
extern void splitter_queue_cells(Splitter *splitter);
extern void splitter_take_cells(Splitter *splitter, CellBatch *batch);

/* The segment that holds an offset, from there on, and its fields' columns. */
extern Segment splitter_segment_at(const Splitter *splitter, uint32 offset, const uint32 **columns);

#endif
