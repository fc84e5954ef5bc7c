/*
 * Cheap B-tree insertion for integer and time keys that only grow.
 *
 * A key above the last one on the rightmost leaf is above every key in the index: it belongs at
 * the end of that page, and cannot break uniqueness. Whoever inserts the same key has to lock the
 * same page. So a run of such keys goes in under one lock, and is logged as one page image. The
 * row that finds the page full goes to the access method, which makes all splits.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "access/xloginsert.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/ascending.h"

#define MAX_KEYS 2

/* A shorter run takes less WAL as single inserts than as a page image. */
#define MIN_RUN 96

typedef struct Key
{
	int64 parts[MAX_KEYS];
} Key;

/* Where one part of the key lies in the table's tuples and in the index's. */
typedef struct KeyColumn
{
	AttrNumber attnum;
	int length;
	bool is_unsigned;
	uint32 offset;
} KeyColumn;

struct Ascending
{
	Relation index;
	TupleDesc table;
	MemoryContext context;
	int column_count;
	KeyColumn columns[MAX_KEYS];
	uint32 entry_size;

	Key *keys; /* by row, up to run_end */
	uint32 capacity;
	uint32 inserted_end; /* rows from the current one up to this are in the index */
	uint32 run_end;      /* their keys ascend up to this */
	bool run_is_usable;
};

/* Whether this comparison function orders values as their bits do. */
static bool
compares_integers(Oid function)
{
	return function == F_BTINT2CMP || function == F_BTINT4CMP || function == F_BTINT8CMP ||
		   function == F_BTOIDCMP || function == F_DATE_CMP || function == F_TIMESTAMP_CMP ||
		   function == F_TIMESTAMPTZ_CMP;
}

Ascending *
ascending_begin(Relation index, const IndexInfo *info, TupleDesc table)
{
	Ascending made = {.index = index,
					  .table = table,
					  .context = CurrentMemoryContext,
					  .column_count = info->ii_NumIndexAttrs};
	uint32 size = sizeof(IndexTupleData);

	if (index->rd_rel->relam != BTREE_AM_OID || !info->ii_ReadyForInserts ||
		info->ii_NumIndexAttrs > MAX_KEYS || info->ii_NumIndexKeyAttrs != info->ii_NumIndexAttrs ||
		info->ii_Expressions != NIL || info->ii_Predicate != NIL || info->ii_ExclusionOps != NULL)
		return NULL;
	for (int i = 0; i < made.column_count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), i);
		Oid compare = index_getprocid(index, i + 1, BTORDER_PROC);

		if (!compares_integers(compare) || !attribute->attbyval ||
			(index->rd_indoption[i] & INDOPTION_DESC))
			return NULL;
		size = att_align_nominal(size, attribute->attalign);
		made.columns[i] = (KeyColumn){info->ii_IndexAttrNumbers[i], attribute->attlen,
									  compare == F_BTOIDCMP, size};
		size += attribute->attlen;
	}
	made.entry_size = MAXALIGN(size);
	return memcpy(palloc(sizeof(Ascending)), &made, sizeof(Ascending));
}

void
ascending_restart(Ascending *ascending)
{
	ascending->inserted_end = ascending->run_end = 0;
}

static inline int64
key_part(const KeyColumn *column, Datum value)
{
	if (column->is_unsigned)
		return DatumGetObjectId(value);
	if (column->length == sizeof(int32))
		return DatumGetInt32(value);
	return column->length == sizeof(int64) ? DatumGetInt64(value) : DatumGetInt16(value);
}

static inline bool
is_above(const Key *a, const Key *b)
{
	return a->parts[0] != b->parts[0] ? a->parts[0] > b->parts[0] : a->parts[1] > b->parts[1];
}

/* Returns false if the key has a NULL. */
static inline bool
read_row_key(const Ascending *ascending, const Rows *rows, uint32 row, Key *key)
{
	HeapTupleData tuple = {.t_len = rows->lengths[row], .t_data = rows->tuples[row]};
	bool is_null = false;

	*key = (Key){0};
	for (int i = 0; i < ascending->column_count && !is_null; i++)
	{
		const KeyColumn *column = &ascending->columns[i];

		key->parts[i] =
			key_part(column, fastgetattr(&tuple, column->attnum, ascending->table, &is_null));
	}
	return !is_null;
}

static void
find_run(Ascending *ascending, const Rows *rows, uint32 first)
{
	uint32 end = first;

	if (ascending->capacity < rows->count)
	{
		if (ascending->keys != NULL)
			pfree(ascending->keys);
		ascending->keys = MemoryContextAlloc(ascending->context, rows->capacity * sizeof(Key));
		ascending->capacity = rows->capacity;
	}
	while (end < rows->count && read_row_key(ascending, rows, end, &ascending->keys[end]) &&
		   (end == first || is_above(&ascending->keys[end], &ascending->keys[end - 1])))
		end++;
	ascending->run_end = Max(end, first + 1);
	ascending->run_is_usable = end - first >= MIN_RUN;
}

/* Whether the locked page is the rightmost leaf, and `key` is above all that it holds. */
static bool
belongs_at_end(const Ascending *ascending, Page page, const Key *key)
{
	BTPageOpaque opaque = (BTPageOpaque) PageGetSpecialPointer(page);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	Key highest = {0};
	bool is_null;

	if (!P_ISLEAF(opaque) || !P_RIGHTMOST(opaque) || P_IGNORE(opaque) || last < P_HIKEY)
		return false;

	IndexTuple entry = (IndexTuple) PageGetItem(page, PageGetItemId(page, last));

	if (IndexTupleHasNulls(entry))
		return false;
	for (int i = 0; i < ascending->column_count; i++)
		highest.parts[i] =
			key_part(&ascending->columns[i],
					 index_getattr(entry, i + 1, ascending->index->rd_att, &is_null));
	return is_above(key, &highest);
}

static void
append_entries(const Ascending *ascending, Page page, const Rows *rows, uint32 first, uint32 end)
{
	PageHeader header = (PageHeader) page;
	OffsetNumber items = PageGetMaxOffsetNumber(page);
	uint32 size = ascending->entry_size;

	memset(page + header->pd_upper - (end - first) * size, 0, (end - first) * size);
	for (uint32 row = first; row < end; row++)
	{
		header->pd_upper -= size;
		header->pd_lower += sizeof(ItemIdData);
		items++;

		char *entry = page + header->pd_upper;

		*(IndexTuple) entry = (IndexTupleData){rows->tids[row], size};
		for (int i = 0; i < ascending->column_count; i++)
			store_att_byval(entry + ascending->columns[i].offset,
							(Datum) ascending->keys[row].parts[i], ascending->columns[i].length);
		*PageGetItemId(page, items) = (ItemIdData){header->pd_upper, LP_NORMAL, size};
	}
}

/* Inserts as much of the run as the rightmost leaf has room for. */
static void
append_run(Ascending *ascending, const Rows *rows, uint32 first)
{
	Relation index = ascending->index;
	Buffer buffer = RIGHTMOST_BTREE_LEAF(index);

	if (!BufferIsValid(buffer))
		return;
	_bt_unlockbuf(index, buffer);
	_bt_lockbuf(index, buffer, BT_WRITE);

	Page page = BufferGetPage(buffer);
	uint32 room = PageGetExactFreeSpace(page) / (ascending->entry_size + sizeof(ItemIdData));

	ascending->run_is_usable = belongs_at_end(ascending, page, &ascending->keys[first]);
	if (ascending->run_is_usable && room > 0)
	{
		CheckForSerializableConflictIn(index, NULL, BufferGetBlockNumber(buffer));
		ascending->inserted_end = Min(first + room, ascending->run_end);

		START_CRIT_SECTION();
		append_entries(ascending, page, rows, first, ascending->inserted_end);
		MarkBufferDirty(buffer);
		if (RelationNeedsWAL(index))
			log_newpage_buffer(buffer, true);
		END_CRIT_SECTION();
	}
	_bt_relbuf(index, buffer);
}

bool
ascending_insert(Ascending *ascending, const Rows *rows, uint32 row)
{
	if (row < ascending->inserted_end)
		return true;
	if (row >= ascending->run_end)
		find_run(ascending, rows, row);
	else if (row == ascending->inserted_end)
		return false; /* the page is full */
	if (ascending->run_is_usable)
		append_run(ascending, rows, row);
	return row < ascending->inserted_end;
}
