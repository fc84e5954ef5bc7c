/* What the kernels of gpu_replace share with the backend. */
#ifndef KERNELS_TEXT_REPLACE_TYPES_H
#define KERNELS_TEXT_REPLACE_TYPES_H

#include "kernels/text/packed_types.h"

/*
 * The longest match at one position, or the start of a text. A batch's edits are in text order.
 * An edit that is made gives its replacement, and then the text up to the next edit that is made.
 */
typedef struct Edit
{
	u32 text;
	u32 keyword; /* NONE at the start of a text */
	TextSpan match;
	u32 next;  /* the first edit that starts after the match */
	u32 exit;  /* where following `next` leaves the edit's group */
	u32 guard; /* a byte before the match that replace_locate() wants made harmless, or NONE */
} Edit;

/* The replacements' bytes start with these, so that guards can be copied as replacements are. */
#define GUARD_TEXT "&lt;&amp;"
#define GUARD_LT_LENGTH 4u
#define GUARD_AMP_LENGTH 5u

#endif
