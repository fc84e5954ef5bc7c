/* The types of columns, from the traits of their values. */
#ifndef GPUXML_API_IMPORT_TYPES_H
#define GPUXML_API_IMPORT_TYPES_H

#include "api/import/design.h"

/* What the columns of a row may take in its page, and how many of them there may be. */
#define MAX_ROW_WIDTH 7800
#define MAX_VALUE_COLUMNS 1590

/* Adds up the room that a row takes at most, once its long values are out of line. */
typedef struct RowWidth
{
	int bytes;
	int last_alignment;
} RowWidth;

/* `values` is NULL for an array, or for any other column of unknown length. */
extern void row_width_add(RowWidth *width, const Values *values);

/*
 * Gives a type to each of the columns that has none, and widens those that exist. Returns `options`
 * with what a load needs to read the values so. `design` receives notes, unless it is NULL.
 */
extern Jsonb *types_settle(const List *columns, const ImportRequest *request, bool has_semicolons,
						   bool is_whole, Jsonb *options, Design *design);

/* Makes the survey look for USUAL_MISSING_VALUES, unless the caller has named others. */
extern void use_usual_missing_values(ImportRequest *request);

/* As SQL spells it. */
extern char *column_type_name(const ImportColumn *column);

#endif
