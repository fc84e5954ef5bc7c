/*
 * A merge sort over abbreviated keys, which merges only where two halves overlap.
 *
 * Texts in the order of their bytes are mostly in their collation's order too, and then need about
 * one comparison each. PostgreSQL's quicksort gains nothing from that unless the order is perfect.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "store/index/operators.h"

/* An entry's first column, abbreviated if its operator class can do that. */
typedef struct LeadingKey
{
	Datum value;
	uint32 number;
	bool is_null;
} LeadingKey;

typedef struct KeySort
{
	const KeyOrder *order;
	const char *entries;
	const uint32 *offsets;
	SortSupportData leading;
	LeadingKey *spare; /* room for half of the keys */
} KeySort;

static inline IndexTuple
entry_at(const KeySort *sort, uint32 number)
{
	return (IndexTuple) (sort->entries + sort->offsets[number]);
}

static inline bool
precedes(KeySort *sort, const LeadingKey *a, const LeadingKey *b)
{
	CHECK_FOR_INTERRUPTS();

	int result = ApplySortComparator(a->value, a->is_null, b->value, b->is_null, &sort->leading);

	if (result != 0)
		return result < 0;

	IndexTuple x = entry_at(sort, a->number);
	IndexTuple y = entry_at(sort, b->number);

	result =
		compare_by_operators(sort->order, x, y, sort->leading.abbrev_converter != NULL ? 0 : 1);
	return result != 0 ? result < 0 : entry_tie(sort->order, x) < entry_tie(sort->order, y);
}

/* How many of the first keys of `left` precede `key`, given that its last one does not. */
static uint32
count_preceding(KeySort *sort, const LeadingKey *left, uint32 count, const LeadingKey *key)
{
	uint32 low = 0;
	uint32 high = count - 1;

	while (low < high)
	{
		uint32 middle = low + (high - low) / 2;

		if (precedes(sort, &left[middle], key))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
merge_sort(KeySort *sort, LeadingKey *keys, uint32 count)
{
	uint32 half = count / 2;
	const LeadingKey *right = keys + half;

	if (half == 0)
		return;
	merge_sort(sort, keys, half);
	merge_sort(sort, keys + half, count - half);
	if (precedes(sort, right - 1, right))
		return;

	uint32 in_place = count_preceding(sort, keys, half, right);
	LeadingKey *to = keys + in_place;
	const LeadingKey *left = memcpy(sort->spare, to, (half - in_place) * sizeof(LeadingKey));
	const LeadingKey *left_end = left + (half - in_place);

	/* What is left of the right half at the end is in place too. */
	*to++ = *right++;
	while (left < left_end)
		*to++ = right < keys + count && precedes(sort, right, left) ? *right++ : *left++;
}

uint32 *
order_by_operators(const KeyOrder *order, const char *entries, const uint32 *offsets, uint32 count)
{
	TupleDesc desc = RelationGetDescr(order->index);
	LeadingKey *keys = palloc(count * sizeof(LeadingKey));
	uint32 *numbers = palloc(count * sizeof(uint32));
	KeySort sort = {order, entries, offsets, .spare = palloc(count / 2 * sizeof(LeadingKey))};

	key_order_prepare(order, 0, true, &sort.leading);
	for (uint32 i = 0; i < count; i++)
	{
		LeadingKey *key = &keys[i];

		CHECK_FOR_INTERRUPTS();
		key->number = i;
		key->value = index_getattr(entry_at(&sort, i), 1, desc, &key->is_null);
		if (!key->is_null && sort.leading.abbrev_converter != NULL)
			key->value = sort.leading.abbrev_converter(key->value, &sort.leading);
	}
	merge_sort(&sort, keys, count);
	for (uint32 i = 0; i < count; i++)
		numbers[i] = keys[i].number;
	return numbers;
}
