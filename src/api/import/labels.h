/* Names from the last steps of paths, which take in more steps while another has them too. */
#ifndef GPUXML_API_IMPORT_LABELS_H
#define GPUXML_API_IMPORT_LABELS_H

#include "api/import/outline.h"

typedef struct Label
{
	const Outline *outline; /* NULL if the name is fixed */
	const Outline *top;     /* neither this one nor any above it lends its name */
	const char *suffix;     /* or NULL */
	int words;
	char *name;

	bool shows_prefix;
	int omitted; /* steps that are left out, after the outermost */
} Label;

/*
 * Sets the names. Some may still be equal or too long. `refines` makes that rarer, with prefixes
 * and by leaving steps out.
 */
extern void spell_labels(Label *labels, int count, bool refines);

#endif
