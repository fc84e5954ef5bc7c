/* The statement that stores spooled rows. */
#ifndef GPUXML_STORE_INSERT_STATEMENT_H
#define GPUXML_STORE_INSERT_STATEMENT_H

#include "store/insert/insert.h"

/* Returns how many rows it inserted or updated, but for those that the load stored. */
extern int64 statement_run(InsertLoad *load);

/* The body of gpuxml_spooled_rows(), through which the statement reads the spool. */
extern Datum statement_next_row(FunctionCallInfo fcinfo);

#endif
