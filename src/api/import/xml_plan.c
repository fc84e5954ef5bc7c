/*
 * Decides which elements get tables, and which values columns.
 *
 * Every value has to end up somewhere. What comes once in a row is a column, a repeated plain value
 * is an array, and any other repeated element gets a table. Where that would pass a limit of
 * PostgreSQL or of a load, the deepest elements are kept whole instead: folded into jsonb.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "api/import/types.h"
#include "api/import/xml_plan.h"
#include "base/settings.h"
#include "format/xml/xpath.h"

/* Past this, repeated values are rows of a table. */
#define MAX_ARRAY_LENGTH 10000

/* An element of more bytes than this is not folded into one value: each of its children is. */
#define MAX_FOLDED_SIZE ((int64) 1024 * 1024)

/* A row with tables below it is read piece by piece from this size on. */
#define LARGE_ROW_SIZE ((int64) 4 * 1024 * 1024)

/* That is possible for only so many columns. Rows that surely need it are split among tables. */
#define MAX_LARGE_ROW_COLUMNS 100
#define HUGE_ROW_SIZE ((int64) 64 * 1024 * 1024)

/* What the paths of one load may take, with some room for the keys. See docs/limits.md. */
#define PLANE_BUDGET 1000
#define STEP_BUDGET 50000
#define PLANES_PER_CARRIED_COLUMN 5

#define OWN_TEXT "text()[normalize-space()]"

/* An element that gets a table below another. */
typedef struct Offspring
{
	Outline *outline;
	List *alternatives;
	int distance;
} Offspring;

/* One try at a table's columns. */
typedef struct Draft
{
	XmlPlanner *planner;
	TablePlan *table;
	int levels;  /* elements this far below the row are not looked into */
	bool splits; /* those get tables, rather than be folded */
	List *picks;
	List *offspring;
	bool has_folded;
} Draft;

static void plan_table(XmlPlanner *p, Outline *rows, List *alternatives, TablePlan *parent,
					   int distance);

char *
row_path_of(const List *alternatives)
{
	char *path = linitial(alternatives);

	for (int i = 1; i < list_length(alternatives); i++)
		path = psprintf("%s|%s", path, (char *) list_nth(alternatives, i));
	return path;
}

static List *
extended(const List *alternatives, const char *step)
{
	List *longer = NIL;
	ListCell *cell;

	foreach (cell, alternatives)
		longer = lappend(longer, psprintf("%s/%s", (char *) lfirst(cell), step));
	return longer;
}

static bool
has_child_elements(const Outline *outline)
{
	return outline->seen & SEEN_ELEMENTS;
}

static int
count_elements(const Outline *outline)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, outline->children)
		count += !outline_is_attribute(lfirst(cell));
	return count;
}

/* The row path of an element, from that of its parent. */
static List *
alternatives_for(XmlPlanner *p, const Outline *outline, const List *above)
{
	List *own = NIL;
	ListCell *cell;

	if (outline->kin != NIL && count_elements(outline->parent) == 1)
		return extended(above, "*");
	foreach (cell, outline->kin)
		own = list_concat(own, extended(above, steps_find(p->steps, lfirst(cell))));
	if (own != NIL)
		return own;

	const char *step = steps_find(p->steps, outline->path);

	own = extended(above, step);
	return outline->is_recursive ? list_concat(own, extended(own, psprintf("/%s", step))) : own;
}

/* Mixed content is one value, except where rows stand amid the text. */
static bool
is_running_text(const Outline *outline)
{
	return outline_is_mixed(outline) && !outline->is_main && !outline->holds_main &&
		   !outline->is_recursive;
}

static bool
has_value_attributes(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
		if (outline_is_attribute(lfirst(cell)) && !outline_is_nil(lfirst(cell)))
			return true;
	return false;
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

static bool
must_fold(const XmlPlanner *p, const Outline *outline)
{
	if (outline->is_folded)
		return true;
	if (is_running_text(outline))
		return false;
	return outline->is_cut_off ||
		   (outline->depth >= p->max_depth && has_child_elements(outline) && !outline->holds_main);
}

static bool
is_known_row_path(const XmlPlanner *p, const List *alternatives)
{
	const char *path = p->known_row_paths != NIL ? row_path_of(alternatives) : NULL;
	ListCell *cell;

	foreach (cell, p->known_row_paths)
		if (strcmp(lfirst(cell), path) == 0)
			return true;
	return false;
}

/*
 * In a property list each value follows its <key>, and arrays by name would part them. Rows keep
 * their order in their keys.
 */
static bool
is_dictionary(const Outline *outline)
{
	ListCell *cell;

	foreach (cell, outline->children)
	{
		const Outline *child = lfirst(cell);

		if (child->most > 1 && !outline_has_parts(child) && strcmp(child->path->name, "key") == 0)
			return count_elements(outline) > 1;
	}
	return false;
}

static bool
needs_table(const XmlPlanner *p, const Outline *outline, const List *alternatives)
{
	if (outline->is_main || outline->is_recursive || is_known_row_path(p, alternatives))
		return true;
	if (outline_has_fields(outline))
		return false;
	if (outline->most > MAX_ARRAY_LENGTH || is_dictionary(outline->parent) ||
		(must_fold(p, outline) && outline->largest > MAX_FOLDED_SIZE))
		return true;
	return outline->most > 1 &&
		   (is_running_text(outline) && !outline->is_folded ? has_value_attributes(outline)
															: outline_has_parts(outline));
}

static void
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
static void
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
		pick.type = outline_has_inner_attributes(outline) ? XMLOID : TEXTOID;
	else if (outline->values.traits == 0 &&
			 (outline_has_parts(outline) || has_child_elements(outline)))
		return;
	else if (has_child_elements(outline))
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
		attribute = outline_is_nil(lfirst(cell)) ? attribute : lfirst(cell);

	/* The name needed no reference, so it lacks the quote that stood around it. */
	return psprintf(strchr(name, '\'') == NULL ? "[@%s = '%s']" : "[@%s = \"%s\"]",
					attribute->path->name, name);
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
			add_pick(d, (Pick){.outline = lfirst(cell),
							   .path = psprintf("%s%s", path, field_predicate(lfirst(cell)))});
	else if (must_fold(p, outline) ||
			 (is_at_limit && has_child_elements(outline) && !is_running_text(outline)))
		pick_folded(d, outline, path);
	else
		pick_content(d, outline, path, alternatives, level);
}

/* Twice as many alternatives have to fit in a row path. */
static void
find_recursion(XmlPlanner *p, Outline *outline, const List *above)
{
	if (!outline->is_recursive && !is_running_text(outline) &&
		list_length(above) <= XML_MAX_BRANCHES / 2 && outline_recurs(outline))
		(void) outline_make_recursive(outline, p->survey);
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
static Draft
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
		d = (Draft){p, table, d.levels - 1, d.splits || must_split};
	}
	if (count_fitting(&d) < list_length(d.picks))
	{
		d.picks = list_truncate(d.picks, count_fitting(&d));
		add_pick(&d, (Pick){.name = "_all", .path = filtered(NULL, "* or @*"), .type = JSONBOID});
		d.has_folded = true;
	}
	return d;
}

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
	Draft d = {.table = add_table(p, outline, extended(above, step), table, 1)};
	bool are_elements = strcmp(step, "*") == 0;

	if (strcmp(step, OWN_TEXT) != 0)
		add_pick(&d, (Pick){.name = "name", .path = "name()", .type = TEXTOID});
	add_pick(&d, (Pick){.name = "value",
						.path = are_elements ? filtered(NULL, "not(* or @*)") : ".",
						.type = TEXTOID});
	if (are_elements)
		add_pick(&d, (Pick){.name = "parts", .path = filtered(NULL, "* or @*"), .type = JSONBOID});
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
	if (has_child_elements(rows))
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
		must_fold(p, outline) || has_value_attributes(outline))
		return false;
	if (count_elements(outline) == 0)
		return outline->count == 1;

	/* The children of one document's root belong together. */
	if (count_elements(outline) > 1 && outline->count > 1)
		return false;
	foreach (cell, outline->children)
	{
		Outline *child = lfirst(cell);

		if (outline_is_attribute(child))
			continue;
		find_recursion(p, child, alternatives);

		List *longer = alternatives_for(p, child, alternatives);
		bool can_be_table =
			count_elements(outline) == 1 && child->most == 1 && !outline_has_fields(child);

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

/* The alternatives of a row path that the caller wrote. */
static List *
split_at_bars(const char *path)
{
	List *alternatives = NIL;
	const char *start = path;
	char quote = '\0';
	int nesting = 0;

	for (const char *c = path; *c != '\0'; c++)
	{
		if (quote != '\0' || *c == '\'' || *c == '"')
			quote = (char) (quote == '\0' ? *c : quote == *c ? '\0' : quote);
		else if (*c == '|' && nesting == 0)
		{
			alternatives = lappend(alternatives, pnstrdup(start, c - start));
			start = c + 1;
		}
		else
			nesting += (*c == '[' || *c == '(') - (*c == ']' || *c == ')');
	}
	return lappend(alternatives, pstrdup(start));
}

void
xml_plan(XmlPlanner *p, Outline *top, const char *row_path)
{
	for (p->max_depth = SURVEY_MAX_DEPTH; p->max_depth > 0; p->max_depth--)
	{
		p->tables = NIL;
		p->has_folded = false;
		if (top->is_main)
			plan_table(p, top, split_at_bars(row_path), NULL, 0);
		else if (!top->is_folded)
			plan_outermost(p, top, list_make1(""));
		if (p->tables != NIL && fits_in_a_load(p))
			return;
	}
	p->tables = NIL;
	p->has_folded = true;
	plan_members(p, top, NULL, "*", "elements");
}
