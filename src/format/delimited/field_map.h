/* Says which column each field of a document goes to. The map is in head->context. */
#ifndef GPUXML_FORMAT_DELIMITED_FIELD_MAP_H
#define GPUXML_FORMAT_DELIMITED_FIELD_MAP_H

#include "format/delimited/head.h"

/* The column that a field of head->line names; see names_find(). */
extern uint32 column_named(Head *head, uint32 field, uint32 *rival);

/*
 * Maps the fields under the header in head->line. Returns false, with head->problem, if it fails.
 */
extern bool map_by_name(Head *head);

/* Maps them in the order of the columns or of `fields`. A header in head->line only gives keys. */
extern void map_by_position(Head *head, bool has_header);

#endif
