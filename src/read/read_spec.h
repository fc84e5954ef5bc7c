/*
 * What a query's read is made from, apart from its source and columns, in a form that plans keep.
 */
#ifndef GPUXML_READ_READ_SPEC_H
#define GPUXML_READ_READ_SPEC_H

#include "nodes/bitmapset.h"

#include "format/formats.h"
#include "read/reader.h"

/* Values are detoasted, and NULL where there is none. */
typedef struct ReadSpec
{
	FormatKind format;
	text *row_path; /* XML */
	Jsonb *paths;   /* XML */
	Jsonb *options;
} ReadSpec;

extern bool read_spec_equal(const ReadSpec *a, const ReadSpec *b);

/* As nodes, which can be copied and sent to parallel workers. The way back shares their memory. */
extern List *read_spec_to_nodes(const ReadSpec *spec);
extern ReadSpec read_spec_from_nodes(const List *nodes);

/*
 * Checks the options, and makes a reader for rows of `desc` in the current memory context. It keeps
 * the pointers that it is given. `unused` has the attribute numbers that nobody will look at.
 */
extern Reader *read_spec_open(const ReadSpec *spec, TupleDesc desc, const Bitmapset *unused);

#endif
