/* Index entries, and their order. */
#include "postgres.h"

#include "utils/fmgroids.h"

#include "store/index/order.h"

StaticAssertDecl(ENTRY_HEADER == sizeof(IndexTupleData) &&
					 ENTRY_HEADER_WITH_NULLS ==
						 MAXALIGN(sizeof(IndexTupleData) + sizeof(IndexAttributeBitMapData)) &&
					 ENTRY_INFO_AT == offsetof(IndexTupleData, t_info) &&
					 ENTRY_SIZE_MASK == INDEX_SIZE_MASK && ENTRY_HAS_NULLS == INDEX_NULL_MASK,
				 "the kernels assume another layout of index tuples");

/* The comparison function tells the kind, since an operator class may order a type in any way. */
static bool
find_kind(Relation index, int column, bool ignore_collation, uint32 *kind)
{
	switch (index_getprocid(index, (AttrNumber) (column + 1), BTORDER_PROC))
	{
		case F_BTINT2CMP:
		case F_BTINT4CMP:
		case F_BTINT8CMP:
		case F_CASH_CMP:
		case F_DATE_CMP:
		case F_TIME_CMP:
		case F_TIMESTAMP_CMP:
		case F_TIMESTAMPTZ_CMP:
			*kind = KEY_SIGNED;
			return true;
		case F_BTBOOLCMP:
		case F_BTOIDCMP:
			*kind = KEY_UNSIGNED;
			return true;
		case F_UUID_CMP:
			*kind = KEY_BYTES;
			return true;
		case F_BTTEXT_PATTERN_CMP:
			*kind = KEY_TEXT;
			return true;
		case F_BTTEXTCMP:
			*kind = KEY_TEXT;
			return ignore_collation || COLLATION_IS_C(index->rd_indcollation[column]);
		default:
			return false;
	}
}

static KeyColumn *
describe_columns(Relation index, int count, bool ignore_collations)
{
	KeyColumn *columns = palloc(count * sizeof(KeyColumn));

	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), i);

		columns[i] = (KeyColumn){
			.size = Max(attribute->attlen, 0),
			.padding = att_align_nominal(1, attribute->attalign) - 1,
			.is_descending = (index->rd_indoption[i] & INDOPTION_DESC) != 0,
			.nulls_come_first = (index->rd_indoption[i] & INDOPTION_NULLS_FIRST) != 0,
		};
		if (!find_kind(index, i, ignore_collations, &columns[i].kind))
			return NULL;
	}
	return columns;
}

void
key_order_prepare(const KeyOrder *order, int column, bool abbreviate, SortSupport support)
{
	int16 options = order->index->rd_indoption[column];

	*support = (SortSupportData){
		.ssup_cxt = CurrentMemoryContext,
		.ssup_collation = order->index->rd_indcollation[column],
		.ssup_nulls_first = (options & INDOPTION_NULLS_FIRST) != 0,
		.ssup_attno = (AttrNumber) (column + 1),
		.abbreviate = abbreviate,
	};
	PrepareSortSupportFromIndexRel(order->index, SORT_DIRECTION((options & INDOPTION_DESC) != 0),
								   support);
}

KeyOrder *
key_order_create(Relation index)
{
	int count = IndexRelationGetNumberOfKeyAttributes(index);
	KeyOrder *order = palloc(sizeof(KeyOrder));

	*order = (KeyOrder){
		.index = index,
		.column_count = count,
		.trailer_size = index->rd_index->indisunique ? sizeof(uint64) : 0,
		.has_distinct_nulls = HAS_DISTINCT_NULLS(index),
		.supports = palloc(count * sizeof(SortSupportData)),
		.columns = describe_columns(index, count, false),
	};
	for (int i = 0; i < count; i++)
		key_order_prepare(order, i, false, &order->supports[i]);

	KeyColumn *bytewise = order->columns == NULL ? describe_columns(index, count, true) : NULL;

	if (bytewise != NULL)
	{
		order->bytewise = palloc(sizeof(KeyOrder));
		*order->bytewise = *order;
		order->bytewise->columns = bytewise;
		order->bytewise->bytewise = NULL;
	}
	return order;
}

int
compare_by_operators(const KeyOrder *order, IndexTuple a, IndexTuple b, int first)
{
	TupleDesc desc = RelationGetDescr(order->index);
	int result = 0;

	for (int i = first; i < (int) order->column_count && result == 0; i++)
	{
		bool a_is_null;
		bool b_is_null;
		Datum x = index_getattr(a, i + 1, desc, &a_is_null);
		Datum y = index_getattr(b, i + 1, desc, &b_is_null);

		result = ApplySortComparator(x, a_is_null, y, b_is_null, &order->supports[i]);
	}
	return result;
}
