/* Rows that wait for an INSERT, with their places in the source. They spill beyond work_mem. */
#ifndef GPUXML_STORE_INSERT_ROW_SPOOL_H
#define GPUXML_STORE_INSERT_ROW_SPOOL_H

#include "executor/tuptable.h"

#include "read/locate.h"
#include "store/target.h"

typedef struct RowSpool RowSpool;

typedef struct SpoolEntry
{
	RowPlace place;
	int64 ordinal;  /* rises with the place, across documents */
	bool is_repeat; /* the load has stored, and counted, an earlier row with its key */
} SpoolEntry;

/* How many of the rows gave a column. */
typedef enum Presence
{
	IN_NO_ROW,
	IN_SOME_ROWS,
	IN_EVERY_ROW
} Presence;

/* Lives in the current memory context. */
extern RowSpool *row_spool_create(const Target *target);
extern void row_spool_end(RowSpool *spool);

/* Notes which of Target.attnums some rows gave. `missing` is as in a TupleBatch. */
extern void row_spool_note_columns(RowSpool *spool, const bool *missing, uint32 rows);
extern Presence row_spool_presence(const RowSpool *spool, int column);

/* `missing` has a flag for each of Target.attnums, or is NULL. */
extern void row_spool_add(RowSpool *spool, const HeapTupleData *tuple, const bool *missing,
						  SpoolEntry entry);
extern int64 row_spool_count(const RowSpool *spool);

/* Reads the rows in the order that they were added. All is valid until the next call. */
extern void row_spool_rewind(RowSpool *spool);
extern TupleTableSlot *row_spool_next(RowSpool *spool, const bool **missing, SpoolEntry *entry);

#endif
