/* The texts of gpu_similar(), as its kernel wants them. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "diagonal/letters.h"
#include "diagonal/similar_texts.h"
#include "kernels/match/unicode.h"
#include "text/encoding.h"

#define CLASS_BITS 5

/* The first byte of a letter that text/encoding.h has escaped, and the longest such letter. */
#define FIRST_ESCAPE 0xF8
#define ESCAPE_SIZE 7

static void
add_text(SimilarTexts *texts, const char *element, uint32 number)
{
	SimilarText added = {(const uint8 *) VARDATA_ANY(element), VARSIZE_ANY_EXHDR(element), 0,
						 number};
	uint8 highest = 0;

	for (uint32 i = 0; i < added.size; i++)
	{
		added.length += (added.bytes[i] & 0xC0) != 0x80 || i == 0;
		highest = Max(highest, added.bytes[i]);
	}
	letters_check_length(added.length);

	uint32 widest = highest >= FIRST_ESCAPE ? ESCAPE_SIZE : pg_utf_mblen(&highest);

	texts->items[texts->count++] = added;
	texts->longest = Max(texts->longest, added.length);
	texts->widest_letter = Max(texts->widest_letter, widest);
	texts->size += added.size;
}

SimilarTexts
similar_texts_read(ArrayType *array, bool ignore_case)
{
	if (GetDatabaseEncoding() != PG_UTF8)
		array = respell_array(array, TO_KERNELS);

	int count = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	const bits8 *present = ARR_NULLBITMAP(array);
	const char *element = ARR_DATA_PTR(array);
	SimilarTexts texts = {
		.items = MemoryContextAllocHuge(CurrentMemoryContext, count * sizeof(SimilarText)),
		.ignore_case = ignore_case};

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (present != NULL && !(present[i / 8] & (1 << i % 8)))
			continue;
		add_text(&texts, element, i);
		element += INTALIGN(VARSIZE_ANY(element));
	}
	return texts;
}

static uint32
fold_text(const SimilarText *text, uint8 *into)
{
	uint32 size = 0;

	for (uint32 at = 0, taken; at < text->size; at += taken)
	{
		Spelling folded = fold_at(text->bytes + at, text->size - at, &taken);

		for (uint32 i = 0; i < folded.length; i++)
			into[size++] = (uint8) (folded.bytes >> 8 * i);
	}
	return size;
}

/* A letter's class is in the low bits of its last byte, which differ within any one alphabet. */
static uint64
signature_of(const uint8 *bytes, uint32 size)
{
	uint32 once = 0;
	uint32 twice = 0;

	for (uint32 i = 0; i < size; i++)
	{
		uint32 bit = (uint32) (i + 1 == size || (bytes[i + 1] & 0xC0) != 0x80)
					 << (bytes[i] & ((1 << CLASS_BITS) - 1));

		twice |= once & bit;
		once |= bit;
	}
	return (uint64) twice << 32 | once;
}

uint32
similar_text_write(const SimilarText *text, bool ignore_case, uint8 *into, uint64 *signature)
{
	uint32 size = text->size;

	CHECK_FOR_INTERRUPTS();
	if (ignore_case)
		size = fold_text(text, into);
	else
		memcpy(into, text->bytes, size);
	*signature = signature_of(into, size);
	return size;
}

#define ST_SORT sort_by_length
#define ST_ELEMENT_TYPE SimilarText
#define ST_COMPARE(a, b) ((int) (a)->length - (int) (b)->length)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
similar_targets_upload(SimilarTexts *targets, DeviceBuffer *table)
{
	size_t lists = targets->count * (sizeof(uint64) + sizeof(SimilarTarget));
	uint32 used = 0;

	sort_by_length(targets->items, targets->count);
	buffer_reserve(table, lists + targets->size);

	uint64 *signatures = buffer_host(table);
	SimilarTarget *entries = (SimilarTarget *) (signatures + targets->count);
	uint8 *bytes = (uint8 *) (entries + targets->count);

	for (uint32 i = 0; i < targets->count; i++)
	{
		const SimilarText *text = &targets->items[i];
		uint32 size = similar_text_write(text, targets->ignore_case, bytes + used, &signatures[i]);

		entries[i] = (SimilarTarget){used, size, text->length, text->number};
		used += size;
	}
	buffer_upload(table, 0, lists + used);
}

uint32
similar_targets_below(const SimilarTexts *targets, int64 length)
{
	uint32 low = 0;

	for (uint32 high = targets->count; low < high;)
	{
		uint32 middle = low + (high - low) / 2;

		if (targets->items[middle].length < length)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
