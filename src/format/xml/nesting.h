/*
 * Rows within rows, for a shred that skips bad ones: what lies inside a skipped row goes with it.
 *
 * Only storing a row shows whether it is bad, so a row may go out only after the rows of other
 * tables that are around it. A row and all that it holds are always in one window.
 */
#ifndef GPUXML_FORMAT_XML_NESTING_H
#define GPUXML_FORMAT_XML_NESTING_H

#include "format/xml/scanner.h"

typedef struct Nesting Nesting;

/* It lives in the context of the scanner's run. */
extern Nesting *nesting_create(Scanner *scanner);

/* Fetches the spans of the window's rows, and forgets those that were skipped. */
extern void nesting_enter_window(Nesting *nesting);

/*
 * How many of a table's next rows may go out, when each table has given `taken` rows of the window.
 * While any rows are left, some table has one that may.
 */
extern uint32 nesting_ready_rows(const Nesting *nesting, const uint32 *taken, uint32 table);

extern void nesting_note_skipped(Nesting *nesting, RowSpan span);
extern bool nesting_lies_in_skipped(const Nesting *nesting, RowSpan span);

#endif
