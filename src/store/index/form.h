/* Making the index tuples of stored rows. */
#ifndef GPUXML_STORE_INDEX_FORM_H
#define GPUXML_STORE_INDEX_FORM_H

#include "nodes/execnodes.h"

#include "store/index/order.h"

typedef struct EntryFormer EntryFormer;

extern EntryFormer *entry_former_create(EState *estate, Relation table, Relation index,
										IndexInfo *info);

/*
 * A row's index tuple, or NULL if a partial index leaves the row out. It lasts until the next call
 * for any index, which may reset the executor's per-tuple memory.
 */
extern IndexTuple form_entry(EntryFormer *former, HeapTuple row);

#endif
