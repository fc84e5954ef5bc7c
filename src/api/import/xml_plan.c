/*
 * Plans the tables for XML, from the outermost inwards.
 *
 * Every value has to end up somewhere. Where the tables would pass a limit of PostgreSQL or of a
 * load, the deepest elements are kept whole instead: folded into jsonb.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "api/import/picks.h"
#include "api/import/placement.h"
#include "base/settings.h"
#include "format/xml/xpath.h"

/* A row with tables below it is read piece by piece from this size on. */
#define LARGE_ROW_SIZE ((int64) 4 * 1024 * 1024)

/* What the paths of one load may take, with some room for the keys. See docs/limits.md. */
#define PLANE_BUDGET 1000
#define STEP_BUDGET 50000
#define PLANES_PER_CARRIED_COLUMN 5

static TablePlan *
add_table(XmlPlanner *p, const Outline *rows, List *alternatives, TablePlan *parent, int distance)
{
	TablePlan *table = palloc(sizeof(TablePlan));

	*table = (TablePlan){
		.rows = rows, .alternatives = alternatives, .parent = parent, .distance = distance};
	if (parent != NULL)
		parent->has_children = true;
	p->tables = lappend(p->tables, table);
	return table;
}

/* A table of the nodes in an element, whatever their names. `table` is NULL for the document. */
static void
plan_members(XmlPlanner *p, const Outline *outline, TablePlan *table, const char *step,
			 const char *suffix)
{
	List *above = table != NULL ? table->alternatives : list_make1("");
	Draft d = {.table = add_table(p, outline, alternatives_below(above, step), table, 1)};
	bool are_elements = strcmp(step, "*") == 0;

	if (strcmp(step, OWN_TEXT) != 0)
		add_pick(&d, (Pick){.name = "name", .path = "name()", .type = TEXTOID});
	add_pick(&d, (Pick){.name = "value", .path = are_elements ? PLAIN_ROW : ".", .type = TEXTOID});
	if (are_elements)
		add_pick(&d, (Pick){.name = "parts", .path = ROW_WITH_PARTS, .type = JSONBOID});
	d.table->suffix = suffix;
	d.table->picks = d.picks;
}

static void
plan_folded_rows(Draft *d)
{
	XmlPlanner *p = d->planner;
	const Outline *rows = d->table->rows;

	if (rows->largest <= MAX_FOLDED_SIZE)
	{
		pick_folded(d, rows, NULL);
		return;
	}
	d->has_folded = true;
	if (outline_has_elements(rows))
		plan_members(p, rows, d->table, "*", "elements");
	if (rows->seen & SEEN_ATTRIBUTES)
		plan_members(p, rows, d->table, "@*", "attributes");
	if (outline_is_mixed(rows) || rows->values.traits != 0)
		plan_members(p, rows, d->table, OWN_TEXT, "text");
}

static int
count_namesakes(const Outline *outline, const Outline *head)
{
	int count = outline->same_as == head;
	ListCell *cell;

	foreach (cell, outline->children)
		count += count_namesakes(lfirst(cell), head);
	return count;
}

/* Whether some of a recursive table's rows stand in those of another table. */
static bool
has_container(const XmlPlanner *p, const Outline *head)
{
	ListCell *cell;

	foreach (cell, p->tables)
	{
		const Outline *rows = ((TablePlan *) lfirst(cell))->rows;
		const Outline *namesake = outline_child(rows, head->path);

		if (rows != head && namesake != NULL && namesake->same_as == head)
			return true;
	}
	return false;
}

/* The columns that say what the row's own key and its parent's do not. */
static List *
leading_picks(const XmlPlanner *p, const Outline *rows)
{
	Draft d = {0};

	if (rows->is_recursive && has_container(p, rows))
		add_pick(&d, (Pick){.name = "_container_id", .path = "../#id", .type = INT8OID});
	if (rows->is_recursive && count_namesakes(rows, rows) > 1)
		add_pick(&d, (Pick){.name = "_container", .path = "name(..)", .type = TEXTOID});
	if (rows->kin != NIL)
		add_pick(&d, (Pick){.name = "element", .path = "name()", .type = TEXTOID});
	return d.picks;
}

static bool
reads_whole_row(const Pick *pick)
{
	return strcmp(pick->path, ".") == 0 || strncmp(pick->path, "self::", 6) == 0;
}

static bool
is_large(const XmlPlanner *p, const TablePlan *table)
{
	ListCell *cell;

	foreach (cell, table->picks)
		if (reads_whole_row(lfirst(cell)))
			return false;
	if (!table->has_children || list_length(table->picks) > MAX_LARGE_ROW_COLUMNS)
		return false;
	return table->rows->largest > Min(LARGE_ROW_SIZE, gpuxml_max_record_size / 4) ||
		   (p->has_much_unseen && table->rows->holds_main);
}

static void
plan_table(XmlPlanner *p, Outline *rows, List *alternatives, TablePlan *parent, int distance)
{
	TablePlan *table = add_table(p, rows, alternatives, parent, distance);
	Draft d = {.planner = p, .table = table};
	ListCell *cell;

	if (must_fold(p, rows))
		plan_folded_rows(&d);
	else
		d = draft_columns(p, table);
	p->has_folded |= d.has_folded;
	foreach (cell, d.offspring)
	{
		Offspring *child = lfirst(cell);

		if (list_length(p->tables) <= MAX_IMPORT_TABLES)
			plan_table(p, child->outline, child->alternatives, table, child->distance);
	}
	table->picks = list_concat(leading_picks(p, rows), d.picks);
	table->is_large = is_large(p, table);
}

/* Whether an element needs no table although none is above it: all in it goes to other tables. */
static bool
is_hollow(XmlPlanner *p, const Outline *outline, const List *alternatives)
{
	ListCell *cell;

	if (outline->values.traits != 0 || outline_is_mixed(outline) || outline->most > 1 ||
		must_fold(p, outline) || outline_has_attributes(outline))
		return false;
	if (outline_count_elements(outline) == 0)
		return outline->count == 1 || outline->holds_main;

	/* The children of one document's root belong together. */
	if (outline_count_elements(outline) > 1 && outline->count > 1)
		return false;
	foreach (cell, outline->children)
	{
		Outline *child = lfirst(cell);

		if (outline_is_attribute(child))
			continue;
		find_recursion(p, child, alternatives);

		List *longer = alternatives_for(p, child, alternatives);
		bool can_be_table =
			outline_count_elements(outline) == 1 && child->most == 1 && !outline_has_fields(child);

		if (!can_be_table && !needs_table(p, child, longer) && !is_hollow(p, child, longer))
			return false;
	}
	return true;
}

static void
plan_outermost(XmlPlanner *p, const Outline *parent, const List *above)
{
	ListCell *cell;

	foreach (cell, parent->children)
	{
		Outline *outline = lfirst(cell);

		if (outline_is_attribute(outline) || list_length(p->tables) > MAX_IMPORT_TABLES)
			continue;
		find_recursion(p, outline, above);

		List *alternatives = alternatives_for(p, outline, above);

		if (!needs_table(p, outline, alternatives) && is_hollow(p, outline, alternatives))
			plan_outermost(p, outline, alternatives);
		else
			plan_table(p, outline, alternatives, NULL, 0);
	}
}

static int
count_of(const char *text, char wanted)
{
	int count = 0;

	for (; *text != '\0'; text++)
		count += *text == wanted;
	return count;
}

/* Whether one load can take all the paths. */
static bool
fits_in_a_load(const XmlPlanner *p)
{
	int planes = 0;
	int steps = 0;
	ListCell *tables;
	ListCell *cell;

	foreach (tables, p->tables)
	{
		const TablePlan *table = lfirst(tables);
		const char *row_path = row_path_of(table->alternatives);

		if (strlen(row_path) > XPATH_MAX_LENGTH || table->rows->depth > XML_MAX_STEPS - 4)
			return false;
		planes += count_of(row_path, '[') + table->rows->is_recursive;
		steps += count_of(row_path, '/') + table->distance;
		foreach (cell, table->picks)
		{
			const char *path = ((Pick *) lfirst(cell))->path;

			planes += count_of(path, '[');
			if (table->is_large && path[0] != '@')
				planes += PLANES_PER_CARRIED_COLUMN * (1 + count_of(path, '*'));
			steps += count_of(path, '/') + 1 + 4 * count_of(path, '[');
		}
	}
	return list_length(p->tables) <= MAX_IMPORT_TABLES && planes <= PLANE_BUDGET &&
		   steps <= STEP_BUDGET;
}

void
xml_plan(XmlPlanner *p, Outline *top, const char *row_path)
{
	for (p->max_depth = SURVEY_MAX_DEPTH; p->max_depth > 0; p->max_depth--)
	{
		p->tables = NIL;
		p->has_folded = false;
		if (top->is_main)
			plan_table(p, top, alternatives_of(row_path), NULL, 0);
		else if (!top->is_folded)
			plan_outermost(p, top, list_make1(""));
		if ((p->tables != NIL || p->may_be_empty) && fits_in_a_load(p))
			return;
	}
	p->tables = NIL;
	p->has_folded = true;
	plan_members(p, top, NULL, "*", "elements");
}
