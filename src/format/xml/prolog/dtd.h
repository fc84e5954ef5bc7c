/* What a DTD says about a document's text: general entities, and attribute types and defaults. */
#ifndef GPUXML_FORMAT_XML_PROLOG_DTD_H
#define GPUXML_FORMAT_XML_PROLOG_DTD_H

#include "nodes/pg_list.h"

#include "format/xml/prolog/text.h"
#include "io/stream.h"

/* The most that one DTD's entities may expand to, counting each entity once. */
#define MAX_EXPANSION_MB 16
#define MAX_EXPANSION ((size_t) MAX_EXPANSION_MB * 1024 * 1024)

/* Where a reference stands. */
typedef enum Place
{
	IN_CONTENT,
	IN_ATTRIBUTE,
	PLACE_COUNT
} Place;

typedef struct DtdEntity
{
	Text name;
	Text value;   /* the replacement text; NULL bytes if it is external */
	bool outside; /* declared in the external subset or in a parameter entity */

	/* The expander's own. */
	bool open;
	Text expansions[PLACE_COUNT];
} DtdEntity;

typedef struct DtdAttribute
{
	Text name;
	Text value;  /* the default, in which every & begins a reference; NULL bytes if there is none */
	bool tokens; /* of any type but CDATA */
	bool outside;

	/* The rewriter's own. */
	Text written; /* the default as it goes into a tag */
	uint64 seen_in_tag;
} DtdAttribute;

typedef struct DtdElement
{
	NameTable *attributes;
	List *defaults; /* those of them that have one */
	bool has_rules; /* some have a default, or are not CDATA */
} DtdElement;

/* A zeroed one declares nothing. */
typedef struct Dtd
{
	MemoryContext context;
	NameTable *entities;
	NameTable *elements;
	List *defaults; /* every declaration of an attribute that has one, in force or not */
	bool standalone;

	/* Whether there are rules for attributes, or entities whose text depends on their place. */
	bool needs_tags;
	size_t expanded; /* bytes, towards MAX_EXPANSION */
} Dtd;

typedef struct DtdSource
{
	Text doctype;  /* from "<!DOCTYPE" to its end */
	Text external; /* the external subset; may be empty */
	bool standalone;
	bool html_entities;
} DtdSource;

/*
 * Fills in a Dtd, in the current memory context. If the source is not well-formed, it returns the
 * fault, and its offset in the DOCTYPE.
 */
extern Problem *dtd_parse(const DtdSource *source, Dtd *into, size_t *fault_offset);

/* The fault of going past MAX_EXPANSION. */
extern Problem *dtd_too_large(void);

/* The fault of naming a general entity that nothing declares. */
extern Problem *dtd_undefined_entity(Text name);

/* Whether a name is lt, gt, amp, quot or apos. */
static inline bool
entity_is_predefined(Text name)
{
	return text_equals(name, TEXT_OF("lt")) || text_equals(name, TEXT_OF("gt")) ||
		   text_equals(name, TEXT_OF("amp")) || text_equals(name, TEXT_OF("quot")) ||
		   text_equals(name, TEXT_OF("apos"));
}

#endif
