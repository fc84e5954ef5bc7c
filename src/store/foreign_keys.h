/*
 * Foreign keys, checked once for each distinct key.
 *
 * PostgreSQL queues a trigger event for each row, and runs a query for each event. A load instead
 * lists the distinct keys of the rows that it stores. At its end it looks them up and locks them
 * many at a time, with the rights and the snapshot that the trigger would have. The trigger's own
 * function is called for any key that is not found, and raises the error.
 */
#ifndef GPUXML_STORE_FOREIGN_KEYS_H
#define GPUXML_STORE_FOREIGN_KEYS_H

#include "nodes/execnodes.h"

typedef struct ForeignKeys ForeignKeys;

extern ForeignKeys *foreign_keys_begin(void);

/*
 * Takes over the foreign keys of a table that it can, and disables their triggers in `info`.
 * Returns what foreign_keys_add() needs, or NIL. *reason gets why any was left to its trigger.
 */
extern List *foreign_keys_take_over(ForeignKeys *keys, ResultRelInfo *info, const char **reason);

/* Whether a trigger is left that fires after each inserted row. */
extern bool has_after_row_trigger(const ResultRelInfo *info);

/* Takes the keys of a stored row. Call it in file order, which decides the error that is raised. */
extern void foreign_keys_add(ForeignKeys *keys, List *references, HeapTuple row);

/* Call it once all rows are in their tables and indexes, and before AFTER triggers fire. */
extern void foreign_keys_check(ForeignKeys *keys);

#endif
