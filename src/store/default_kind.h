/* What a column's default is, which decides where it is evaluated. */
#ifndef GPUXML_STORE_DEFAULT_KIND_H
#define GPUXML_STORE_DEFAULT_KIND_H

#include "nodes/execnodes.h"

typedef enum DefaultKind
{
	/* The same for the whole statement. Kernels write it into the tuples. */
	DEFAULT_CONSTANT,

	/* Of fixed size and never NULL. Kernels leave room for it, and the backend writes it there. */
	DEFAULT_IN_PLACE,

	/* Evaluated for each row, which is then formed again. */
	DEFAULT_PER_ROW,

	/* The same, but it might query the table, so all earlier rows have to be stored first. */
	DEFAULT_VOLATILE
} DefaultKind;

typedef struct DefaultFacts
{
	DefaultKind kind;
	NullableDatum constant;
	bool uses_sequence;
	Oid sequence; /* valid if the default is nothing but this sequence's next value */
} DefaultFacts;

/*
 * Without `ahead`, every default is left to be evaluated row by row. It raises none of the
 * default's own errors, since no row may need it.
 */
extern DefaultFacts default_examine(Expr *expression, Form_pg_attribute attribute, bool ahead);

#endif
