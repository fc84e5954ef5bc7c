/* How nbtree and sort support differ between the supported PostgreSQL majors. */
#ifndef GPUXML_STORE_INDEX_COMPAT_H
#define GPUXML_STORE_INDEX_COMPAT_H

#include "access/nbtree.h"
#include "utils/pg_locale.h"

#include "base/compat.h"

#if PG_VERSION_NUM >= 150000
#define HAS_DISTINCT_NULLS(index) (!(index)->rd_index->indnullsnotdistinct)
#define NAME_DELETION_PAGE(deletion, index, buffer)                                                \
	((deletion)->irel = (index), (deletion)->iblknum = BufferGetBlockNumber(buffer))
#else
#define HAS_DISTINCT_NULLS(index) true
#define NAME_DELETION_PAGE(deletion, index, buffer) ((void) 0)
#define BTPageGetOpaque(page) ((BTPageOpaque) PageGetSpecialPointer(page))
#endif

#if PG_VERSION_NUM >= 160000
#define BTREE_NEW_PAGE(index, table) _bt_allocbuf(index, table)
#define BTREE_FINISH_SPLIT(index, table, left, stack) _bt_finish_split(index, table, left, stack)
#else
#define BTREE_NEW_PAGE(index, table) _bt_getbuf(index, P_NEW, BT_WRITE)
#define BTREE_FINISH_SPLIT(index, table, left, stack) _bt_finish_split(index, left, stack)
#endif

#if PG_VERSION_NUM >= 170000
#define BTREE_LOCK_LEAF(index, table, key, buffer) _bt_search(index, table, key, buffer, BT_WRITE)
#elif PG_VERSION_NUM >= 160000
#define BTREE_LOCK_LEAF(index, table, key, buffer)                                                 \
	_bt_search(index, table, key, buffer, BT_WRITE, NULL)
#else
#define BTREE_LOCK_LEAF(index, table, key, buffer) _bt_search(index, key, buffer, BT_WRITE, NULL)
#endif

#if PG_VERSION_NUM >= 180000
#define BTREE_MAX_TUPLE_SIZE BTMaxItemSize
#define COLLATION_IS_C(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#define SORT_DIRECTION(is_descending) (is_descending)
#else
#define BTREE_MAX_TUPLE_SIZE BTMaxItemSize((Page) & (PageHeaderData){.pd_pagesize_version = BLCKSZ})
#define COLLATION_IS_C(collation) lc_collate_is_c(collation)
#define SORT_DIRECTION(is_descending)                                                              \
	((is_descending) ? BTGreaterStrategyNumber : BTLessStrategyNumber)
#endif

#endif
