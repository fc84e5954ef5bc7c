/* Decides which elements get tables, and which values columns. All strings are UTF-8. */
#ifndef GPUXML_API_IMPORT_XML_PLAN_H
#define GPUXML_API_IMPORT_XML_PLAN_H

#include "api/import/outline.h"
#include "api/import/steps.h"

/* With more than this, the deepest elements are folded. */
#define MAX_IMPORT_TABLES 250

/* A column, before it has a name. */
typedef struct Pick
{
	const Outline *outline; /* whose name it takes, unless it has `name` */
	const char *name;
	const char *path;
	Oid type; /* InvalidOid if the outline's values decide it */
	bool is_array;
} Pick;

typedef struct TablePlan TablePlan;

struct TablePlan
{
	const Outline *rows;
	const char *suffix; /* for a table of what is within those elements, or NULL */
	List *alternatives; /* of its row path */
	List *picks;
	TablePlan *parent;
	int distance; /* how many levels the parent's row is above */
	bool has_children;
	bool is_large;
};

typedef struct XmlPlanner
{
	const XmlSurvey *survey;
	Steps *steps;
	bool has_much_unseen;  /* beyond the sample, so that what holds the rows may be large */
	List *known_row_paths; /* of tables that exist: such elements get a table in any case */
	bool may_be_empty;     /* the source lacks the rows of those tables */

	List *tables; /* the result: of TablePlan, each after its parent */
	bool has_folded;
	int max_depth;
} XmlPlanner;

/*
 * `top` is the document's outline, or that of rows with no place in it, which `row_path` selects.
 */
extern void xml_plan(XmlPlanner *planner, Outline *top, const char *row_path);

#endif
