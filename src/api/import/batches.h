/* Documents of TSV or CSV that begin alike form a batch, which one call surveys and one loads. */
#ifndef GPUXML_API_IMPORT_BATCHES_H
#define GPUXML_API_IMPORT_BATCHES_H

#include "api/import/design.h"
#include "api/import/header.h"
#include "format/delimited/survey.h"

typedef struct Batch
{
	Arrangement arrangement;
	char *start;              /* of its first document, up to the header's end */
	StringInfoData documents; /* their numbers, as the inside of a JSON array */
	char *file;               /* of the first, or NULL */
	char **keys;              /* by field: what tells it from the others */
	DelimitedSurvey survey;
	ImportColumn **columns; /* by field; NULL for one that has no column */
} Batch;

/* Sorts the source's documents into batches, and surveys each. */
extern List *batches_survey(Design *design, ImportRequest *request, int64 *documents);

extern void batch_note(Design *design, const Batch *batch, const char *sentence);

#endif
