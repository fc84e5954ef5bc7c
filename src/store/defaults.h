/* Defaults and identity values, for the columns that a load leaves out or a row lacks. */
#ifndef GPUXML_STORE_DEFAULTS_H
#define GPUXML_STORE_DEFAULTS_H

#include "read/reader.h"
#include "store/default_kind.h"

#define VOLATILE_DEFAULT_REASON "a volatile default might read it, so rows are stored one by one"

typedef struct Defaults Defaults;

/* `attnums` are the columns that rows give. For `ahead`, see default_examine(). */
extern Defaults *defaults_create(EState *estate, Relation rel, List *attnums, bool ahead);

/* For Shape.constants: the constant defaults, and zeroes where a value is written in place. */
extern const NullableDatum *defaults_constants(const Defaults *defaults);

extern bool defaults_use_sequence(const Defaults *defaults);

/* Whether every row takes a volatile default. */
extern bool defaults_may_read_table(const Defaults *defaults);

/*
 * Begins a run of rows that all need the same defaults, from `first` to `end` at most. Returns
 * where it ends, and sets *kind to the costliest kind among those defaults. What follows is about
 * this run.
 */
extern uint32 defaults_begin_run(Defaults *defaults, const TupleBatch *batch, uint32 first,
								 uint32 end, DefaultKind *kind);

/* Whether one of these columns still lacks its value. */
extern bool defaults_are_pending(const Defaults *defaults, const Bitmapset *attnums);

/* For DEFAULT_IN_PLACE: writes the values into the tuples. *row follows, for error context. */
extern void defaults_write(Defaults *defaults, const TupleBatch *batch, uint32 first, uint32 end,
						   uint32 *row);

/* For the kinds after it: evaluates one row's values, in the per-tuple memory. */
extern void defaults_evaluate(Defaults *defaults, Datum *values, bool *nulls);

/* For a column that draws on a sequence, and that some rows give and others do not. */
extern void refuse_mixed_sequence(Form_pg_attribute attribute) __attribute__((noreturn));

#endif
