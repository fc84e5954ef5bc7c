/*
 * What a format (XML, TSV, CSV) gives the reader: cells, from windows of text.
 *
 *   Input ──► Parser ──► cells ──► tuple kernels ──► Reader ──► rows for a query, or a load
 */
#ifndef GPUXML_FORMAT_FORMAT_H
#define GPUXML_FORMAT_FORMAT_H

#include "row/style.h"

/*
 * A parser works in steps, each of which queues kernels and returns without waiting for them. The
 * next step begins by waiting for their results, so the caller may take it at once, or first do
 * something else until run_is_idle().
 */
typedef enum ParseStep
{
	STEP_QUEUED,      /* nothing to report yet */
	STEP_CELLS,       /* a batch of at least one row is filled in */
	STEP_NEXT_WINDOW, /* the window is used up, and the next step calls input_next() */
	STEP_END          /* no rows follow: because of Parser.problem, if that has a message */
} ParseStep;

typedef struct Parser Parser;

struct Parser
{
	/* Begins a source. The reader has called input_start(); the parser calls input_next(). */
	void (*start)(Parser *parser, Input *input, Source *source);

	/* Takes one step. It raises no error about the data: those go into `problem`. */
	ParseStep (*step)(Parser *parser, CellBatch *batch);

	/* Explains a CELL_BAD_VALUE or CELL_BAD_ROW of the latest batch. */
	Problem (*describe)(Parser *parser, uint32 row, int column, Cell cell);

	/* The window offset that a cell of the latest batch came from, or NONE. May be NULL. */
	uint32 (*origin)(Parser *parser, uint32 row, int column);

	/*
	 * Where the rows inside a skipped row go with it; otherwise both are NULL. The reader tells the
	 * first of each row that it skips, and while `has_skipped` is set asks the second about each
	 * row.
	 */
	void (*note_skipped)(Parser *parser, RowSpan span);
	bool (*lies_in_skipped)(Parser *parser, RowSpan span);
	bool has_skipped;

	/* The delimiter of the document at an offset of the latest batch's window. May be NULL. */
	char (*delimiter_at)(Parser *parser, uint32 offset);

	/*
	 * Set by the reader: this parser reads the start of a document a second time, cut off anywhere,
	 * and has to leave the Format's notes and counts alone.
	 */
	bool is_sample;

	/* Rows have gone out that the rest of the source could still prove wrong, by an error. */
	bool has_presumed;

	/* What ended the source, with its context. The reader clears it before start(). */
	Problem problem;
};

/*
 * A format with its arguments and options read and checked against the shapes. It belongs to no
 * device, and serves any number of sources.
 */
typedef struct Format Format;

struct Format
{
	const char *name; /* for messages: "XML", "TSV", "CSV" */
	InputOptions input;
	ValueOptions values;
	Program *program;        /* for device_choose() */
	double host_ms_per_byte; /* likewise */

	/* Once XML has been read to its end: no #id of that source is higher. */
	int64 last_id;

	/* Makes a parser in the current memory context, which is run->context. */
	Parser *(*open)(Format *format, Run *run);

	/*
	 * Gives the NOTICEs and WARNINGs that are due once per statement, about every source that was
	 * read to its end. Also called at the end of a query that reads many sources. May be NULL.
	 */
	void (*finish)(Format *format);

	/* A hint about UTF-8 text that a type refused, or NULL. May be NULL itself. */
	char *(*hint_at_value)(const Format *format, const char *text, uint32 size, bool is_first_row);
};

/* One table's part of an XML call. */
typedef struct XmlTable
{
	char *row_path;
	Jsonb *paths;     /* or NULL */
	bool is_shredded; /* the rows inside one that on_error skips are rejected with it */

	/* A row need not fit in a window. It goes out after those inside it. */
	bool is_large;
} XmlTable;

/* Each reads its own options; the caller then calls options_finish(). */
extern Format *xml_format(const Shape *shapes, const XmlTable *tables, int count, Options *options);
extern Format *delimited_format(const Shape *shape, bool csv, Options *options);

#endif
