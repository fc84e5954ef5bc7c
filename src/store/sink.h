/* One target of a load: everything that COPY does to a row between reading and storing it. */
#ifndef GPUXML_STORE_SINK_H
#define GPUXML_STORE_SINK_H

#include "read/reader.h"
#include "store/store.h"
#include "store/target.h"

typedef struct Sink Sink;

/*
 * All of these run in the executor state's query context, and between AfterTriggerBeginQuery() and
 * AfterTriggerEndQuery(), except that sink_end() follows the latter.
 */
extern Sink *sink_begin(LoadState *load, EState *estate, const Target *target);
extern void sink_fire_before_statement(Sink *sink);

/* Whether values that are compressed ahead of time would be stored just as they are. */
extern bool sink_takes_compressed(const Sink *sink);

/* Takes some rows of a batch from `first` on, and returns the row after them. */
extern uint32 sink_take(Sink *sink, const TupleBatch *batch, uint32 first);

/* Stores the rows that wait. Call it before the batch expires, or another sink takes rows. */
extern void sink_flush(Sink *sink);

extern int64 sink_rows_loaded(const Sink *sink);
extern void sink_fire_after_statement(Sink *sink);
extern void sink_end(Sink *sink);

#endif
