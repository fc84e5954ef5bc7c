/*
 * Atomics for words that start at 0 and that all work-items update, mostly to no effect. A GPU
 * serves a warp's loads of one word at once, but its atomics one by one.
 */
#ifndef KERNELS_LIB_CROWDED_H
#define KERNELS_LIB_CROWDED_H

#include "kernels/lib/prelude.h"

INLINE void
crowded_max(GLOBAL u32 *word, u32 value)
{
	if (PEEK(word) < value)
		ATOMIC_MAX(word, value);
}

INLINE void
crowded_or(GLOBAL u32 *word, u32 bits)
{
	if ((bits & ~PEEK(word)) != 0)
		ATOMIC_OR(word, bits);
}

/* Sets a word that is set only once, and returns what it held before. */
INLINE u32
crowded_claim(GLOBAL u32 *word, u32 value)
{
	u32 found = PEEK(word);

	return found != 0 ? found : ATOMIC_CAS(word, 0, value);
}

#endif
