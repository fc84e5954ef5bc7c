/* CYK recognition, for a grammar in Chomsky normal form whose start symbol is number 0. */
#ifndef KERNELS_DIAGONAL_CYK_TYPES_H
#define KERNELS_DIAGONAL_CYK_TYPES_H

#include "kernels/lib/types.h"

/* The table has one of these for each symbol, and one more; then the pairs; then the words. */
typedef struct CykSymbol
{
	u32 first_pair; /* a pair is a u32: a rule's left symbol, and above it the right one */
	u32 first_word; /* a word is a u32 too, and a symbol's words ascend */
} CykSymbol;

#define CYK_SYMBOL_BITS 16

typedef struct CykParameters
{
	u32 symbols;
	u32 pairs;
	u32 accepts_empty;
} CykParameters;

#endif
