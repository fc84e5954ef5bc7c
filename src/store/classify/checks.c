/*
 * Compiles CHECK constraints for the classifying kernel.
 *
 * It takes AND, OR and NOT over null tests and comparisons. A column is compared with another, with
 * a constant or with a list of them, and so is the length of a text. None of these can raise an
 * error, so it does not matter that the kernel evaluates them early and in full.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/transam.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "store/classify/block.h"
#include "store/compat.h"

/* The kernel takes every step and tries every constant for each row, and a launch must be short. */
#define MAX_WORK 1024

typedef struct CheckCompiler
{
	ClassifyBlock *block;
	StringInfoData steps;
	int depth; /* of the kernel's stack */
	int work;
} CheckCompiler;

static bool compile(CheckCompiler *compiler, Node *node);

static bool
add_step(CheckCompiler *compiler, CheckStep step)
{
	appendBinaryStringInfo(&compiler->steps, (char *) &step, sizeof(step));
	if (step.operation != CHECK_NOT)
		compiler->depth += step.operation < CHECK_AND ? 1 : -1;
	compiler->work += 1 + (int) step.constant_count;
	return compiler->depth <= MAX_CHECK_DEPTH && compiler->work <= MAX_WORK;
}

static bool
add_operation(CheckCompiler *compiler, CheckOperation operation)
{
	return add_step(compiler, (CheckStep){.operation = operation});
}

static Node *
without_relabeling(Node *node)
{
	while (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	return node;
}

static bool
read_column(CheckCompiler *compiler, Node *node, uint16 *attribute)
{
	const Var *var = (Var *) without_relabeling(node);

	if (!IsA(var, Var) || var->varattno <= 0)
		return false;
	*attribute = var->varattno - 1;
	compiler->block->attnums = bms_add_member(compiler->block->attnums, var->varattno);
	return true;
}

/* A column, or its length. */
static bool
read_operand(CheckCompiler *compiler, Node *node, CheckStep *step)
{
	if (!IsA(node, FuncExpr))
		return read_column(compiler, node, &step->attribute);

	const FuncExpr *call = (FuncExpr *) node;
	bool counts_characters = call->funcid == F_LENGTH_TEXT || call->funcid == F_CHAR_LENGTH_TEXT ||
							 call->funcid == F_CHARACTER_LENGTH_TEXT;

	if (call->funcid == F_OCTET_LENGTH_TEXT ||
		(counts_characters && pg_database_encoding_max_length() == 1))
		step->measure = MEASURE_BYTES;
	else if (counts_characters && GetDatabaseEncoding() == PG_UTF8)
		step->measure = MEASURE_CHARACTERS;
	else
		return false;
	return read_column(compiler, linitial(call->args), &step->attribute);
}

/* The outcomes of a three-way comparison for which an operator is true, or 0 if it is no such. */
static uint8
accepted_by(Oid opno, Oid type)
{
	static const uint8 by_strategy[] = {
		[BTLessStrategyNumber] = ACCEPT_LESS,
		[BTLessEqualStrategyNumber] = ACCEPT_LESS | ACCEPT_EQUAL,
		[BTEqualStrategyNumber] = ACCEPT_EQUAL,
		[BTGreaterEqualStrategyNumber] = ACCEPT_GREATER | ACCEPT_EQUAL,
		[BTGreaterStrategyNumber] = ACCEPT_GREATER,
	};
	Oid family = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;

	if (opno >= FirstUnpinnedObjectId)
		return 0;
	if (get_op_opfamily_strategy(get_negator(opno), family) == BTEqualStrategyNumber)
		return ACCEPT_LESS | ACCEPT_GREATER;
	return by_strategy[get_op_opfamily_strategy(opno, family)];
}

/* Sets the step's `kind` and `accepted`. */
static bool
read_operator(Oid opno, Oid collation, CheckStep *step)
{
	Oid left;
	Oid right;
	OrderKind kind;

	op_input_types(opno, &left, &right);
	step->accepted = accepted_by(opno, left);

	bool needs_order = !(step->accepted & ACCEPT_LESS) != !(step->accepted & ACCEPT_GREATER);

	if (step->accepted == 0 || !order_kind_of(left, collation, needs_order, &kind))
		return false;
	step->kind = kind;

	/* Dates and timestamps share an operator family, but not a unit. */
	return left == right || kind == ORDER_FLOAT || left == INT2OID || left == INT4OID ||
		   left == INT8OID;
}

static bool
add_comparison(CheckCompiler *compiler, CheckStep step, const Datum *values, int count, Oid type)
{
	Constant *constants = palloc(count * sizeof(Constant));
	int16 length;
	bool by_value;

	get_typlenbyval(type, &length, &by_value);
	for (int i = 0; i < count; i++)
		constants[i] = block_add_constant(compiler->block, values[i], length, by_value);
	step.operation = CHECK_ANY_CONSTANT;
	step.constants_at = block_add(compiler->block, constants, count * sizeof(Constant));
	step.constant_count = count;
	return add_step(compiler, step);
}

static bool
is_value(const Node *node)
{
	return IsA(node, Const) && !((Const *) node)->constisnull;
}

static bool
compile_comparison(CheckCompiler *compiler, const OpExpr *expression)
{
	if (list_length(expression->args) != 2)
		return false;

	bool is_reversed = is_value(linitial(expression->args));
	Oid comparison = is_reversed ? get_commutator(expression->opno) : expression->opno;
	Node *left = list_nth(expression->args, is_reversed);
	Node *right = list_nth(expression->args, !is_reversed);
	CheckStep step = {.operation = CHECK_ATTRIBUTES};

	if (!OidIsValid(comparison) || !read_operator(comparison, expression->inputcollid, &step) ||
		!read_operand(compiler, left, &step))
		return false;
	if (is_value(right))
		return add_comparison(compiler, step, &((Const *) right)->constvalue, 1, exprType(right));
	return step.measure == MEASURE_VALUE && read_column(compiler, right, &step.other_attribute) &&
		   add_step(compiler, step);
}

/* `x < ALL (list)` is `NOT x >= ANY (list)`. */
static bool
compile_list(CheckCompiler *compiler, const ScalarArrayOpExpr *expression)
{
	CheckStep step = {0};
	Datum *values;
	int count;
	int16 length;
	bool by_value;
	char alignment;

	if (!is_value(lsecond(expression->args)) ||
		!read_operator(expression->opno, expression->inputcollid, &step) ||
		!read_operand(compiler, linitial(expression->args), &step))
		return false;

	ArrayType *array = DatumGetArrayTypeP(((Const *) lsecond(expression->args))->constvalue);

	if (array_contains_nulls(array))
		return false;
	get_typlenbyvalalign(ARR_ELEMTYPE(array), &length, &by_value, &alignment);
	deconstruct_array(array, ARR_ELEMTYPE(array), length, by_value, alignment, &values, NULL,
					  &count);
	if (!expression->useOr)
		step.accepted ^= ACCEPT_ALL;

	/* An empty list decides even for NULL, which the kernel takes as unknown. */
	return count > 0 && add_comparison(compiler, step, values, count, ARR_ELEMTYPE(array)) &&
		   (expression->useOr || add_operation(compiler, CHECK_NOT));
}

static bool
compile_null_test(CheckCompiler *compiler, const NullTest *test)
{
	CheckStep step = {.operation = CHECK_IS_NULL};

	return !test->argisrow && read_column(compiler, (Node *) test->arg, &step.attribute) &&
		   add_step(compiler, step) &&
		   (test->nulltesttype == IS_NULL || add_operation(compiler, CHECK_NOT));
}

static bool
compile_boolean_column(CheckCompiler *compiler, Node *node)
{
	CheckStep step = {.kind = ORDER_INTEGER, .accepted = ACCEPT_EQUAL};
	Datum yes = BoolGetDatum(true);

	return read_column(compiler, node, &step.attribute) &&
		   add_comparison(compiler, step, &yes, 1, BOOLOID);
}

static bool
compile_all(CheckCompiler *compiler, List *nodes, CheckOperation operation)
{
	ListCell *cell;

	foreach (cell, nodes)
		if (!compile(compiler, lfirst(cell)) ||
			(foreach_current_index(cell) > 0 && !add_operation(compiler, operation)))
			return false;
	return true;
}

static bool
compile(CheckCompiler *compiler, Node *node)
{
	check_stack_depth();
	if (is_andclause(node) || is_orclause(node))
		return compile_all(compiler, ((BoolExpr *) node)->args,
						   is_andclause(node) ? CHECK_AND : CHECK_OR);
	if (is_notclause(node))
		return compile(compiler, (Node *) get_notclausearg(node)) &&
			   add_operation(compiler, CHECK_NOT);
	if (IsA(node, OpExpr))
		return compile_comparison(compiler, (OpExpr *) node);
	if (IsA(node, ScalarArrayOpExpr))
		return compile_list(compiler, (ScalarArrayOpExpr *) node);
	if (IsA(node, NullTest))
		return compile_null_test(compiler, (NullTest *) node);
	return compile_boolean_column(compiler, node);
}

bool
block_add_checks(ClassifyBlock *block, List *checks)
{
	CheckCompiler compiler = {.block = block};

	initStringInfo(&compiler.steps);
	if (!compile_all(&compiler, checks, CHECK_AND))
		return false;
	Assert(compiler.depth == (checks != NIL));

	uint32 steps_at = block_add(block, compiler.steps.data, compiler.steps.len);
	ClassifyHeader *header = block_at(block, 0);

	header->steps_at = steps_at;
	header->step_count = compiler.steps.len / sizeof(CheckStep);
	return true;
}
