/* Texts packed in a buffer; see src/text/packed.h. */
#ifndef KERNELS_TEXT_PACKED_TYPES_H
#define KERNELS_TEXT_PACKED_TYPES_H

#include "kernels/lib/types.h"

/* Where one text lies. Spans ascend, and the bytes between them mean nothing. */
typedef struct TextSpan
{
	u32 begin;
	u32 end;
} TextSpan;

/* As in a text[], each text that a kernel writes has a length word, and is padded to a word. */
#define ELEMENT_HEADER 4u
#define ELEMENT_MAX_LENGTH 0x3FFFFFF0u

#endif
