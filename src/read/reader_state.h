/* What reader.c and fallback.c share. */
#ifndef GPUXML_READ_READER_STATE_H
#define GPUXML_READ_READER_STATE_H

#include "read/reader.h"
#include "read/settle.h"
#include "row/clean.h"
#include "row/convert.h"
#include "row/splice.h"

typedef struct ShapeState
{
	Verifier *verifier;
	Splicer *splicer;      /* NULL until a row needs the host */
	Converter *converters; /* by column; NULL until a value needs the host */
	int64 rows_seen;       /* in this source, up to the current CellBatch */
	int64 rows_given;      /* in this source */
	int64 rows_rejected;   /* in all sources */
} ShapeState;

/* A TupleBatch, and what locates its rows. */
typedef struct Output
{
	TupleBatch batch;
	uint32 capacity;
	MemoryContext context; /* for tuples formed on the host; NULL until there is one */
	Window *window;
	const FormedRow *formed;
	int64 first_row_number; /* of formed[0] */
	uint32 *picks;          /* each row's index in `formed` */
	bool has_picks;         /* otherwise they are 0, 1, 2... */
} Output;

/* Everything that belongs to one device. */
typedef struct Engine
{
	Run *run; /* NULL until it is needed, and once it has been ended while it rested */
	Input *input;
	Parser *parser;
	TupleBuilder *builder;
	Layout **layouts;   /* by shape */
	Cleaner **cleaners; /* likewise; NULL where there is nothing to do */
	Output output;
} Engine;

/* What the device was last given to do. */
typedef enum ReadStage
{
	READ_PARSING,
	READ_MEASURING,
	READ_FORMING,
	READ_HAS_SLICE, /* nothing: rows of the slice wait to be taken */
	READ_AT_LIMIT,  /* nothing: `limit` allows no more rows */
	READ_AT_END     /* nothing: the parser has ended, perhaps with a problem */
} ReadStage;

struct Reader
{
	MemoryContext context;
	MemoryContext row_context; /* NULL until a row needs the host */
	Format *format;
	TypedShapes shapes;
	ShapeState *states;
	Settler *settler;
	ReadOptions options;

	Engine engines[2]; /* the host and one other, so that sources of mixed sizes keep both */
	Engine *engine;    /* NULL while stopped */
	Source *source;    /* NULL while stopped */
	ReadStage stage;
	bool wants_window;  /* the parser's next step opens one */
	int windows_opened; /* since the latest batch went out */
	int64 source_rejects;
	int64 rows_dropped;  /* by filters, in all sources */
	int64 values_nulled; /* in all sources */

	CellBatch cells;
	Slice slice;
	uint32 next_row;      /* of `cells` */
	HostCells host_cells; /* of the current slice */
};

static inline void
output_add(Output *output, HeapTupleHeader tuple, uint32 length)
{
	TupleBatch *batch = &output->batch;

	batch->tuples[batch->rows] = tuple;
	batch->lengths[batch->rows++] = length;
}

/*
 * Adds up to `wanted` good rows of the current slice, some of which need the host, to an empty
 * output. It stops before a row that is an error, and raises that when no row precedes it.
 */
extern void finish_rows(Reader *reader, Output *output, uint32 wanted);

/* `file "x", line 3, row 2` */
extern char *row_text(Window *window, uint32 offset, int64 row_number);

#endif
