/* The columns and row filters that libxml2 evaluates, for the rows of a scanner's window. */
#ifndef GPUXML_FORMAT_XML_EVALUATED_H
#define GPUXML_FORMAT_XML_EVALUATED_H

#include "format/xml/scanner.h"

typedef struct Evaluated Evaluated;

/* It lives in the context of the scanner's run. */
extern Evaluated *evaluated_create(Scanner *scanner);

/*
 * Fetches the window's index, and drops from Scanner.rows and the tallies the rows that fail their
 * table's filter. If one cannot be judged, the scanner fails there.
 */
extern void evaluated_enter_window(Evaluated *evaluated);

/*
 * Works out the cells of up to `rows` rows of a selection, with about `room` bytes of text at most,
 * and returns how many rows it did. If that is none, the scanner has failed.
 */
extern uint32 evaluated_prepare(Evaluated *evaluated, XmlSelection selection, uint32 rows,
								size_t room);

/* Those cells, as Cell[rows][column_count] with offsets into the text that follows them. */
extern DeviceBuffer *evaluated_cells(const Evaluated *evaluated);

/* How many values the first rows of them have. */
extern int64 evaluated_count(const Evaluated *evaluated, uint32 rows);

#endif
