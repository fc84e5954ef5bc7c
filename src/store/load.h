/*
 * Loads: from a source into tables, with the semantics and the refusals of COPY FROM.
 *
 * From the top down:
 *
 *   load_files.c    takes a source as a whole, or under a file log a file at a time
 *   load.c          opens the tables, and runs the loop that takes batches from the reader
 *   plan.c          decides once for each target what kernels do, and what needs the executor
 *   sink.c          sends each row of a batch to its leaf, which is the target or a partition
 *   executor.c      does for a row what kernels could not: defaults, routing, triggers, checks
 *   group.c         holds rows until enough of them wait, and then has each leaf store its own
 *   leaf.c          stores rows, and hands them to index/, foreign_keys.c and AFTER triggers
 *   table_writer.c  puts tuples into a local table, through toast.c and pages.c if it can
 *
 * Where only a real INSERT will do, load.c gives the batches to insert/ instead of a sink.
 * Under on_conflict the two may share them: see insert/upsert.h.
 */
#ifndef GPUXML_STORE_LOAD_H
#define GPUXML_STORE_LOAD_H

#include "format/formats.h"
#include "store/insert/conflict.h"

typedef struct LoadTable
{
	Oid relid;
	List *columns; /* String nodes, as in CopyStmt.attlist; NIL leaves it to the option `columns` */
	Node *where;   /* as in CopyStmt.whereClause, or NULL */
	XmlTable xml;  /* for FORMAT_XML */
	ConflictOptions conflict; /* its own; the options give the rest */
	bool has_own_action;

	/* Set by the load. */
	int64 rows_loaded;
	int64 rows_rejected;
} LoadTable;

/*
 * Fills the tables (more than one only from XML) as one statement. It locks them, checks the
 * caller's rights, reads every option and calls options_finish(), all before it first touches the
 * source. A NULL source has no rows.
 */
extern void load_tables(LoadTable *tables, int count, Source *source, FormatKind format,
						Options *options);

/* For load_files.c: the same with no file log. Returns the last #id that XML could give. */
extern int64 load_run(LoadTable *tables, int count, Source *source, FormatKind format,
					  Options *options);

/* Only the locks and the checks. */
extern void load_check(LoadTable *tables, int count, FormatKind format, Options *options);

extern ConflictOptions load_conflict_options(const LoadTable *table, Options *options);

#endif
