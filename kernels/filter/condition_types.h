/*
 * A condition on a row, as src/row/condition.c compiles it.
 *
 * A program is one block of bytes: a ConditionHeader, its steps in postfix order, and the tables
 * and constants that they name by their offsets in the block.
 */
#ifndef KERNELS_FILTER_CONDITION_TYPES_H
#define KERNELS_FILTER_CONDITION_TYPES_H

#include "kernels/lib/types.h"

/* In this order AND is the lesser of two values, and OR the greater. */
#define TRUTH_FALSE 0u
#define TRUTH_NULL 1u
#define TRUTH_TRUE 2u

/* The stack is a word, with two bits for each value. */
#define CONDITION_MAX_DEPTH 32

typedef enum ConditionOperation
{
	CONDITION_AND,
	CONDITION_OR,
	CONDITION_NOT,
	CONDITION_NULL,   /* the value NULL */
	CONDITION_UNSURE, /* any value */

	/* These read an attribute. */
	CONDITION_IS_NULL,
	CONDITION_COMPARE,     /* with one constant: `argument` has the ORDER_ bits that make it true */
	CONDITION_COMPARE_TWO, /* likewise, with the attribute that `constants` numbers */
	CONDITION_LENGTH,  /* its length with a constant; `ordering` says whether to count in UTF-8 */
	CONDITION_IN,      /* among `argument` constants, which ascend */
	CONDITION_LIKE,    /* the constant is a pattern; `argument` says whether the text is UTF-8 */
	CONDITION_CONTAINS /* the constant is a keyword set's image, and `argument` its SetShape's
						* offset
						*/
} ConditionOperation;

#define ORDER_LESS 1u
#define ORDER_EQUAL 2u
#define ORDER_GREATER 4u

/* What a value's bytes are. The two sides of a comparison may differ in size. */
typedef enum Ordering
{
	ORDERING_INTEGER,
	ORDERING_FLOAT,
	ORDERING_NUMERIC,
	ORDERING_BYTES,
	ORDERING_PADDED /* bytes, without trailing spaces */
} Ordering;

/* A value as a tuple holds it, without any varlena header. */
typedef struct ConditionConstant
{
	u32 at;
	u32 size;
} ConditionConstant;

typedef struct ConditionStep
{
	u32 operation;
	u32 attribute; /* from 0 */
	u32 ordering;
	u32 argument;
	u32 constants; /* the offset of its ConditionConstants */
} ConditionStep;

typedef struct ConditionHeader
{
	u32 steps; /* offsets */
	u32 storages;
	u32 step_count;
} ConditionHeader;

/* The words in which the filter's kernels count. */
#define FILTER_TALLY_FLAGS 0
#define FILTER_TALLY_WORDS 1

#endif
