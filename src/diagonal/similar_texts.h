/* The texts of gpu_similar(), as its kernel wants them. */
#ifndef GPUXML_DIAGONAL_SIMILAR_TEXTS_H
#define GPUXML_DIAGONAL_SIMILAR_TEXTS_H

#include "utils/array.h"

#include "device/device.h"
#include "kernels/diagonal/similar_types.h"

typedef struct SimilarText
{
	const uint8 *bytes;
	uint32 size;
	uint32 length; /* in letters */
	uint32 number; /* its place in the array, from 0 */
} SimilarText;

/* The elements of an array that are not NULL. */
typedef struct SimilarTexts
{
	SimilarText *items;
	uint32 count;
	uint32 longest;       /* in letters */
	uint32 widest_letter; /* in bytes */
	size_t size;
	bool ignore_case;
} SimilarTexts;

/* The array must be detoasted, and is kept. */
extern SimilarTexts similar_texts_read(ArrayType *array, bool ignore_case);

/* Writes a text's letters, and returns how many bytes they took: no more than its size. */
extern uint32 similar_text_write(const SimilarText *text, bool ignore_case, uint8 *into,
								 uint64 *signature);

/* Orders the targets by length, and queues their upload. */
extern void similar_targets_upload(SimilarTexts *targets, DeviceBuffer *table);

/* How many of the ordered targets have fewer letters than `length`. */
extern uint32 similar_targets_below(const SimilarTexts *targets, int64 length);

#endif
