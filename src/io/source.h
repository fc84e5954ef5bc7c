/* What a Source holds. Most functions on it are in input.h. */
#ifndef GPUXML_IO_SOURCE_H
#define GPUXML_IO_SOURCE_H

#include "datatype/timestamp.h"

#include "io/input.h"

typedef enum SourceKind
{
	SOURCE_VALUE,
	SOURCE_ARRAY,
	SOURCE_FILES,
	SOURCE_LARGE_OBJECT,
	SOURCE_CALLBACK
} SourceKind;

typedef struct SourceFile
{
	const char *path;
	const char *name; /* the path, made valid in the database encoding */
	int64 size;       /* when the source was made */
	TimestampTz modified;
} SourceFile;

/* An item is a value, an array's element or a file. It is one document, or an archive of them. */
struct Source
{
	SourceKind kind;
	bool is_text; /* in the database encoding, rather than as saved */
	int64 size;
	int count; /* items, up to the last that is not NULL */

	const char *bytes; /* a value, or what a callback has given ahead of time */
	size_t byte_count;
	Datum *elements;
	bool *nulls;
	SourceFile *files;
	List *patterns;      /* that gave the files, as C strings */
	const char *pattern; /* the only one of them, or NULL */
	Oid large_object;
	size_t (*read)(void *argument, char *into, size_t size); /* NULL once it has returned 0 */
	void *argument;
};

/* The files that each of some C strings matches, in turn. Checks the caller's rights. */
extern Source *source_from_patterns(List *patterns, bool may_match_nothing);

/* source_from_datum(), except that a pattern may match no file. */
extern Source *source_from_datum_or_empty(Datum value, Oid type);

/* Brings a file's size and time up to date, or returns false and leaves them. */
extern bool source_file_stat(SourceFile *file);

/* Files that were taken from another source, for which the caller's rights have been checked. */
extern Source *source_of_files(const SourceFile *files, int count);

#endif
