/*
 * The prolog filter turns XML that has a DTD into XML that needs none, for the kernels to parse.
 *
 * It follows declared encodings, blanks each DOCTYPE, expands entities and writes out attribute
 * defaults. Every line stays where it was. What is malformed for reasons that have nothing to do
 * with a DTD passes unchanged.
 */
#ifndef GPUXML_FORMAT_XML_PROLOG_FILTER_H
#define GPUXML_FORMAT_XML_PROLOG_FILTER_H

#include "io/input.h"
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
	bool encoding_fixed; /* what declarations say about the encoding does not count */
	int marked;          /* what a byte order mark just before says, or ENCODING_UNKNOWN */
	bool midway;         /* a root element has gone before */
	bool to_end;         /* it must not step aside */
	int64 text;          /* the offsets at which output and input begin */
	int64 saved;
} FilterStart;

typedef struct Filter Filter;

extern Filter *filter_create(MemoryContext context, const InputOptions *options);
extern Stream *filter_begin(Filter *self, Stream *from, const FilterStart *start);

/* Whether its stream finished early because the rest of `from` needs no changes. */
extern bool filter_stepped_aside(const Filter *self);

/* The shifts since the last call, in order. They are valid until the stream is next read. */
extern const Shift *filter_take_shifts(Filter *self, int *count);

#endif
