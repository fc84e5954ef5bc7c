/* Heap tuples from a source: the part that queries and loads share. */
#ifndef GPUXML_READ_READER_H
#define GPUXML_READ_READER_H

#include "access/htup.h"

#include "format/format.h"
#include "row/builder.h"
#include "row/verify.h"

typedef enum OnError
{
	ON_ERROR_STOP,
	ON_ERROR_SKIP,
	ON_ERROR_SET_NULL
} OnError;

/* A bad row or value that on_error let pass. Strings are in the database encoding. */
typedef struct Reject
{
	int shape;
	Location where;
	const char *column; /* or NULL */
	const char *message;
	const char *raw; /* the row's bytes */
	uint32 raw_size;
} Reject;

typedef struct ReadOptions
{
	OnError on_error;
	int64 reject_limit; /* -1 for none */
	int64 limit;        /* -1 for none */

	/* Set by loads. on_reject is called in file order, outside any subtransaction of the reader. */
	void (*on_reject)(void *argument, const Reject *reject);
	void *reject_argument;
	bool compress;       /* kernels may compress values as the target's TOAST settings would */
	RowTagger *tag_rows; /* or NULL */
	void *tag_argument;
} ReadOptions;

/* Reads on_error, reject_limit and limit, and zeroes the rest. */
extern void read_options_read(ReadOptions *into, Options *options);

/*
 * Good rows of one shape, in file order, as heap tuples of Shape.desc with zeroed transaction
 * fields. `lengths` has been checked, and typmods and domains applied to the values that the
 * source gave. Attributes that it did not give are NULL, or Shape.constants. The caller may write
 * to them, and has to pass them through tuples_verify() before they reach a table.
 *
 * A batch stays valid until the next reader_next().
 */
typedef struct TupleBatch
{
	int shape;
	uint32 rows;
	HeapTupleHeader *tuples;
	uint32 *lengths;
	const Verifier *verifier;
	bool *missing; /* [rows][column_count]: CELL_MISSING where has_default; NULL if there is none */
	uint32 *tags;  /* by row, if ReadOptions.tag_rows gave any; else NULL */
} TupleBatch;

typedef struct Reader Reader;

/* Makes a reader in a child of the current memory context. It keeps the pointers it is given. */
extern Reader *reader_create(Format *format, const Shape *shapes, int shape_count,
							 const ReadOptions *options);

/* Begins a source and chooses the device. A reader can be started again, keeping its buffers. */
extern void reader_start(Reader *reader, Source *source);

/*
 * For a query, just after reader_start(): kernels may drop the rows of this source that fail a
 * program from condition_compile(). The caller still has to test the rows that it gets.
 */
extern void reader_set_filter(Reader *reader, const StringInfoData *program);

/*
 * Likewise, for a query that may want only the first rows. Nothing tells a plan node that it has
 * given its last, so it keeps its buffers until the query ends. This makes them start small.
 */
extern void reader_begin_small(Reader *reader);

/* The next batch, of at least one row, or NULL at the end or at `limit`. */
extern TupleBatch *reader_next(Reader *reader);

/*
 * Keeps the device busy with the next batch, and never waits for it. Call it often while working
 * through a batch. It stops short of any error in the data, and of anything that calls users' code,
 * so those keep their order.
 */
extern void reader_read_ahead(Reader *reader);

/* Call before stopping early. It reads on if the rows so far are right only if no error follows, or
 * only if later dates or numbers confirm their reading. */
extern void reader_confirm(Reader *reader);

/* Ends a source, also early, and publishes the run's figures. */
extern void reader_stop(Reader *reader);

/* Gives the once-per-statement messages (the count of bad rows, Format.finish) and frees it all. */
extern void reader_end(Reader *reader);

extern Run *reader_run(Reader *reader);
extern int64 reader_progress(const Reader *reader); /* see input_progress() */
extern int64 reader_dropped(const Reader *reader);
extern int64 reader_rejected(const Reader *reader, int shape);

/* For error context: `file "x", line 3, row 2` for a row of the latest batch. */
extern char *reader_row_text(Reader *reader, uint32 row);

#endif
