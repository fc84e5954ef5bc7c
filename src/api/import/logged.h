/* Imports that take each file once: the options file_log and on_file_error. */
#ifndef GPUXML_API_IMPORT_LOGGED_H
#define GPUXML_API_IMPORT_LOGGED_H

#include "api/import/importer.h"
#include "io/source.h"

extern void import_new_files(Importer *importer, const Source *source, Jsonb *options);

#endif
