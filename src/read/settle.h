/*
 * Settles each document's date order and number styles, and keeps account of values in doubt.
 *
 * Kernels first form a slice under the styles known so far, and flag the rows whose values depend
 * on a style that is still open. Files of ISO dates and plain numbers have none, and cost nothing
 * more. The first such row of a document has its first megabyte surveyed, and the slice is formed
 * again if that changes a style. So the result is as if every document had been surveyed before it
 * was read.
 */
#ifndef GPUXML_READ_SETTLE_H
#define GPUXML_READ_SETTLE_H

#include "read/sample.h"
#include "row/layout.h"

typedef struct Settler Settler;

/* It serves every source of a statement, and keeps the pointers that it is given. */
extern Settler *settler_create(Format *format, const TypedShapes *shapes);
extern void settler_start(Settler *settler);

/*
 * Surveys the documents of a slice that need it. Returns whether the slice has to be formed again.
 */
extern bool settler_survey(Settler *settler, Input *input, Parser *parser, HostCells *cells,
						   uint32 slice_flags);

/* Notes that a slice stays as it is. */
extern void settler_accept(Settler *settler, const HostCells *cells);

/* The clues in a window's rows that could still tell something. */
extern uint32 settler_wanted_clues(const Settler *settler, const Window *window);

/* Tells the kernels the styles of a batch's window. */
extern void settler_apply(Settler *settler, const CellBatch *batch, Layout *layout);

/* The style of a column, in the row that begins at an offset of the batch's window. */
extern ColumnStyle settler_style(Settler *settler, const CellBatch *batch, uint32 offset,
								 int column);

/*
 * Takes note of the clues in rows [first, end) of a batch, which have been read. `rows_before` is
 * the number of their shape's rows before the batch.
 */
extern void settler_account(Settler *settler, HostCells *cells, uint32 slice_flags, uint32 first,
							uint32 end, int64 rows_before);

/* The first value that was in doubt and whose reading has not been confirmed, or NULL. */
extern const Problem *settler_doubt(const Settler *settler);

/* Whether there is such a value, and later rows could still confirm its reading. */
extern bool settler_awaits_clues(const Settler *settler);

/* Looks for those clues in rows that will not be read. */
extern void settler_seek_clues(Settler *settler, HostCells *cells);

#endif
