/*
 * Import: tables for a source that nobody has described, which keep every value in it.
 *
 *   Source ──► survey ──► Design ──► SQL, which gpu_import runs and the _suggest functions return
 *
 * Strings are in the database encoding unless they say otherwise.
 */
#ifndef GPUXML_API_IMPORT_DESIGN_H
#define GPUXML_API_IMPORT_DESIGN_H

#include "utils/builtins.h"

#include "format/survey.h"

/* The default of the option `missing`, as JSON. */
#define USUAL_MISSING_VALUES "[\"NA\", \"NULL\", \"n/a\", \"\\\\N\", \"N/A\", \"null\"]"

/* What the caller asks for. */
typedef struct ImportRequest
{
	Source *source;
	const char *format; /* "xml", "csv" or "tsv"; NULL for delimited text of either kind */
	Jsonb *options;     /* those that go into the load */
	Options *unread;    /* all of them. The format reads its own, and refuses the rest */
	char *schema;       /* both from the option `table`, or NULL */
	char *table;
	char *row_path;
	bool infers_types;
	bool appends;
	bool resolves_conflicts;
	List *conflict_columns;
	SurveyOptions survey;
} ImportRequest;

typedef struct ImportTable ImportTable;

typedef struct ImportColumn
{
	char *name;
	char *origin; /* its path, or its heading */
	Oid type;     /* of its elements, if it is an array; InvalidOid until the values settle it */
	bool is_array;
	Values values;
	bool is_key;
	ImportTable *references;

	/* When rows are appended. */
	bool exists;
	bool changes_type;
	bool becomes_array;
} ImportColumn;

struct ImportTable
{
	char *name;
	Oid relid; /* if it exists and rows are appended */
	List *columns;
	bool has_other_columns; /* that the load leaves alone */
	char *comment;
	List *unique_key; /* of String: the columns of a new table that on_conflict goes by */

	/* For XML. */
	char *row_path;
	bool is_large; /* a row may be larger than a window */
};

/* One call that loads delimited text, or the one call that loads XML into all the tables. */
typedef struct ImportLoad
{
	const char *format;
	ImportTable *table; /* NULL for XML */
	Jsonb *options;
} ImportLoad;

typedef struct Design
{
	char *schema; /* or NULL for the current one */
	List *tables; /* each after those that it refers to */
	List *loads;
	List *notes; /* sentences about what was in doubt */
} Design;

/* A row of gpu_survey. */
typedef struct Finding
{
	char *path;
	int64 occurrences;
	int64 most_per_parent;
	bool has_type; /* some of its elements have a value */
	ImportColumn *column;
} Finding;

static inline bool
has_option(Jsonb *options, const char *key)
{
	return option_value(options_begin(options), key) != NULL;
}

static inline Jsonb *
options_without(Jsonb *options, const char *key)
{
	if (options == NULL)
		return NULL;
	return DatumGetJsonbP(
		DirectFunctionCall2(jsonb_delete, JsonbPGetDatum(options), CStringGetTextDatum(key)));
}

/* xml.c and delimited.c */
extern Design *xml_design(ImportRequest *request);
extern Design *delimited_design(ImportRequest *request);
extern List *xml_findings(ImportRequest *request);
extern List *delimited_findings(ImportRequest *request);

#endif
