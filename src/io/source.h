/* What a Source holds. The functions on it are in input.h. */
#ifndef GPUXML_IO_SOURCE_H
#define GPUXML_IO_SOURCE_H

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
	char *path;
	char *name; /* the path, made valid in the database encoding */
} SourceFile;

struct Source
{
	SourceKind kind;
	bool is_text; /* in the database encoding, rather than as saved */
	int64 size;
	int count; /* documents, up to the last that is not NULL */

	const char *bytes; /* a value, or what a callback has given ahead of time */
	size_t byte_count;
	Datum *elements;
	bool *nulls;
	SourceFile *files;
	const char *pattern;
	Oid large_object;
	size_t (*read)(void *argument, char *into, size_t size); /* NULL once it has returned 0 */
	void *argument;
};

#endif
