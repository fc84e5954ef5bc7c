/* One document at a time, as UTF-8 text: chooses and joins the stages that it needs. */
#ifndef GPUXML_IO_DOCUMENT_H
#define GPUXML_IO_DOCUMENT_H

#include "format/xml/prolog/filter.h"
#include "io/decode.h"
#include "io/decompress.h"
#include "io/stored.h"

typedef struct Document
{
	Stream *text;        /* the last stage */
	int64 first_offset;  /* the size of the byte order mark, in UTF-8 */
	bool encoding_fixed; /* what XML declarations say about it does not count */
	bool filtering;      /* `text` is the filter's */
	bool always_filter;  /* for the rest of the source */

	const InputOptions *options;
	int given_encoding; /* by the option, or ENCODING_UNKNOWN */
	Stored stored;
	Decompressor decompressor;
	Decoder decoder;
	Stream refusal; /* stands in for a document that cannot be decoded */
	Stream replay;  /* text that was read once already, and then `rest` */
	Stream *rest;
	Filter *filter; /* made on first use */
	Stream *unfiltered;
} Document;

extern void document_init(Document *self, Run *run, const InputOptions *options);
extern void document_open(Document *self, Source *source, int index);

/*
 * Takes back text that was read unfiltered, to pass it through the filter. If the open document
 * `continues` it, the rest of that follows.
 */
extern void document_refilter(Document *self, const char *text, size_t size, bool continues,
							  const FilterStart *start);

/* Whether `text` has more. The filter, if it has stepped aside, is dropped here. */
extern bool document_has_more(Document *self);

/* Whether the text that follows is the very bytes of a file. */
static inline bool
document_is_plain_file(const Document *self)
{
	return self->text == &self->stored.stream && self->stored.file >= 0;
}

#endif
