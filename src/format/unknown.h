/* The options `unknown` and `unknown_into`: what becomes of the names that no column takes. */
#ifndef GPUXML_FORMAT_UNKNOWN_H
#define GPUXML_FORMAT_UNKNOWN_H

#include "row/shape.h"

/* The NOTICE lists this many names. */
#define MAX_UNKNOWN_NAMES 20

typedef enum UnknownAction
{
	UNKNOWN_IGNORE, /* also when the option is unset in a query, or `unknown_into` is set */
	UNKNOWN_ERROR,
	UNKNOWN_NOTICE /* the option is unset in a load */
} UnknownAction;

typedef struct Unknown
{
	UnknownAction action;
	bool is_given; /* either option is set, so the caller knows that such names may occur */
	int *into;     /* by shape: the index of the jsonb column that receives them, or -1 */

	/* For the NOTICE. */
	MemoryContext context;
	List *names;
	bool has_more;
} Unknown;

/* Reads both options. Of several shapes, at least one must have the column `unknown_into`. */
extern void unknown_read(Unknown *unknown, const Shape *shapes, int count, Options *options);

/* Keeps a UTF-8 name for the NOTICE, if one is wanted. A name may be given any number of times. */
extern void unknown_note(Unknown *unknown, const char *name, size_t size);

/* The error for UNKNOWN_ERROR. `kind` is "heading", "attribute" or "element"; `name` is UTF-8. */
extern Problem unknown_problem(const char *kind, const char *name, size_t size);

/* Gives the NOTICE, if any name was noted, and forgets the names. For Format.finish. */
extern void unknown_report(Unknown *unknown);

#endif
