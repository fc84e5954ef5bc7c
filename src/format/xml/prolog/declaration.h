/* Where the parts of a prolog begin and end. Their syntax is for others to judge. */
#ifndef GPUXML_FORMAT_XML_PROLOG_DECLARATION_H
#define GPUXML_FORMAT_XML_PROLOG_DECLARATION_H

#include "format/xml/prolog/text.h"
#include "io/stream.h"

typedef struct Declaration
{
	Text encoding; /* empty unless one is named in due form */
	bool standalone;
} Declaration;

static inline bool
starts_with_declaration(const char *at, const char *end)
{
	return end - at > (ptrdiff_t) strlen("<?xml") && STARTS_WITH(at, end, "<?xml") &&
		   xml_is_blank(at[strlen("<?xml")]);
}

/* Reads the declaration at `at`, and returns where its pairs stop: `end` if they may go on. */
extern const char *declaration_read(const char *at, const char *end, Declaration *declaration);

/* The text, or a copy with spaces in place of its leading declaration. Lines keep their numbers. */
extern Text without_declaration(Text text);

/* Whether a declaration names its encoding as "UTF-8", or not at all. */
extern bool declaration_is_plain(const Declaration *declaration);

/*
 * Whether a document may have a DOCTYPE before its first element, or declares an encoding that the
 * kernels do not read: any at all, or any but UTF-8. It consumes nothing.
 */
extern bool prolog_needs_filter(Stream *stream, bool any_encoding);

/*
 * Where the DOCTYPE at `at` ends, or NULL if not before `end`. If it `may_be_broken`, the quotes in
 * its internal subset are not trusted to pair up.
 */
extern const char *doctype_end(const char *at, const char *end, bool may_be_broken);

#endif
