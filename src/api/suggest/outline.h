/* What elements look like: one Outline for each path of names, over all that have that path. */
#ifndef GPUXML_API_SUGGEST_OUTLINE_H
#define GPUXML_API_SUGGEST_OUTLINE_H

#include <libxml/tree.h>

#include "nodes/pg_list.h"

#include "api/suggest/guess.h"

typedef struct Outline Outline;

struct Outline
{
	Outline *parent;
	List *children; /* attributes and elements, as first met */
	char *step;     /* in UTF-8, such as `x:name` or `@name` */
	char *name;     /* without a prefix or @ */
	bool is_attribute;
	bool has_elements;
	bool has_text;       /* that is not blank */
	bool repeats;        /* in one parent */
	bool repeats_in_top; /* in one of the elements that outline_add() was given */
	bool is_too_diverse; /* it has more kinds of children than are listed */
	int64 count;
	int64 weight; /* the elements and attributes at or below it */
	Guess guess;

	const xmlNode *last_parent;
	int64 last_top;
};

/* Adds an element, or a document, to the outline that stands for it. */
extern void outline_add(Outline *top, xmlNode *node);

/* The child with that step, or NULL. */
extern Outline *outline_child(const Outline *outline, const char *step);

/* The steps that lead to it from the top, joined by slashes. */
extern char *outline_path(const Outline *outline);

#endif
