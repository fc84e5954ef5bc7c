/*
 * Defaults and identity values, for the columns that a load leaves out or a row lacks.
 *
 * Kernels write the constant ones. They cannot draw on a sequence, since they work ahead and do not
 * know which rows will be skipped. They leave room instead, and the values are written here.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/defaults.h"
#include "store/sequence.h"
#include "store/tuple.h"

/* A block of sequence values costs two WAL records, and nextval() one for 32 values. */
#define MIN_SEQUENCE_BLOCK 32

/* A default that is not a constant. */
typedef struct Default
{
	Form_pg_attribute attribute;
	int column; /* its place among the columns that rows give, or -1 */
	Expr *expression;
	ExprState *state; /* NULL until a row needs it, since planning it can fail */
	DefaultFacts facts;
	bool is_needed; /* by the current run of rows */
	bool was_given;
	bool was_missing;
} Default;

struct Defaults
{
	EState *estate;
	uint32 *storages;
	NullableDatum *constants;
	int column_count;
	int count;
	Default items[FLEXIBLE_ARRAY_MEMBER];
};

#define foreach_default(item, defaults)                                                            \
	for (Default *item = (Default *) (defaults)->items;                                            \
		 item < (defaults)->items + (defaults)->count; item++)

static void
add_default(Defaults *defaults, Relation rel, Form_pg_attribute attribute, int column, bool ahead)
{
	Expr *expression = (Expr *) build_column_default(rel, attribute->attnum);
	NullableDatum *constant = &defaults->constants[attribute->attnum - 1];

	if (expression == NULL)
		return;

	DefaultFacts facts = default_examine(expression, attribute, ahead);

	if (facts.kind == DEFAULT_CONSTANT)
	{
		*constant = facts.constant;
		return;
	}
	if (facts.kind == DEFAULT_IN_PLACE)
		*constant = (NullableDatum){
			attribute->attbyval ? 0 : PointerGetDatum(palloc0(attribute->attlen)), false};
	defaults->items[defaults->count++] = (Default){
		.attribute = attribute, .column = column, .expression = expression, .facts = facts};
}

/* Columns that share a sequence take turns in each row, so neither can have a block of values. */
static void
forget_shared_sequences(Defaults *defaults)
{
	foreach_default(item, defaults)
	{
		Oid sequence = item->facts.sequence;

		foreach_default(other, defaults) if (other != item && other->facts.sequence == sequence)
			item->facts.sequence = other->facts.sequence = InvalidOid;
	}
}

Defaults *
defaults_create(EState *estate, Relation rel, List *attnums, bool ahead)
{
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	Defaults *defaults = palloc0(offsetof(Defaults, items) + desc->natts * sizeof(Default));
	int *places = palloc0(desc->natts * sizeof(int));
	ListCell *cell;

	defaults->estate = estate;
	defaults->storages = tuple_storages(desc);
	defaults->constants = palloc(desc->natts * sizeof(NullableDatum));
	defaults->column_count = list_length(attnums);
	foreach (cell, attnums)
		places[lfirst_int(cell) - 1] = foreach_current_index(cell) + 1;
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		defaults->constants[i] = (NullableDatum){0, true};
		if (!attribute->attisdropped && attribute->attgenerated == '\0')
			add_default(defaults, rel, attribute, places[i] - 1, ahead);
	}
	forget_shared_sequences(defaults);
	return defaults;
}

const NullableDatum *
defaults_constants(const Defaults *defaults)
{
	return defaults->constants;
}

bool
defaults_use_sequence(const Defaults *defaults)
{
	foreach_default(item, defaults) if (item->facts.uses_sequence) return true;
	return false;
}

bool
defaults_may_read_table(const Defaults *defaults)
{
	foreach_default(item, defaults) if (item->column < 0 &&
										item->facts.kind == DEFAULT_VOLATILE) return true;
	return false;
}

static inline bool
row_needs(const Defaults *defaults, const Default *item, const TupleBatch *batch, uint32 row)
{
	return item->column < 0 ||
		   (batch->missing != NULL &&
			batch->missing[(size_t) row * defaults->column_count + item->column]);
}

static uint32
find_run_end(const Defaults *defaults, const TupleBatch *batch, uint32 first, uint32 end)
{
	for (uint32 row = first + 1; row < end && batch->missing != NULL; row++)
		foreach_default(item, defaults) if (row_needs(defaults, item, batch, row) !=
											item->is_needed) return row;
	return end;
}

/* The sequence knows nothing of the given values, so sooner or later it would repeat one. */
static bool
is_mixed(const Default *item)
{
	return item->facts.uses_sequence && item->was_given && item->was_missing;
}

uint32
defaults_begin_run(Defaults *defaults, const TupleBatch *batch, uint32 first, uint32 end,
				   DefaultKind *kind)
{
	*kind = DEFAULT_CONSTANT;
	foreach_default(item, defaults)
	{
		item->is_needed = row_needs(defaults, item, batch, first);
		item->was_missing |= item->is_needed;
		item->was_given |= !item->is_needed;
		if (item->is_needed)
			*kind = Max(*kind, item->facts.kind);

		/* This has the earlier rows stored before defaults_evaluate() raises the error. */
		if (is_mixed(item))
			*kind = DEFAULT_VOLATILE;
	}
	return find_run_end(defaults, batch, first, end);
}

bool
defaults_are_pending(const Defaults *defaults, const Bitmapset *attnums)
{
	foreach_default(item, defaults) if (item->is_needed && bms_is_member(item->attribute->attnum,
																		 attnums)) return true;
	return false;
}

static Datum
evaluate(Defaults *defaults, Default *item, bool *is_null)
{
	if (item->state == NULL)
		item->state = ExecPrepareExpr(item->expression, defaults->estate);
	return ExecEvalExprSwitchContext(item->state, GetPerTupleExprContext(defaults->estate),
									 is_null);
}

static inline void
write_value(const Defaults *defaults, const Default *item, const TupleBatch *batch, uint32 row,
			Datum value)
{
	Form_pg_attribute attribute = item->attribute;
	char *place = tuple_find_value(batch->tuples[row], batch->lengths[row], defaults->storages,
								   attribute->attnum);

	if (attribute->attbyval)
		store_att_byval(place, value, attribute->attlen);
	else
		memcpy(place, DatumGetPointer(value), attribute->attlen);
}

static void
write_evaluated(Defaults *defaults, Default *item, const TupleBatch *batch, uint32 row)
{
	bool is_null;
	Datum value = evaluate(defaults, item, &is_null);

	if (is_null)
		elog(ERROR, "the default of column \"%s\" is unexpectedly NULL",
			 NameStr(item->attribute->attname));
	write_value(defaults, item, batch, row, value);
	ResetPerTupleExprContext(defaults->estate);
}

/*
 * The first value and the last are nextval()'s own, and so are any that the block falls short of.
 */
static void
write_sequence(Defaults *defaults, Default *item, const TupleBatch *batch, uint32 first, uint32 end,
			   uint32 *row)
{
	write_evaluated(defaults, item, batch, *row = first);

	SequenceBlock block =
		sequence_reserve(item->facts.sequence, end - first - 2, item->attribute->attlen);
	int64 value = block.before;

	for (uint32 i = 1; i <= block.count; i++)
		write_value(defaults, item, batch, first + i, Int64GetDatum(value += block.increment));
	for (*row = first + 1 + block.count; *row < end; ++*row)
		write_evaluated(defaults, item, batch, *row);
}

static bool
takes_block(const Default *item, uint32 rows)
{
	return OidIsValid(item->facts.sequence) && rows >= MIN_SEQUENCE_BLOCK;
}

void
defaults_write(Defaults *defaults, const TupleBatch *batch, uint32 first, uint32 end, uint32 *row)
{
	bool has_others = false;

	Assert(first < end && end <= batch->rows);
	foreach_default(item, defaults)
	{
		Assert(!item->is_needed || item->facts.kind == DEFAULT_IN_PLACE);
		if (item->is_needed && takes_block(item, end - first))
			write_sequence(defaults, item, batch, first, end, row);
		else
			has_others |= item->is_needed;
	}
	for (*row = first; *row < end && has_others; ++*row)
		foreach_default(item, defaults) if (item->is_needed && !takes_block(item, end - first))
			write_evaluated(defaults, item, batch, *row);
	*row = first;
}

void
refuse_mixed_sequence(Form_pg_attribute attribute)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("column \"%s\" is present in some rows and missing from others",
				   NameStr(attribute->attname)),
			errdetail("Values from its sequence could repeat those from the source."),
			errhint("To take them all from the sequence, leave the column out of the "
					"option \"columns\"."));
}

void
defaults_evaluate(Defaults *defaults, Datum *values, bool *nulls)
{
	foreach_default(item, defaults)
	{
		int index = item->attribute->attnum - 1;

		if (is_mixed(item))
			refuse_mixed_sequence(item->attribute);
		if (item->is_needed)
			values[index] = evaluate(defaults, item, &nulls[index]);
	}
}
