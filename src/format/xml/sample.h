/* What a file does contain, for messages about paths that match nothing. */
#ifndef GPUXML_FORMAT_XML_SAMPLE_H
#define GPUXML_FORMAT_XML_SAMPLE_H

#include "format/xml/scanner.h"

/* The paths of the window's elements from node `first` on, as C strings, each once. */
extern List *sample_elements(Scanner *s, uint32 first);

/* Likewise the paths within one row, by its place in Scanner.rows, and the rows just after it. */
extern List *sample_members(Scanner *s, uint32 row);

/* The one of them that is most like a path or a column's name, or NULL if there are none. */
extern const char *nearest_path(const char *wanted, const List *paths);

#endif
