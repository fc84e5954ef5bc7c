/* Checks the lengths inside tuples that a device formed, since the WAL would spread a wrong one. */
#ifndef GPUXML_ROW_VERIFY_H
#define GPUXML_ROW_VERIFY_H

#include "access/htup.h"
#include "access/tupdesc.h"

typedef struct Verifier Verifier;

extern Verifier *verifier_create(MemoryContext context, TupleDesc desc);

/* Raises an error unless each tuple's values fill it exactly. The task pool shares the work. */
extern void tuples_verify(const Verifier *verifier, const HeapTupleHeader *tuples,
						  const uint32 *lengths, uint32 count);

#endif
