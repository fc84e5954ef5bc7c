/* Finds the elements that are the rows of the main table. */
#include "postgres.h"

#include "miscadmin.h"

#include "api/import/main_rows.h"
#include "format/xml/xpath.h"

/* An element that holds this many records on average, and little else, only groups them. */
#define MIN_GROUP_SIZE 50

/* Siblings that a row path lists one by one, with room for a recursive element below them. */
#define MAX_LISTED_KIN (XML_MAX_BRANCHES / 2)

static Outline *
heaviest_element(const Outline *parent)
{
	Outline *heaviest = NULL;
	ListCell *cell;

	foreach (cell, parent->children)
	{
		Outline *child = lfirst(cell);

		if (!outline_is_attribute(child) && (heaviest == NULL || child->weight > heaviest->weight))
			heaviest = child;
	}
	return heaviest;
}

/* XML Schema's own attributes say nothing about where the records are. */
static int
count_members(const Outline *parent)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, parent->children)
	{
		const Outline *child = lfirst(cell);
		const char *name = child->path->local_name;

		count +=
			!outline_is_nil(child) && !(outline_is_attribute(child) && name != child->path->name &&
										(strcmp(name, "schemaLocation") == 0 ||
										 strcmp(name, "noNamespaceSchemaLocation") == 0));
	}
	return count;
}

/* Whether two elements have most of their children's names in common, as <book> and <article>. */
static bool
are_alike(const Outline *a, const Outline *b)
{
	int shared = 0;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, a->children)
		shared += outline_child(b, ((Outline *) lfirst(cell))->path) != NULL;
	return shared >= 3 && 2 * shared >= list_length(a->children);
}

static bool
can_share_table(const List *siblings)
{
	return list_length(siblings) <= MAX_LISTED_KIN ||
		   list_length(siblings) ==
			   outline_count_elements(((Outline *) linitial(siblings))->parent);
}

/* The element, and its siblings that are records of the same kind. */
static List *
kin_of(Outline *element)
{
	List *kin = NIL;
	ListCell *cell;

	for (const Outline *above = element; above != NULL; above = above->parent)
		if (outline_recurs(above))
			return list_make1(element);
	foreach (cell, element->parent->children)
	{
		Outline *sibling = lfirst(cell);

		if (sibling == element || (are_alike(sibling, element) && !outline_recurs(sibling)))
			kin = lappend(kin, sibling);
	}
	return can_share_table(kin) ? kin : list_make1(element);
}

/* Fields are columns, and so is the markup in running text, unless records stand amid the text. */
static bool
can_be_rows(const Outline *element)
{
	const Outline *parent = element->parent;

	return !outline_has_fields(element) &&
		   (!outline_is_mixed(parent) || element->count >= MIN_GROUP_SIZE * parent->count ||
			(element->most > 1 && (element->seen & SEEN_ELEMENTS) && !outline_is_mixed(element)));
}

/*
 * Follows the bulk of the data down from the root. The rows are the first element on the way that
 * comes more than once, unless it only groups others. Where nothing does, they are the element at
 * which the data spreads out.
 */
static Outline *
choose_element(const Outline *document)
{
	Outline *single = heaviest_element(document);
	Outline *chosen = NULL;

	for (Outline *at = single; at != NULL && can_be_rows(at); at = heaviest_element(at))
	{
		bool is_record = outline_has_parts(at);
		bool is_only_child = count_members(at->parent) == 1;

		if (chosen != NULL)
		{
			bool is_bulk = at->count >= MIN_GROUP_SIZE * chosen->count &&
						   at->weight >= chosen->weight / 10 * 9;

			if (is_record && (is_bulk || (is_only_child && at->parent == chosen)))
				chosen = at;
		}
		else if ((at->count > 1 || list_length(kin_of(at)) > 1) &&
				 (is_record || (is_only_child && at->parent == single) ||
				  at->count >= MIN_GROUP_SIZE))
			chosen = at;
		else if (is_record && is_only_child && at->parent == single)
			single = at;
	}
	return chosen != NULL ? chosen : single;
}

static Outline *
merge_kin(const List *outlines)
{
	Outline *merged = outline_merge(outlines);
	ListCell *cell;

	foreach (cell, outlines)
		if (((Outline *) lfirst(cell))->path->name_hash != merged->path->name_hash ||
			foreach_current_index(cell) == 0)
			merged->kin =
				lappend(merged->kin, unconstify(SurveyPath *, ((Outline *) lfirst(cell))->path));
	if (list_length(merged->kin) == 1)
		merged->kin = NIL;
	return merged;
}

static Outline *
mark_main(const List *siblings)
{
	Outline *rows = linitial(siblings);
	Outline *parent = rows->parent;

	if (list_length(siblings) > 1)
	{
		rows = merge_kin(siblings);
		parent->children = lappend(list_difference_ptr(parent->children, siblings), rows);
	}
	rows->is_main = true;
	for (; parent != NULL; parent = parent->parent)
		parent->holds_main = true;
	return rows;
}

Outline *
main_rows_choose(Outline *document)
{
	return mark_main(kin_of(choose_element(document)));
}

static bool
passes_test(const Outline *outline, const PathStep *step, const Steps *steps)
{
	const SurveyPath *path = outline->path;
	const char *uri = step->prefix != NULL ? steps_given_uri(steps, step->prefix) : NULL;

	if (outline_is_attribute(outline) ||
		(step->local != NULL && strcmp(step->local, path->local_name) != 0))
		return false;
	if (uri != NULL)
		return strcmp(uri, path->uri != NULL ? path->uri : "") == 0;
	if (step->prefix != NULL)
		return path->local_name - path->name == (int) strlen(step->prefix) + 1 &&
			   strncmp(path->name, step->prefix, strlen(step->prefix)) == 0;
	return step->local == NULL || (outline->seen & SEEN_UNPREFIXED);
}

/* Whether the steps up to number `last` can select an outline, whatever their predicates say. */
static bool
is_selected(const Outline *outline, const List *branch, int last, const Steps *steps)
{
	CHECK_FOR_INTERRUPTS();
	if (last < 0 || !step_descends(list_nth(branch, last)))
		return outline->parent == NULL;

	const PathStep *step = list_nth(branch, last);

	if (outline->parent == NULL || !passes_test(outline, step, steps))
		return false;
	do
	{
		outline = outline->parent;
		if (is_selected(outline, branch, last - 1, steps))
			return true;
	} while (step->axis == AXIS_DESCENDANT && outline->parent != NULL);
	return false;
}

static List *
add_matches(List *matches, const Outline *parent, const Term *path, const Steps *steps)
{
	ListCell *child;
	ListCell *cell;

	foreach (child, parent->children)
	{
		foreach (cell, path->branches)
			if (lfirst(cell) != NIL &&
				is_selected(lfirst(child), lfirst(cell), list_length(lfirst(cell)) - 1, steps))
			{
				matches = lappend(matches, lfirst(child));
				break;
			}
		matches = add_matches(matches, lfirst(child), path, steps);
	}
	return matches;
}

static bool
has_predicates(const Term *path)
{
	ListCell *branch;
	ListCell *cell;

	foreach (branch, path->branches)
		foreach (cell, (List *) lfirst(branch))
		{
			const PathStep *step = lfirst(cell);

			if (step->target == TARGET_ATTRIBUTE || step->target == TARGET_TEXT)
				option_error("row_path", "a path to elements");
			if (step->predicates != NIL)
				return true;
		}
	return false;
}

static bool
lies_within(const Outline *outline, const Outline *outer)
{
	while (outline != NULL && outline != outer)
		outline = outline->parent;
	return outline != NULL;
}

Outline *
main_rows_match(Outline *document, const XmlSurvey *survey, const Steps *steps,
				const char *row_path)
{
	Term *path = xpath_parse(row_path, NULL);

	if (path->kind != TERM_PATH)
		option_error("row_path", "a path to elements");

	bool takes_all = !has_predicates(path);
	List *matches = add_matches(NIL, document, path, steps);
	bool are_siblings = true;
	bool are_nested = true;
	ListCell *cell;

	if (matches == NIL)
		return NULL;

	Outline *first = linitial(matches);

	foreach (cell, matches)
	{
		const Outline *match = lfirst(cell);

		are_siblings &= match->parent == first->parent;
		are_nested &= match->path->name_hash == first->path->name_hash && lies_within(match, first);
	}
	if (takes_all && are_siblings && can_share_table(matches))
		return mark_main(matches);
	if (takes_all && are_nested && outline_make_recursive(first, survey))
		return mark_main(list_make1(first));

	Outline *rows = merge_kin(matches);

	rows->is_main = true;
	rows->parent = NULL;
	return rows;
}

bool
main_rows_match_holder(Outline *document, const Steps *steps, const char *row_path)
{
	Term *path = xpath_parse(row_path, NULL);
	ListCell *cell;

	foreach (cell, path->branches)
		lfirst(cell) = list_delete_last(lfirst(cell));

	List *holders = add_matches(NIL, document, path, steps);

	foreach (cell, holders)
		for (Outline *above = lfirst(cell); above != NULL; above = above->parent)
		{
			above->holds_main = true;
			above->seen |= SEEN_ELEMENTS;
		}
	return holders != NIL;
}
