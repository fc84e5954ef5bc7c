/*
 * The names of attributes and children of rows that no column takes. They are listed or refused as
 * the option `unknown` says, and may show that a column's name is misspelt.
 */
#ifndef GPUXML_FORMAT_XML_UNUSED_H
#define GPUXML_FORMAT_XML_UNUSED_H

#include "format/xml/select.h"

/* What a statement has learnt of them. It lives in the current memory context. */
typedef struct UnusedNames UnusedNames;

extern UnusedNames *unused_create(Unknown *unknown, const XmlProgram *program);

/* Sets the problem if a column by name has matched nothing, and an unused name is much like it. */
extern void unused_find_near_miss(const UnusedNames *names, Problem *problem);

/* Gives the NOTICE, if one is due. */
extern void unused_report(UnusedNames *names);

/*
 * The search for them in a selector's rows. There is none, and this is NULL, if they are ignored.
 */
typedef struct UnusedSearch UnusedSearch;

extern UnusedSearch *unused_search_create(UnusedNames *names, Selector *selector);

/* Whether a table's rows are searched in any case, or only if their selection has met a stray. */
extern bool unused_are_expected(const UnusedSearch *search, uint32 table);

/* Queues the search of the latest selection. */
extern void unused_queue(UnusedSearch *search);

/*
 * Waits for it, and returns how many of the selected rows may go out. If that is not all of them,
 * it sets the problem and its place.
 */
extern uint32 unused_finish(UnusedSearch *search, Problem *problem);

#endif
