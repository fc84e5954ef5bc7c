/* What elements look like, and the merging of those that share a table. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "api/import/outline.h"

#define XSI_NAMESPACE "http://www.w3.org/2001/XMLSchema-instance"
#define XHTML_NAMESPACE "http://www.w3.org/1999/xhtml"

/* Each field's column has a predicate, and a load can have only so many of those. */
#define MAX_FIELDS_IN_ROW 800

/* One element's outline, as it is rebuilt to stand for all its namesakes below. */
typedef struct Recursion
{
	const XmlSurvey *survey;
	Outline *head;
	bool has_deep_children; /* the head has had those that lie below the depth limit */
	int room;               /* for more outlines from below that limit */
	bool has_failed;
} Recursion;

static Outline *
new_outline(Outline *parent, const SurveyPath *path)
{
	Outline *outline = palloc0(sizeof(Outline));

	outline->path = path;
	outline->parent = parent;
	outline->depth = parent != NULL ? parent->depth + 1 : path->depth;
	return outline;
}

static bool
is_xhtml(const SurveyPath *path)
{
	return path->uri != NULL && strcmp(path->uri, XHTML_NAMESPACE) == 0;
}

/* Such as an Atom entry's content. Its paragraphs are running text, and their order matters. */
static bool
is_embedded_xhtml(const SurveyPath *path)
{
	return path->kind == PATH_ELEMENT && path->depth > 1 && (path->seen & SEEN_ELEMENTS) &&
		   is_xhtml(path) && !is_xhtml(path->parent);
}

static Outline *
outline_of(Outline *parent, const SurveyPath *path, int max_depth)
{
	Outline *outline = new_outline(parent, path);
	ListCell *cell;

	outline->count = outline->weight = path->count;
	outline->most = path->most;
	outline->largest = path->largest;
	outline->seen = path->seen | (is_embedded_xhtml(path) ? SEEN_MIXED : 0);
	outline->values = path->values;
	outline->is_folded = path->is_folded;
	outline->is_cut_off = path->depth >= max_depth && (path->seen & SEEN_ELEMENTS);
	outline->lacks_fields = !path->has_fields;
	foreach (cell, path->fields)
		outline->fields = lappend(outline->fields, outline_of(outline, lfirst(cell), max_depth));
	foreach (cell, path->children)
	{
		Outline *child = outline_of(outline, lfirst(cell), max_depth);

		outline->children = lappend(outline->children, child);
		outline->weight += outline_is_nil(child) ? 0 : child->weight;
	}

	/* It has more than that many kinds of children, however often they come. */
	if (outline->is_folded)
		outline->weight += SURVEY_MAX_KINDS;
	return outline;
}

Outline *
outline_create(const XmlSurvey *survey, const SurveyPath *path)
{
	return outline_of(NULL, path, survey->max_depth);
}

static bool
have_one_name(const SurveyPath *a, const SurveyPath *b)
{
	return a->name_hash == b->name_hash &&
		   (a->kind == PATH_ATTRIBUTE) == (b->kind == PATH_ATTRIBUTE);
}

static Outline *
find_namesake(const List *outlines, const SurveyPath *path)
{
	ListCell *cell;

	foreach (cell, outlines)
		if (have_one_name(((Outline *) lfirst(cell))->path, path))
			return lfirst(cell);
	return NULL;
}

Outline *
outline_child(const Outline *outline, const SurveyPath *path)
{
	return find_namesake(outline->children, path);
}

static Outline *
enter(Outline *parent, List **outlines, const SurveyPath *path)
{
	Outline *outline = find_namesake(*outlines, path);

	if (outline == NULL)
	{
		outline = new_outline(parent, path);
		*outlines = lappend(*outlines, outline);
	}
	return outline;
}

static void
add_figures(Outline *into, const Outline *from)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	into->count += from->count;
	into->weight += from->weight;
	into->most = Max(into->most, from->most);
	into->largest = Max(into->largest, from->largest);
	into->seen |= from->seen;
	into->is_folded |= from->is_folded;
	into->lacks_fields |= from->lacks_fields;
	into->is_main |= from->is_main;
	into->holds_main |= from->holds_main;
	values_merge(&into->values, &from->values);
	foreach (cell, from->fields)
		add_figures(enter(into, &into->fields, ((Outline *) lfirst(cell))->path), lfirst(cell));
}

static void
merge_into(Outline *into, const Outline *from)
{
	ListCell *cell;

	add_figures(into, from);
	into->is_cut_off |= from->is_cut_off;
	foreach (cell, from->children)
		merge_into(enter(into, &into->children, ((Outline *) lfirst(cell))->path), lfirst(cell));
}

Outline *
outline_merge(const List *outlines)
{
	const Outline *first = linitial(outlines);
	Outline *merged = new_outline(first->parent, first->path);
	ListCell *cell;

	foreach (cell, outlines)
		merge_into(merged, lfirst(cell));
	return merged;
}

static bool
shares_a_child(const Outline *a, const Outline *b)
{
	ListCell *cell;

	foreach (cell, b->children)
		if (outline_child(a, ((Outline *) lfirst(cell))->path) != NULL)
			return true;
	return false;
}

/* Markup within running text is no structure, so the search does not go into that. */
static bool
has_likeness_below(const Outline *outline, const Outline *model)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, outline->children)
	{
		const Outline *child = lfirst(cell);

		if ((have_one_name(child->path, model->path) && shares_a_child(model, child)) ||
			(!outline_is_mixed(child) && has_likeness_below(child, model)))
			return true;
	}
	return false;
}

bool
outline_recurs(const Outline *outline)
{
	return outline->parent != NULL && has_likeness_below(outline, outline);
}

static void gather(Recursion *r, Outline *into, const Outline *from);

static void
gather_child(Recursion *r, Outline *into, const Outline *child)
{
	Outline *own = enter(into, &into->children, child->path);

	if (have_one_name(child->path, r->head->path))
		own->same_as = r->head;
	gather(r, own->same_as != NULL ? r->head : own, child);
}

/*
 * Below the depth limit the survey knows only which names occur within which. That is enough if
 * every way down ends, or comes back to the head's name.
 */
static void
gather_deep_children(Recursion *r, Outline *into)
{
	ListCell *cell;

	if (into == r->head && r->has_deep_children)
		return;
	r->has_deep_children |= into == r->head;
	r->has_failed |= r->survey->skips_deep || into->depth > SURVEY_MAX_DEPTH;
	foreach (cell, r->survey->deep)
	{
		const SurveyPath *path = lfirst(cell);

		if (path->parent_hash != into->path->name_hash)
			continue;
		r->has_failed |= --r->room < 0;
		if (r->has_failed)
			return;
		gather_child(r, into, outline_of(into, path, 0));
	}
}

static void
gather(Recursion *r, Outline *into, const Outline *from)
{
	ListCell *cell;

	check_stack_depth();

	/* The first two may hold namesakes that are not known here, and kin have no one name. */
	r->has_failed |= from->is_folded || from->same_as != NULL || from->kin != NIL;
	if (r->has_failed)
		return;
	add_figures(into, from);
	foreach (cell, from->children)
		gather_child(r, into, lfirst(cell));
	if (from->is_cut_off)
		gather_deep_children(r, into);
}

static bool
holds_recursion(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
		if (holds_recursion(lfirst(cell)))
			return true;
	return outline->same_as != NULL;
}

/* Whether a recursive element's rows can stand within an element of some name. */
static bool
recurs_through(const Outline *outline, const SurveyPath *name)
{
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	foreach (cell, outline->children)
		if (recurs_through(lfirst(cell), name))
			return true;
	return have_one_name(outline->path, name) && holds_recursion(outline);
}

bool
outline_make_recursive(Outline *outline, const XmlSurvey *survey)
{
	Outline original = *outline;
	Recursion r = {.survey = survey, .head = outline, .room = 8 * SURVEY_MAX_PATHS};

	/* The nearest ancestor of its name has to be a row of its table. */
	for (const Outline *above = outline->parent; above != NULL; above = above->parent)
		if (have_one_name(above->path, outline->path) ||
			(above->is_recursive && recurs_through(above, outline->path)))
			return false;
	*outline = (Outline){.path = original.path,
						 .parent = original.parent,
						 .depth = original.depth,
						 .is_recursive = true};
	gather(&r, outline, &original);
	if (r.has_failed)
		*outline = original;
	return !r.has_failed;
}

bool
outline_is_nil(const Outline *outline)
{
	const SurveyPath *path = outline->path;

	if (path->kind != PATH_ATTRIBUTE || strcmp(path->local_name, "nil") != 0)
		return false;
	return path->uri != NULL ? strcmp(path->uri, XSI_NAMESPACE) == 0
							 : strcmp(path->name, "xsi:nil") == 0;
}

int
outline_count_elements(const Outline *outline)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, outline->children)
		count += !outline_is_attribute(lfirst(cell));
	return count;
}

bool
outline_has_attributes(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
		if (outline_is_attribute(lfirst(cell)) && !outline_is_nil(lfirst(cell)))
			return true;
	return false;
}

bool
outline_has_parts(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
		if (!outline_is_nil(lfirst(cell)))
			return true;
	return outline->is_folded || outline->is_cut_off;
}

static bool
has_inner_attributes(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
	{
		const Outline *child = lfirst(cell);

		if (!outline_is_attribute(child) && ((child->seen & SEEN_ATTRIBUTES) ||
											 child->same_as != NULL || has_inner_attributes(child)))
			return true;
	}
	return outline->is_folded || outline->is_cut_off;
}

Oid
outline_mixed_type(const Outline *outline)
{
	return has_inner_attributes(outline) || is_embedded_xhtml(outline->path) ? XMLOID : TEXTOID;
}

bool
outline_names_field(const Outline *outline)
{
	const char *name = outline->path->name;

	return outline_is_attribute(outline) && (name[0] | 0x20) == 'n' && strcmp(name + 1, "ame") == 0;
}

/*
 * <city name="Oslo">7</city> has the same form, but there the names are values. So unless the
 * element is called `field`, each name must come once in most of the parents.
 */
bool
outline_has_fields(const Outline *outline)
{
	int names = list_length(outline->fields);
	int namers = 0;
	int others = 0;
	int64 count = 0;
	int64 most = 0;
	ListCell *cell;

	if (names == 0 || outline->lacks_fields || outline->is_main || outline->parent == NULL ||
		outline->depth < 2 || outline_has_elements(outline))
		return false;
	foreach (cell, outline->children)
	{
		namers += outline_names_field(lfirst(cell));
		others += !outline_names_field(lfirst(cell)) && !outline_is_nil(lfirst(cell));
	}
	foreach (cell, outline->fields)
	{
		most = Max(most, ((Outline *) lfirst(cell))->most);
		count += ((Outline *) lfirst(cell))->count;
	}
	if (count != outline->count || namers != 1 || outline->values.traits == 0 ||
		names * (1 + others) > MAX_FIELDS_IN_ROW)
		return false;

	/* Arrays side by side would part a value from its attributes. */
	if (pg_strcasecmp(outline->path->local_name, "field") == 0)
		return most <= (others == 0 ? MAX_ARRAY_LENGTH : 1);
	return most == 1 && outline->most > 1 && count >= 2 * (int64) names &&
		   2 * count > names * outline->parent->count;
}
