/* One place in a query that calls gpu_xml_rows, gpu_tsv_rows or gpu_csv_rows, however often. */
#ifndef GPUXML_API_ROWS_CALL_H
#define GPUXML_API_ROWS_CALL_H

#include "read/read_spec.h"

typedef struct RowsCall RowsCall;

/* Lives in the current memory context. `desc`, the column definition list, is copied. */
extern RowsCall *rows_call_create(FormatKind format, Oid source_type, TupleDesc desc);

/*
 * A started reader for the SQL function's arguments (source, row_path, paths, options for XML, and
 * else source, options), or NULL if the source is NULL. Readers are
 * kept, and used again for the same arguments but the source. The source's value, and the current
 * memory context, have to last until reader_stop(), which is due before the next call.
 */
extern Reader *rows_call_start(RowsCall *call, const NullableDatum *arguments);

/* Ends the readers, which gives their messages. For the end of a statement that succeeded. */
extern void rows_call_end(RowsCall *call);

#endif
