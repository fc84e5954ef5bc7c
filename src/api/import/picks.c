/*
 * Picks the columns of one table. What comes once in a row is a column, and a repeated plain value
 * is an array. Where a row has no room for them all, its deepest elements are folded into jsonb.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "api/import/picks.h"
#include "api/import/placement.h"
#include "api/import/types.h"

/*
 * A row of this size surely has to be read piece by piece, and is split among tables to allow it.
 */
#define HUGE_ROW_SIZE ((int64) 64 * 1024 * 1024)

void
add_pick(Draft *d, Pick pick)
{
	d->picks = lappend(d->picks, memcpy(palloc(sizeof(Pick)), &pick, sizeof(Pick)));
}

/* Paths start at the row, which is NULL here. */
static const char *
below(const char *path, const char *step)
{
	return path != NULL ? psprintf("%s/%s", path, step) : step;
}

static const char *
filtered(const char *path, const char *predicate)
{
	return psprintf("%s[%s]", path != NULL ? path : "self::*", predicate);
}

/* A jsonb column would read an element of plain text as JSON, so such elements need their own. */
void
pick_folded(Draft *d, const Outline *outline, const char *path)
{
	bool has_plain = outline->values.traits != 0 || outline->values.longest > 0;

	d->has_folded = true;
	add_pick(d, (Pick){.outline = outline,
					   .path = has_plain      ? filtered(path, "* or @*")
							   : path != NULL ? path
											  : ".",
					   .type = JSONBOID});
	if (has_plain)
		add_pick(d, (Pick){.outline = outline, .path = filtered(path, "not(* or @*)")});
}

static void
pick_own_value(Draft *d, const Outline *outline, const char *path)
{
	Pick pick = {.outline = outline,
				 .path = path != NULL ? path : ".",
				 .is_array = path != NULL && outline->most > 1};

	if (outline_is_mixed(outline) && (outline->holds_main || outline->is_recursive))
		pick = (Pick){outline, NULL, below(path, OWN_TEXT), TEXTOID, true};
	else if (outline_is_mixed(outline))
		pick.type = outline_mixed_type(outline);
	else if (outline->values.traits == 0 &&
			 (outline_has_parts(outline) || outline_has_elements(outline)))
		return;
	else if (outline_has_elements(outline))
		pick.path = filtered(path, "not(*)");
	add_pick(d, pick);
}

char *
field_predicate(const Outline *field)
{
	const char *name = field->path->name;
	const Outline *attribute = NULL;
	ListCell *cell;

	foreach (cell, field->parent->children)
		attribute = outline_names_field(lfirst(cell)) ? lfirst(cell) : attribute;

	/* The name needed no reference, so it lacks the quote that stood around it. */
	return psprintf(strchr(name, '\'') == NULL ? "[@%s = '%s']" : "[@%s = \"%s\"]",
					attribute->path->name, name);
}

/* The survey types the other attributes for all the fields together. */
static void
pick_field(Draft *d, Outline *field, const char *path)
{
	ListCell *cell;

	add_pick(d, (Pick){.outline = field, .path = path, .is_array = field->most > 1});
	foreach (cell, field->parent->children)
	{
		if (!(field->seen & SEEN_ATTRIBUTES) || outline_names_field(lfirst(cell)) ||
			outline_is_nil(lfirst(cell)))
			continue;

		Outline *attribute = memcpy(palloc(sizeof(Outline)), lfirst(cell), sizeof(Outline));

		attribute->parent = field;
		add_pick(d, (Pick){.outline = attribute,
						   .path = below(path, steps_find(d->planner->steps, attribute->path))});
	}
}

static bool
holds_namesake(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
		if (((Outline *) lfirst(cell))->same_as != NULL)
			return true;
	return false;
}

static void pick_content(Draft *d, const Outline *outline, const char *path,
						 const List *alternatives, int level);

static void
pick_element(Draft *d, Outline *outline, const char *path, List *alternatives, int level)
{
	XmlPlanner *p = d->planner;
	bool is_at_limit =
		level >= d->levels && outline_has_parts(outline) && !outline_has_fields(outline);
	bool cannot_fold = d->splits || outline->holds_main || outline->largest > MAX_FOLDED_SIZE;
	ListCell *cell;

	/* A recursive element's row can refer only to the element directly around it. */
	if (needs_table(p, outline, alternatives) || (is_at_limit && cannot_fold) ||
		(holds_namesake(outline) && !d->table->rows->is_recursive))
	{
		Offspring *child = palloc(sizeof(Offspring));

		*child = (Offspring){outline, alternatives, level};
		d->offspring = lappend(d->offspring, child);
	}
	else if (outline_has_fields(outline))
		foreach (cell, outline->fields)
			pick_field(d, lfirst(cell), psprintf("%s%s", path, field_predicate(lfirst(cell))));
	else if (must_fold(p, outline) ||
			 (is_at_limit && outline_has_elements(outline) && !is_running_text(outline)))
		pick_folded(d, outline, path);
	else
		pick_content(d, outline, path, alternatives, level);
}

static void
pick_content(Draft *d, const Outline *outline, const char *path, const List *alternatives,
			 int level)
{
	XmlPlanner *p = d->planner;
	ListCell *cell;

	check_stack_depth();
	pick_own_value(d, outline, path);
	foreach (cell, outline->children)
	{
		Outline *child = lfirst(cell);

		if (outline_is_nil(child) || child->same_as != NULL ||
			(is_running_text(outline) && !outline_is_attribute(child)))
			continue;

		const char *longer = below(path, steps_find(p->steps, child->path));

		if (outline_is_attribute(child))
			add_pick(d, (Pick){.outline = child, .path = longer});
		else
		{
			find_recursion(p, child, alternatives);
			pick_element(d, child, longer, alternatives_for(p, child, alternatives), level + 1);
		}
	}
}

/* How many of the picks fit in a row. No value takes twice the room there that it has in XML. */
static int
count_fitting(const Draft *d)
{
	RowWidth width = {0};
	ListCell *cell;

	foreach (cell, d->picks)
	{
		const Pick *pick = lfirst(cell);

		row_width_add(&width,
					  OidIsValid(pick->type) || pick->is_array ? NULL : &pick->outline->values);
		if (foreach_current_index(cell) == MAX_VALUE_COLUMNS ||
			(width.bytes > MAX_ROW_WIDTH && 2 * d->table->rows->largest > MAX_ROW_WIDTH))
			return foreach_current_index(cell);
	}
	return list_length(d->picks);
}

/* As many levels as fit. If not even one does, a last column has the whole row again. */
Draft
draft_columns(XmlPlanner *p, TablePlan *table)
{
	Draft d = {.planner = p, .table = table, .levels = SURVEY_MAX_DEPTH + 1};

	for (;;)
	{
		pick_content(&d, table->rows, NULL, table->alternatives, 0);

		bool must_split = table->rows->largest > HUGE_ROW_SIZE && d.offspring != NIL &&
						  list_length(d.picks) > MAX_LARGE_ROW_COLUMNS;

		if (d.levels == 1 || (count_fitting(&d) == list_length(d.picks) && !must_split))
			break;
		d = (Draft){
			.planner = p, .table = table, .levels = d.levels - 1, .splits = d.splits || must_split};
	}
	if (count_fitting(&d) < list_length(d.picks))
	{
		d.picks = list_truncate(d.picks, count_fitting(&d));
		add_pick(&d, (Pick){.name = "_all", .path = ROW_WITH_PARTS, .type = JSONBOID});
		d.has_folded = true;
	}
	return d;
}
