/* Defaults and identity values, for the columns that a load leaves out or a row lacks. */
#ifndef GPUXML_STORE_DEFAULTS_H
#define GPUXML_STORE_DEFAULTS_H

#include "nodes/execnodes.h"

typedef struct Defaults Defaults;

typedef enum DefaultsNeed
{
	DEFAULTS_NONE,
	DEFAULTS_ANY_TIME,
	DEFAULTS_IN_TURN /* the rows before this one have to be stored first */
} DefaultsNeed;

/* `attnums` are the columns that rows give. `missing`, below, has a flag for each, or is NULL. */
extern Defaults *defaults_create(Relation rel, List *attnums);

/* Looks at the next row. Unless it needs nothing, follow with defaults_fill(). */
extern DefaultsNeed defaults_look(Defaults *defaults, const bool *missing);
extern void defaults_fill(Defaults *defaults, const bool *missing, ExprContext *context,
						  Datum *values, bool *nulls);

#endif
