/*
 * Compiles conditions for kernels.
 *
 * One walk serves both to judge an expression and to compile it: with no program to write to, it
 * evaluates nothing. A value that turns out to be unfit, once it is known, makes its test unsure.
 */
#include "postgres.h"

#include "access/nbtree.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/calls.h"
#include "base/compat.h"
#include "row/condition.h"
#include "text/search.h"

/* A launch cannot be cancelled, so these bound what it spends on each row and byte. */
#define MAX_STEPS 256
#define MAX_SEARCHES 8
#define MAX_TRIE_DEPTH 16

extern Datum gpu_contains(PG_FUNCTION_ARGS);

typedef struct ConditionCompiler
{
	TupleDesc desc;
	ExprContext *context;
	StringInfo program; /* NULL while only judging */
	ConditionStep steps[MAX_STEPS];
	int step_count; /* it goes on counting past the limit */
	int searches;
} ConditionCompiler;

static bool compile_node(ConditionCompiler *c, Expr *node, int depth);

static void
add_step(ConditionCompiler *c, ConditionStep step)
{
	if (c->step_count < MAX_STEPS)
		c->steps[c->step_count] = step;
	c->step_count++;
}

static void
add_operation(ConditionCompiler *c, ConditionOperation operation)
{
	add_step(c, (ConditionStep){.operation = operation});
}

static void
add_test(ConditionCompiler *c, ConditionStep step, const ConditionConstant *constants, int count)
{
	step.constants = program_append(c->program, constants, count * sizeof(ConditionConstant));
	add_step(c, step);
}

/* The index of the attribute that an expression is, or -1. */
static int
attribute_of(const ConditionCompiler *c, Expr *node)
{
	/* Of the casts that change no bits, only these keep their meaning too. */
	while (IsA(node, RelabelType))
	{
		Oid from = getBaseType(exprType((Node *) ((RelabelType *) node)->arg));
		Oid to = getBaseType(exprType((Node *) node));

		if (from != to && !(from == VARCHAROID && to == TEXTOID))
			return -1;
		node = ((RelabelType *) node)->arg;
	}
	if (!IsA(node, Var) || ((Var *) node)->varattno < 1 ||
		((Var *) node)->varattno > c->desc->natts)
		return -1;
	return ((Var *) node)->varattno - 1;
}

/* Returns false if it is NULL. */
static bool
evaluate(const ConditionCompiler *c, Expr *node, Datum *value)
{
	ExprState *state = ExecInitExprWithParams(node, c->context->ecxt_param_list_info);
	bool is_null;

	*value = ExecEvalExpr(state, c->context, &is_null);
	return !is_null;
}

static bool
is_integer(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID;
}

/* The ORDER_ bits for which an operator is true, or 0 if it is not one of its type's own. */
static uint32
orders_of(Oid opno, Oid type)
{
	static const uint32 by_strategy[] = {
		[BTLessStrategyNumber] = ORDER_LESS,
		[BTLessEqualStrategyNumber] = ORDER_LESS | ORDER_EQUAL,
		[BTEqualStrategyNumber] = ORDER_EQUAL,
		[BTGreaterEqualStrategyNumber] = ORDER_GREATER | ORDER_EQUAL,
		[BTGreaterStrategyNumber] = ORDER_GREATER,
	};
	Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	Oid negator = get_negator(opno);

	if (opno >= FirstUnpinnedObjectId || !OidIsValid(family))
		return 0;
	if (OidIsValid(negator) && get_op_opfamily_strategy(negator, family) == BTEqualStrategyNumber)
		return ORDER_LESS | ORDER_GREATER;
	return by_strategy[get_op_opfamily_strategy(opno, family)];
}

/* Fills in the step for "column operator value", where the value is of `value_type`. */
static bool
plan_comparison(const ConditionCompiler *c, Expr *column, Oid opno, Oid value_type, Oid collation,
				ConditionStep *step)
{
	int attribute = attribute_of(c, column);

	if (attribute < 0 || !OidIsValid(opno))
		return false;

	Oid type = getBaseType(exprType((Node *) column));
	uint32 orders = orders_of(opno, type);
	bool is_equality = orders == ORDER_EQUAL || orders == (ORDER_LESS | ORDER_GREATER);
	int ordering = (is_equality ? equality_ordering_of : ordering_of)(type, collation);

	/* Dates and timestamps share a family, but comparing two kinds takes the time zone. */
	value_type = getBaseType(value_type);
	if (value_type != type && ordering != ORDERING_FLOAT &&
		!(is_integer(type) && is_integer(value_type)))
		return false;
	*step = (ConditionStep){CONDITION_COMPARE, attribute, ordering, orders, 0};
	return orders != 0 && ordering >= 0;
}

static void
add_test_against(ConditionCompiler *c, ConditionStep step, Expr *other)
{
	Datum value;

	if (c->program == NULL || !evaluate(c, other, &value))
	{
		add_operation(c, CONDITION_NULL);
		return;
	}

	ConditionConstant constant = program_add_constant(c->program, value, exprType((Node *) other));

	/* A pattern that ends in a lone backslash is an error, which the backend has to raise. */
	if (step.operation == CONDITION_LIKE && constant.size > 0 &&
		c->program->data[constant.at + constant.size - 1] == '\\')
		add_operation(c, CONDITION_UNSURE);
	else
		add_test(c, step, &constant, 1);
}

static bool
compile_like(ConditionCompiler *c, const OpExpr *test, bool is_negated)
{
	int attribute = attribute_of(c, linitial(test->args));
	bool is_utf8 = GetDatabaseEncoding() == PG_UTF8;

	if (attribute < 0 || !is_same_for_all_rows(lsecond(test->args)) ||
		!OidIsValid(test->inputcollid) || !get_collation_isdeterministic(test->inputcollid) ||
		(!is_utf8 && pg_database_encoding_max_length() > 1))
		return false;
	add_test_against(c, (ConditionStep){CONDITION_LIKE, attribute, 0, is_utf8, 0},
					 lsecond(test->args));
	if (is_negated)
		add_operation(c, CONDITION_NOT);
	c->searches++;
	return true;
}

/* Fills in the step for "length(column) operator value". */
static bool
plan_length(const ConditionCompiler *c, const FuncExpr *call, Oid opno, ConditionStep *step)
{
	bool counts_characters = call->funcid == F_LENGTH_TEXT || call->funcid == F_CHAR_LENGTH_TEXT ||
							 call->funcid == F_CHARACTER_LENGTH_TEXT;
	bool is_multibyte = counts_characters && pg_database_encoding_max_length() > 1;

	if ((!counts_characters && call->funcid != F_OCTET_LENGTH_TEXT) ||
		(is_multibyte && GetDatabaseEncoding() != PG_UTF8))
		return false;

	int attribute = attribute_of(c, linitial(call->args));

	*step = (ConditionStep){CONDITION_LENGTH, attribute, is_multibyte, orders_of(opno, INT4OID), 0};
	return attribute >= 0 && step->argument != 0;
}

static bool
compile_operator(ConditionCompiler *c, const OpExpr *test)
{
	RegProcedure function = get_opcode(test->opno);
	ConditionStep step;

	if (list_length(test->args) != 2)
		return false;
	if (function == F_TEXTLIKE || function == F_TEXTNLIKE)
		return compile_like(c, test, function == F_TEXTNLIKE);

	bool is_reversed = is_same_for_all_rows(linitial(test->args));
	Oid opno = is_reversed ? get_commutator(test->opno) : test->opno;
	Expr *column = list_nth(test->args, is_reversed);
	Expr *other = list_nth(test->args, !is_reversed);

	if (!(IsA(column, FuncExpr) ? plan_length(c, (FuncExpr *) column, opno, &step)
								: plan_comparison(c, column, opno, exprType((Node *) other),
												  test->inputcollid, &step)))
		return false;
	if (is_same_for_all_rows((Node *) other))
		add_test_against(c, step, other);
	else if (step.operation == CONDITION_COMPARE && attribute_of(c, other) >= 0)
		add_step(c, (ConditionStep){CONDITION_COMPARE_TWO, step.attribute, step.ordering,
									step.argument, attribute_of(c, other)});
	else
		return false;
	return true;
}

/* A NULL in the list makes a miss NULL. An empty list misses even a NULL, which is left unsure. */
static void
add_list(ConditionCompiler *c, ConditionStep step, ArrayType *array)
{
	int room = ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	ConditionConstant *constants = palloc(room * sizeof(ConditionConstant));
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	int count = 0;
	Datum value;
	bool is_null;

	while (array_iterate(iterator, &value, &is_null))
		if (!is_null)
			constants[count++] = program_add_constant(c->program, value, ARR_ELEMTYPE(array));
	program_sort_constants(c->program, constants, count, step.ordering);
	step.operation = room > 0 ? CONDITION_IN : CONDITION_UNSURE;
	step.argument = count;
	add_test(c, step, constants, count);
	if (count < room)
	{
		add_operation(c, CONDITION_NULL);
		add_operation(c, CONDITION_OR);
	}
}

/* "= ANY" and "<> ALL", which IN and NOT IN become. */
static bool
compile_list(ConditionCompiler *c, const ScalarArrayOpExpr *test)
{
	Expr *list = lsecond(test->args);
	ConditionStep step;
	Datum array;

	if (!is_same_for_all_rows((Node *) list) ||
		!plan_comparison(c, linitial(test->args), test->opno,
						 get_base_element_type(exprType((Node *) list)), test->inputcollid,
						 &step) ||
		step.argument != (test->useOr ? ORDER_EQUAL : ORDER_LESS | ORDER_GREATER))
		return false;
	if (c->program != NULL && evaluate(c, list, &array))
		add_list(c, step, DatumGetArrayTypeP(array));
	else
		add_operation(c, CONDITION_NULL);
	if (!test->useOr)
		add_operation(c, CONDITION_NOT);
	return true;
}

/* The search for any of a set's keywords. NULL and empty keywords have rules of their own. */
static void
add_search(ConditionCompiler *c, int attribute, Datum keywords, MatchOptions options)
{
	if (options.all || options.html || GetDatabaseEncoding() != PG_UTF8)
	{
		add_operation(c, CONDITION_UNSURE);
		return;
	}

	Matcher *matcher = matcher_create(CurrentMemoryContext);

	matcher_set_keywords(matcher, keywords, options);

	const KeywordSet *set = matcher->set;

	if (set->distinct == 0 || set->first_empty >= 0 || set->present < set->count ||
		set->depth > MAX_TRIE_DEPTH)
		add_operation(c, CONDITION_UNSURE);
	else
	{
		uint32 shape = program_append(c->program, &matcher->shape, sizeof(SetShape));
		ConditionConstant image = {program_append(c->program, set->image, set->image_size),
								   set->image_size};

		add_test(c, (ConditionStep){CONDITION_CONTAINS, attribute, 0, shape, 0}, &image, 1);
	}
	MemoryContextDelete(matcher->context);
}

static bool
compile_contains(ConditionCompiler *c, const FuncExpr *call)
{
	Datum keywords, options;

	if (!is_call_of((const Node *) call, "gpu_contains", gpu_contains))
		return false;

	int attribute = attribute_of(c, lsecond(call->args));

	if (attribute < 0 || !is_same_for_all_rows(linitial(call->args)) ||
		!is_same_for_all_rows(lthird(call->args)))
		return false;
	if (c->program != NULL && evaluate(c, linitial(call->args), &keywords) &&
		evaluate(c, lthird(call->args), &options))
		add_search(c, attribute, keywords, search_options(DatumGetJsonbP(options), true));
	else
		add_operation(c, CONDITION_NULL);
	c->searches++;
	return true;
}

static bool
compile_null_test(ConditionCompiler *c, const NullTest *test)
{
	int attribute = attribute_of(c, test->arg);

	if (attribute < 0 || test->argisrow)
		return false;
	add_step(c, (ConditionStep){.operation = CONDITION_IS_NULL, .attribute = attribute});
	if (test->nulltesttype == IS_NOT_NULL)
		add_operation(c, CONDITION_NOT);
	return true;
}

static bool
compile_boolean_column(ConditionCompiler *c, Expr *column)
{
	int attribute = attribute_of(c, column);

	if (attribute < 0)
		return false;
	add_test_against(
		c, (ConditionStep){CONDITION_COMPARE, attribute, ORDERING_INTEGER, ORDER_EQUAL, 0},
		(Expr *) makeBoolConst(true, false));
	return true;
}

static bool
compile_operands(ConditionCompiler *c, const BoolExpr *node, int depth)
{
	ListCell *cell;

	foreach (cell, node->args)
	{
		if (!compile_node(c, lfirst(cell), depth + 1))
			return false;
		if (node->boolop == NOT_EXPR)
			add_operation(c, CONDITION_NOT);
		else if (foreach_current_index(cell) > 0)
			add_operation(c, node->boolop == AND_EXPR ? CONDITION_AND : CONDITION_OR);
	}
	return true;
}

/* Each level keeps one value on the stack at most, and a test needs up to two more. */
static bool
compile_node(ConditionCompiler *c, Expr *node, int depth)
{
	if (depth > CONDITION_MAX_DEPTH - 2)
		return false;
	switch (nodeTag(node))
	{
		case T_BoolExpr:
			return compile_operands(c, (BoolExpr *) node, depth);
		case T_OpExpr:
			return compile_operator(c, (OpExpr *) node);
		case T_ScalarArrayOpExpr:
			return compile_list(c, (ScalarArrayOpExpr *) node);
		case T_NullTest:
			return compile_null_test(c, (NullTest *) node);
		case T_FuncExpr:
			return compile_contains(c, (FuncExpr *) node);
		default:
			return compile_boolean_column(c, node);
	}
}

static bool
is_within_limits(const ConditionCompiler *c, int steps_to_come)
{
	return c->step_count + steps_to_come <= MAX_STEPS && c->searches <= MAX_SEARCHES;
}

bool
condition_is_simple(Expr *condition, TupleDesc desc)
{
	ConditionCompiler c = {.desc = desc};

	return compile_node(&c, condition, 1) && is_within_limits(&c, 0);
}

StringInfo
condition_compile(List *conditions, TupleDesc desc, ExprContext *context)
{
	ConditionCompiler c = {.desc = desc, .context = context, .program = makeStringInfo()};
	ConditionHeader header = {0};
	uint32 *storages = palloc(desc->natts * sizeof(uint32));
	ListCell *cell;

	program_append(c.program, &header, sizeof(header));
	foreach (cell, conditions)
	{
		int before = c.step_count;
		bool fits = compile_node(&c, lfirst(cell), 1) && is_within_limits(&c, 3);

		/* What does not fit is unsure, along with all that follows it. */
		if (!fits)
		{
			c.step_count = before;
			add_operation(&c, CONDITION_UNSURE);
		}
		if (before > 0)
			add_operation(&c, CONDITION_AND);
		if (!fits)
			break;
	}
	Assert(c.step_count > 0 && c.step_count <= MAX_STEPS);
	for (int i = 0; i < desc->natts; i++)
		storages[i] = attribute_storage(TupleDescAttr(desc, i));
	header.step_count = c.step_count;
	header.steps = program_append(c.program, c.steps, c.step_count * sizeof(ConditionStep));
	header.storages = program_append(c.program, storages, desc->natts * sizeof(uint32));
	memcpy(c.program->data, &header, sizeof(header));
	return c.program;
}
