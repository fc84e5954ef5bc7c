/* Names for tables and columns, from those of files, headings and elements. */
#ifndef GPUXML_API_IMPORT_NAMING_H
#define GPUXML_API_IMPORT_NAMING_H

#include "api/import/design.h"

extern char *to_server(const char *utf8);
extern char *to_utf8(const char *text);

/* Lower-case words joined by underscores, in the database encoding, from UTF-8. It may be empty. */
extern char *name_from_text(const char *text);

/* The same from a file's name in the database encoding, without its folder and its endings. */
extern char *name_from_file(const char *file);

/* A name that none of the columns has: clipped, and numbered as need be. */
extern char *free_column_name(const List *columns, const char *name);

/* Adds a column with such a name. */
extern ImportColumn *add_column(ImportTable *table, const char *name);

/* A name that none of the design's tables has, and that would get in the way of nothing else. */
extern char *free_table_name(const Design *design, const char *name);

#endif
