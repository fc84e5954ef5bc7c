/* Walks tuples as heap_deform_tuple() will, but within their bounds. */
#include "postgres.h"

#include <stdatomic.h>

#include "base/task_pool.h"
#include "row/verify.h"
#include "row/walk.h"

/* Tuples are fetched from memory this many rows before their turn. */
#define PREFETCH_ROWS 8

#define TASK_ROWS 2048

struct Verifier
{
	uint32 attributes;
	uint32 header_with_bitmap;
	AttributeStep steps[FLEXIBLE_ARRAY_MEMBER];
};

Verifier *
verifier_create(MemoryContext context, TupleDesc desc)
{
	Verifier *verifier = MemoryContextAlloc(context, offsetof(Verifier, steps) +
														 desc->natts * sizeof(AttributeStep));

	verifier->attributes = desc->natts;
	verifier->header_with_bitmap = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(desc->natts));
	for (int i = 0; i < desc->natts; i++)
		verifier->steps[i] = attribute_step(TupleDescAttr(desc, i));
	return verifier;
}

static pg_attribute_always_inline bool
is_sound(const Verifier *verifier, const HeapTupleHeaderData *tuple, size_t length, bool has_nulls)
{
	size_t at = has_nulls ? verifier->header_with_bitmap : MAXALIGN(SizeofHeapTupleHeader);

	if (tuple->t_hoff != at || at > length || tuple->t_infomask2 != verifier->attributes)
		return false;
	for (uint32 i = 0; i < verifier->attributes; i++)
	{
		AttributeStep step = verifier->steps[i];

		if (has_nulls && att_isnull((int) i, tuple->t_bits))
			continue;
		if (step.length > 0)
			at = ((at + step.padding) & ~(size_t) step.padding) + step.length;
		else
			at = skip_varlena((const char *) tuple, at, length, step.padding);
	}
	return at == length;
}

typedef struct Verification
{
	const Verifier *verifier;
	const HeapTupleHeader *tuples;
	const uint32 *lengths;
	uint32 count;
	atomic_bool has_failed;
} Verification;

static void
verify_share(void *argument, uint32 task)
{
	Verification *verification = argument;
	const Verifier *verifier = verification->verifier;
	const HeapTupleHeader *tuples = verification->tuples;
	const uint32 *lengths = verification->lengths;
	uint32 end = Min((task + 1) * TASK_ROWS, verification->count);

	for (uint32 i = task * TASK_ROWS; i < end; i++)
	{
		const char *ahead = (const char *) tuples[Min(i + PREFETCH_ROWS, end - 1)];

		__builtin_prefetch(ahead);
		__builtin_prefetch(ahead + PG_CACHE_LINE_SIZE / 2);
		if (tuples[i]->t_infomask & HEAP_HASNULL
				? !is_sound(verifier, tuples[i], lengths[i], true)
				: !is_sound(verifier, tuples[i], lengths[i], false))
			verification->has_failed = true;
	}
}

void
tuples_verify(const Verifier *verifier, const HeapTupleHeader *tuples, const uint32 *lengths,
			  uint32 count)
{
	Verification verification = {verifier, tuples, lengths, count, false};

	tasks_run(verify_share, &verification, (count + TASK_ROWS - 1) / TASK_ROWS);
	if (verification.has_failed)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the device produced a value of impossible length"));
}
