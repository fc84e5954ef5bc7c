/* Opening a table for a load, and the reasons to refuse one. */
#ifndef GPUXML_STORE_TARGET_H
#define GPUXML_STORE_TARGET_H

#include "parser/parse_node.h"

typedef struct Target
{
	Relation rel;
	Index range_index;        /* in the parse state's range table */
	List *attnums;            /* the columns that rows give, in order */
	List *where;              /* planned expressions that a row must make true to be loaded */
	const char *needs_insert; /* NULL, or why only a real INSERT may store its rows */
	bool is_for_rejects;
} Target;

/*
 * Locks and opens a table that the caller may fill through these columns (String nodes; NIL is
 * all), and adds it to the range table. `where` is COPY's clause as it was parsed, or NULL.
 */
extern Target target_open(ParseState *pstate, Oid relid, List *columns, Node *where);

#endif
