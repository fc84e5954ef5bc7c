/*
 * Files as foreign tables.
 *
 *   table.c    the options: checking them, and reading them from the catalog
 *   plan.c     estimates and the plan
 *   scan.c     the scan and ANALYZE, and the wrapper's table of routines
 */
#ifndef GPUXML_API_FDW_TABLE_H
#define GPUXML_API_FDW_TABLE_H

#include "foreign/fdwapi.h"

#include "read/read_spec.h"

typedef struct FileTable
{
	char *filename; /* a pattern */
	ReadSpec spec;
} FileTable;

extern FileTable file_table_get(Relation rel);

/* A ForeignScan's fdw_private. Its fdw_exprs are the conditions that kernels evaluate. */
typedef enum FileScanPrivate
{
	FILE_SCAN_FILENAME,      /* a String */
	FILE_SCAN_SPEC,          /* from read_spec_to_nodes() */
	FILE_SCAN_UNUSED,        /* a list of attribute numbers */
	FILE_SCAN_MAY_STOP_EARLY /* an Integer */
} FileScanPrivate;

/* Fills in the routines that the planner calls. */
extern void file_planning_install(FdwRoutine *routines);

#endif
