/* Where an element's values go, and the row path that reaches it, as a list of alternatives. */
#ifndef GPUXML_API_IMPORT_PLACEMENT_H
#define GPUXML_API_IMPORT_PLACEMENT_H

#include "api/import/xml_plan.h"

/* An element of more bytes than this is not folded into one value: each of its children is. */
#define MAX_FOLDED_SIZE ((int64) 1024 * 1024)

extern char *row_path_of(const List *alternatives);
extern List *alternatives_of(const char *path);
extern List *alternatives_below(const List *alternatives, const char *step);

/* Those of an element, from its parent's. */
extern List *alternatives_for(XmlPlanner *p, const Outline *outline, const List *above);

/* Makes an outline recursive if it lies within itself. It must come before the tests below. */
extern void find_recursion(XmlPlanner *p, Outline *outline, const List *above);

extern bool is_running_text(const Outline *outline);
extern bool must_fold(const XmlPlanner *p, const Outline *outline);
extern bool needs_table(const XmlPlanner *p, const Outline *outline, const List *alternatives);

#endif
