/*
 * Making the index tuples of stored rows.
 *
 * The backend copies the values itself, while the row is still in its cache. Checking a device's
 * copy against the row would cost as much, and only the backend knows the tid.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "executor/executor.h"

#include "store/index/form.h"

/* The most that copy_values() makes. */
#define COPIED_SIZE 512

typedef struct SourceColumn
{
	AttrNumber attnum;
	int16 length;
	uint8 padding;
	bool by_value;
} SourceColumn;

struct EntryFormer
{
	EState *estate;
	TupleDesc table;
	Relation index;
	IndexInfo *info;
	ExprState *predicate;
	TupleTableSlot *slot; /* NULL if the index has neither a predicate nor expressions */
	int column_count;
	SourceColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

EntryFormer *
entry_former_create(EState *estate, Relation table, Relation index, IndexInfo *info)
{
	int count = info->ii_NumIndexAttrs;
	EntryFormer *former = palloc(offsetof(EntryFormer, columns) + count * sizeof(SourceColumn));

	*former = (EntryFormer){.estate = estate,
							.table = RelationGetDescr(table),
							.index = index,
							.info = info,
							.column_count = count};
	if (info->ii_Expressions != NIL || info->ii_Predicate != NIL)
		former->slot = ExecInitExtraTupleSlot(estate, former->table, &TTSOpsHeapTuple);
	for (int i = 0; i < count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(index), i);

		former->columns[i] =
			(SourceColumn){info->ii_IndexAttrNumbers[i], attribute->attlen,
						   att_align_nominal(1, attribute->attalign) - 1, attribute->attbyval};
	}
	return former;
}

/* Returns false if the predicate leaves the row out. */
static bool
evaluate(EntryFormer *former, HeapTuple row, Datum *values, bool *nulls)
{
	ExprContext *context = GetPerTupleExprContext(former->estate);

	if (former->predicate == NULL && former->info->ii_Predicate != NIL)
		former->predicate = ExecPrepareQual(former->info->ii_Predicate, former->estate);
	ResetExprContext(context);
	context->ecxt_scantuple = ExecStoreHeapTuple(row, former->slot, false);

	bool is_indexed = ExecQual(former->predicate, context);

	if (is_indexed)
		FormIndexDatum(former->info, former->slot, former->estate, values, nulls);
	ExecClearTuple(former->slot);
	return is_indexed;
}

/*
 * Does what index_form_tuple() would with values of fixed size and short varlenas, in a fraction of
 * its time. It returns NULL for anything else.
 */
static inline IndexTuple
copy_values(const EntryFormer *former, const Datum *values, const bool *nulls)
{
	static uint64 words[COPIED_SIZE / sizeof(uint64) + 1];
	char *tuple = (char *) words;
	size_t at = sizeof(IndexTupleData);
	uint16 flags = 0;

	for (int i = 0; i < former->column_count; i++)
	{
		SourceColumn column = former->columns[i];
		const char *value = DatumGetPointer(values[i]);
		size_t size = column.length;

		if (nulls[i])
			return NULL;
		memset(tuple + at, 0, sizeof(uint64));
		if (column.length > 0)
			at = (at + column.padding) & ~(size_t) column.padding;
		else if (column.length == -1 && VARATT_IS_SHORT(value) && !VARATT_IS_EXTERNAL(value))
		{
			size = VARSIZE_SHORT(value);
			flags = INDEX_VAR_MASK;
		}
		else
			return NULL;
		if (at + size > COPIED_SIZE)
			return NULL;
		if (column.by_value)
			store_att_byval(tuple + at, values[i], column.length);
		else
			memcpy(tuple + at, value, size);
		at += size;
	}
	memset(tuple + at, 0, sizeof(uint64));
	((IndexTuple) tuple)->t_info = MAXALIGN(at) | flags;
	return (IndexTuple) tuple;
}

static IndexTuple
form_any_values(EntryFormer *former, Datum *values, bool *nulls)
{
	if (former->slot == NULL)
		ResetPerTupleExprContext(former->estate);

	MemoryContext caller = MemoryContextSwitchTo(GetPerTupleMemoryContext(former->estate));
	IndexTuple tuple = index_form_tuple(RelationGetDescr(former->index), values, nulls);

	MemoryContextSwitchTo(caller);
	return tuple;
}

IndexTuple
form_entry(EntryFormer *former, HeapTuple row)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	if (former->slot == NULL)
		for (int i = 0; i < former->column_count; i++)
			values[i] = heap_getattr(row, former->columns[i].attnum, former->table, &nulls[i]);
	else if (!evaluate(former, row, values, nulls))
		return NULL;

	IndexTuple tuple = copy_values(former, values, nulls);

	if (tuple == NULL)
		tuple = form_any_values(former, values, nulls);
	tuple->t_tid = row->t_self;
	return tuple;
}
