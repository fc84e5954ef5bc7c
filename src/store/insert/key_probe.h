/* Looks for the row that has a given row's unique key. It takes no locks and waits for no one. */
#ifndef GPUXML_STORE_INSERT_KEY_PROBE_H
#define GPUXML_STORE_INSERT_KEY_PROBE_H

#include "nodes/execnodes.h"

typedef struct KeyProbe KeyProbe;

typedef enum KeyHolder
{
	HELD_BY_NO_ROW, /* also for a key with a NULL */
	HELD_BY_OTHER_ROW,
	HELD_BY_LOADED_ROW
} KeyHolder;

/* The index is a B-tree on plain columns of a heap. `command` is the one that stores the load. */
extern KeyProbe *key_probe_begin(Relation table, Oid index, CommandId command);
extern KeyHolder key_probe(KeyProbe *probe, TupleTableSlot *row);
extern void key_probe_end(KeyProbe *probe);

#endif
