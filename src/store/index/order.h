/*
 * Index entries, and their order.
 *
 * An entry is an IndexTuple as it will lie on a leaf. Those with equal keys are ordered by tid, as
 * on a leaf, unless the key must be unique: then the row that is first in the source comes first.
 * So in a unique index a trailer follows the tuple, with the number of its row or else its tid.
 */
#ifndef GPUXML_STORE_INDEX_ORDER_H
#define GPUXML_STORE_INDEX_ORDER_H

#include "utils/rel.h"
#include "utils/sortsupport.h"

#include "kernels/keys/key_types.h"
#include "store/index/compat.h"

/* No entry is larger, since a page has room for three tuples. */
#define MAX_ENTRY_SIZE (MAXALIGN(BLCKSZ / 3) + sizeof(uint64))

/* Set in an entry's trailer once its key has been found with a row from before the load. */
#define ENTRY_MET_OLD_ROW (UINT64CONST(1) << 63)

/* Entries that follow each other with no gap. */
typedef struct Entries
{
	char *data;
	size_t size;
	uint32 count;
} Entries;

typedef struct KeyOrder
{
	Relation index;
	uint32 column_count; /* without those that are only included */
	uint32 trailer_size; /* what follows an entry's tuple */
	bool has_distinct_nulls;
	SortSupport supports;

	/* NULL unless every column's order can be told from its bytes, with no call to PostgreSQL. */
	KeyColumn *columns;

	/* If only collations stand in the way of `columns`: the order with "C" in their place. */
	struct KeyOrder *bytewise;
} KeyOrder;

extern KeyOrder *key_order_create(Relation index);

/* Prepares one column's comparator, in the current memory context. */
extern void key_order_prepare(const KeyOrder *order, int column, bool abbreviate,
							  SortSupport support);

/* Compares the keys from a column on, with their operator classes. */
extern int compare_by_operators(const KeyOrder *order, IndexTuple a, IndexTuple b, int first);

static inline size_t
entry_size(const KeyOrder *order, IndexTuple entry)
{
	return IndexTupleSize(entry) + order->trailer_size;
}

/* Copies an entry or a tuple. The memcpy() that compilers inline is slow for so few bytes. */
static inline void *
copy_words(void *to, const void *from, size_t size)
{
	Assert(size % sizeof(uint64) == 0);
	for (size_t i = 0; i < size / sizeof(uint64); i++)
		((uint64 *) to)[i] = ((const uint64 *) from)[i];
	return to;
}

static inline uint64 *
entry_trailer(IndexTuple entry)
{
	return (uint64 *) ((char *) entry + IndexTupleSize(entry));
}

/* The number of the row of an entry that must be unique. */
static inline uint64
entry_row(IndexTuple entry)
{
	return *entry_trailer(entry) & ~ENTRY_MET_OLD_ROW;
}

static inline bool
entry_is_null(IndexTuple entry, uint32 column)
{
	return IndexTupleHasNulls(entry) && att_isnull((int) column, (const bits8 *) (entry + 1));
}

static inline uint64
tid_number(const ItemPointerData *tid)
{
	return (uint64) tid->ip_blkid.bi_hi << 32 | (uint64) tid->ip_blkid.bi_lo << 16 | tid->ip_posid;
}

/* Whether the index forbids another row with this entry's key. */
static inline bool
must_be_unique(const KeyOrder *order, IndexTuple entry)
{
	if (order->trailer_size == 0)
		return false;
	if (IndexTupleHasNulls(entry) && order->has_distinct_nulls)
		for (uint32 i = 0; i < order->column_count; i++)
			if (entry_is_null(entry, i))
				return false;
	return true;
}

/* What orders entries with equal keys. */
static inline uint64
entry_tie(const KeyOrder *order, IndexTuple entry)
{
	return order->trailer_size > 0 ? entry_row(entry) : tid_number(&entry->t_tid);
}

/* Shifting an integer to the top of 64 bits spares a case for each size. */
static inline uint64
integer_at(const char *value, const KeyColumn *column)
{
	uint64 bits = column->size == sizeof(uint64)   ? *(const uint64 *) value
				  : column->size == sizeof(uint32) ? (uint64) * (const uint32 *) value << 32
				  : column->size == sizeof(uint16) ? (uint64) * (const uint16 *) value << 48
												   : (uint64) * (const uint8 *) value << 56;

	return column->kind == KEY_SIGNED ? bits ^ UINT64CONST(1) << 63 : bits;
}

/* What compare_by_bytes() says of compressed text. */
#define ORDER_UNKNOWN 2

/* Compares two values, and moves past them. The result is -1, 0, 1 or ORDER_UNKNOWN. */
static pg_attribute_always_inline int
compare_values(const KeyColumn *column, const char **a, const char **b)
{
	bool is_text = column->kind == KEY_TEXT;
	const char *x = *a + (is_text && VARATT_IS_1B(*a) ? 0 : -(uintptr_t) *a & column->padding);
	const char *y = *b + (is_text && VARATT_IS_1B(*b) ? 0 : -(uintptr_t) *b & column->padding);
	int result;

	*a = x + (is_text ? VARSIZE_ANY(x) : column->size);
	*b = y + (is_text ? VARSIZE_ANY(y) : column->size);
	if (column->kind <= KEY_UNSIGNED)
	{
		uint64 first = integer_at(x, column);
		uint64 second = integer_at(y, column);

		result = (first > second) - (first < second);
	}
	else if (!is_text)
		result = memcmp(x, y, column->size);
	else if (unlikely(VARATT_IS_COMPRESSED(x) || VARATT_IS_COMPRESSED(y)))
		return ORDER_UNKNOWN;
	else
	{
		int x_size = (int) VARSIZE_ANY_EXHDR(x);
		int y_size = (int) VARSIZE_ANY_EXHDR(y);

		result = memcmp(VARDATA_ANY(x), VARDATA_ANY(y), Min(x_size, y_size));
		result = result != 0 ? result : x_size - y_size;
	}
	result = (result > 0) - (result < 0);
	return column->is_descending ? -result : result;
}

/* Compares the keys of an order that has `columns`. A task may call it. */
static inline int
compare_by_bytes(const KeyOrder *order, IndexTuple a, IndexTuple b)
{
	const char *x = (const char *) a + IndexInfoFindDataOffset(a->t_info);
	const char *y = (const char *) b + IndexInfoFindDataOffset(b->t_info);
	bool has_nulls = IndexTupleHasNulls(a) || IndexTupleHasNulls(b);
	int result = 0;

	for (uint32 i = 0; i < order->column_count && result == 0; i++)
	{
		if (likely(!has_nulls) || !(entry_is_null(a, i) || entry_is_null(b, i)))
			result = compare_values(&order->columns[i], &x, &y);
		else if (entry_is_null(a, i) != entry_is_null(b, i))
			result = entry_is_null(a, i) == order->columns[i].nulls_come_first ? -1 : 1;
	}
	return result;
}

/* Compares the keys of entries or of a leaf's items, leaving their tids aside. */
static inline int
compare_keys(const KeyOrder *order, IndexTuple a, IndexTuple b)
{
	int result = order->columns != NULL ? compare_by_bytes(order, a, b) : ORDER_UNKNOWN;

	return result != ORDER_UNKNOWN ? result : compare_by_operators(order, a, b, 0);
}

/*
 * Whether one entry comes before another. A task may call it if the order has
 * `columns` and neither entry holds compressed text.
 */
static inline bool
entry_precedes(const KeyOrder *order, IndexTuple a, IndexTuple b)
{
	int result = compare_keys(order, a, b);

	return result != 0 ? result < 0 : entry_tie(order, a) < entry_tie(order, b);
}

#endif
