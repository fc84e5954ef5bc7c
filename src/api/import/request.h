/* From a source and options to a design or a survey's findings. */
#ifndef GPUXML_API_IMPORT_REQUEST_H
#define GPUXML_API_IMPORT_REQUEST_H

#include "api/import/design.h"

/*
 * `format` is the one that the function's name implies, or NULL. With no source, this only checks
 * the options that do not depend on the format.
 */
extern ImportRequest *request_read(Source *source, Jsonb *options, const char *format);

/* Each surveys the source. A request serves only one call. */
extern Design *request_design(ImportRequest *request);
extern List *request_findings(ImportRequest *request);

#endif
