/* Messages about bad lines. The kernels only point at a row; the backend looks at it again. */
#ifndef GPUXML_FORMAT_DELIMITED_PROBLEM_H
#define GPUXML_FORMAT_DELIMITED_PROBLEM_H

#include "format/delimited/line.h"

/* Looks for a NUL, or bytes that are not UTF-8. */
extern bool find_bad_bytes(const char *text, uint32 begin, uint32 end, Problem *into);

/* For a line that is too long, is not closed or has bad bytes. */
extern Problem fatal_problem(const Line *line);

/* For a row that ends the reading. `width` is as in Segment. */
extern Problem fate_problem(const Line *line, RowFate fate, uint32 width);

/* For BACKSLASHES_OF_COPY, and for a header under lines that could be rows. They have no offset. */
extern Problem copy_format_problem(void);
extern Problem late_header_problem(void);

/* For CELL_BAD_ROW. `columns` maps the `expected` fields. */
extern Problem row_problem(Line *line, const Shape *shape, const uint32 *columns, uint32 expected,
						   uint32 width);

/* For CELL_BAD_VALUE, given the line from the start of that field on. */
extern Problem value_problem(Line *line);

/* Gives a problem its place, and the words for it. */
extern void problem_place(Problem *problem, const Style *style, Location where);

#endif
