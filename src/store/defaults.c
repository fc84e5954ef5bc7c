/* Defaults and identity values, for the columns that a load leaves out or a row lacks. */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/defaults.h"

typedef struct Default
{
	int attnum;
	int column; /* its place among the columns that rows give, or -1 */
	Expr *expression;
	ExprState *state; /* NULL until a row needs it, since planning it can fail */
	bool is_volatile; /* it might read the table */
	bool uses_sequence;
	bool was_given;
	bool was_missing;
} Default;

struct Defaults
{
	MemoryContext context;
	TupleDesc desc;
	int count;
	Default items[FLEXIBLE_ARRAY_MEMBER];
};

static bool
uses_sequence(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, NextValueExpr) ||
		(IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == F_NEXTVAL))
		return true;
	return expression_tree_walker(node, uses_sequence, context);
}

/* Volatile, but blind to the table's rows. */
static bool
is_harmless(Node *node)
{
	Oid function = IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid : InvalidOid;

	return function == F_GEN_RANDOM_UUID || function == F_CLOCK_TIMESTAMP;
}

static void
add_default(Defaults *defaults, Relation rel, int attnum, int column)
{
	Node *expression = build_column_default(rel, attnum);

	if (expression == NULL)
		return;
	defaults->items[defaults->count++] = (Default){
		.attnum = attnum,
		.column = column,
		.expression = (Expr *) expression,
		.is_volatile =
			!is_harmless(expression) && contain_volatile_functions_not_nextval(expression),
		.uses_sequence = uses_sequence(expression, NULL),
	};
}

Defaults *
defaults_create(Relation rel, List *attnums)
{
	TupleDesc desc = RelationGetDescr(rel);
	Defaults *defaults = palloc0(offsetof(Defaults, items) + desc->natts * sizeof(Default));
	int *places = palloc0((desc->natts + 1) * sizeof(int));
	ListCell *cell;

	defaults->context = CurrentMemoryContext;
	defaults->desc = desc;
	foreach (cell, attnums)
		places[lfirst_int(cell)] = foreach_current_index(cell) + 1;
	for (int attnum = 1; attnum <= desc->natts; attnum++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, attnum - 1);

		if (!attribute->attisdropped && attribute->attgenerated == '\0')
			add_default(defaults, rel, attnum, places[attnum] - 1);
	}
	return defaults;
}

static bool
is_needed(const Default *item, const bool *missing)
{
	return item->column < 0 || (missing != NULL && missing[item->column]);
}

/* The sequence knows nothing of the given values, so sooner or later it would repeat one. */
static bool
is_mixed(const Default *item)
{
	return item->uses_sequence && item->was_given && item->was_missing;
}

DefaultsNeed
defaults_look(Defaults *defaults, const bool *missing)
{
	DefaultsNeed need = DEFAULTS_NONE;

	for (Default *item = defaults->items; item < defaults->items + defaults->count; item++)
	{
		bool needed = is_needed(item, missing);

		item->was_missing |= needed;
		item->was_given |= !needed;
		if ((needed && item->is_volatile) || is_mixed(item))
			need = DEFAULTS_IN_TURN;
		else if (needed && need == DEFAULTS_NONE)
			need = DEFAULTS_ANY_TIME;
	}
	return need;
}

void
defaults_fill(Defaults *defaults, const bool *missing, ExprContext *context, Datum *values,
			  bool *nulls)
{
	for (Default *item = defaults->items; item < defaults->items + defaults->count; item++)
	{
		int index = item->attnum - 1;

		if (is_mixed(item))
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("column \"%s\" is present in some rows and missing from others",
						   NameStr(TupleDescAttr(defaults->desc, index)->attname)),
					errdetail("Values from its sequence could repeat those from the source."),
					errhint("To take them all from the sequence, leave the column out of the "
							"option \"columns\"."));
		if (!is_needed(item, missing))
			continue;
		if (item->state == NULL)
		{
			MemoryContext caller = MemoryContextSwitchTo(defaults->context);

			item->state = ExecInitExpr(expression_planner(item->expression), NULL);
			MemoryContextSwitchTo(caller);
		}
		values[index] = ExecEvalExprSwitchContext(item->state, context, &nulls[index]);
	}
}
