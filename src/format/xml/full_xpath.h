/*
 * The paths that kernels cannot run, made ready for libxml2.
 *
 * libxml2 sees a row within the bare tags of its ancestors. So a path may read all of the row, and
 * the names and attributes of what is around it. Anything else is refused here, before any input.
 */
#ifndef GPUXML_FORMAT_XML_FULL_XPATH_H
#define GPUXML_FORMAT_XML_FULL_XPATH_H

#include "format/xml/xpath.h"

/*
 * Each step is given a first predicate that calls this function. It applies our rules for names,
 * with the number of a test, and is where a cancel is noticed. A number below 0 passes any node.
 */
#define NAME_FUNCTION "is-named"

/* The functions whose time is the product of two lengths get this before their names. */
#define BOUNDED_PREFIX "bounded-"

/*
 * These return their argument, and are where libxml2 can be stopped. The second goes around each
 * argument of concat(), and the third around what a comparison has on its right.
 */
#define CHECK_FUNCTION BOUNDED_PREFIX "check"
#define PIECE_FUNCTION BOUNDED_PREFIX "piece"
#define COMPARED_FUNCTION BOUNDED_PREFIX "compared"

/* Each part is NULL if the test lacks it. */
typedef struct NameTest
{
	const char *prefix;
	const char *local;
	const char *uri; /* that the option `namespaces` gives the prefix */
} NameTest;

typedef struct FullPath
{
	char *expression;  /* UTF-8 */
	bool finds_asides; /* it may come upon comments or instructions */
	List *tests;       /* of PathStep, with only a target, a prefix and a local name */
	List *members;     /* those tests that can name a member of the row, with the axis that does */
	NameTest *names;   /* by test; the compiler fills them in */
} FullPath;

/* For a column. `refusal` is why kernels cannot run it. */
extern FullPath *full_path_parse(const char *path, const char *refusal);

/*
 * For a row path that is a path for kernels and then predicates that count no positions. It returns
 * those as a test of the row, and sets *rows to the rest. For any other it raises the refusal.
 */
extern FullPath *full_path_split(const char *path, const char *refusal, Term **rows);

#endif
