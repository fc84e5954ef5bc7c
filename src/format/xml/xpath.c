/*
 * Parses the paths that kernels can run, by recursive descent. At anything else of XPath it gives
 * up, and names what it met.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/options.h"
#include "format/xml/xpath.h"

typedef struct PathParser
{
	PathText text;
	ExtraStep extra;
} PathParser;

typedef struct PathFunction
{
	const char *name;
	TermKind kind;
	int least; /* arguments */
	int most;
	bool takes_path;
} PathFunction;

static const PathFunction functions[] = {
	{"not", TERM_NOT, 1, 1, false},
	{"boolean", TERM_BOOLEAN, 1, 1, false},
	{"count", TERM_COUNT, 1, 1, true},
	{"name", TERM_NAME, 0, 1, true},
	{"local-name", TERM_LOCAL_NAME, 0, 1, true},
	{"contains", TERM_CONTAINS, 2, 2, false},
	{"starts-with", TERM_STARTS_WITH, 2, 2, false},
	{"normalize-space", TERM_NORMALIZE_SPACE, 0, 1, false},
	{"string", TERM_STRING_OF, 0, 1, false},
	{"position", TERM_POSITION, 0, 0, false},
	{"last", TERM_LAST, 0, 0, false},
};

/* By ExtraStep. */
static const char *const extra_steps[] = {"", "position", "id", "row", "document", "file"};

typedef struct NamedAxis
{
	const char *name;
	XmlAxis axis;
	bool or_self;
} NamedAxis;

static const NamedAxis axes[] = {
	{"child", AXIS_CHILD, false},
	{"attribute", AXIS_CHILD, false},
	{"descendant", AXIS_DESCENDANT, false},
	{"descendant-or-self", AXIS_DESCENDANT, true},
	{"self", AXIS_SELF, false},
	{"parent", AXIS_PARENT, false},
	{"ancestor", AXIS_ANCESTOR, false},
	{"ancestor-or-self", AXIS_ANCESTOR, true},
};

static Term *parse_or(PathParser *p);

/* What a parser that has given up returns in place of a term. */
static Term *
give_up(PathParser *p, const char *what)
{
	path_give_up(&p->text, what);
	return term_path(list_make1(NIL));
}

static void
parse_node_test(PathParser *p, PathStep *step)
{
	if (!path_name_before(&p->text, "("))
	{
		path_take_name_test(&p->text, &step->prefix, &step->local);
		return;
	}

	char *name = path_take_name(&p->text, "a name");
	bool is_attribute = step->target == TARGET_ATTRIBUTE;

	if (strcmp(name, "text") == 0 && !is_attribute && step_descends(step))
		step->target = TARGET_TEXT;
	else if (strcmp(name, "node") != 0 || step->axis == AXIS_ANCESTOR)
		give_up(p, psprintf("the step \"%s()\"", name));
	else if (!is_attribute)
		step->target = step_descends(step) ? TARGET_NODE : TARGET_ANY;
	path_expect(&p->text, "(");
	path_expect(&p->text, ")");
}

static Term *
parse_nested(PathParser *p)
{
	path_nest(&p->text);

	Term *term = parse_or(p);

	p->text.nesting--;
	return term;
}

/* Returns NULL if none stands here. */
static Term *
parse_predicate(PathParser *p)
{
	if (!path_take(&p->text, "["))
		return NULL;

	Term *predicate = parse_nested(p);

	path_expect(&p->text, "]");
	return predicate;
}

static void
parse_extra_step(PathParser *p)
{
	char *name = path_take_name(&p->text, "a name");
	List *names = NIL;

	for (size_t i = 1; i < lengthof(extra_steps); i++)
	{
		names = lappend(names, psprintf("#%s", extra_steps[i]));
		if (strcmp(name, extra_steps[i]) == 0)
			p->extra = (ExtraStep) i;
	}
	name = psprintf("#%s", pg_any_to_server(name, (int) strlen(name), PG_UTF8));
	if (p->extra == EXTRA_NONE)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR), errmsg("unknown step \"%s\"", name),
				errhint_closest(name, names));
	if (p->text.nesting > 0 || !path_at_end(&p->text))
		xpath_refuse(psprintf("\"#%s\" anywhere but at the end", extra_steps[p->extra]));
}

static List *
join_branches(List *branches, List *more)
{
	if (list_length(branches) + list_length(more) > XML_MAX_BRANCHES)
		xpath_too_complex("alternatives", XML_MAX_BRANCHES);
	return list_concat(branches, more);
}

static List *
extend_branches(PathParser *p, List *branches, PathStep *step)
{
	List *extended = NIL;
	ListCell *cell;

	foreach (cell, branches)
		if (p->text.refusal == NULL)
			extended = join_branches(extended, branch_extend(lfirst(cell), step, &p->text));
	return p->text.refusal == NULL ? extended : branches;
}

/* The branches that a step's test and predicates leave of the items that they have reached. */
static List *
filter_branches(PathParser *p, List *branches, const PathStep *step)
{
	if (step->target == TARGET_ANY && step->predicates == NIL)
		return branches;

	PathStep *self = step_on_axis(step, AXIS_SELF);

	self->target = step->target == TARGET_NODE ? TARGET_ANY : step->target;
	return extend_branches(p, branches, self);
}

static NamedAxis
parse_axis(PathParser *p)
{
	if (path_take(&p->text, "@"))
		return (NamedAxis){"attribute", AXIS_CHILD, false};
	if (!path_name_before(&p->text, "::"))
		return axes[0];

	char *name = path_take_name(&p->text, "an axis");

	path_expect(&p->text, "::");
	for (size_t i = 0; i < lengthof(axes); i++)
		if (strcmp(axes[i].name, name) == 0)
			return axes[i];
	give_up(p, psprintf("the axis \"%s::\"", name));
	return axes[0];
}

/* A step with an axis and a test. Kernels count positions among siblings and ancestors only. */
static List *
parse_full_step(PathParser *p, List *branches, bool after_two_slashes)
{
	NamedAxis named = parse_axis(p);
	PathStep *step = step_make(named.axis, strcmp(named.name, "attribute") == 0 ? TARGET_ATTRIBUTE
																				: TARGET_ELEMENT);
	bool counts = named.axis == AXIS_CHILD || (named.axis == AXIS_ANCESTOR && !named.or_self);
	Term *predicate;

	if (after_two_slashes && (!step_descends(step) || named.or_self))
		give_up(p, psprintf("\"//\" before \"%s::\"", named.name));
	if (after_two_slashes)
		step->axis = AXIS_DESCENDANT;
	parse_node_test(p, step);
	while ((predicate = parse_predicate(p)) != NULL)
	{
		step->predicates = lappend(step->predicates, predicate);
		if (!counts && term_is_positional(predicate))
			give_up(p, psprintf("a position on \"%s::\"", named.name));
	}
	if (named.axis == AXIS_PARENT)
		branches = extend_branches(p, branches, step_make(AXIS_PARENT, TARGET_ANY));
	if (named.axis <= AXIS_PARENT)
		return filter_branches(p, branches, step);
	return join_branches(named.or_self ? list_copy(filter_branches(p, branches, step)) : NIL,
						 extend_branches(p, branches, step));
}

static List *
parse_step(PathParser *p, List *branches, bool after_two_slashes)
{
	if (after_two_slashes && (path_peek(&p->text, ".") || path_peek(&p->text, "#")))
		give_up(p, "\"//\" before \".\", \"..\" or \"#\"");
	else if (path_take(&p->text, ".."))
		return extend_branches(p, branches, step_make(AXIS_PARENT, TARGET_ANY));
	else if (path_take(&p->text, "#"))
		parse_extra_step(p);
	else if (!path_take(&p->text, "."))
		return parse_full_step(p, branches, after_two_slashes);
	return branches;
}

/* Takes the slashes between two steps, and returns how many. */
static int
take_slashes(PathParser *p)
{
	return path_take(&p->text, "//") ? 2 : path_take(&p->text, "/");
}

static List *
parse_steps(PathParser *p, List *branches, int slashes)
{
	do
	{
		PathText before = p->text;

		/* This is what "//" is short for. */
		if (path_take(&p->text, "descendant-or-self::node()") && take_slashes(p) > 0)
			slashes = 2;
		else
			p->text = before;
		branches = parse_step(p, branches, slashes == 2);
	} while ((slashes = take_slashes(p)) > 0);
	return branches;
}

static List *
parse_location(PathParser *p)
{
	int slashes = take_slashes(p);
	List *start = slashes > 0 ? list_make1(step_make(AXIS_DOCUMENT, TARGET_ANY)) : NIL;

	if (slashes == 1 && !path_at_step(&p->text))
		return list_make1(start);
	return parse_steps(p, list_make1(start), slashes);
}

static Term *
parse_call(PathParser *p)
{
	char *name = path_take_name(&p->text, "a name");
	const PathFunction *function = NULL;
	List *arguments = NIL;

	for (size_t i = 0; i < lengthof(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			function = &functions[i];
	if (function == NULL)
		return give_up(p, psprintf("the function \"%s()\"", name));
	path_expect(&p->text, "(");
	if (!path_peek(&p->text, ")"))
		do
			arguments = lappend(arguments, parse_nested(p));
		while (path_take(&p->text, ","));
	path_expect(&p->text, ")");
	if (p->text.refusal != NULL)
		return give_up(p, NULL);
	xpath_check_arguments(name, list_length(arguments), function->least, function->most);
	if (list_length(arguments) < function->most)
		arguments = list_make1(term_path(list_make1(NIL)));
	if (function->takes_path)
		xpath_check_takes_path(name, term_type(linitial(arguments)));
	return term_make(function->kind, arguments);
}

/* Predicates and steps after a path in parentheses. Nothing can follow a position. */
static Term *
parse_filter(PathParser *p, Term *term)
{
	while (path_peek(&p->text, "[") || path_peek(&p->text, "/"))
	{
		if (term->kind != TERM_PATH || term->pick != 0)
			return give_up(p, "a predicate or step after a position in parentheses");

		Term *predicate = parse_predicate(p);
		PathStep *self = step_make(AXIS_SELF, TARGET_ANY);

		term = term_path(term->branches);
		self->predicates = list_make1(predicate);
		if (predicate == NULL)
			term->branches = parse_steps(p, term->branches, take_slashes(p));
		else if (!term_is_positional(predicate))
			term->branches = filter_branches(p, term->branches, self);
		else if ((term->pick = term_pick(predicate)) == 0)
			return give_up(p, "a position other than [1], [2], ... or [last()] after parentheses");
	}
	return term;
}

/* NULL if a location path stands here. */
static Term *
parse_primary(PathParser *p)
{
	bool negative = path_take(&p->text, "-");
	Term *term = NULL;

	if (path_at_number(&p->text))
	{
		char *digits = path_take_number(&p->text);

		term = term_make(TERM_NUMBER, NIL);
		term->text = negative && strcmp(digits, "0") != 0 ? psprintf("-%s", digits) : digits;
	}
	else if (negative)
		return give_up(p, "the operator \"-\"");
	else if (path_peek(&p->text, "$"))
		xpath_refuse("a variable");
	else if (path_at_literal(&p->text))
	{
		term = term_make(TERM_STRING, NIL);
		term->text = path_take_literal(&p->text);
	}
	else if (path_take(&p->text, "("))
	{
		term = parse_nested(p);
		path_expect(&p->text, ")");
	}
	else if (path_at_call(&p->text))
		term = parse_call(p);
	return term;
}

static Term *
join_terms(PathParser *p, const Term *first, const Term *second)
{
	if (p->text.refusal != NULL || first->pick != 0 || second->pick != 0)
		return give_up(p, "\"|\" beside a position in parentheses");
	xpath_check_joins_paths(term_type(first), term_type(second));
	if (p->extra != EXTRA_NONE)
		xpath_refuse("a \"#\" step after \"|\"");
	return term_path(join_branches(first->branches, second->branches));
}

static Term *
parse_union(PathParser *p)
{
	Term *term = NULL;

	do
	{
		Term *next = parse_primary(p);

		next = next != NULL ? parse_filter(p, next) : term_path(parse_location(p));
		term = term == NULL ? next : join_terms(p, term, next);
	} while (path_take(&p->text, "|"));

	const char *operator= xpath_take_arithmetic(&p->text);

	return operator== NULL ? term : give_up(p, psprintf("the operator \"%s\"", operator));
}

/* The outcomes of the operator that stands here, of the one rank or the other; or 0. */
static uint32
take_comparison(PathText *text, bool equality)
{
	if (equality)
		return path_take(text, "=")    ? OUTCOME_EQUAL
			   : path_take(text, "!=") ? OUTCOME_LESS | OUTCOME_GREATER | OUTCOME_UNORDERED
									   : 0;

	uint32 outcomes = path_take(text, "<")   ? OUTCOME_LESS
					  : path_take(text, ">") ? OUTCOME_GREATER
											 : 0;

	return outcomes != 0 && *text->at == '=' && path_take(text, "=") ? outcomes | OUTCOME_EQUAL
																	 : outcomes;
}

static Term *
parse_comparison(PathParser *p, bool equality)
{
	Term *term = equality ? parse_comparison(p, false) : parse_union(p);
	uint32 outcomes;

	while ((outcomes = take_comparison(&p->text, equality)) != 0)
	{
		term = term_make(TERM_COMPARE,
						 list_make2(term, equality ? parse_comparison(p, false) : parse_union(p)));
		term->outcomes = outcomes;
	}
	return term;
}

static Term *
parse_and(PathParser *p)
{
	Term *term = parse_comparison(p, true);

	while (path_take_word(&p->text, "and"))
		term = term_make(TERM_AND, list_make2(term, parse_comparison(p, true)));
	return term;
}

static Term *
parse_or(PathParser *p)
{
	Term *term = parse_and(p);

	while (path_take_word(&p->text, "or"))
		term = term_make(TERM_OR, list_make2(term, parse_and(p)));
	return term;
}

Term *
xpath_try_parse(const char *path, ExtraStep *extra, const char **refusal)
{
	PathParser p = {path_text_begin(path), EXTRA_NONE};
	Term *term = parse_or(&p);

	if (!path_at_end(&p.text))
		path_syntax_error(&p.text, "the end");
	if ((*refusal = p.text.refusal) != NULL)
		return NULL;
	if (p.extra != EXTRA_NONE && (extra == NULL || term->kind != TERM_PATH ||
								  (p.extra >= EXTRA_ROW && (list_length(term->branches) > 1 ||
															linitial(term->branches) != NIL))))
		xpath_refuse(psprintf("\"#%s\" in this place", extra_steps[p.extra]));
	if (extra != NULL)
		*extra = p.extra;
	return term;
}

Term *
xpath_parse(const char *path, ExtraStep *extra)
{
	const char *refusal;
	Term *term = xpath_try_parse(path, extra, &refusal);

	if (term == NULL)
		xpath_refuse(refusal);
	return term;
}

const char *
xpath_take_arithmetic(PathText *text)
{
	static const char *const operators[] = {"+", "-", "*", "div", "mod"};

	for (size_t i = 0; i < lengthof(operators); i++)
		if (operators[i][1] != '\0' ? path_take_word(text, operators[i])
									: path_take(text, operators[i]))
			return operators[i];
	return NULL;
}

void
xpath_check_arguments(const char *function, int count, int least, int most)
{
	if (count < least || count > most)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid path: wrong number of arguments for \"%s()\"", function));
}

void
xpath_check_takes_path(const char *function, TermType argument)
{
	if (argument != TYPE_NODES)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid path: the argument of \"%s()\" must be a path", function));
}

void
xpath_check_joins_paths(TermType first, TermType second)
{
	if (first != TYPE_NODES || second != TYPE_NODES)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid path: \"|\" can only join paths"));
}
