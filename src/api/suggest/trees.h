/* A sample of XML as libxml2's trees. They are freed with the current memory context. */
#ifndef GPUXML_API_SUGGEST_TREES_H
#define GPUXML_API_SUGGEST_TREES_H

#include <libxml/tree.h>

#include "api/suggest/suggestion.h"

typedef struct Trees
{
	List *documents; /* xmlDoc, each with a root; the last may be cut short */
	char *fault;     /* why parsing stopped early, or NULL */
	bool is_whole;   /* they are the entire source */

	MemoryContextCallback cleanup;
	xmlParserCtxt *parser;
	void *context; /* of XPath */
	void *result;
} Trees;

extern Trees *trees_parse(const Sample *sample);

/* The elements that a row path in UTF-8 selects. `namespaces` is that option, or NULL. */
extern List *trees_select(Trees *trees, const char *path, JsonbValue *namespaces);

#endif
