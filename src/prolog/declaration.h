/* A first look at how an XML document begins. Its syntax is for the kernels to judge. */
#ifndef GPUXML_PROLOG_DECLARATION_H
#define GPUXML_PROLOG_DECLARATION_H

#include "source/stream.h"

typedef struct Declaration
{
	size_t encoding_at; /* where the encoding's name stands */
	size_t encoding_size;
	bool standalone;
} Declaration;

static inline bool
xml_is_blank(char c)
{
	return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

/* Whether the bytes from `at` to `end` begin with a string literal. */
#define STARTS_WITH(at, end, literal)                                                              \
	((size_t) ((end) - (at)) >= sizeof(literal) - 1 &&                                             \
	 memcmp(at, literal, sizeof(literal) - 1) == 0)

/*
 * Looks for a declaration after any blank space, and consumes nothing. Offsets count from
 * stream->next, and encoding_size is 0 if no encoding is named in due form.
 */
extern bool declaration_peek(Stream *stream, Declaration *declaration);

/* Whether a declaration names its encoding as "UTF-8", or not at all. */
extern bool declaration_is_plain(const Stream *stream, const Declaration *declaration);

/* Whether a DOCTYPE may come before the first element. It consumes nothing. */
extern bool doctype_may_follow(Stream *stream);

#endif
