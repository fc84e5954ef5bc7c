/* Compiles expressions into instructions, making XPath's conversions explicit. */
#include "postgres.h"

#include "miscadmin.h"

#include "format/xml/compiler.h"

#define NOT_EQUAL (OUTCOME_LESS | OUTCOME_GREATER | OUTCOME_UNORDERED)

/* One expression's instructions. Those of predicates within it go to the program first. */
typedef struct Coder
{
	Compiler *compiler;
	const Scope *scope;
	XmlInstruction *instructions;
	uint32 count;
} Coder;

static XmlOperand compile_boolean(Coder *coder, const Term *term);

/* Returns the operand that stands for its result. */
static XmlOperand
emit(Coder *coder, XmlOperation operation, uint32 outcomes, XmlOperand left, XmlOperand right)
{
	if (coder->count == XML_MAX_INSTRUCTIONS)
		xpath_too_complex("tests and operators in one expression", XML_MAX_INSTRUCTIONS);
	if (operation == OPERATION_COMPARE_TEXT && outcomes == OUTCOME_EQUAL &&
		left.kind == OPERAND_NODES && right.kind == OPERAND_NODES)
		coder->compiler->program->set_equalities++;
	coder->instructions[coder->count] = (XmlInstruction){operation, outcomes, {left, right}};
	return (XmlOperand){.kind = OPERAND_RESULT, .index = coder->count++};
}

static XmlOperand
text_operand(Coder *coder, const char *text)
{
	return (XmlOperand){.kind = OPERAND_TEXT, .text = compile_string(coder->compiler, text)};
}

static XmlOperand
path_operand(Coder *coder, XmlOperandKind kind, const Term *term, PathUse use)
{
	XmlPath path = compile_path(coder->compiler, term, coder->scope, use);

	if (kind == OPERAND_NODES || kind == OPERAND_COUNT)
		allow_any_order(coder->compiler, path);
	return (XmlOperand){.kind = kind, .path = path};
}

static void
check_in_predicate(const Coder *coder)
{
	if (coder->scope->step == NONE)
		xpath_refuse("\"position()\" or \"last()\" outside a predicate");
}

static XmlOperand
position_operand(Coder *coder, bool of_last)
{
	Compiler *c = coder->compiler;

	check_in_predicate(coder);

	uint32 task = compile_rank(c, coder->scope->step);
	XmlOperand operand = {.kind = of_last ? OPERAND_LAST : OPERAND_POSITION,
						  .index = ITEM_OF(c->tasks, XmlTask, task).plane};

	if (of_last)
		operand.path = compile_siblings(c, coder->scope);
	return operand;
}

/* As a string, a path gives its first match and a boolean gives a word. */
static XmlOperand
compile_operand(Coder *coder, const Term *term, bool as_string)
{
	XmlOperand operand;

	check_stack_depth();
	switch (term->kind)
	{
		case TERM_PATH:
			return as_string ? path_operand(coder, OPERAND_FIRST, term, USE_FIRST_VALUE)
							 : path_operand(coder, OPERAND_NODES, term, USE_ALL_VALUES);
		case TERM_STRING:
		case TERM_NUMBER:
			return text_operand(coder, term->text);
		case TERM_COUNT:
			return path_operand(coder, OPERAND_COUNT, linitial(term->arguments), USE_ALL);
		case TERM_NAME:
		case TERM_LOCAL_NAME:
			return path_operand(coder, term->kind == TERM_NAME ? OPERAND_NAME : OPERAND_LOCAL_NAME,
								linitial(term->arguments), USE_FIRST);
		case TERM_POSITION:
		case TERM_LAST:
			return position_operand(coder, term->kind == TERM_LAST);
		case TERM_STRING_OF:
			return compile_operand(coder, linitial(term->arguments), true);
		case TERM_NORMALIZE_SPACE:
			operand = compile_operand(coder, linitial(term->arguments), true);
			operand.normalize = true;
			return operand;
		default:
			operand = compile_boolean(coder, term);
			operand.as_word = as_string;
			return operand;
	}
}

static Term *
comparison(const Term *left, const Term *right, uint32 outcomes)
{
	Term *term =
		term_make(TERM_COMPARE, list_make2(unconstify(Term *, left), unconstify(Term *, right)));

	term->outcomes = outcomes;
	return term;
}

/*
 * Turns `path = literal` into `path[. = literal]` where the path would be shared, so that each
 * match is compared once, and not once per context. Returns NULL otherwise.
 */
static Term *
push_comparison(const Coder *coder, const Term *path, const Term *literal, uint32 outcomes)
{
	bool gains = false;
	List *branches = NIL;
	ListCell *cell;

	if (path->kind != TERM_PATH || path->pick != 0 ||
		(literal->kind != TERM_STRING && literal->kind != TERM_NUMBER))
		return NULL;
	foreach (cell, path->branches)
	{
		List *steps = lfirst(cell);

		if (steps == NIL || !step_descends(llast(steps)))
			return NULL;

		const PathStep *last = llast(steps);
		bool own_attribute =
			last->target == TARGET_ATTRIBUTE && last->axis == AXIS_CHILD &&
			(list_length(steps) == 1 || !step_descends(list_nth(steps, list_length(steps) - 2)));

		gains |= !own_attribute && (coder->scope->may_be_open || !step_descends(linitial(steps)));
		branches = lappend(branches, branch_filter(steps, comparison(term_path(list_make1(NIL)),
																	 literal, outcomes)));
	}
	return gains ? term_path(branches) : NULL;
}

static uint32
mirrored(uint32 outcomes)
{
	return (outcomes & (OUTCOME_EQUAL | OUTCOME_UNORDERED)) |
		   (outcomes & OUTCOME_LESS ? OUTCOME_GREATER : 0) |
		   (outcomes & OUTCOME_GREATER ? OUTCOME_LESS : 0);
}

/* position() against last() needs only the next sibling, and not all of them. */
static XmlOperand
compare_with_last(Coder *coder, bool is_last)
{
	check_in_predicate(coder);

	XmlOperand siblings = {.path = compile_siblings(coder->compiler, coder->scope)};
	XmlOperand followed = emit(coder, OPERATION_FOLLOWED, 0, siblings, siblings);

	return is_last ? emit(coder, OPERATION_NOT, 0, followed, followed) : followed;
}

static XmlOperand
compile_comparison(Coder *coder, const Term *left, const Term *right, uint32 outcomes)
{
	if (left->kind != TERM_PATH && left->kind != TERM_POSITION &&
		(right->kind == TERM_PATH || right->kind == TERM_POSITION))
		return compile_comparison(coder, right, left, mirrored(outcomes));

	Term *pushed = push_comparison(coder, left, right, outcomes);

	if (pushed != NULL)
		return compile_boolean(coder, pushed);
	if (left->kind == TERM_POSITION && right->kind == TERM_LAST &&
		!(outcomes & OUTCOME_EQUAL) != !(outcomes & OUTCOME_LESS))
		return compare_with_last(coder, outcomes & OUTCOME_EQUAL);

	const Term *terms[] = {left, right};
	XmlOperand operands[2];
	bool equality = outcomes == OUTCOME_EQUAL || outcomes == NOT_EQUAL;
	bool has_boolean = term_type(left) == TYPE_BOOLEAN || term_type(right) == TYPE_BOOLEAN;
	bool has_number = term_type(left) == TYPE_NUMBER || term_type(right) == TYPE_NUMBER;

	for (int i = 0; i < 2; i++)
		operands[i] = has_boolean && (equality || terms[i]->kind == TERM_PATH)
						  ? compile_boolean(coder, terms[i])
						  : compile_operand(coder, terms[i], false);
	return emit(coder,
				equality && !has_boolean && !has_number ? OPERATION_COMPARE_TEXT
														: OPERATION_COMPARE_NUMBERS,
				outcomes, operands[0], operands[1]);
}

/* The result is that of the last instruction so far. */
static XmlOperand
compile_boolean(Coder *coder, const Term *term)
{
	XmlOperand none = {.kind = OPERAND_TEXT};
	XmlOperand left;

	check_stack_depth();
	switch (term->kind)
	{
		case TERM_PATH:
			if (term->pick != 0)
				return compile_boolean(coder,
									   term_make(TERM_COUNT, list_make1(unconstify(Term *, term))));
			return emit(coder, OPERATION_EXISTS, 0,
						path_operand(coder, OPERAND_NODES, term, USE_FIRST), none);
		case TERM_BOOLEAN:
			return compile_boolean(coder, linitial(term->arguments));
		case TERM_NOT:
			left = compile_boolean(coder, linitial(term->arguments));
			return emit(coder, OPERATION_NOT, 0, left, left);
		case TERM_AND:
		case TERM_OR:
			left = compile_boolean(coder, linitial(term->arguments));
			return emit(coder, term->kind == TERM_AND ? OPERATION_AND : OPERATION_OR, 0, left,
						compile_boolean(coder, lsecond(term->arguments)));
		case TERM_COMPARE:
			return compile_comparison(coder, linitial(term->arguments), lsecond(term->arguments),
									  term->outcomes);
		case TERM_CONTAINS:
		case TERM_STARTS_WITH:
			left = compile_operand(coder, linitial(term->arguments), true);
			return emit(
				coder, term->kind == TERM_CONTAINS ? OPERATION_CONTAINS : OPERATION_STARTS_WITH,
				OUTCOME_EQUAL, left, compile_operand(coder, lsecond(term->arguments), true));
		default:
			left = compile_operand(coder, term, true);
			if (term_type(term) == TYPE_STRING)
				return emit(coder, OPERATION_NOT_EMPTY, 0, left, none);
			return emit(coder, OPERATION_COMPARE_NUMBERS, OUTCOME_LESS | OUTCOME_GREATER, left,
						text_operand(coder, "0"));
	}
}

static Coder
coder_begin(Compiler *c, const Scope *scope)
{
	return (Coder){c, scope, palloc(XML_MAX_INSTRUCTIONS * sizeof(XmlInstruction)), 0};
}

static XmlCode
coder_end(Coder *coder)
{
	StringInfo instructions = &coder->compiler->instructions;
	XmlCode code = {COUNT_OF(*instructions, XmlInstruction), coder->count};

	appendBinaryStringInfo(instructions, (char *) coder->instructions,
						   (int) (coder->count * sizeof(XmlInstruction)));
	pfree(coder->instructions);
	return code;
}

XmlCode
compile_predicates(Compiler *c, const List *predicates, const Scope *scope)
{
	Coder coder = coder_begin(c, scope);
	Term *all = NULL;
	ListCell *cell;

	foreach (cell, predicates)
	{
		Term *term = lfirst(cell);

		if (term_type(term) == TYPE_NUMBER)
			term = comparison(term_make(TERM_POSITION, NIL), term, OUTCOME_EQUAL);
		all = all == NULL ? term : term_make(TERM_AND, list_make2(all, term));
	}
	if (all != NULL)
		compile_boolean(&coder, all);
	return coder_end(&coder);
}

XmlOperand
compile_value(Compiler *c, const Term *term, const Scope *scope, XmlCode *code)
{
	Coder coder = coder_begin(c, scope);
	XmlOperand operand = compile_operand(&coder, term, true);

	*code = coder_end(&coder);
	return operand;
}
