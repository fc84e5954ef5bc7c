/* Runs designs as the caller, and adds up what they load. */
#ifndef GPUXML_API_IMPORT_IMPORTER_H
#define GPUXML_API_IMPORT_IMPORTER_H

#include "api/import/design.h"

/* What the loads have put in one table. */
typedef struct Outcome
{
	Oid relid;
	int64 rows_loaded;
	int64 rows_rejected;
} Outcome;

typedef struct Importer
{
	const char *schema;    /* the extension's */
	MemoryContext context; /* for the lists */
	List *outcomes;
	List *notes; /* of String */
} Importer;

/* Creates and alters the tables, and loads nothing. */
extern void define_tables(const Design *design);

/* That, and then the loads from a source of the given type. */
extern void importer_run(Importer *importer, const Design *design, Datum source, Oid type);

#endif
