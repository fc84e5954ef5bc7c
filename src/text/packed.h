/*
 * Moves texts to a device in batches, and texts that kernels wrote back into a text or a text[].
 *
 *   texts_from_array(&texts, array);
 *   packed_init(&batch, run);
 *   while (packed_next(&batch, &texts))
 *       launch_something(run, batch.count, batch.bytes, batch.spans, ...);
 *
 * A batch is a stretch of the array as it lies in memory, so it takes one copy in each direction.
 * It holds whole texts, at least one, and leaves NULLs out.
 */
#ifndef GPUXML_TEXT_PACKED_H
#define GPUXML_TEXT_PACKED_H

#include "utils/array.h"

#include "device/device.h"
#include "kernels/text/packed_types.h"

/* A cursor over one text or the elements of a text[], which must be detoasted. */
typedef struct Texts
{
	ArrayType *array; /* NULL for one text */
	int count;        /* NULLs included */
	size_t size;      /* bytes, headers included */
	int next;
	const char *next_element;
} Texts;

extern void texts_from_text(Texts *texts, const text *value);
extern void texts_from_array(Texts *texts, ArrayType *array);

/* Texts on a device: text i is the bytes from spans[i].begin up to spans[i].end. */
typedef struct Packed
{
	Run *run;
	DeviceBuffer *bytes;
	DeviceBuffer *spans; /* TextSpan */
	uint32 count;
	uint32 size; /* of bytes */

	/* Set by packed_next() alone. */
	TextSpan *host_spans;
	int *numbers; /* each text's place among the elements, from 0 */
	uint32 capacity;
} Packed;

extern void packed_init(Packed *packed, Run *run);

/* Queues the upload of the next batch, and counts it in the run's stats. False at the end. */
extern bool packed_next(Packed *packed, Texts *texts);

/*
 * Turns the element_size() of each of `count` texts (see kernels/text/packed.h) into offsets, and
 * makes room in `packed` for a kernel to write them. `sizes` needs room for one more value.
 */
extern void packed_allocate(Packed *packed, DeviceBuffer *sizes, uint32 count);

/* Gathers one result for each text of the input, and gives it the input's shape and NULLs. */
typedef struct TextResult
{
	const Texts *input;
	char *data;
	size_t size;
	size_t capacity;
} TextResult;

extern void text_result_begin(TextResult *result, const Texts *input);

/* Waits for a batch laid out by packed_allocate(), and appends it. */
extern void text_result_add(TextResult *result, Packed *batch);
extern Datum text_result_finish(TextResult *result);

#endif
