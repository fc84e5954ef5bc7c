/* What precedes a document's rows: sep=, skipped lines, comments, titles and the header. */
#ifndef GPUXML_FORMAT_DELIMITED_HEAD_H
#define GPUXML_FORMAT_DELIMITED_HEAD_H

#include "format/delimited/line.h"
#include "format/delimited/names.h"
#include "format/delimited/problem.h"

/* A header is looked for in this many lines. */
#define HEADER_LINES 20

/* What is worth a NOTICE at the end of the statement. */
typedef struct Remarks
{
	int64 titles;
	int64 empty_rows;
	bool looks_quoted;
	bool looks_padded;
	bool has_unfit_header;
	const char *named_in_data; /* the only column that a first line named */
} Remarks;

/* The columns that a document's fields go to. */
typedef struct FieldMap
{
	uint32 *columns; /* NONE skips a field */
	uint32 count;
	bool lacks_columns;
} FieldMap;

typedef struct Head
{
	const Style *style;
	const Shape *shape; /* NULL if only head_skip_preamble() is called */
	const Names *names;
	const FieldMap *by_position;
	Remarks *remarks;
	Line line;

	/* About the current document. */
	bool has_begun;
	bool knows_delimiter;
	bool knows_line_ends;
	char delimiter;
	uint32 flags; /* SEGMENT_CR_ENDS_LINES */
	int64 lines_to_skip;
	const FieldMap *map;
	FieldMap by_name;
	uint32 *field_of; /* by column */
	Problem problem;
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
 * it has dealt with. head_read() includes the preamble, and sets the segment's delimiter and flags.
 */
extern HeadStatus head_skip_preamble(Head *head, const char *text, Segment *rest);
extern HeadStatus head_read(Head *head, const char *text, Segment *rest);

/* Sets a delimiter and, unless it is known, whether the first line ends with a lone CR. */
extern HeadStatus head_try_delimiter(Head *head, const char *text, Segment *rest, char delimiter);

#endif
