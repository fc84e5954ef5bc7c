/* One document at a time, as UTF-8 text: chooses and joins the stages that it needs. */
#ifndef GPUXML_IO_DOCUMENT_H
#define GPUXML_IO_DOCUMENT_H

#include "io/decode.h"
#include "io/input.h"

typedef struct Document
{
	Stream *text;        /* the last stage */
	int64 first_offset;  /* the size of the byte order mark, in UTF-8 */
	bool encoding_fixed; /* what the text says about its own encoding does not count */
	bool filtering;      /* `text` is the filter's */

	const InputOptions *options;
	int given_encoding; /* by the option, or ENCODING_UNKNOWN */
	Decoder decoder;
	Stream refusal; /* stands in for a document that cannot be decoded */
	Stream replay;  /* text that was read once already, and then `rest` */
	Stream *rest;
	Filter *filter; /* made on first use */
	Stream *unfiltered;
} Document;

extern Document *document_create(MemoryContext context, const InputOptions *options);

/* `is_text` is as in Source. With `filter_all`, the filter sees all of it, needed or not. */
extern void document_open(Document *self, Stream *bytes, bool is_text, bool filter_all);

/*
 * Takes back text that was read unfiltered, to pass it through the filter. If the open document
 * `continues` it, the rest of that follows.
 */
extern void document_refilter(Document *self, const char *text, size_t size, bool continues,
							  const FilterStart *start);

/* Whether `text` has more. The filter, if it has stepped aside, is dropped here. */
extern bool document_has_more(Document *self);

/* Copies the next `size` bytes of text, or all that are left, and consumes none. */
extern size_t document_peek(Document *self, char *into, size_t size);

#endif
