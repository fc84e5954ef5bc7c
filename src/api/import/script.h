/* A design as SQL. */
#ifndef GPUXML_API_IMPORT_SCRIPT_H
#define GPUXML_API_IMPORT_SCRIPT_H

#include "api/import/design.h"

/* The statements that create or alter the tables. Each ends with a semicolon and a line end. */
extern char *definitions_sql(const Design *design);

/* One load's statement. `schema` is that of gpuxml's functions, or NULL to leave it out. */
extern char *load_sql(const Design *design, const ImportLoad *load, const char *source,
					  const char *schema);

/* The notes as comments, and then all the statements. */
extern char *script_sql(const Design *design, const char *source, const char *schema);

/* An expression for a source that was given as `value` of `type`. */
extern char *source_sql(const Source *source, Datum value, Oid type, const char *schema);

#endif
