/* Finds the spooled rows whose key comes again, by sorting the keys as their unique index does. */
#include "postgres.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

#include "store/index/compat.h"
#include "store/insert/superseded.h"

/* A sorted tuple has the key's columns, then the row's ordinal, then its position in the spool. */
#define MAX_SORT_COLUMNS (INDEX_MAX_KEYS + 1)

typedef struct KeySort
{
	const Target *target;
	EState *estate;
	int key_count;
	const int16 *attnums;
	bool are_nulls_distinct;
	TupleDesc desc;
	SortSupportData orders[INDEX_MAX_KEYS];
	Tuplesortstate *sort;

	/* By attribute. */
	int *columns;         /* its place in Target.attnums, or -1 */
	ExprState **defaults; /* or how it is generated; NULL if the key does not need one */
	bool *is_volatile;
} KeySort;

/* The columns whose values make the key: its own, and those that they are generated from. */
static Bitmapset *
key_inputs(const KeySort *s)
{
	Bitmapset *inputs = NULL;

	for (int i = 0; i < s->key_count; i++)
	{
		inputs = bms_add_member(inputs, s->attnums[i] - FirstLowInvalidHeapAttributeNumber);
		if (TupleDescAttr(RelationGetDescr(s->target->rel), s->attnums[i] - 1)->attgenerated)
			pull_varattnos(build_column_default(s->target->rel, s->attnums[i]), 1, &inputs);
	}
	return inputs;
}

static void
prepare_defaults(KeySort *s)
{
	int count = RelationGetDescr(s->target->rel)->natts;
	Bitmapset *inputs = key_inputs(s);
	ListCell *cell;

	s->columns = memset(palloc(count * sizeof(int)), -1, count * sizeof(int));
	s->defaults = palloc0(count * sizeof(ExprState *));
	s->is_volatile = palloc0(count * sizeof(bool));
	foreach (cell, s->target->attnums)
		s->columns[lfirst_int(cell) - 1] = foreach_current_index(cell);
	for (int i = 0; i < count; i++)
	{
		Node *expression = bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, inputs)
							   ? build_column_default(s->target->rel, i + 1)
							   : NULL;

		if (expression == NULL)
			continue;
		s->is_volatile[i] =
			contain_volatile_functions((Node *) expression_planner((Expr *) expression));
		s->defaults[i] = ExecPrepareExpr((Expr *) expression, s->estate);
	}
}

static void
begin_sort(KeySort *s, Relation index)
{
	AttrNumber numbers[MAX_SORT_COLUMNS];
	Oid operators[MAX_SORT_COLUMNS];
	Oid collations[MAX_SORT_COLUMNS] = {0};
	bool nulls_first[MAX_SORT_COLUMNS] = {0};
	int count = s->key_count;

	s->desc = CreateTemplateTupleDesc(count + 2);
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(s->target->rel), s->attnums[i] - 1);

		TupleDescInitEntry(s->desc, i + 1, NULL, column->atttypid, column->atttypmod, 0);
		numbers[i] = i + 1;
		operators[i] = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
										   index->rd_opcintype[i], BTLessStrategyNumber);
		collations[i] = index->rd_indcollation[i];
		s->orders[i] =
			(SortSupportData){.ssup_cxt = CurrentMemoryContext, .ssup_collation = collations[i]};
		PrepareSortSupportFromOrderingOp(operators[i], &s->orders[i]);
	}
	TupleDescInitEntry(s->desc, count + 1, NULL, INT8OID, -1, 0);
	TupleDescInitEntry(s->desc, count + 2, NULL, INT8OID, -1, 0);
	numbers[count] = count + 1;
	operators[count] = Int8LessOperator;
	s->sort = tuplesort_begin_heap(s->desc, count + 1, numbers, operators, collations, nulls_first,
								   maintenance_work_mem, NULL, 0);
}

/* Puts the defaults that the key depends on into the row. False if one is new for every row. */
static bool
complete_key(KeySort *s, TupleTableSlot *row, const bool *missing)
{
	ExprContext *context = GetPerTupleExprContext(s->estate);
	TupleDesc desc = row->tts_tupleDescriptor;

	context->ecxt_scantuple = row;
	for (int is_generated = 0; is_generated <= 1; is_generated++)
		for (int i = 0; i < desc->natts; i++)
		{
			if (s->defaults[i] == NULL || (s->columns[i] >= 0 && !missing[s->columns[i]]) ||
				(TupleDescAttr(desc, i)->attgenerated != '\0') != is_generated)
				continue;
			if (s->is_volatile[i])
				return false;
			row->tts_values[i] =
				ExecEvalExprSwitchContext(s->defaults[i], context, &row->tts_isnull[i]);
		}
	return true;
}

static void
sort_keys(KeySort *s, RowSpool *spool)
{
	TupleTableSlot *key = ExecInitExtraTupleSlot(s->estate, s->desc, &TTSOpsVirtual);
	TupleTableSlot *row;
	const bool *missing;
	SpoolEntry entry;

	row_spool_rewind(spool);
	for (int64 position = 0; (row = row_spool_next(spool, &missing, &entry)) != NULL; position++)
	{
		ResetPerTupleExprContext(s->estate);

		bool can_conflict = complete_key(s, row, missing);

		ExecClearTuple(key);
		for (int i = 0; i < s->key_count; i++)
		{
			key->tts_values[i] = row->tts_values[s->attnums[i] - 1];
			key->tts_isnull[i] = row->tts_isnull[s->attnums[i] - 1];
			can_conflict &= !(key->tts_isnull[i] && s->are_nulls_distinct);
		}
		key->tts_values[s->key_count] = Int64GetDatum(entry.ordinal);
		key->tts_values[s->key_count + 1] = Int64GetDatum(position);
		key->tts_isnull[s->key_count] = key->tts_isnull[s->key_count + 1] = false;
		if (can_conflict)
			tuplesort_puttupleslot(s->sort, ExecStoreVirtualTuple(key));
	}
	tuplesort_performsort(s->sort);
}

static bool
same_key(KeySort *s, const TupleTableSlot *a, const TupleTableSlot *b)
{
	for (int i = 0; i < s->key_count; i++)
		if (ApplySortComparator(a->tts_values[i], a->tts_isnull[i], b->tts_values[i],
								b->tts_isnull[i], &s->orders[i]) != 0)
			return false;
	return true;
}

static void
mark_superseded(KeySort *s, uint8 *bits)
{
	TupleTableSlot *slots[] = {ExecInitExtraTupleSlot(s->estate, s->desc, &TTSOpsMinimalTuple),
							   ExecInitExtraTupleSlot(s->estate, s->desc, &TTSOpsMinimalTuple)};

	for (int turn = 0; tuplesort_gettupleslot(s->sort, true, true, slots[turn], NULL); turn ^= 1)
	{
		const TupleTableSlot *earlier = slots[!turn];

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(slots[turn]);
		if (!TupIsNull(earlier) && same_key(s, earlier, slots[turn]))
		{
			int64 position = DatumGetInt64(earlier->tts_values[s->key_count + 1]);

			bits[position / 8] |= 1 << position % 8;
		}
	}
}

uint8 *
find_superseded_rows(RowSpool *spool, const Target *target, Oid arbiter)
{
	uint8 *bits =
		palloc_extended(row_spool_count(spool) / 8 + 1, MCXT_ALLOC_HUGE | MCXT_ALLOC_ZERO);
	Relation index = index_open(arbiter, NoLock);
	KeySort s = {.target = target,
				 .estate = CreateExecutorState(),
				 .key_count = IndexRelationGetNumberOfKeyAttributes(index),
				 .attnums = index->rd_index->indkey.values,
				 .are_nulls_distinct = HAS_DISTINCT_NULLS(index)};
	MemoryContext caller = MemoryContextSwitchTo(s.estate->es_query_cxt);

	prepare_defaults(&s);
	begin_sort(&s, index);
	sort_keys(&s, spool);
	mark_superseded(&s, bits);
	ExecResetTupleTable(s.estate->es_tupleTable, false);
	tuplesort_end(s.sort);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(s.estate);
	index_close(index, NoLock);
	return bits;
}
