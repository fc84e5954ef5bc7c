/*
 * Keeps every branch in the form that the kernels run: it climbs, and then it descends. A step up
 * that follows a step down becomes a predicate: a/b/.. is a[b].
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/xml/xpath.h"

Term *
term_make(TermKind kind, List *arguments)
{
	Term *term = palloc0(sizeof(Term));

	term->kind = kind;
	term->arguments = arguments;
	return term;
}

Term *
term_path(List *branches)
{
	Term *term = term_make(TERM_PATH, NIL);

	term->branches = branches;
	return term;
}

TermType
term_type(const Term *term)
{
	switch (term->kind)
	{
		case TERM_PATH:
			return TYPE_NODES;
		case TERM_STRING:
		case TERM_NAME:
		case TERM_LOCAL_NAME:
		case TERM_NORMALIZE_SPACE:
		case TERM_STRING_OF:
			return TYPE_STRING;
		case TERM_NUMBER:
		case TERM_COUNT:
		case TERM_POSITION:
		case TERM_LAST:
			return TYPE_NUMBER;
		default:
			return TYPE_BOOLEAN;
	}
}

static bool
uses_position(const Term *term)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, term->arguments)
		if (uses_position(lfirst(cell)))
			return true;
	return term->kind == TERM_POSITION || term->kind == TERM_LAST;
}

bool
term_is_positional(const Term *predicate)
{
	return term_type(predicate) == TYPE_NUMBER || uses_position(predicate);
}

PathStep *
step_make(XmlAxis axis, XmlTarget target)
{
	PathStep *step = palloc0(sizeof(PathStep));

	step->axis = axis;
	step->target = target;
	return step;
}

PathStep *
step_on_axis(const PathStep *step, XmlAxis axis)
{
	PathStep *copy = memcpy(palloc(sizeof(PathStep)), step, sizeof(PathStep));

	copy->axis = axis;
	copy->predicates = list_copy(step->predicates);
	return copy;
}

/* Steps up and down are counted apart, since an absolute path begins with an unwritten one up. */
static List *
with_step(const List *branch, PathStep *step)
{
	int alike = 0;
	ListCell *cell;

	foreach (cell, branch)
		alike += step_descends(lfirst(cell)) == step_descends(step);
	if (alike >= XML_MAX_STEPS)
		xpath_too_complex("steps", XML_MAX_STEPS);
	return lappend(list_copy(branch), step);
}

static List *
without_last_step(const List *branch)
{
	return list_truncate(list_copy(branch), list_length(branch) - 1);
}

static bool
has_descended(const List *branch)
{
	return branch != NIL && step_descends(llast(branch));
}

static Term *
step_exists(PathStep *step)
{
	return term_path(list_make1(list_make1(step)));
}

List *
branch_filter(List *branch, Term *predicate)
{
	bool merges = has_descended(branch);
	PathStep *step = merges ? step_on_axis(llast(branch), ((PathStep *) llast(branch))->axis)
							: step_make(AXIS_SELF, TARGET_ANY);

	step->predicates = lappend(step->predicates, predicate);
	return with_step(merges ? without_last_step(branch) : branch, step);
}

static List *
parents_of_descent(List *branch)
{
	PathStep *last = llast(branch);
	List *before = without_last_step(branch);
	Term *has_child = step_exists(step_on_axis(last, AXIS_CHILD));
	List *branches = list_make1(branch_filter(before, has_child));

	if (last->axis == AXIS_DESCENDANT)
		branches = lappend(
			branches, branch_filter(with_step(before, step_make(AXIS_DESCENDANT, TARGET_ELEMENT)),
									has_child));
	return branches;
}

static List *
ancestors_of_descent(List *branch, PathStep *ancestor, PathText *text)
{
	PathStep *last = llast(branch);
	List *before = without_last_step(branch);
	List *holders = branch_filter(before, step_exists(last));
	List *branches =
		list_make1(branch_filter(holders, step_exists(step_on_axis(ancestor, AXIS_SELF))));
	ListCell *cell;

	foreach (cell, ancestor->predicates)
		if (term_is_positional(lfirst(cell)))
			path_give_up(text, "a position on an \"ancestor::\" step that follows a step down");
	if (last->axis == AXIS_DESCENDANT)
		branches = lappend(branches,
						   branch_filter(with_step(before, step_on_axis(ancestor, AXIS_DESCENDANT)),
										 step_exists(last)));
	return list_concat(branches, branch_extend(holders, ancestor, text));
}

uint32
term_pick(const Term *predicate)
{
	if (predicate->kind == TERM_LAST)
		return PICK_LAST;
	if (predicate->kind != TERM_NUMBER || strlen(predicate->text) > 9 ||
		strspn(predicate->text, "0123456789") != strlen(predicate->text))
		return 0;
	return (uint32) strtoul(predicate->text, NULL, 10);
}

static bool
forks(const PathStep *step)
{
	return step->axis == AXIS_ANCESTOR && step->pick == 0;
}

/* A branch may fork once. The ancestors of some ancestors are those of the nearest one. */
static List *
make_room_for_fork(List *branch, PathText *text)
{
	ListCell *cell;

	if (branch != NIL && forks(llast(branch)))
	{
		PathStep *nearest = step_on_axis(llast(branch), AXIS_ANCESTOR);

		nearest->pick = 1;
		return with_step(without_last_step(branch), nearest);
	}
	foreach (cell, branch)
		if (forks(lfirst(cell)))
			path_give_up(text, "a second \"ancestor::\" step without a position");
	return branch;
}

static List *
with_ancestor(List *branch, const PathStep *ancestor, PathText *text)
{
	PathStep *step = step_on_axis(ancestor, AXIS_ANCESTOR);
	PathStep *afterwards = step_make(AXIS_SELF, TARGET_ELEMENT);
	ListCell *cell;

	step->predicates = NIL;
	foreach (cell, ancestor->predicates)
	{
		PathStep *owner = step->pick == 0 ? step : afterwards;

		if (!term_is_positional(lfirst(cell)))
			owner->predicates = lappend(owner->predicates, lfirst(cell));
		else if (step->pick != 0)
			path_give_up(text, "a second position on \"ancestor::\"");
		else if ((step->pick = term_pick(lfirst(cell))) == 0)
			path_give_up(text, "a position other than [1], [2], ... or [last()] on \"ancestor::\"");
	}
	branch = with_step(forks(step) ? make_room_for_fork(branch, text) : branch, step);
	return afterwards->predicates != NIL ? with_step(branch, afterwards) : branch;
}

List *
branch_extend(List *branch, PathStep *step, PathText *text)
{
	if (step_descends(step) || !has_descended(branch))
		return list_make1(step->axis == AXIS_ANCESTOR ? with_ancestor(branch, step, text)
													  : with_step(branch, step));
	if (step->axis == AXIS_SELF)
		return list_make1(branch_filter(branch, step_exists(step)));
	return step->axis == AXIS_PARENT ? parents_of_descent(branch)
									 : ancestors_of_descent(branch, step, text);
}
