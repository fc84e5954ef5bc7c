/* How a column spells its numbers or dates, and what one value shows about that. */
#ifndef KERNELS_TUPLE_STYLE_TYPES_H
#define KERNELS_TUPLE_STYLE_TYPES_H

#include "kernels/lib/types.h"

typedef enum ColumnStyle
{
	/*
	 * Nothing has settled it. Numbers have a decimal point. Dates with dots have the day first, and
	 * other dates follow DateStyle.
	 */
	STYLE_OPEN,
	STYLE_POINT, /* or whatever else the option `decimal` gives, other than a comma */
	STYLE_COMMA,
	STYLE_MDY,
	STYLE_DMY,
	STYLE_YMD
} ColumnStyle;

/*
 * Clues: the readings that a value rules out, and whether those left differ. The clues of many
 * values combine by OR. They leave the low bits free for the flags of a FormedRow.
 */
#define CLUE_NOT(style) (0x10u << (style))
#define CLUE_NOT_POINT CLUE_NOT(STYLE_POINT)
#define CLUE_NOT_COMMA CLUE_NOT(STYLE_COMMA)
#define CLUE_NUMBER_STYLES (CLUE_NOT_POINT | CLUE_NOT_COMMA)
#define CLUE_DATE_ORDERS (CLUE_NOT(STYLE_MDY) | CLUE_NOT(STYLE_DMY) | CLUE_NOT(STYLE_YMD))
#define CLUE_NUMBER_DOUBT 0x400u /* 1,234; or 1.000 for an integer */
#define CLUE_POINT_DOUBT 0x800u  /* 1.234, which is in doubt only in a file with semicolons */
#define CLUE_DATE_DOUBT 0x1000u  /* 04/03/2024 */
#define CLUE_DOTTED_DATE 0x2000u /* 04.03.2024 */
#define CLUE_ANY 0x3FE0u

/* A decimal point or thousands separator of up to eight bytes; size 0 is none. */
typedef struct Separator
{
	u64 bytes;
	u32 size;
	u32 unused;
} Separator;

typedef struct NumberSyntax
{
	Separator decimal;
	Separator thousands; /* if there is none, any of the usual ones will do, unless `is_exact` */
	u32 is_exact;        /* also, an integer may not end in a fraction of zeros */
	u32 unused;
} NumberSyntax;

#endif
