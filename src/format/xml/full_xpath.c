/*
 * Reads all of XPath 1.0, and writes it out again for libxml2. It builds no tree: it keeps track of
 * each term's type, and of how near its nodes can come to the edge of the row.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "format/xml/full_xpath.h"

#define ANY_NODE "node()[" NAME_FUNCTION "(-1)]"

typedef struct Reach
{
	TermType type;
	int level;     /* of nodes: at least this far below the row, whose siblings are out of sight */
	bool is_shell; /* one may be an ancestor of the row, whose content is out of sight */
} Reach;

typedef struct Translator
{
	PathText text;
	StringInfoData out;
	FullPath *path;
	const char *refusal;
	bool counts; /* the predicate at hand has called position() or last() */
} Translator;

typedef enum AxisKind
{
	STAYS,
	GOES_IN_TAG,
	GOES_DOWN,
	STAYS_OR_GOES_DOWN,
	GOES_ASIDE,
	GOES_UP,
	GOES_TO_TOP,
	GOES_ANYWHERE
} AxisKind;

typedef struct Axis
{
	const char *name;
	AxisKind kind;
} Axis;

static const Axis axes[] = {
	{"self", STAYS},
	{"attribute", GOES_IN_TAG},
	{"namespace", GOES_IN_TAG},
	{"child", GOES_DOWN},
	{"descendant", GOES_DOWN},
	{"descendant-or-self", STAYS_OR_GOES_DOWN},
	{"following-sibling", GOES_ASIDE},
	{"preceding-sibling", GOES_ASIDE},
	{"parent", GOES_UP},
	{"ancestor", GOES_TO_TOP},
	{"ancestor-or-self", GOES_TO_TOP},
	{"following", GOES_ANYWHERE},
	{"preceding", GOES_ANYWHERE},
};

#define TAKES_PATH 1 /* its argument is a node set */
#define READS_TEXT 2 /* of the nodes in its arguments */
#define IS_BOUNDED 4 /* see BOUNDED_PREFIX */
#define COUNTS 8     /* it needs a predicate around it */
#define JOINS 16     /* see PIECE_FUNCTION */

typedef struct Function
{
	const char *name;
	TermType type;
	int least; /* arguments */
	int most;
	int flags;
} Function;

/* All of XPath's but id(), which looks at the whole document. */
static const Function functions[] = {
	{"last", TYPE_NUMBER, 0, 0, COUNTS},
	{"position", TYPE_NUMBER, 0, 0, COUNTS},
	{"count", TYPE_NUMBER, 1, 1, TAKES_PATH},
	{"local-name", TYPE_STRING, 0, 1, TAKES_PATH},
	{"namespace-uri", TYPE_STRING, 0, 1, TAKES_PATH},
	{"name", TYPE_STRING, 0, 1, TAKES_PATH},
	{"string", TYPE_STRING, 0, 1, READS_TEXT},
	{"concat", TYPE_STRING, 2, PG_INT32_MAX, READS_TEXT | IS_BOUNDED | JOINS},
	{"starts-with", TYPE_BOOLEAN, 2, 2, READS_TEXT},
	{"contains", TYPE_BOOLEAN, 2, 2, READS_TEXT | IS_BOUNDED},
	{"substring-before", TYPE_STRING, 2, 2, READS_TEXT | IS_BOUNDED},
	{"substring-after", TYPE_STRING, 2, 2, READS_TEXT | IS_BOUNDED},
	{"substring", TYPE_STRING, 2, 3, READS_TEXT},
	{"string-length", TYPE_NUMBER, 0, 1, READS_TEXT},
	{"normalize-space", TYPE_STRING, 0, 1, READS_TEXT},
	{"translate", TYPE_STRING, 3, 3, READS_TEXT | IS_BOUNDED},
	{"boolean", TYPE_BOOLEAN, 1, 1, 0},
	{"not", TYPE_BOOLEAN, 1, 1, 0},
	{"true", TYPE_BOOLEAN, 0, 0, 0},
	{"false", TYPE_BOOLEAN, 0, 0, 0},
	{"lang", TYPE_BOOLEAN, 1, 1, READS_TEXT},
	{"number", TYPE_NUMBER, 0, 1, READS_TEXT},
	{"sum", TYPE_NUMBER, 1, 1, TAKES_PATH | READS_TEXT},
	{"floor", TYPE_NUMBER, 1, 1, READS_TEXT},
	{"ceiling", TYPE_NUMBER, 1, 1, READS_TEXT},
	{"round", TYPE_NUMBER, 1, 1, READS_TEXT},
};

static const Reach the_row = {TYPE_NODES, 0, false};
static const Reach a_shell = {TYPE_NODES, 0, true};

static Reach translate_or(Translator *t, Reach context, bool in_predicate);

static const char *
in_server(const char *text)
{
	return pg_any_to_server(text, (int) strlen(text), PG_UTF8);
}

static void
refuse_outside(const Translator *t, const char *what)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s is not supported in paths that leave the row", in_server(t->refusal)),
			errdetail("Here %s. Such a path sees only its row, and the names and attributes of the "
					  "elements around it.",
					  what));
}

static void
read_text_of(const Translator *t, Reach reach)
{
	if (reach.is_shell)
		refuse_outside(t, "the text of an element around the row is read");
}

static bool
copy(Translator *t, const char *token)
{
	bool found = path_take(&t->text, token);

	if (found)
		appendStringInfoString(&t->out, token);
	return found;
}

static void
copy_expected(Translator *t, const char *token)
{
	path_expect(&t->text, token);
	appendStringInfoString(&t->out, token);
}

static void
copy_literal(Translator *t)
{
	char quote = *t->text.at;

	appendStringInfo(&t->out, "%c%s%c", quote, path_take_literal(&t->text), quote);
}

/* The expression becomes the argument of `function`, which returns it. */
static Reach
translate_nested(Translator *t, const char *function, Reach context, bool in_predicate)
{
	path_nest(&t->text);
	appendStringInfo(&t->out, "%s(", function);

	Reach reach = translate_or(t, context, in_predicate);

	appendStringInfoChar(&t->out, ')');
	t->text.nesting--;
	return reach;
}

/* Returns whether one of them counts positions. */
static bool
translate_predicates(Translator *t, Reach context)
{
	bool outer = t->counts;
	bool counts = false;

	while (copy(t, "["))
	{
		t->counts = false;
		counts |= translate_nested(t, CHECK_FUNCTION, context, true).type == TYPE_NUMBER;
		counts |= t->counts;
		copy_expected(t, "]");
	}
	t->counts = outer;
	return counts;
}

static const Axis *
axis_named(const char *name)
{
	for (size_t i = 0; i < lengthof(axes); i++)
		if (strcmp(axes[i].name, name) == 0)
			return &axes[i];
	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg("invalid path: there is no axis \"%s::\"", in_server(name)));
}

/* An ancestor's attribute has its value, but like the row it leads nowhere but up. */
static Reach
follow(const Translator *t, const Axis *axis, Reach from)
{
	if (axis->kind == GOES_ANYWHERE || (axis->kind == GOES_ASIDE && from.level == 0))
		refuse_outside(t, psprintf("the axis \"%s::\" leads out of it", axis->name));
	if (from.is_shell && (axis->kind == GOES_DOWN || axis->kind == STAYS_OR_GOES_DOWN))
		refuse_outside(t, "a step goes down from an element around the row");
	if (axis->kind == GOES_TO_TOP || (axis->kind == GOES_UP && from.level == 0))
		return a_shell;
	if (axis->kind == GOES_IN_TAG && from.is_shell)
		return the_row;
	from.level += axis->kind == GOES_UP ? -1 : axis->kind == GOES_IN_TAG || axis->kind == GOES_DOWN;
	return from;
}

/* Writes the test of a step, and returns it. */
static PathStep *
translate_test(Translator *t, const Axis *axis)
{
	PathStep *test =
		step_make(AXIS_CHILD, axis->kind == GOES_IN_TAG ? TARGET_ATTRIBUTE : TARGET_ELEMENT);
	int number = -1;

	if (path_name_before(&t->text, "(") && !path_at_call(&t->text))
	{
		char *name = path_take_name(&t->text, "a name");

		appendStringInfoString(&t->out, name);
		copy_expected(t, "(");
		if (strcmp(name, "processing-instruction") == 0 && path_at_literal(&t->text))
			copy_literal(t);
		copy_expected(t, ")");
		t->path->finds_asides |= strcmp(name, "text") != 0;
		test->target = strcmp(name, "node") == 0 ? test->target : TARGET_TEXT;
	}
	else
	{
		path_take_name_test(&t->text, &test->prefix, &test->local);
		appendStringInfoChar(&t->out, '*');
		number = list_length(t->path->tests);
		t->path->tests = lappend(t->path->tests, test);
	}
	appendStringInfo(&t->out, "[" NAME_FUNCTION "(%d)]", number);
	return test;
}

static Reach
translate_step(Translator *t, Reach from, bool after_two_slashes)
{
	const Axis *axis = axis_named("child");

	t->path->finds_asides |=
		after_two_slashes && (path_peek(&t->text, ".") || path_name_before(&t->text, "::"));
	if (path_peek(&t->text, "#"))
		xpath_refuse(psprintf("a \"#\" step after %s", t->refusal));
	if (path_peek(&t->text, "."))
	{
		axis = axis_named(path_take(&t->text, "..") ? "parent" : "self");
		if (axis->kind == STAYS)
			path_expect(&t->text, ".");
		appendStringInfo(&t->out, "%s::" ANY_NODE, axis->name);
		return follow(t, axis, from);
	}
	if (path_take(&t->text, "@"))
		axis = axis_named("attribute");
	else if (path_name_before(&t->text, "::"))
	{
		axis = axis_named(path_take_name(&t->text, "an axis"));
		path_expect(&t->text, "::");
	}
	appendStringInfo(&t->out, "%s::", axis->name);

	Reach reach = follow(t, axis, from);
	PathStep *test = translate_test(t, axis);

	if (after_two_slashes || strncmp(axis->name, "descendant", strlen("descendant")) == 0)
		test->axis = AXIS_DESCENDANT;
	if (!reach.is_shell && (reach.level == 1 || axis->kind == STAYS_OR_GOES_DOWN))
		t->path->members = lappend(t->path->members, test);
	translate_predicates(t, reach);
	return reach;
}

/* The steps that follow slashes. */
static Reach
translate_steps(Translator *t, Reach reach)
{
	while (path_peek(&t->text, "/"))
	{
		bool two_slashes = path_take(&t->text, "//");

		if (two_slashes)
		{
			reach = follow(t, axis_named("descendant-or-self"), reach);
			appendStringInfoString(&t->out, "/descendant-or-self::" ANY_NODE "/");
		}
		else
			copy(t, "/");
		reach = translate_step(t, reach, two_slashes);
	}
	return reach;
}

static Reach
translate_location(Translator *t, Reach context)
{
	PathText ahead = t->text;

	if (!path_take(&ahead, "/"))
		return translate_steps(t, translate_step(t, context, false));
	if (*ahead.at == '/' || path_at_step(&ahead))
		return translate_steps(t, a_shell);
	t->text = ahead;
	appendStringInfoString(&t->out, "(/)");
	return a_shell;
}

static Reach
translate_call(Translator *t, Reach context, bool in_predicate)
{
	char *name = path_take_name(&t->text, "a name");
	const Function *function = NULL;
	int count = 0;

	for (size_t i = 0; i < lengthof(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			function = &functions[i];
	if (function == NULL)
		xpath_refuse(psprintf("the function \"%s()\"", name));
	if ((function->flags & COUNTS) && !in_predicate)
		xpath_refuse("\"position()\" or \"last()\" outside a predicate");
	t->counts |= (function->flags & COUNTS) != 0;
	appendStringInfo(&t->out, "%s%s", function->flags & IS_BOUNDED ? BOUNDED_PREFIX : "", name);
	copy_expected(t, "(");
	for (; count == 0 ? !path_peek(&t->text, ")") : copy(t, ","); count++)
	{
		Reach argument = translate_nested(
			t, function->flags & JOINS ? PIECE_FUNCTION : CHECK_FUNCTION, context, in_predicate);

		if (function->flags & TAKES_PATH)
			xpath_check_takes_path(name, argument.type);
		if (function->flags & READS_TEXT)
			read_text_of(t, argument);
	}
	if (count == 0 && (function->flags & READS_TEXT))
		appendStringInfoString(&t->out, "self::" ANY_NODE);
	copy_expected(t, ")");
	xpath_check_arguments(name, count, function->least, function->most);
	if (count == 0 && (function->flags & READS_TEXT))
		read_text_of(t, context);
	return (Reach){.type = function->type};
}

/* A path, or a value with the predicates and steps that follow it. */
static Reach
translate_operand(Translator *t, Reach context, bool in_predicate)
{
	Reach reach = {.type = path_at_literal(&t->text) ? TYPE_STRING : TYPE_NUMBER};

	if (path_peek(&t->text, "$"))
		xpath_refuse("a variable");
	if (path_at_literal(&t->text))
		copy_literal(t);
	else if (path_at_number(&t->text))
		appendStringInfoString(&t->out, path_take_number(&t->text));
	else if (path_at_call(&t->text))
		reach = translate_call(t, context, in_predicate);
	else if (copy(t, "("))
	{
		reach = translate_nested(t, CHECK_FUNCTION, context, in_predicate);
		copy_expected(t, ")");
	}
	else
		return translate_location(t, context);
	if (reach.type != TYPE_NODES)
		return reach;
	translate_predicates(t, reach);
	return translate_steps(t, reach);
}

static Reach
translate_union(Translator *t, Reach context, bool in_predicate)
{
	Reach reach = translate_operand(t, context, in_predicate);

	while (copy(t, "|"))
	{
		Reach next = translate_operand(t, context, in_predicate);

		xpath_check_joins_paths(reach.type, next.type);
		reach.level = Min(reach.level, next.level);
		reach.is_shell |= next.is_shell;
	}
	return reach;
}

static const char *
take_comparison(PathText *text)
{
	static const char *const operators[] = {"=", "!=", "<=", ">=", "<", ">"};

	for (size_t i = 0; i < lengthof(operators); i++)
		if (path_take(text, operators[i]))
			return operators[i];
	return NULL;
}

/*
 * Operands joined by arithmetic and comparisons. Their ranks are libxml2's business: all of them
 * read their operands' text, and the result is a boolean if any of them compares.
 */
static Reach
translate_calculation(Translator *t, Reach context, bool in_predicate)
{
	TermType type = TYPE_NODES;

	for (bool is_compared = false;;)
	{
		while (copy(t, "-"))
			type = Max(type, TYPE_NUMBER);
		appendStringInfoString(&t->out, is_compared ? COMPARED_FUNCTION "(" : "");

		Reach reach = translate_union(t, context, in_predicate);

		appendStringInfoString(&t->out, is_compared ? ")" : "");

		const char *arithmetic = xpath_take_arithmetic(&t->text);
		const char *operator= arithmetic != NULL ? arithmetic : take_comparison(&t->text);

		if (operator== NULL && type == TYPE_NODES)
			return reach;
		read_text_of(t, reach);
		if (operator== NULL)
			return (Reach){.type = type};
		type = Max(type, arithmetic != NULL ? TYPE_NUMBER : TYPE_BOOLEAN);
		is_compared = arithmetic == NULL;
		appendStringInfo(&t->out, " %s ", operator);
	}
}

static Reach
translate_or(Translator *t, Reach context, bool in_predicate)
{
	Reach reach = translate_calculation(t, context, in_predicate);
	bool is_and;

	while ((is_and = path_take_word(&t->text, "and")) || path_take_word(&t->text, "or"))
	{
		appendStringInfoString(&t->out, is_and ? " and " : " or ");
		translate_calculation(t, context, in_predicate);
		reach = (Reach){.type = TYPE_BOOLEAN};
	}
	return reach;
}

static Translator
translator_begin(const char *path, const char *refusal)
{
	Translator t = {path_text_begin(path), .path = palloc0(sizeof(FullPath)), .refusal = refusal};

	initStringInfo(&t.out);
	return t;
}

static FullPath *
translator_end(Translator *t)
{
	if (!path_at_end(&t->text))
		path_syntax_error(&t->text, "the end");
	t->path->expression = t->out.data;
	return t->path;
}

FullPath *
full_path_parse(const char *path, const char *refusal)
{
	Translator t = translator_begin(path, refusal);
	Reach reach = translate_or(&t, the_row, false);

	read_text_of(&t, reach);
	return translator_end(&t);
}

/*
 * Where the predicate that a text ends with begins. NULL if there is none, or a union is beside it.
 */
static const char *
last_predicate(const char *begin, const char *end)
{
	const char *found = NULL;
	int depth = 0;

	for (const char *at = begin; at < end; at++)
	{
		if (*at == '"' || *at == '\'')
			at = strchr(at + 1, *at);
		if (at == NULL || (depth == 0 && *at == '|'))
			return NULL;
		if (depth == 0 && strchr(" \t\r\n", *at) == NULL)
			found = *at == '[' ? at : NULL;
		depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
	}
	return found;
}

FullPath *
full_path_split(const char *path, const char *refusal, Term **rows)
{
	const char *end = path + strlen(path);
	const char *other_refusal;

	do
	{
		if ((end = last_predicate(path, end)) == NULL)
			xpath_refuse(psprintf("%s, anywhere in a row path but its last predicates,", refusal));
	} while ((*rows = xpath_try_parse(pnstrdup(path, end - path), NULL, &other_refusal)) == NULL);

	Translator t = translator_begin(end, refusal);

	appendStringInfoString(&t.out, "boolean(self::node()");
	if (translate_predicates(&t, the_row))
		xpath_refuse(psprintf("%s, with a position in a row path,", refusal));
	appendStringInfoChar(&t.out, ')');
	return translator_end(&t);
}
