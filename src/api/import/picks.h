/* The columns of one table, and the elements within its rows that need tables of their own. */
#ifndef GPUXML_API_IMPORT_PICKS_H
#define GPUXML_API_IMPORT_PICKS_H

#include "api/import/xml_plan.h"

/* A row with more columns cannot be read piece by piece. */
#define MAX_LARGE_ROW_COLUMNS 100

#define OWN_TEXT "text()[normalize-space()]"
#define ROW_WITH_PARTS "self::*[* or @*]"
#define PLAIN_ROW "self::*[not(* or @*)]"

/* An element that gets a table below another. */
typedef struct Offspring
{
	Outline *outline;
	List *alternatives;
	int distance;
} Offspring;

/* One try at a table's columns. */
typedef struct Draft
{
	XmlPlanner *planner;
	TablePlan *table;
	int levels;  /* elements this far below the row are not looked into */
	bool splits; /* those get tables, rather than be folded */
	List *picks;
	List *offspring;
	bool has_folded;
} Draft;

extern Draft draft_columns(XmlPlanner *p, TablePlan *table);

extern void add_pick(Draft *d, Pick pick);

/* Keeps an element whole. `path` is NULL for the row itself. */
extern void pick_folded(Draft *d, const Outline *outline, const char *path);

/* The predicate that selects one field among its siblings. */
extern char *field_predicate(const Outline *field);

#endif
