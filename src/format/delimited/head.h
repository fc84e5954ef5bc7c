/*
 * What precedes a document's rows (sep=, skipped lines, comments, titles and the header), and what
 * its first megabyte settles about them.
 */
#ifndef GPUXML_FORMAT_DELIMITED_HEAD_H
#define GPUXML_FORMAT_DELIMITED_HEAD_H

#include "format/delimited/columns.h"
#include "format/delimited/line.h"
#include "format/delimited/problem.h"

/* A header is looked for in this many lines. */
#define HEADER_LINES 100

/* What is worth a NOTICE at the end of the statement. */
typedef struct Remarks
{
	int64 titles;
	int64 empty_rows;
	bool looks_quoted;
	bool has_unfit_header;
	const char *named_in_data; /* the only column that a first line named */
} Remarks;

/* Lines of a document, in a window or in its sample. */
typedef struct Lines
{
	const char *text;
	Segment segment;
} Lines;

typedef struct Head
{
	const Style *style;
	Columns *columns; /* NULL if head_read() is not called */
	Remarks *remarks;
	Line line;
	MemoryContext context; /* reset for each document */
	bool notes_unknown;    /* headings that no column takes are kept for the NOTICE */

	/* About the current document. */
	bool has_begun;
	bool knows_delimiter;
	bool knows_line_ends;
	char delimiter;
	uint32 flags; /* for its segments */
	int64 lines_to_skip;
	FieldMap map;
	uint32 width;       /* as in Segment */
	const char *header; /* its text, if it is skipped when it comes again */
	uint32 header_size;

	/* A problem is this many lines after its offset, since the window may not reach that far. */
	Problem problem;
	int64 problem_lines;
} Head;

typedef enum HeadStatus
{
	HEAD_READ,
	HEAD_CUT, /* call again with more text */
	HEAD_FAULTY
} HeadStatus;

/* The caller sets the members before `line` first. */
extern void head_init(Head *head);
extern void head_start(Head *head);

/*
 * Each takes the rest of the document's text in the window, and moves the segment's start past what
 * it has dealt with. head_read() follows the preamble, and takes the sample from there on as well.
 */
extern HeadStatus head_skip_preamble(Head *head, const char *text, Segment *rest);
extern HeadStatus head_read(Head *head, const char *text, Segment *rest, Lines sample);

/* Sets a delimiter and, unless it is known, whether the first line ends with a lone CR. */
extern HeadStatus head_try_delimiter(Head *head, const char *text, Segment *rest, char delimiter);

#endif
