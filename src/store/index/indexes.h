/*
 * The index entries of a load's rows.
 *
 * Where it can, a load gathers an index's keys, sorts them and enters them a leaf at a time. Until
 * index_load_flush(), such an index may lack rows that are in its table already.
 */
#ifndef GPUXML_STORE_INDEX_INDEXES_H
#define GPUXML_STORE_INDEX_INDEXES_H

#include "nodes/execnodes.h"

#include "store/index/diverted.h"
#include "store/rows.h"

/* What all the tables of a load share. */
typedef struct IndexLoad IndexLoad;

/* The indexes of one table or partition. */
typedef struct Indexes Indexes;

/*
 * Call it outside any error context that names a row. An error about a key that had to wait gets
 * the context in force here, and the place of its own row.
 */
extern IndexLoad *index_load_begin(EState *estate);

/*
 * Says that the rows to be added next are of this batch, which is the reader's latest. `format` and
 * `table` are for error context, and must last as long as the load.
 */
extern void index_load_batch(IndexLoad *load, Reader *reader, const TupleBatch *batch,
							 const char *format, const char *table);

/* Enters all the keys that wait. Call it before anything can read a table of the load. */
extern void index_load_flush(IndexLoad *load);

/*
 * The table's indexes must be open. `row_by_row` is NULL, or the reason why each row has to be in
 * them as soon as it is stored. The reject table needs one, since its rows are of no batch.
 */
extern Indexes *indexes_begin(IndexLoad *load, ResultRelInfo *info, const char *row_by_row);

/*
 * Makes duplicates in a unique index go to a handler, before any row has been added. Of the load's
 * rows with one key, the first stays unless an older row has the key. It returns false unless the
 * index takes sorted entries and no other index can refuse a row.
 */
extern bool indexes_divert_duplicates(Indexes *indexes, Oid index, DuplicateHandler *handler,
									  void *argument);

/* Takes the keys of rows that have just been stored. The tuples are as they were before TOAST. */
extern void indexes_add(Indexes *indexes, const Rows *rows);

/*
 * Whether some index is left to ExecInsertIndexTuples(), which the caller then calls for each row.
 * It passes over the indexes that indexes_add() serves.
 */
extern bool indexes_need_rows(const Indexes *indexes);

/* Why some index takes its rows one by one, or NULL if none does. */
extern const char *indexes_slow_reason(const Indexes *indexes);

#endif
