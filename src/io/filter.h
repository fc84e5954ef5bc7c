/*
 * A stage that a format may put between a document's text and the windows, to rewrite what its
 * kernels cannot read. It keeps every line where it was, and reports where offsets change.
 */
#ifndef GPUXML_IO_FILTER_H
#define GPUXML_IO_FILTER_H

#include "io/stream.h"

/* The end of a place where the filter changed the length of the text. */
typedef struct Shift
{
	int64 text;  /* the offset after it, in the filter's output */
	int64 saved; /* the same point in its input */
	int64 start; /* where the change began in its input */
} Shift;

typedef struct FilterStart
{
	bool encoding_fixed; /* what the text says about its own encoding does not count */
	int marked;          /* what a byte order mark just before says, or ENCODING_UNKNOWN */
	bool midway;         /* some of the document has gone before */
	bool to_end;         /* it must not step aside */
	int64 text;          /* the offsets at which output and input begin */
	int64 saved;
} FilterStart;

/* The format defines this. */
typedef struct Filter Filter;

/* A format puts this at the start of a struct that also holds its options. */
typedef struct FilterKind FilterKind;

struct FilterKind
{
	/* Looks at the start of a document, and consumes nothing. */
	bool (*is_needed)(const FilterKind *kind, Stream *text, const FilterStart *start);

	/* A filter serves any number of documents, one after another. */
	Filter *(*create)(const FilterKind *kind, MemoryContext context);
	Stream *(*begin)(Filter *filter, Stream *from, const FilterStart *start);

	/* Whether its stream finished early because the rest of `from` needs no changes. */
	bool (*stepped_aside)(const Filter *filter);

	/* The shifts since the last call, in order. They are valid until the stream is next read. */
	const Shift *(*take_shifts)(Filter *filter, int *count);
};

#endif
