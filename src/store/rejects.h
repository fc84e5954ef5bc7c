/* The table that the option reject_table names. */
#ifndef GPUXML_STORE_REJECTS_H
#define GPUXML_STORE_REJECTS_H

#include "read/reader.h"
#include "store/target.h"

/* Opens it as a target of the columns of type gpu_reject. Any others take their defaults. */
extern Target rejects_open(ParseState *pstate, Oid relid);

/* A row for it, in the current memory context. */
extern HeapTuple rejects_form(const Target *target, const Reject *reject);

#endif
