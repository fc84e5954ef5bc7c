/* Values as kernels find and compare them; see kernels/filter/compare.h. */
#ifndef GPUXML_ROW_ORDERING_H
#define GPUXML_ROW_ORDERING_H

#include "catalog/pg_attribute.h"
#include "lib/stringinfo.h"

#include "kernels/filter/condition_types.h"

/* An attribute's word for kernels/tuple/walk.h. */
extern uint32 attribute_storage(Form_pg_attribute attribute);

/*
 * The Ordering of a type's default B-tree operator class under a collation, or -1 if it has none.
 */
extern int ordering_of(Oid type, Oid collation);

/* The same where only equality matters, which more types and collations settle by their bytes. */
extern int equality_ordering_of(Oid type, Oid collation);

/* Appends a value, which is not NULL, to a program. */
extern ConditionConstant program_add_constant(StringInfo program, Datum value, Oid type);

/* Appends any bytes, aligned, and returns their offset. */
extern uint32 program_append(StringInfo program, const void *bytes, size_t size);

extern void program_sort_constants(StringInfo program, ConditionConstant *constants, int count,
								   Ordering ordering);

#endif
