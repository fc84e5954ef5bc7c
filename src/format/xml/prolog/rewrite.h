/* Copies XML, a piece at a time, with the changes that a DTD and the options call for. */
#ifndef GPUXML_FORMAT_XML_PROLOG_REWRITE_H
#define GPUXML_FORMAT_XML_PROLOG_REWRITE_H

#include "format/xml/prolog/expand.h"
#include "format/xml/prolog/filter.h"

typedef enum LexState
{
	LEX_TEXT,
	LEX_COMMENT,
	LEX_CDATA,
	LEX_INSTRUCTION,
	LEX_START_TAG,
	LEX_VALUE,
	LEX_END_TAG
} LexState;

/* Why rewrite_run() returned. The last three stop at the "<". */
typedef enum Stop
{
	STOP_NONE,
	STOP_FOR_TEXT, /* what is left, if anything, cannot be judged without more */
	STOP_AT_FAULT,
	STOP_AT_DECLARATION,
	STOP_AT_DOCTYPE,
	STOP_AT_ROOT
} Stop;

typedef struct Rewriter
{
	Expander *expander;
	StringInfo out;
	StringInfo shifts; /* of Shift; NULL within an entity */
	int64 out_offset;  /* where the start of `out` is, in the filter's output */

	/* The piece at hand. */
	const char *at;
	const char *end;
	bool last;           /* nothing follows it */
	const char *copied;  /* what is before this has gone to `out` */
	int64 copied_offset; /* where that is, in the filter's input */

	LexState state;
	bool in_prolog;
	int64 depth;         /* of elements, if tags are followed */
	DtdElement *element; /* in a start tag, if there are rules for it */
	bool tokens;         /* the attribute at hand is not CDATA */
	char quote;
} Rewriter;

/* Goes on from `at`. On return, everything before `at` has been copied. */
extern Stop rewrite_run(Rewriter *self);

/* Copies the text up to `until` as it is, and moves there. */
extern void rewrite_pass(Rewriter *self, const char *until);

/* Writes `with` for the text from `at` to `until`, and moves there. */
extern void rewrite_replace(Rewriter *self, const char *until, Text with);

/* Appends the expansion in content of the expander's entity. */
extern void rewrite_entity(Expander *expander, StringInfo out);

#endif
