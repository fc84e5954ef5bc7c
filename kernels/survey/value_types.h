/* What the kernel that types values shares with the backend. */
#ifndef KERNELS_SURVEY_VALUE_TYPES_H
#define KERNELS_SURVEY_VALUE_TYPES_H

#include "kernels/tuple/cell_types.h"
#include "kernels/tuple/style_types.h"

/*
 * Traits: the narrowest type that holds a value and loses nothing of it. The traits of many values
 * combine by OR, together with their clues.
 */
#define TRAIT_TEXT 0x10000u
#define TRAIT_MISSING 0x20000u /* a word such as NA */
#define TRAIT_INTEGER 0x40000u
#define TRAIT_BIGINT 0x80000u
#define TRAIT_DECIMAL 0x100000u
#define TRAIT_EXPONENT 0x200000u
#define TRAIT_DATE 0x400000u
#define TRAIT_TIMESTAMP 0x800000u
#define TRAIT_ZONED 0x1000000u
#define TRAIT_TIME 0x2000000u
#define TRAIT_DURATION 0x4000000u /* a time whose hours pass 23 */
#define TRAIT_BOOLEAN 0x8000000u
#define TRAIT_UUID 0x10000000u
#define TRAIT_SPACED                                                                               \
	0x20000000u /* beside another: 555 123 456, which may be a telephone number                    \
				 */

#define TRAITS_OF_NUMBERS (TRAIT_INTEGER | TRAIT_BIGINT | TRAIT_DECIMAL | TRAIT_EXPONENT)
#define TRAITS_OF_DATES (TRAIT_DATE | TRAIT_TIMESTAMP | TRAIT_ZONED)
#define TRAITS_OF_TIMES (TRAIT_TIME | TRAIT_DURATION)

/* The values of one path or field in a launch. It begins as zeros. */
typedef struct ValueTally
{
	u32 traits;
	u32 longest;
	u32 first; /* inverted: the first cell that is not blank */
} ValueTally;

typedef struct ValueSyntax
{
	NumberSyntax numbers; /* with no decimal point, a value's clues choose one */
	u32 null_count;       /* words, each of which follows its length in a byte; the rest are */
	u32 word_count;       /* missing values */
	u32 trims;
	u32 keeps_blanks;
} ValueSyntax;

typedef struct ValuePlan
{
	u32 count; /* cells */
	u32 owner_count;
	u32 has_owners; /* otherwise the cells are rows of a cell for each owner */
	u32 run;        /* cells for each work-item */
} ValuePlan;

#endif
