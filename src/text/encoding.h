/*
 * Kernels read UTF-8, in which a match cannot start inside a character. Text in another server
 * encoding is respelled for them, a character for a character and with no loss: unlike
 * PostgreSQL's conversions, this never fails, and never makes two characters alike.
 */
#ifndef GPUXML_TEXT_ENCODING_H
#define GPUXML_TEXT_ENCODING_H

#include "utils/array.h"

typedef enum Direction
{
	TO_KERNELS,
	FROM_KERNELS
} Direction;

/* Each returns its argument, which must be detoasted, if that is all ASCII. */
extern text *respell_text(text *value, Direction direction);
extern ArrayType *respell_array(ArrayType *array, Direction direction);

#endif
