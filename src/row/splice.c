/*
 * Puts the values that the backend has converted into the tuple that the kernels made of the rest.
 *
 * The kernels' values are never taken apart: they are copied in stretches. A stretch ends only at a
 * new value, or where the shift has changed the padding before an attribute. Once the last new
 * value is in and the shift is a multiple of the largest alignment, the rest is one stretch.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/memutils.h"

#include "row/splice.h"
#include "row/walk.h"

#define PLAIN_HEADER MAXALIGN(SizeofHeapTupleHeader)

struct Splicer
{
	TupleDesc desc;
	uint32 header_with_bitmap;
	AttributeStep steps[FLEXIBLE_ARRAY_MEMBER];
};

/* A copy in progress. Offsets count from the start of each tuple's data. */
typedef struct Splice
{
	const char *from;
	size_t size;
	char *to;
	size_t copied;  /* of `from` */
	size_t at;      /* in `from`; the bytes from `copied` up to here are still to be copied */
	size_t written; /* of `to` */
} Splice;

Splicer *
splicer_create(TupleDesc desc)
{
	Splicer *splicer = palloc(offsetof(Splicer, steps) + desc->natts * sizeof(AttributeStep));

	splicer->desc = desc;
	splicer->header_with_bitmap = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(desc->natts));
	for (int i = 0; i < desc->natts; i++)
		splicer->steps[i] = attribute_step(TupleDescAttr(desc, i));
	return splicer;
}

void
splicer_null_tuple(const Splicer *splicer, HeapTuple tuple, MemoryContext context)
{
	tuple->t_data = MemoryContextAllocZero(context, splicer->header_with_bitmap);
	tuple->t_data->t_hoff = splicer->header_with_bitmap;
	tuple->t_data->t_infomask = HEAP_HASNULL;
	HeapTupleHeaderSetNatts(tuple->t_data, splicer->desc->natts);
	ItemPointerSetInvalid(&tuple->t_data->t_ctid);
	tuple->t_len = splicer->header_with_bitmap;
}

static void
refuse_tuple(void)
{
	ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg("the device produced a value of impossible length"));
}

bool
tuple_lacks(const HeapTupleData *tuple, int attribute)
{
	if (!HeapTupleHasNulls(tuple))
		return false;
	if (unlikely(SizeofHeapTupleHeader + attribute / 8 >= tuple->t_len))
		refuse_tuple();
	return att_isnull(attribute, tuple->t_data->t_bits);
}

static void
copy_stretch(Splice *s)
{
	memcpy(s->to + s->written, s->from + s->copied, s->at - s->copied);
	s->written += s->at - s->copied;
	s->copied = s->at;
}

static void
write_padding(Splice *s, size_t padding)
{
	while (s->written & padding)
		s->to[s->written++] = 0;
}

static void
pass_old_value(Splice *s, AttributeStep step)
{
	size_t start = (s->at + step.padding) & ~(size_t) step.padding;
	size_t end =
		step.length > 0 ? start + step.length : skip_varlena(s->from, s->at, s->size, step.padding);

	if (unlikely(end > s->size))
		refuse_tuple();
	if (((s->written - s->copied) & step.padding) != 0 &&
		(step.length > 0 || !VARATT_IS_1B(s->from + s->at)))
	{
		copy_stretch(s);
		write_padding(s, step.padding);
		s->copied = start;
	}
	s->at = end;
}

/* Stores a value as heap_fill_tuple() would. */
static void
write_new_value(Splice *s, Form_pg_attribute attribute, AttributeStep step, Datum value)
{
	const char *bytes = attribute->attbyval ? (const char *) &value : DatumGetPointer(value);
	size_t size = step.length > 0 ? (size_t) step.length : VARSIZE_ANY(bytes);

	copy_stretch(s);
	if (step.length < 0 && attribute->attstorage != TYPSTORAGE_PLAIN &&
		VARATT_CAN_MAKE_SHORT(bytes))
	{
		SET_VARSIZE_SHORT(s->to + s->written++, VARATT_CONVERTED_SHORT_SIZE(bytes));
		bytes += VARHDRSZ;
		size -= VARHDRSZ;
	}
	else if (step.length > 0 || !VARATT_IS_SHORT(bytes))
		write_padding(s, step.padding);
	memcpy(s->to + s->written, bytes, size);
	s->written += size;
}

/* They nearly always come in order. */
static void
sort_values(NewValue *values, int count)
{
	for (int i = 1; i < count; i++)
		for (int j = i; j > 0 && values[j - 1].attribute > values[j].attribute; j--)
		{
			NewValue later = values[j - 1];

			values[j - 1] = values[j];
			values[j] = later;
		}
}

/* The most that the values add. Each moves what follows by no more than a multiple of MAXALIGN. */
static size_t
measure_values(const Splicer *splicer, NewValue *values, int count)
{
	size_t room = 0;

	for (NewValue *value = values; value < values + count; value++)
	{
		AttributeStep step = splicer->steps[value->attribute];

		if (step.length < 0 && VARATT_IS_EXTERNAL(DatumGetPointer(value->value)))
			value->value = PointerGetDatum(PG_DETOAST_DATUM(value->value));
		room +=
			MAXALIGN(step.padding + (step.length > 0 ? (size_t) step.length
													 : VARSIZE_ANY(DatumGetPointer(value->value))));
	}
	return room;
}

/* Copies the header with the new attributes marked as present, and without a bitmap if all are. */
static void
write_header(const Splicer *splicer, HeapTupleHeader to, const HeapTupleHeaderData *from,
			 const NewValue *values, int count)
{
	int present = 0;

	memcpy(to, from, splicer->header_with_bitmap);
	for (int i = 0; i < count; i++)
	{
		Assert(att_isnull(values[i].attribute, to->t_bits));
		to->t_bits[values[i].attribute / 8] |= 1 << values[i].attribute % 8;
		to->t_infomask |= splicer->steps[values[i].attribute].length < 0 ? HEAP_HASVARWIDTH : 0;
	}
	while (present < splicer->desc->natts && !att_isnull(present, to->t_bits))
		present += to->t_bits[present / 8] == 0xFF ? 8 : 1;
	if (present < splicer->desc->natts)
		return;
	to->t_infomask &= ~HEAP_HASNULL;
	to->t_hoff = PLAIN_HEADER;
	to->t_bits[0] = 0;
}

bool
tuple_splice(const Splicer *splicer, HeapTuple tuple, NewValue *values, int count,
			 MemoryContext context)
{
	const HeapTupleHeaderData *old = tuple->t_data;
	size_t room = tuple->t_len + measure_values(splicer, values, count);

	Assert(count > 0 && HeapTupleHasNulls(tuple));
	if (old->t_hoff != splicer->header_with_bitmap || old->t_hoff > tuple->t_len)
		refuse_tuple();
	if (room > MaxAllocSize - HEAPTUPLESIZE)
		return false;

	HeapTupleHeader result = MemoryContextAlloc(context, MAXALIGN(room));

	sort_values(values, count);
	write_header(splicer, result, old, values, count);

	Splice s = {.from = (const char *) old + old->t_hoff,
				.size = tuple->t_len - old->t_hoff,
				.to = (char *) result + result->t_hoff};
	const NewValue *next = values;

	for (int i = 0; i < splicer->desc->natts; i++)
	{
		if (next < values + count && next->attribute == i)
			write_new_value(&s, TupleDescAttr(splicer->desc, i), splicer->steps[i], next++->value);
		else if (next == values + count && (s.written - s.copied) % MAXIMUM_ALIGNOF == 0)
			break;
		else if (!att_isnull(i, old->t_bits))
			pass_old_value(&s, splicer->steps[i]);
	}
	s.at = s.size;
	copy_stretch(&s);
	tuple->t_data = result;
	tuple->t_len = result->t_hoff + s.written;
	Assert(tuple->t_len <= room);

	/* Pages take tuples a word at a time. */
	write_padding(&s, MAXIMUM_ALIGNOF - 1);
	return true;
}
