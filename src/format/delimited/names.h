/* Matches headings to columns, ignoring case, blanks and punctuation. */
#ifndef GPUXML_FORMAT_DELIMITED_NAMES_H
#define GPUXML_FORMAT_DELIMITED_NAMES_H

#include "format/format.h"

typedef struct Names Names;

extern Names *names_create(const Shape *shape);

/*
 * The column that UTF-8 text names, or NONE. One with exactly that name wins. Otherwise, if two
 * fit, `rival` is set to the second; else to NONE.
 */
extern uint32 names_find(const Names *names, const char *text, int size, uint32 *rival);

#endif
