/*
 * Rows of a table that wait for a verdict on their texts.
 *
 * A row that is mostly its text is copied once, whole, to the front of the device's buffer. Any
 * other has its text put there and itself at the back, which is not uploaded.
 */
#ifndef GPUXML_API_PLAN_ROW_BATCH_H
#define GPUXML_API_PLAN_ROW_BATCH_H

#include "access/htup.h"

#include "text/packed.h"

/* A row is uploaded with its text if that adds no more than this many bytes. */
#define MAX_UPLOADED_EXCESS 128

typedef struct BatchRow
{
	uint32 offset;
	uint32 length;
	ItemPointerData place;
} BatchRow;

typedef struct RowBatch
{
	Packed texts;
	BatchRow *rows; /* texts.count of them */
	char *memory;
	uint32 back; /* where the rows at the back begin */
	size_t text_bytes;
} RowBatch;

/* Its memory belongs to the run. */
extern void row_batch_init(RowBatch *batch, Run *run);

/* Empties it, with room for `size` bytes and at least for the given row. */
extern void row_batch_begin(RowBatch *batch, size_t size, const HeapTupleData *row,
							const text *value);
extern void row_batch_grow(RowBatch *batch);

/* Queues the upload, and counts it in the run's stats. */
extern void row_batch_upload(RowBatch *batch);

/* Adds a row and its detoasted text, or returns false if they do not fit. */
static inline bool
row_batch_add(RowBatch *batch, const HeapTupleData *row, const text *value)
{
	Packed *texts = &batch->texts;
	uint32 length = VARSIZE_ANY_EXHDR(value);
	size_t inside = (uintptr_t) VARDATA_ANY(value) - (uintptr_t) row->t_data;
	bool together = inside < row->t_len && row->t_len - length <= MAX_UPLOADED_EXCESS;
	uint32 begin = MAXALIGN(texts->size);
	uint32 offset = begin;

	if (MAXALIGN(row->t_len) + (together ? 0 : MAXALIGN(length)) > batch->back - begin)
		return false;
	if (together)
		begin += inside;
	else
	{
		memcpy(batch->memory + begin, VARDATA_ANY(value), length);
		offset = batch->back -= MAXALIGN(row->t_len);
	}
	memcpy(batch->memory + offset, row->t_data, row->t_len);
	if (unlikely(texts->count == texts->capacity))
		row_batch_grow(batch);
	texts->size = together ? offset + row->t_len : begin + length;
	texts->host_spans[texts->count] = (TextSpan){begin, begin + length};
	batch->rows[texts->count++] = (BatchRow){offset, row->t_len, row->t_self};
	batch->text_bytes += length;
	return true;
}

#endif
