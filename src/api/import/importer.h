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
	MemoryContext context; /* for the outcomes */
	List *outcomes;
} Importer;

/* Creates and alters the tables, and reports the notes. */
extern void define_tables(const Design *design);

/* That, and then the loads. `source` is SQL, in which $1 is the value. */
extern void importer_run(Importer *importer, const Design *design, const char *source, Datum value,
						 Oid type);

extern void importer_add(Importer *importer, Outcome more);

#endif
