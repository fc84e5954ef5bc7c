/* The bytes of text in a source, for the planner: -1 if they cannot be known yet. */
#ifndef GPUXML_API_PLAN_ESTIMATE_H
#define GPUXML_API_PLAN_ESTIMATE_H

#include "nodes/nodes.h"

/* The `source` argument of a function. */
extern double estimate_source(Node *source);

/* The files of a foreign table, which the caller needs no right to read. */
extern double estimate_files(char *pattern);

#endif
