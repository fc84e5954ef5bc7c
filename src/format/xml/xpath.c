/* Parses paths by recursive descent. What XPath has and this subset lacks is refused by name. */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "base/options.h"
#include "format/xml/xpath.h"

typedef struct PathParser
{
	const char *at;
	int nesting;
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
	{"position", TERM_POSITION, 0, 0, false},
	{"last", TERM_LAST, 0, 0, false},
};

/* By ExtraStep. */
static const char *const extra_steps[] = {"", "position", "id", "row", "document", "file"};

static Term *parse_or(PathParser *p);

void
xpath_refuse(const char *what)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("%s is not supported in paths",
				   pg_any_to_server(what, (int) strlen(what), PG_UTF8)));
}

void
xpath_too_complex(const char *what, int limit)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("path has more than %d %s", limit, what));
}

static void __attribute__((noreturn)) syntax_error(const PathParser *p, const char *expected)
{
	int length = pg_encoding_mbcliplen(PG_UTF8, p->at, (int) strlen(p->at), 30);

	ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			length == 0 ? errmsg("invalid path: expected %s at its end", expected)
						: errmsg("invalid path: expected %s at \"%s\"", expected,
								 pg_any_to_server(pnstrdup(p->at, length), length, PG_UTF8)));
}

static const char *
after_blanks(const char *at)
{
	return at + strspn(at, " \t\r\n");
}

static bool
peek(PathParser *p, const char *token)
{
	p->at = after_blanks(p->at);
	return strncmp(p->at, token, strlen(token)) == 0;
}

static bool
take(PathParser *p, const char *token)
{
	bool found = peek(p, token);

	p->at += found ? strlen(token) : 0;
	return found;
}

static void
expect(PathParser *p, const char *token)
{
	if (!take(p, token))
		syntax_error(p, psprintf("\"%s\"", token));
}

static bool
is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool
starts_name(char c)
{
	return IS_HIGHBIT_SET(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* The length of the name, without a colon, at `at`. */
static size_t
name_length(const char *at)
{
	size_t length = 0;

	while (starts_name(at[length]) ||
		   (length > 0 && (is_digit(at[length]) || at[length] == '-' || at[length] == '.')))
		length++;
	return length;
}

static char *
take_name(PathParser *p, const char *expected)
{
	size_t length = name_length(p->at);

	if (length == 0)
		syntax_error(p, expected);
	p->at += length;
	return pnstrdup(p->at - length, length);
}

static bool
take_word(PathParser *p, const char *word)
{
	return peek(p, word) && name_length(p->at) == strlen(word) && take(p, word);
}

/* Whether a name stands here, and this token after it. */
static bool
name_before(PathParser *p, const char *token)
{
	size_t length = name_length(p->at = after_blanks(p->at));

	return length > 0 && strncmp(after_blanks(p->at + length), token, strlen(token)) == 0;
}

static void
parse_node_test(PathParser *p, PathStep *step)
{
	if (take(p, "*"))
		return;
	if (name_before(p, "("))
	{
		char *name = take_name(p, "a name");

		if (strcmp(name, "text") != 0 || step->target != TARGET_ELEMENT || !step_descends(step))
			xpath_refuse(psprintf("the step \"%s()\"", name));
		expect(p, "(");
		expect(p, ")");
		step->target = TARGET_TEXT;
		return;
	}
	step->local = take_name(p, "a step");
	if (*p->at != ':')
		return;
	p->at++;
	step->prefix = step->local;
	step->local = *p->at == '*' && take(p, "*") ? NULL : take_name(p, "a name");
}

static Term *
parse_nested(PathParser *p)
{
	if (++p->nesting > XPATH_MAX_NESTING)
		xpath_too_complex("levels of nesting", XPATH_MAX_NESTING);

	Term *term = parse_or(p);

	p->nesting--;
	return term;
}

static void
parse_extra_step(PathParser *p)
{
	char *name = take_name(p, "a name");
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
	if (p->nesting > 0 || *after_blanks(p->at) != '\0')
		xpath_refuse(psprintf("\"#%s\" anywhere but at the end", extra_steps[p->extra]));
}

/* NULL for a step that stays where it is. */
static PathStep *
parse_step(PathParser *p, bool after_two_slashes)
{
	PathStep *step = step_make(after_two_slashes ? AXIS_DESCENDANT : AXIS_CHILD, TARGET_ELEMENT);

	if (after_two_slashes && peek(p, "self") && name_before(p, "::"))
		xpath_refuse("\"//\" before \"self::\"");
	if (after_two_slashes &&
		(peek(p, ".") || peek(p, "#") || (peek(p, "ancestor") && name_before(p, "::"))))
		xpath_refuse("\"//\" before \".\", \"..\", \"ancestor::\" or \"#\"");
	if (take(p, ".."))
		return step_make(AXIS_PARENT, TARGET_ANY);
	if (take(p, "."))
		return NULL;
	if (take(p, "#"))
	{
		parse_extra_step(p);
		return NULL;
	}
	if (take(p, "@"))
		step->target = TARGET_ATTRIBUTE;
	else if (name_before(p, "::"))
	{
		bool is_self = take_word(p, "self");

		if (!is_self && !take_word(p, "ancestor"))
			xpath_refuse(psprintf("the axis \"%s::\"", take_name(p, "an axis")));
		expect(p, "::");
		step->axis = is_self ? AXIS_SELF : AXIS_ANCESTOR;
	}
	parse_node_test(p, step);
	while (take(p, "["))
	{
		step->predicates = lappend(step->predicates, parse_nested(p));
		expect(p, "]");
	}
	return step;
}

static List *
join_branches(List *branches, List *more)
{
	if (list_length(branches) + list_length(more) > XML_MAX_BRANCHES)
		xpath_too_complex("alternatives", XML_MAX_BRANCHES);
	return list_concat(branches, more);
}

/* Kernels test an item against itself only where a path begins. */
static void
check_self_step(const PathStep *step, const List *branches)
{
	ListCell *cell;

	if (list_length(branches) > 1 || linitial(branches) != NIL || step->target != TARGET_ELEMENT)
		xpath_refuse("\"self::\" anywhere but as a path's first step, to an element");
	foreach (cell, step->predicates)
		if (term_is_positional(lfirst(cell)))
			xpath_refuse("a position on \"self::\"");
}

static List *
parse_location(PathParser *p)
{
	List *branches = list_make1(NIL);
	bool two_slashes = take(p, "//");

	if (two_slashes || take(p, "/"))
	{
		branches = list_make1(list_make1(step_make(AXIS_DOCUMENT, TARGET_ANY)));
		p->at = after_blanks(p->at);
		if (!two_slashes && !starts_name(*p->at) && (*p->at == '\0' || !strchr("*@.#", *p->at)))
			return branches;
	}
	do
	{
		PathStep *step = parse_step(p, two_slashes);
		List *extended = NIL;
		ListCell *cell;

		if (step == NULL)
			continue;
		if (step->axis == AXIS_SELF)
			check_self_step(step, branches);
		foreach (cell, branches)
			extended = join_branches(extended, branch_extend(lfirst(cell), step));
		branches = extended;
	} while ((two_slashes = take(p, "//")) || take(p, "/"));
	return branches;
}

static Term *
parse_call(PathParser *p)
{
	char *name = take_name(p, "a name");
	const PathFunction *function = NULL;
	List *arguments = NIL;

	for (size_t i = 0; i < lengthof(functions); i++)
		if (strcmp(functions[i].name, name) == 0)
			function = &functions[i];
	if (function == NULL)
		xpath_refuse(psprintf("the function \"%s()\"", name));
	expect(p, "(");
	if (!peek(p, ")"))
		do
			arguments = lappend(arguments, parse_nested(p));
		while (take(p, ","));
	expect(p, ")");
	if (list_length(arguments) < function->least || list_length(arguments) > function->most)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid path: wrong number of arguments for \"%s()\"", name));
	if (list_length(arguments) < function->most)
		arguments = list_make1(term_path(list_make1(NIL)));
	if (function->takes_path && term_type(linitial(arguments)) != TYPE_NODES)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("invalid path: the argument of \"%s()\" must be a path", name));
	return term_make(function->kind, arguments);
}

/* The text is the number as XPath prints it, with no zeros to spare. */
static Term *
parse_number(PathParser *p, bool negative)
{
	Term *term = term_make(TERM_NUMBER, NIL);
	const char *whole = p->at + strspn(p->at, "0");
	int whole_length = (int) strspn(whole, "0123456789");
	const char *fraction = whole + whole_length + (whole[whole_length] == '.');
	int length = fraction > whole + whole_length ? (int) strspn(fraction, "0123456789") : 0;

	p->at = fraction + length;
	while (length > 0 && fraction[length - 1] == '0')
		length--;
	term->text = psprintf("%s%.*s%s%.*s", negative && whole_length + length > 0 ? "-" : "",
						  Max(whole_length, 1), whole_length > 0 ? whole : "0",
						  length > 0 ? "." : "", length, fraction);
	return term;
}

/* NULL if a location path stands here. */
static Term *
parse_primary(PathParser *p)
{
	bool negative = take(p, "-");

	p->at = after_blanks(p->at);
	if (is_digit(p->at[*p->at == '.']))
		return parse_number(p, negative);
	if (negative)
		xpath_refuse("the operator \"-\"");
	if (peek(p, "$"))
		xpath_refuse("a variable");
	if (peek(p, "'") || peek(p, "\""))
	{
		const char *end = strchr(p->at + 1, *p->at);
		Term *term = term_make(TERM_STRING, NIL);

		if (end == NULL)
			syntax_error(p, "a closing quote for the string");
		term->text = pnstrdup(p->at + 1, end - p->at - 1);
		p->at = end + 1;
		return term;
	}
	if (take(p, "("))
	{
		Term *term = parse_nested(p);

		expect(p, ")");
		return term;
	}
	if (name_before(p, "(") && !(peek(p, "text") && name_length(p->at) == 4))
		return parse_call(p);
	return NULL;
}

static Term *
parse_union(PathParser *p)
{
	static const char *const operators[] = {"+", "-", "*", "div", "mod"};
	Term *term = NULL;

	do
	{
		Term *next = parse_primary(p);

		if (next == NULL)
			next = term_path(parse_location(p));
		else if (peek(p, "[") || peek(p, "/"))
			xpath_refuse("a predicate or step after parentheses");
		if (term != NULL && (term->kind != TERM_PATH || next->kind != TERM_PATH))
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("invalid path: \"|\" can only join paths"));
		if (term != NULL && p->extra != EXTRA_NONE)
			xpath_refuse("a \"#\" step after \"|\"");
		term = term == NULL ? next : term_path(join_branches(term->branches, next->branches));
	} while (take(p, "|"));
	for (size_t i = 0; i < lengthof(operators); i++)
		if (starts_name(operators[i][0]) ? take_word(p, operators[i]) : take(p, operators[i]))
			xpath_refuse(psprintf("the operator \"%s\"", operators[i]));
	return term;
}

/* The outcomes of the operator that stands here, of the one rank or the other; or 0. */
static uint32
take_comparison(PathParser *p, bool equality)
{
	if (equality)
		return take(p, "=")    ? OUTCOME_EQUAL
			   : take(p, "!=") ? OUTCOME_LESS | OUTCOME_GREATER | OUTCOME_UNORDERED
							   : 0;

	uint32 outcomes = take(p, "<") ? OUTCOME_LESS : take(p, ">") ? OUTCOME_GREATER : 0;

	return outcomes != 0 && *p->at == '=' && take(p, "=") ? outcomes | OUTCOME_EQUAL : outcomes;
}

static Term *
parse_comparison(PathParser *p, bool equality)
{
	Term *term = equality ? parse_comparison(p, false) : parse_union(p);
	uint32 outcomes;

	while ((outcomes = take_comparison(p, equality)) != 0)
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

	while (take_word(p, "and"))
		term = term_make(TERM_AND, list_make2(term, parse_comparison(p, true)));
	return term;
}

static Term *
parse_or(PathParser *p)
{
	Term *term = parse_and(p);

	while (take_word(p, "or"))
		term = term_make(TERM_OR, list_make2(term, parse_and(p)));
	return term;
}

Term *
xpath_parse(const char *path, ExtraStep *extra)
{
	PathParser p = {path, 0, EXTRA_NONE};

	if (strlen(path) > XPATH_MAX_LENGTH)
		xpath_too_complex("bytes", XPATH_MAX_LENGTH);

	Term *term = parse_or(&p);

	if (*(p.at = after_blanks(p.at)) != '\0')
		syntax_error(&p, "the end");
	if (p.extra != EXTRA_NONE && (extra == NULL || term->kind != TERM_PATH ||
								  (p.extra >= EXTRA_ROW && (list_length(term->branches) > 1 ||
															linitial(term->branches) != NIL))))
		xpath_refuse(psprintf("\"#%s\" in this place", extra_steps[p.extra]));
	if (extra != NULL)
		*extra = p.extra;
	return term;
}
