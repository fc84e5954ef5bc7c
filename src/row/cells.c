/* Cells in the backend's memory, for the rows that it has to look at. */
#include "postgres.h"

#include "row/cells.h"

/* Brings over the part of the scratch that the rows use. */
static void
fetch_scratch(HostCells *cells)
{
	DeviceBuffer *scratch = cells->batch->scratch;
	size_t low = SIZE_MAX;
	size_t high = 0;

	for (uint32 i = 0; i < cells->rows; i++)
	{
		if (cells->formed != NULL && !cells->wants_all_rows &&
			!(cells->formed[i].flags & ~ROW_HAS_MISSING))
			continue;

		const Cell *cell = row_cells(cells, cells->first + i);

		for (int column = 0; column < cells->columns; column++, cell++)
			if (CELL_HAS_TEXT(cell->size) && cell->size > CELL_IN_SCRATCH)
			{
				low = Min(low, cell->offset);
				high = Max(high, (size_t) cell->offset + CELL_LENGTH(cell->size));
			}
	}
	high = Min(high, buffer_capacity(scratch));
	if (low < high)
	{
		buffer_download(scratch, low, high - low);
		run_wait(cells->run);
	}
}

static void
fetch(HostCells *cells)
{
	const CellBatch *batch = cells->batch;
	size_t row_size = cells->columns * sizeof(Cell);

	if (row_size > 0)
		buffer_download(batch->cells, cells->first * row_size, cells->rows * row_size);
	buffer_download(batch->spans, cells->first * sizeof(RowSpan), cells->rows * sizeof(RowSpan));
	run_wait(cells->run);
	cells->is_fetched = true;

	/* The host device has nothing to bring over. */
	if (batch->scratch != NULL && cells->run->type != DEVICE_HOST)
		fetch_scratch(cells);
}

const Cell *
row_cells(HostCells *cells, uint32 row)
{
	Assert(row - cells->first < cells->rows);
	if (!cells->is_fetched)
		fetch(cells);
	return (Cell *) buffer_host(cells->batch->cells) + (size_t) row * cells->columns;
}

RowSpan
row_span(HostCells *cells, uint32 row)
{
	Assert(row - cells->first < cells->rows);
	if (!cells->is_fetched)
		fetch(cells);

	RowSpan span = ((RowSpan *) buffer_host(cells->batch->spans))[row];

	if (span.begin > span.end || span.end > cells->batch->window->end)
		elog(ERROR, "a row lies outside its window");
	return span;
}

const char *
cell_text(const HostCells *cells, Cell cell)
{
	const CellBatch *batch = cells->batch;
	DeviceBuffer *buffer = cell.size & CELL_IN_SCRATCH ? batch->scratch : batch->window->buffer;

	if (CELL_LENGTH(cell.size) == 0)
		return "";
	if (buffer == NULL || (size_t) cell.offset + CELL_LENGTH(cell.size) > buffer_capacity(buffer))
		elog(ERROR, "a value lies outside its buffer");
	return (char *) buffer_host(buffer) + cell.offset;
}

bool
is_bad_row(HostCells *cells, uint32 row)
{
	const Cell *cell = row_cells(cells, row);

	for (int i = 0; i < cells->columns; i++)
		if (cell[i].size == CELL_BAD_ROW)
			return true;
	return false;
}
