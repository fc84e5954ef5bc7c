/* Texts as edit distance and alignment see them; see src/diagonal/letters.h. */
#ifndef KERNELS_DIAGONAL_LETTERS_TYPES_H
#define KERNELS_DIAGONAL_LETTERS_TYPES_H

#include "kernels/lib/types.h"

/* ASCII stands for itself. The query's other characters are numbered after this one. */
#define FOREIGN_LETTER 128 /* any character that the query lacks */

/* A letter takes one byte, or two if the query has too many kinds. */
#define LETTER_AT(text, i, is_wide) ((is_wide) ? ((GLOBAL const u16 *) (text))[i] : (text)[i])

#endif
