/* Cells for the rows of a scanner's window. */
#ifndef GPUXML_FORMAT_XML_SELECT_H
#define GPUXML_FORMAT_XML_SELECT_H

#include "format/xml/evaluated.h"

typedef struct Selector
{
	Scanner *scanner;
	XmlProgram *program;  /* its columns note that they have matched */
	Evaluated *evaluated; /* NULL if libxml2 has no part in the program */
	uint32 *usage;        /* the backend's copy */
	size_t usage_words;
	DeviceBuffer *shared_usage;
	DeviceBuffer *cells;
	DeviceBuffer *spans;
	DeviceBuffer *scratch;
	DeviceBuffer *pieces;
	DeviceBuffer *piece_sizes;

	/* Of the latest batch. */
	DeviceBuffer *origins; /* its cells before decoding, once they are asked for */
	bool has_origins;
	XmlSelection selection;
	uint32 rows;
} Selector;

extern Selector *selector_create(Scanner *scanner, XmlProgram *program);

/*
 * Queues the selection of at least one and at most `wanted` rows. The caller sets the selection's
 * table, first_row, first_number, id_offset and seeks_strays. Returns false if the scanner has
 * failed.
 */
extern bool select_queue(Selector *selector, XmlSelection selection, uint32 wanted);

/* Waits for those rows, and fills a batch with them. Returns false if the scanner has failed. */
extern bool select_finish(Selector *selector, CellBatch *batch);

/* Where in the window a cell of the latest batch came from. It is before the row if unknown. */
extern uint32 select_origin(Selector *selector, uint32 row, int column);

#endif
