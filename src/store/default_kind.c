/* What a column's default is, which decides where it is evaluated. */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/dependency.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "store/attempt.h"
#include "store/default_kind.h"

/* Kernels do not compress a constant, so a long one is left to the toaster. */
#define MAX_CONSTANT_SIZE 1024

/* Whether a volatile function only makes up a value, which is not NULL, and reads no table. */
static bool
is_generator(Oid function)
{
	static const char *const names[] = {"nextval", "gen_random_uuid", "uuidv4",
										"uuidv7",  "clock_timestamp", "random"};

	if (function >= FirstNormalObjectId)
	{
		const char *extension =
			get_extension_name(getExtensionOfObject(ProcedureRelationId, function));

		return extension != NULL && strcmp(extension, "uuid-ossp") == 0;
	}
	for (size_t i = 0; i < lengthof(names); i++)
		if (strcmp(get_func_name(function), names[i]) == 0)
			return true;
	return false;
}

static bool
function_may_read_tables(Oid function, void *context)
{
	return func_volatile(function) == PROVOLATILE_VOLATILE && !is_generator(function);
}

static bool
may_read_tables(Node *node, void *context)
{
	return node != NULL && (check_functions_in_node(node, function_may_read_tables, NULL) ||
							expression_tree_walker(node, may_read_tables, NULL));
}

static bool
is_call_of(const Node *node, Oid function)
{
	return IsA(node, FuncExpr) && ((FuncExpr *) node)->funcid == function;
}

static bool
uses_sequence(Node *node, void *context)
{
	return node != NULL && (IsA(node, NextValueExpr) || is_call_of(node, F_NEXTVAL) ||
							expression_tree_walker(node, uses_sequence, NULL));
}

static bool
is_generator_call(const Node *node)
{
	ListCell *cell;

	if (!IsA(node, FuncExpr) || !is_generator(((FuncExpr *) node)->funcid))
		return false;
	foreach (cell, ((FuncExpr *) node)->args)
		if (!IsA(lfirst(cell), Const) || ((Const *) lfirst(cell))->constisnull)
			return false;
	return true;
}

static void
examine_volatile(Node *planned, Form_pg_attribute attribute, DefaultFacts *facts)
{
	/* The default of a serial column narrows the sequence's bigint. */
	if (is_call_of(planned, F_INT4_INT8) || is_call_of(planned, F_INT2_INT8))
		planned = linitial(((FuncExpr *) planned)->args);
	if (attribute->attlen < 0 || !(IsA(planned, NextValueExpr) || is_generator_call(planned)))
		return;
	facts->kind = DEFAULT_IN_PLACE;
	if (IsA(planned, NextValueExpr))
		facts->sequence = ((NextValueExpr *) planned)->seqid;
	else if (is_call_of(planned, F_NEXTVAL))
		facts->sequence =
			DatumGetObjectId(linitial_node(Const, ((FuncExpr *) planned)->args)->constvalue);
}

static bool
is_small_and_plain(const struct varlena *value)
{
	return !VARATT_IS_EXTERNAL(value) && !VARATT_IS_COMPRESSED(value) &&
		   VARSIZE_ANY(value) <= MAX_CONSTANT_SIZE;
}

static void
examine_stable(Expr *planned, Form_pg_attribute attribute, DefaultFacts *facts)
{
	/* A function's state has to end inside the subtransaction, so the context is not shared. */
	ExprContext *context = CreateStandaloneExprContext();
	bool is_null;
	Datum value = ExecEvalExprSwitchContext(ExecInitExpr(planned, NULL), context, &is_null);

	if (is_null || attribute->attlen > 0 ||
		is_small_and_plain((struct varlena *) DatumGetPointer(value)))
	{
		facts->constant = (NullableDatum){
			is_null ? 0 : datumCopy(value, attribute->attbyval, attribute->attlen), is_null};
		facts->kind = DEFAULT_CONSTANT;
	}
	FreeExprContext(context, true);
}

typedef struct Examination
{
	Expr *expression;
	Form_pg_attribute attribute;
	bool ahead;
	DefaultFacts facts;
} Examination;

/* Planning fills in functions' default arguments and inlines SQL functions, so it comes first. */
static void
examine(void *argument)
{
	Examination *given = argument;
	Node *planned = (Node *) expression_planner(given->expression);

	given->facts.uses_sequence = uses_sequence(planned, NULL);
	if (may_read_tables(planned, NULL))
		return;
	given->facts.kind = DEFAULT_PER_ROW;
	if (given->ahead && contain_volatile_functions(planned))
		examine_volatile(planned, given->attribute, &given->facts);
	else if (given->ahead)
		examine_stable((Expr *) planned, given->attribute, &given->facts);
}

/* A default that fails keeps the kind that it had reached, which has it evaluated for each row. */
DefaultFacts
default_examine(Expr *expression, Form_pg_attribute attribute, bool ahead)
{
	Examination examination = {expression, attribute, ahead, {.kind = DEFAULT_VOLATILE}};

	attempt(examine, &examination);
	return examination.facts;
}
