/* Cheap B-tree insertion for integer and time keys that only grow. */
#ifndef GPUXML_STORE_ASCENDING_H
#define GPUXML_STORE_ASCENDING_H

#include "nodes/execnodes.h"

#include "store/rows.h"

typedef struct Ascending Ascending;

/* NULL unless the index is of that kind and ready for inserts. */
extern Ascending *ascending_begin(Relation index, const IndexInfo *info, TupleDesc table);

/* Begins another set of rows. */
extern void ascending_restart(Ascending *ascending);

/*
 * Call it for each stored row in turn. Returns whether the row is in the index now; if not, the
 * caller inserts it the usual way before the next call.
 */
extern bool ascending_insert(Ascending *ascending, const Rows *rows, uint32 row);

#endif
