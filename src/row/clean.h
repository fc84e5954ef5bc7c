/* Applies the options trim, null and missing to a batch's cells, where the parser has not. */
#ifndef GPUXML_ROW_CLEAN_H
#define GPUXML_ROW_CLEAN_H

#include "row/types.h"

typedef struct Cleaner Cleaner;

/* NULL if the options ask for nothing. */
extern Cleaner *cleaner_create(Run *run, const ColumnType *types, int columns,
							   const ValueOptions *options);

/* Queues the work, unless `cleaner` is NULL. */
extern void cleaner_queue(const Cleaner *cleaner, const CellBatch *cells);

#endif
