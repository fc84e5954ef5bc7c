/* One target of a load: it takes batches of tuples, and stores them as its plan says. */
#ifndef GPUXML_STORE_SINK_H
#define GPUXML_STORE_SINK_H

#include "store/plan.h"

typedef struct Sink Sink;

/*
 * All of these run in the executor state's query context, and between AfterTriggerBeginQuery() and
 * AfterTriggerEndQuery(), except that sink_end() follows the latter.
 */
extern Sink *sink_begin(LoadState *load, const Target *target);
extern void sink_fire_before_statement(Sink *sink);

/* Makes the plan, once BEFORE STATEMENT triggers have fired. It lasts as long as the load. */
extern StorePlan *sink_make_plan(Sink *sink);

/*
 * Stores a batch in short steps. sink_step() returns false once all of it is stored, and until then
 * no other sink may take rows. `left_out` is NULL, or says for each row whether to pass over it.
 */
extern void sink_start(Sink *sink, const TupleBatch *batch, const bool *left_out);
extern bool sink_step(Sink *sink);

/* Those of a target that is a plain table, once the plan is made. */
extern struct Indexes *sink_indexes(const Sink *sink);

extern int64 sink_rows_loaded(const Sink *sink);
extern int64 sink_rows_excluded(const Sink *sink); /* by WHERE */
extern void sink_fire_after_statement(Sink *sink);
extern void sink_end(Sink *sink);

#endif
