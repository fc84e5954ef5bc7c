/* Cells in the backend's memory, for the rows that it has to look at. */
#ifndef GPUXML_ROW_CELLS_H
#define GPUXML_ROW_CELLS_H

#include "row/builder.h"

/* Some rows of a CellBatch. They are brought over from the device when first asked for. */
typedef struct HostCells
{
	Run *run;
	const CellBatch *batch;
	int columns;
	uint32 first;
	uint32 rows;
	const FormedRow *formed; /* of these rows, or NULL if they have not all been formed */
	bool wants_all_rows;     /* else, of formed rows, only those with flags will be asked for */
	bool is_fetched;
} HostCells;

/* `row` counts from the start of the batch. */
extern const Cell *row_cells(HostCells *cells, uint32 row);
extern RowSpan row_span(HostCells *cells, uint32 row);

/* For a cell from row_cells() that has text. */
extern const char *cell_text(const HostCells *cells, Cell cell);

/* Whether the parser found the row as a whole to be bad, so that its cells may be out of place. */
extern bool is_bad_row(HostCells *cells, uint32 row);

#endif
