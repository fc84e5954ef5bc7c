/*
 * Stores rows by a real INSERT statement.
 *
 * That is the only way to get ON CONFLICT, row security, and the rerouting of extensions such as
 * Citus and TimescaleDB. The rows are spooled first, because the statement's column list depends on
 * which columns they turn out to give.
 */
#ifndef GPUXML_STORE_INSERT_INSERT_H
#define GPUXML_STORE_INSERT_INSERT_H

#include "nodes/execnodes.h"

#include "format/formats.h"
#include "store/insert/conflict.h"
#include "store/insert/key_probe.h"
#include "store/insert/row_spool.h"

typedef struct InsertLoad
{
	const Target *target;
	ConflictAction action;
	Oid arbiter;
	FormatKind format;
	RowSpool *spool;
	bool has_run;
	int64 rows_loaded; /* what has to be added to a sink's count, once it has run */

	/* Either why it takes every row, or what it needs to take only conflicts; see upsert.h. */
	const char *reason;
	KeyProbe *probe;
	Bitmapset *key_columns;
	TupleTableSlot *stored;
	bool *is_spooled; /* by row of the batch */

	ExprState *where; /* COPY's, or NULL */
	Bitmapset *where_attnums;
	EState *estate;
	TupleTableSlot *slot;
	int64 rows_excluded;

	const TupleBatch *batch;
	int64 rows_seen;
	int64 rows_before; /* in the batches before this one */
	uint32 next_row;
} InsertLoad;

extern InsertLoad *insert_begin(const Target *target, const ConflictOptions *conflict,
								FormatKind format);

/*
 * Spools the reader's latest batch in short steps, as sink_start() and sink_step() store one. *row
 * follows, for error context.
 */
extern void insert_start(InsertLoad *load, const TupleBatch *batch);
extern bool insert_step(InsertLoad *load, Reader *reader, uint32 *row);

/* Spools one row of that batch. See SpoolEntry for `is_repeat`. */
extern void insert_spool_row(InsertLoad *load, Reader *reader, uint32 row, bool is_repeat);

/* Runs the statements of those that are not NULL, for referenced tables before the others. */
extern void inserts_finish(InsertLoad **loads, int count);

extern void insert_end(InsertLoad *load);

#endif
