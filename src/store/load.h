/*
 * Loads: from a source into tables, with the semantics and the refusals of COPY FROM.
 *
 * From the top down:
 *
 *   load.c          opens the tables, and runs the loop that takes batches from the reader
 *   plan.c          decides once for each target what kernels do, and what needs the executor
 *   sink.c          sends each row of a batch to its leaf, which is the target or a partition
 *   executor.c      does for a row what kernels could not: defaults, routing, triggers, checks
 *   group.c         holds rows until enough of them wait, and then has each leaf store its own
 *   leaf.c          stores rows, and hands them to index/, foreign_keys.c and AFTER triggers
 *   table_writer.c  puts tuples into a local table, through toast.c and pages.c if it can
 */
#ifndef GPUXML_STORE_LOAD_H
#define GPUXML_STORE_LOAD_H

#include "format/format.h"

typedef enum LoadFormat
{
	LOAD_XML,
	LOAD_TSV,
	LOAD_CSV
} LoadFormat;

typedef struct LoadTable
{
	Oid relid;
	List *columns; /* String nodes, as in CopyStmt.attlist; NIL leaves it to the option `columns` */
	Node *where;   /* as in CopyStmt.whereClause, or NULL */
	XmlTable xml;  /* for LOAD_XML */

	/* Set by the load. */
	int64 rows_loaded;
	int64 rows_rejected;
} LoadTable;

/*
 * Fills the tables (more than one only from XML) as one statement. It locks them, checks the
 * caller's rights, reads every option and calls options_finish(), all before it first touches the
 * source. A NULL source has no rows.
 */
extern void load_tables(LoadTable *tables, int count, Source *source, LoadFormat format,
						Options *options);

/* The option `columns` as String nodes, or NIL. */
extern List *load_columns_option(Options *options);

/* The table that a string option names, by the search path, or InvalidOid. */
extern Oid load_table_option(Options *options, const char *key);

#endif
