/* Walks tuples as heap_deform_tuple() will, but within their bounds. */
#include "postgres.h"

#include "access/htup_details.h"

#include "base/compat.h"
#include "row/verify.h"

/* Tuples are fetched from memory this many rows before their turn. */
#define PREFETCH_ROWS 8

typedef struct Step
{
	int32 length;   /* attlen */
	uint32 padding; /* one less than the alignment */
} Step;

struct Verifier
{
	uint32 attributes;
	uint32 header_with_bitmap;
	Step steps[FLEXIBLE_ARRAY_MEMBER];
};

Verifier *
verifier_create(MemoryContext context, TupleDesc desc)
{
	Verifier *verifier =
		MemoryContextAlloc(context, offsetof(Verifier, steps) + desc->natts * sizeof(Step));

	verifier->attributes = desc->natts;
	verifier->header_with_bitmap = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(desc->natts));
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		verifier->steps[i] =
			(Step){attribute->attlen, att_align_nominal(1, attribute->attalign) - 1};
	}
	return verifier;
}

/* Where the varlena after `at` ends. That lies beyond `length` if it is faulty. */
static inline size_t
skip_varlena(const char *tuple, size_t at, size_t length, size_t padding)
{
	if (unlikely(at >= length))
		return length + 1;
	if (likely(VARATT_IS_1B(tuple + at)))
		return VARATT_IS_1B_E(tuple + at) ? length + 1 : at + VARSIZE_1B(tuple + at);
	if (tuple[at] != 0 && (at & padding) != 0)
		return length + 1;
	at = (at + padding) & ~padding;
	if (at + VARHDRSZ > length || VARATT_IS_1B(tuple + at) ||
		VARSIZE_4B(tuple + at) < (VARATT_IS_4B_C(tuple + at) ? VARHDRSZ_COMPRESSED : VARHDRSZ))
		return length + 1;
	return at + VARSIZE_4B(tuple + at);
}

static pg_attribute_always_inline bool
is_sound(const Verifier *verifier, const HeapTupleHeaderData *tuple, size_t length, bool has_nulls)
{
	size_t at = has_nulls ? verifier->header_with_bitmap : MAXALIGN(SizeofHeapTupleHeader);

	if (tuple->t_hoff != at || at > length || tuple->t_infomask2 != verifier->attributes)
		return false;
	for (uint32 i = 0; i < verifier->attributes; i++)
	{
		Step step = verifier->steps[i];

		if (has_nulls && att_isnull((int) i, tuple->t_bits))
			continue;
		if (step.length > 0)
			at = ((at + step.padding) & ~(size_t) step.padding) + step.length;
		else
			at = skip_varlena((const char *) tuple, at, length, step.padding);
	}
	return at == length;
}

void
tuples_verify(const Verifier *verifier, const HeapTupleHeader *tuples, const uint32 *lengths,
			  uint32 count)
{
	for (uint32 i = 0; i < count; i++)
	{
		const char *ahead = (const char *) tuples[Min(i + PREFETCH_ROWS, count - 1)];

		__builtin_prefetch(ahead);
		__builtin_prefetch(ahead + PG_CACHE_LINE_SIZE / 2);
		if (tuples[i]->t_infomask & HEAP_HASNULL
				? !is_sound(verifier, tuples[i], lengths[i], true)
				: !is_sound(verifier, tuples[i], lengths[i], false))
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("the device produced a value of impossible length"));
	}
}
