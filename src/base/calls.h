/* Recognises calls of this library's functions in an expression. */
#ifndef GPUXML_BASE_CALLS_H
#define GPUXML_BASE_CALLS_H

#include "fmgr.h"
#include "nodes/nodes.h"

/*
 * Whether `node` calls the function of this name, and PostgreSQL would run just `address` for it.
 */
extern bool is_call_of(const Node *node, const char *name, PGFunction address);

/* Whether a value can be computed once, ahead of the rows. */
extern bool is_same_for_all_rows(Node *node);

#endif
