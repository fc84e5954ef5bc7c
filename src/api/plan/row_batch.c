/* Rows of a table, packed for a device. */
#include "postgres.h"

#include "api/plan/row_batch.h"
#include "base/compat.h"

#define FIRST_CAPACITY 256

void
row_batch_init(RowBatch *batch, Run *run)
{
	packed_init(&batch->texts, run);
	batch->texts.capacity = FIRST_CAPACITY;
	batch->texts.host_spans = MemoryContextAlloc(run->context, FIRST_CAPACITY * sizeof(TextSpan));
	batch->rows = MemoryContextAlloc(run->context, FIRST_CAPACITY * sizeof(BatchRow));
}

void
row_batch_begin(RowBatch *batch, size_t size, const HeapTupleData *row, const text *value)
{
	size = Max(MAXALIGN(size), MAXALIGN(row->t_len) + MAXALIGN(VARSIZE_ANY(value)));
	buffer_reserve(batch->texts.bytes, size);
	batch->memory = buffer_host(batch->texts.bytes);
	batch->back = size;
	batch->texts.count = batch->texts.size = 0;
	batch->text_bytes = 0;
}

void
row_batch_grow(RowBatch *batch)
{
	Packed *texts = &batch->texts;
	size_t capacity = 2 * (size_t) texts->capacity;

	texts->host_spans = repalloc_huge(texts->host_spans, capacity * sizeof(TextSpan));
	batch->rows = repalloc_huge(batch->rows, capacity * sizeof(BatchRow));
	texts->capacity = capacity;
}

void
row_batch_upload(RowBatch *batch)
{
	Packed *texts = &batch->texts;
	RunStats *stats = &texts->run->stats;

	buffer_upload(texts->bytes, 0, texts->size);
	buffer_set(texts->spans, texts->host_spans, texts->count * sizeof(TextSpan));
	stats->batches++;
	stats->rows += texts->count;
	stats->bytes += (int64) batch->text_bytes;
}
