/* Finds how the head of a document of TSV or CSV is written, and splits it into lines. */
#ifndef GPUXML_API_IMPORT_DIALECT_H
#define GPUXML_API_IMPORT_DIALECT_H

#include "api/import/heads.h"
#include "format/delimited/style.h"

typedef struct SampleField
{
	char *text; /* UTF-8; empty for NULL */
	uint32 traits;
	bool is_quoted;
} SampleField;

/* A line that is neither empty nor a comment. */
typedef struct SampleLine
{
	uint32 begin;
	uint32 limit; /* after its line end */
	uint32 field_count;
	uint32 used_count; /* up to the last field that is not empty */
	uint32 filled_count;
	SampleField *fields;
} SampleLine;

/* The first lines of a document, as some options read them. */
typedef struct Sample
{
	bool csv;
	Jsonb *options;
	Style style;
	char delimiter;
	List *lines;
	uint32 width;          /* the number of fields of those lines that hold most of them */
	int agreeing;          /* how many lines have it */
	bool has_broken_lines; /* which are left out */
	Problem problem;       /* what the lines stopped at, if it has a message */

	/* Lines that begin with # were taken for comments, and some stand below the first row. */
	bool guesses_comments;
	bool has_late_comments;
	SampleLine *last_comment; /* above the first row, or NULL */
} Sample;

/* `format` is "csv" or "tsv", or NULL for whichever fits. */
extern Sample *sample_best_dialect(const DocumentHead *head, const char *format, Jsonb *options);

#endif
