/*
 * Puts the values that the backend has converted into the tuple that the kernels made of the rest.
 */
#ifndef GPUXML_ROW_SPLICE_H
#define GPUXML_ROW_SPLICE_H

#include "access/htup.h"
#include "access/tupdesc.h"

/* A value for an attribute that is NULL in the tuple. */
typedef struct NewValue
{
	int attribute; /* from 0 */
	Datum value;
} NewValue;

typedef struct Splicer Splicer;

extern Splicer *splicer_create(TupleDesc desc);

/* Makes *tuple one in `context` in which every attribute is NULL. */
extern void splicer_null_tuple(const Splicer *splicer, HeapTuple tuple, MemoryContext context);

/* Whether an attribute, counted from 0, is NULL in a tuple that a device formed. */
extern bool tuple_lacks(const HeapTupleData *tuple, int attribute);

/*
 * Replaces *tuple by a copy in `context` that has the values too, which it may reorder. Returns
 * false, and leaves it alone, if that would be larger than a tuple can be.
 */
extern bool tuple_splice(const Splicer *splicer, HeapTuple tuple, NewValue *values, int count,
						 MemoryContext context);

#endif
