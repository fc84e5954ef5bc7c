/* Texts to a device and back. */
#include "postgres.h"

#include <sys/mman.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/task_pool.h"
#include "text/packed.h"

/* What a text counts for in a batch beyond its bytes: kernels keep some words for each. */
#define TEXT_OVERHEAD 32

#define HUGE_PAGE ((size_t) 2 * 1024 * 1024)

void
texts_from_text(Texts *texts, const text *value)
{
	*texts = (Texts){.count = 1, .size = VARSIZE_ANY(value), .next_element = (const char *) value};
}

void
texts_from_array(Texts *texts, ArrayType *array)
{
	*texts = (Texts){.array = array,
					 .count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)),
					 .size = ARR_SIZE(array) - ARR_DATA_OFFSET(array),
					 .next_element = ARR_DATA_PTR(array)};
}

void
packed_init(Packed *packed, Run *run)
{
	*packed = (Packed){.run = run, .bytes = buffer_create(run), .spans = buffer_create(run)};
}

static void
grow_lists(Packed *packed)
{
	if (packed->capacity == 0)
	{
		packed->capacity = 16;
		packed->host_spans = MemoryContextAlloc(packed->run->context, 16 * sizeof(TextSpan));
		packed->numbers = MemoryContextAlloc(packed->run->context, 16 * sizeof(int));
		return;
	}
	packed->host_spans = repalloc_huge(packed->host_spans, packed->capacity * 2 * sizeof(TextSpan));
	packed->numbers = repalloc_huge(packed->numbers, packed->capacity * 2 * sizeof(int));
	packed->capacity *= 2;
}

bool
packed_next(Packed *packed, Texts *texts)
{
	Run *run = packed->run;
	const bits8 *present = texts->array != NULL ? ARR_NULLBITMAP(texts->array) : NULL;
	const char *start = texts->next_element;
	size_t limit = run_batch_size(run);
	double began = clock_ms();

	CHECK_FOR_INTERRUPTS();
	packed->count = 0;
	for (; texts->next < texts->count; texts->next++)
	{
		if (present != NULL && !(present[texts->next / 8] & (1 << (texts->next % 8))))
			continue;

		uint32 begin = VARDATA_ANY(texts->next_element) - start;
		uint32 end = begin + VARSIZE_ANY_EXHDR(texts->next_element);

		if (packed->count > 0 && end + (size_t) packed->count * TEXT_OVERHEAD > limit)
			break;
		if (packed->count == packed->capacity)
			grow_lists(packed);
		packed->host_spans[packed->count] = (TextSpan){begin, end};
		packed->numbers[packed->count++] = texts->next;
		packed->size = end;
		texts->next_element = start + INTALIGN(end);
		run->stats.bytes += end - begin;
	}
	if (packed->count == 0)
		return false;

	buffer_set(packed->bytes, start, packed->size);
	buffer_set(packed->spans, packed->host_spans, packed->count * sizeof(TextSpan));
	run->stats.batches++;
	run->stats.rows += packed->count;
	run->stats.read_ms += clock_ms() - began;
	return true;
}

static void
check_result_size(size_t size)
{
	if (size > MaxAllocSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("result exceeds the maximum size of a value (1 GB)"),
				errhint("Pass fewer or shorter texts in one call."));
}

void
packed_allocate(Packed *packed, DeviceBuffer *sizes, uint32 count)
{
	packed->count = count;
	packed->size = scan_sum(packed->run, sizes, count);
	check_result_size(packed->size);
	buffer_reserve(packed->bytes, packed->size);
	buffer_reserve(packed->spans, count * sizeof(TextSpan));
}

/* Touching new memory a small page at a time costs more than the copy that fills it. */
static void
prefer_huge_pages(char *data, size_t size)
{
#ifdef MADV_HUGEPAGE
	size_t skipped = TYPEALIGN(HUGE_PAGE, data) - (uintptr_t) data;

	if (size >= skipped + HUGE_PAGE)
		(void) madvise(data + skipped, TYPEALIGN_DOWN(HUGE_PAGE, size - skipped), MADV_HUGEPAGE);
#endif
}

void
text_result_begin(TextResult *result, const Texts *input)
{
	size_t header = input->array != NULL ? ARR_DATA_OFFSET(input->array) : 0;

	/* Most results are no longer than their input, and pages that stay untouched cost nothing. */
	result->input = input;
	result->size = header;
	result->capacity = Min(header + input->size + 2 * ELEMENT_HEADER, MaxAllocSize);
	result->data = palloc(result->capacity);
	prefer_huge_pages(result->data, result->capacity);
	if (input->array != NULL)
		memcpy(result->data, input->array, header);
}

/* The length words came from a device, and PostgreSQL follows them without a check. */
static void
check_elements(const char *data, size_t size, uint32 count)
{
	size_t at = 0;

	for (; count > 0 && at < size && VARATT_IS_4B_U(data + at) && VARSIZE(data + at) >= VARHDRSZ;
		 count--)
		at += INTALIGN(VARSIZE(data + at));
	if (count > 0 || at != size)
		elog(ERROR, "the device returned malformed texts");
}

void
text_result_add(TextResult *result, Packed *batch)
{
	size_t size = result->size + batch->size;
	const char *elements = buffer_host(batch->bytes);

	check_result_size(size);
	buffer_download(batch->bytes, 0, batch->size);
	if (size > result->capacity)
	{
		result->capacity = Min(Max(size, 2 * result->capacity), MaxAllocSize);
		result->data = repalloc(result->data, result->capacity);
	}
	run_wait(batch->run);

	double began = clock_ms();

	copy_on_threads(result->data + result->size, elements, batch->size);
	check_elements(result->data + result->size, batch->size, batch->count);
	result->size = size;
	batch->run->stats.write_ms += clock_ms() - began;
}

Datum
text_result_finish(TextResult *result)
{
	if (result->input->array != NULL)
		SET_VARSIZE(result->data, result->size);
	return PointerGetDatum(repalloc(result->data, result->size));
}
