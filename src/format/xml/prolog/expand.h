/*
 * What references and attribute values turn into.
 *
 * An expansion has no line ends, and cannot join with what stands around it to make markup: the
 * characters that could are written as character references.
 */
#ifndef GPUXML_FORMAT_XML_PROLOG_EXPAND_H
#define GPUXML_FORMAT_XML_PROLOG_EXPAND_H

#include "lib/stringinfo.h"

#include "format/xml/prolog/dtd.h"

#define REPLACEMENT_CHARACTER "\xEF\xBF\xBD"

typedef struct Expander
{
	Dtd *dtd;
	bool html_entities;
	bool replace_invalid_chars;
	Problem *fault;

	const DtdEntity *entity; /* the innermost that is being expanded, or NULL */
	int depth;               /* of entities within entities */
	bool outside;            /* the text at hand is from outside the internal subset */
	uint64 tags;             /* start tags so far */
	char scratch[sizeof("&#1114111;&#1114111;")];
} Expander;

/* The end of the reference at `at`, or NULL if there is none. If *cut, more text might make one. */
extern const char *reference_end(const char *at, const char *end, bool *cut);

/*
 * What to write for a whole reference, valid until the next call. Its bytes are NULL if the
 * reference stays as it is, or at a fault.
 */
extern Text expand_reference(Expander *self, Text reference, Place place);

/* Appends the normalised value of an attribute that is not CDATA, without its quotes. */
extern void expand_tokens(Expander *self, Text value, StringInfo out);

/* Checks every default of the DTD, and fills in DtdAttribute.written. */
extern void expand_defaults(Expander *self);

/* Whether `out` may grow by `more` bytes. If not, there is a fault. */
extern bool expansion_fits(Expander *self, const StringInfoData *out, size_t more);

/* Sets the fault, unless there is one. With no entity, the problem is an attribute value's. */
extern void expander_fail(Expander *self, const DtdEntity *entity, const char *problem);

static inline void
append_character_reference(StringInfo out, uint32 code)
{
	appendStringInfo(out, "&#%u;", code);
}

/* The size of the character at `at` if XML forbids it, else 0. */
static inline size_t
forbidden_size(const char *at, const char *end)
{
	if ((uint8) *at < ' ')
		return !xml_is_blank(*at);
	return STARTS_WITH(at, end, "\xEF\xBF\xBE") || STARTS_WITH(at, end, "\xEF\xBF\xBF") ? 3 : 0;
}

#endif
