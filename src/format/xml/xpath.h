/* The path language: a subset of XPath 1.0, as a syntax tree. All its strings are UTF-8. */
#ifndef GPUXML_FORMAT_XML_XPATH_H
#define GPUXML_FORMAT_XML_XPATH_H

#include "nodes/pg_list.h"

#include "kernels/xml/path_types.h"

#define XPATH_MAX_LENGTH 8192
#define XPATH_MAX_NESTING 32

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
	TERM_NORMALIZE_SPACE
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

/* xpath.c. `extra` is NULL where no such step is allowed. */
extern Term *xpath_parse(const char *path, ExtraStep *extra);
extern void xpath_refuse(const char *what) __attribute__((noreturn));
extern void xpath_too_complex(const char *what, int limit) __attribute__((noreturn));

/* rewrite.c */
extern Term *term_make(TermKind kind, List *arguments);
extern Term *term_path(List *branches);
extern TermType term_type(const Term *term);
extern bool term_is_positional(const Term *predicate);
extern PathStep *step_make(XmlAxis axis, XmlTarget target);

static inline bool
step_descends(const PathStep *step)
{
	return step->axis >= AXIS_CHILD;
}

/* The branches that a further step makes of a branch. */
extern List *branch_extend(List *branch, PathStep *step);

/* A copy of a branch that gives only the items that pass a predicate. */
extern List *branch_filter(List *branch, Term *predicate);

#endif
