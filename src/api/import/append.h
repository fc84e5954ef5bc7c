/*
 * Appending to the tables of an earlier import.
 *
 * Names are chosen anew for each source, and may come out differently. So an import of XML writes
 * its paths into comments, and a later one goes by those.
 */
#ifndef GPUXML_API_IMPORT_APPEND_H
#define GPUXML_API_IMPORT_APPEND_H

#include "api/import/design.h"

typedef struct KnownTable
{
	Oid relid;
	char *name;
	char *row_path;
	Oid owner;
} KnownTable;

extern char *row_path_comment(const char *row_path);

/* Whether a column's origin goes without saying, and so gets no comment. */
extern bool origin_is_plain(const char *name, const char *origin);

/* The table of that name in the design's schema, or InvalidOid. */
extern Oid existing_table(const Design *design, const char *name);

/*
 * The tables in that schema that have a row path. If `main_table` is not NULL, only it and those
 * that foreign keys join to it.
 */
extern List *known_tables(const Design *design, const char *main_table);

/* Each returns NULL if there is none. */
extern char *known_table_name(const List *known, const char *row_path);
extern char *known_row_path(const List *known, const char *name);

/* Of String. */
extern List *existing_column_names(Oid relid);

/* Whether it exists and has `_id`. */
extern bool table_has_key(const ImportTable *table);

/* Gives the columns the names and types that they have in table->relid, and new ones free names. */
extern void adapt_to_existing(ImportTable *table, bool by_origin);

#endif
