/* Launches the kernels for columns that no single field fills: #file, #line, #row, unknown_into. */
#ifndef GPUXML_FORMAT_DELIMITED_EXTRAS_H
#define GPUXML_FORMAT_DELIMITED_EXTRAS_H

#include "format/delimited/columns.h"

typedef struct Extras Extras;

/* NULL if a field fills every column. */
extern Extras *extras_create(Run *run, const Columns *columns);

/* Lists a window's parts that have rows. Returns the bytes that each row of a part adds. */
extern void extras_clear(Extras *extras);
extern uint32 extras_add(Extras *extras, const Part *part, const FieldMap *map);

/* Completes a batch whose rows have `width` cells. `first_row` is the number of the first. */
extern void extras_fill(Extras *extras, CellBatch *batch, uint32 width, int64 first_row);

#endif
