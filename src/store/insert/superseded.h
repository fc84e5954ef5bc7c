/* Of the rows with one key, an update keeps the last, since INSERT refuses to touch a row twice. */
#ifndef GPUXML_STORE_INSERT_SUPERSEDED_H
#define GPUXML_STORE_INSERT_SUPERSEDED_H

#include "store/insert/row_spool.h"

/* A bit for each row of the spool, in its order, which is set if a later row has the same key. */
extern uint8 *find_superseded_rows(RowSpool *spool, const Target *target, Oid arbiter);

#endif
