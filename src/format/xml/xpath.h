/* The part of XPath 1.0 that kernels run, as a syntax tree. All its strings are UTF-8. */
#ifndef GPUXML_FORMAT_XML_XPATH_H
#define GPUXML_FORMAT_XML_XPATH_H

#include "nodes/pg_list.h"

#include "format/xml/path_text.h"
#include "kernels/xml/path_types.h"

typedef struct PathStep
{
	XmlAxis axis;
	XmlTarget target;
	char *prefix;     /* or NULL */
	char *local;      /* NULL for any name */
	List *predicates; /* of Term */
	uint32 pick;      /* as in XmlStep */
} PathStep;

typedef enum TermKind
{
	TERM_PATH,
	TERM_STRING,
	TERM_NUMBER,
	TERM_AND,
	TERM_OR,
	TERM_COMPARE,
	TERM_NOT,
	TERM_BOOLEAN,
	TERM_CONTAINS,
	TERM_STARTS_WITH,
	TERM_COUNT,
	TERM_POSITION,
	TERM_LAST,
	TERM_NAME,
	TERM_LOCAL_NAME,
	TERM_NORMALIZE_SPACE,
	TERM_STRING_OF
} TermKind;

typedef enum TermType
{
	TYPE_NODES,
	TYPE_STRING,
	TYPE_NUMBER,
	TYPE_BOOLEAN
} TermType;

typedef struct Term
{
	TermKind kind;
	List *branches;  /* each a List of PathStep: those that climb, then those that descend */
	List *arguments; /* of Term; a function's optional one is filled in */
	char *text;
	uint32 outcomes; /* as in XmlInstruction */
	uint32 pick;     /* as in XmlPath */
} Term;

/* The step that may end a column's path. */
typedef enum ExtraStep
{
	EXTRA_NONE,
	EXTRA_POSITION,
	EXTRA_ID,
	EXTRA_ROW,
	EXTRA_DOCUMENT,
	EXTRA_FILE
} ExtraStep;

/*
 * xpath.c. `extra` is NULL where no such step is allowed. If kernels cannot run the path, it
 * returns NULL, and *refusal names what stands in the way.
 */
extern Term *xpath_try_parse(const char *path, ExtraStep *extra, const char **refusal);

/* The same, but it raises the refusal. */
extern Term *xpath_parse(const char *path, ExtraStep *extra);

/* The arithmetic operator that stood here, or NULL. */
extern const char *xpath_take_arithmetic(PathText *text);

/* Each raises the error that XPath's rules call for. */
extern void xpath_check_arguments(const char *function, int count, int least, int most);
extern void xpath_check_takes_path(const char *function, TermType argument);
extern void xpath_check_joins_paths(TermType first, TermType second);

/* rewrite.c */
extern Term *term_make(TermKind kind, List *arguments);
extern Term *term_path(List *branches);
extern TermType term_type(const Term *term);
extern bool term_is_positional(const Term *predicate);
extern PathStep *step_make(XmlAxis axis, XmlTarget target);
extern PathStep *step_on_axis(const PathStep *step, XmlAxis axis);

/* Which match a predicate picks if it is [n] or [last()], as in XmlStep; or else 0. */
extern uint32 term_pick(const Term *predicate);

static inline bool
step_descends(const PathStep *step)
{
	return step->axis >= AXIS_CHILD;
}

/* The branches that a further step makes of a branch. It gives up the text if there are none. */
extern List *branch_extend(List *branch, PathStep *step, PathText *text);

/* A copy of a branch that gives only the items that pass a predicate. */
extern List *branch_filter(List *branch, Term *predicate);

#endif
