/* TOAST for the page route. */
#ifndef GPUXML_STORE_TOAST_H
#define GPUXML_STORE_TOAST_H

#include "store/table_writer.h"

typedef struct Toaster Toaster;

/* It opens the TOAST table only when a value has to go there. */
extern Toaster *toaster_begin(const TableWriter *owner);

/* Stores what has to go out of line. Returns the rows as they go on pages, with the same tids. */
extern Rows toast_rows(Toaster *toaster, const Rows *rows);

extern void toaster_end(Toaster *toaster);

#endif
