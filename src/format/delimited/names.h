/* Matches headings to columns, ignoring case, blanks and punctuation. */
#ifndef GPUXML_FORMAT_DELIMITED_NAMES_H
#define GPUXML_FORMAT_DELIMITED_NAMES_H

#include "format/format.h"

/* Longer text names no column, however much of it is punctuation. */
#define MAX_HEADING_SIZE 1024

typedef struct Names Names;

/* A name in the database encoding as UTF-8. Under SQL_ASCII its bytes are left unchecked. */
extern const char *name_in_utf8(const char *name);

extern Names *names_create(const Shape *shape);

/* The same from a UTF-8 text for each column, which it keeps. Nothing names one that has NULL. */
extern Names *names_from_texts(const char *const *texts, int count);

/*
 * The column that UTF-8 text names, or NONE. One with exactly that name wins. Otherwise, if two
 * fit, `rival` is set to the second; else to NONE.
 */
extern uint32 names_find(const Names *names, const char *text, int size, uint32 *rival);

#endif
