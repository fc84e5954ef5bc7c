/* Finds the elements that are the rows of the main table. */
#ifndef GPUXML_API_IMPORT_MAIN_ROWS_H
#define GPUXML_API_IMPORT_MAIN_ROWS_H

#include "api/import/outline.h"
#include "api/import/steps.h"

/* Each marks an outline with is_main, after merging siblings if need be, and returns it. */
extern Outline *main_rows_choose(Outline *document);

/*
 * If the row path picks among the elements of a path, or takes them from several parents, the
 * outline has no place in the tree, and its parent is NULL.
 */
extern Outline *main_rows_match(Outline *document, const XmlSurvey *survey, const Steps *steps,
								const char *row_path);

/*
 * For a source that has none of the rows of an earlier import: marks the element that would hold
 * them. Returns false if that is missing too.
 */
extern bool main_rows_match_holder(Outline *document, const Steps *steps, const char *row_path);

#endif
