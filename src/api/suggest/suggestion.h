/*
 * Suggested tables: a CREATE TABLE and a load, from a sample of an unknown source.
 *
 *   Source ──► Sample ──► delimited_suggest() or xml_suggest() ──► Suggestion ──► SQL text
 */
#ifndef GPUXML_API_SUGGEST_SUGGESTION_H
#define GPUXML_API_SUGGEST_SUGGESTION_H

#include "lib/stringinfo.h"

#include "io/input.h"

/* Bounds the time and memory that documents with next to no text can take. */
#define MAX_SAMPLE_DOCUMENTS 10000

/* A document, or as much of it as fits in the sample. */
typedef struct SampleDocument
{
	char *text; /* UTF-8, not validated, followed by BUFFER_SLACK */
	uint32 size;
	bool is_whole;
	Location where; /* of its start */
} SampleDocument;

typedef struct Sample
{
	List *documents;
	bool is_whole; /* it is the entire source */
} Sample;

/* The first `size` bytes of a source's text. */
extern Sample sample_take(Source *source, const InputOptions *options, uint32 size);

typedef struct SuggestedColumn
{
	char *name; /* in the database encoding, like all that follows */
	const char *type;
	char *path; /* for XML */
} SuggestedColumn;

typedef struct Suggestion
{
	char *table; /* a name for the table if neither the caller nor a file gives one; or NULL */
	List *columns;
	char *row_path; /* for XML */
	Jsonb *options; /* of the load; or NULL */
	List *notes;    /* sentences for the reader of the script */
} Suggestion;

/* Each reads its options from `options`, which holds the same as Suggestion.options. */
extern void delimited_suggest(Suggestion *into, Source *source, bool csv, Options *options,
							  uint32 sample_size);
extern void xml_suggest(Suggestion *into, Source *source, const char *row_path, Options *options,
						uint32 sample_size);

/* Lower-case words joined by underscores, in the database encoding, from UTF-8. It may be empty. */
extern char *name_from_text(const char *text, int size);

/* Adds a column, with its name clipped and numbered as need be. */
extern SuggestedColumn *suggestion_add_column(Suggestion *suggestion, const char *name,
											  const char *type);

#endif
