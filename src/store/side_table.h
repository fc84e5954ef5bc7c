/* Tables that options name, for a load to report in: the reject table and the file log. */
#ifndef GPUXML_STORE_SIDE_TABLE_H
#define GPUXML_STORE_SIDE_TABLE_H

#include "base/options.h"

typedef struct SideColumn
{
	const char *name;
	Oid type;
} SideColumn;

/* The table that a string option names, by the search path, or InvalidOid. */
extern Oid table_option(Options *options, const char *key);

/* Locks the table for writing, and sees that it has the columns of the composite type `model`. */
extern void side_table_check(Oid relid, const char *role, const char *model,
							 const SideColumn *columns, int count);

/* For SQL. A temporary table is in pg_temp. */
extern char *qualified_table_name(Oid relid);

#endif
