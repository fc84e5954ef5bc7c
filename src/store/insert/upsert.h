/*
 * on_conflict where most keys are new: a sink stores those rows, and the INSERT gets the rest.
 *
 * Asking the index about every key would cost more than all the rest of a load. So rows are stored
 * unasked, and the sorted pass over the unique index finds the conflicts, under the locks that
 * settle a race with another transaction. Those rows are deleted again and spooled. Where a sample
 * shows many conflicts, the index is asked first after all, which spares the table the dead rows.
 */
#ifndef GPUXML_STORE_INSERT_UPSERT_H
#define GPUXML_STORE_INSERT_UPSERT_H

#include "store/index/indexes.h"
#include "store/insert/insert.h"

/* Both set InsertLoad.reason where they return false. `indexes` are the sink's. */
extern bool upsert_is_possible(InsertLoad *load);
extern bool upsert_begin(InsertLoad *load, Indexes *indexes, CommandId command);

/* After insert_start(): spools some of the batch's conflicts, and flags their rows. */
extern const bool *upsert_spool_conflicts(InsertLoad *load, Reader *reader);

#endif
