/* Decides for one element whether it gets a table, columns or one folded value. */
#include "postgres.h"

#include "api/import/placement.h"
#include "format/xml/xpath.h"

char *
row_path_of(const List *alternatives)
{
	char *path = linitial(alternatives);

	for (int i = 1; i < list_length(alternatives); i++)
		path = psprintf("%s|%s", path, (char *) list_nth(alternatives, i));
	return path;
}

List *
alternatives_below(const List *alternatives, const char *step)
{
	List *longer = NIL;
	ListCell *cell;

	foreach (cell, alternatives)
		longer = lappend(longer, psprintf("%s/%s", (char *) lfirst(cell), step));
	return longer;
}

List *
alternatives_for(XmlPlanner *p, const Outline *outline, const List *above)
{
	List *own = NIL;
	ListCell *cell;

	if (outline->kin != NIL && outline_count_elements(outline->parent) == 1)
		return alternatives_below(above, "*");
	foreach (cell, outline->kin)
		own = list_concat(own, alternatives_below(above, steps_find(p->steps, lfirst(cell))));
	if (own != NIL)
		return own;

	const char *step = steps_find(p->steps, outline->path);

	own = alternatives_below(above, step);
	return outline->is_recursive ? list_concat(own, alternatives_below(own, psprintf("/%s", step)))
								 : own;
}

/* Mixed content is one value, except where rows stand amid the text. */
bool
is_running_text(const Outline *outline)
{
	return outline_is_mixed(outline) && !outline->is_main && !outline->holds_main &&
		   !outline->is_recursive;
}

bool
must_fold(const XmlPlanner *p, const Outline *outline)
{
	if (outline->is_folded)
		return true;
	if (is_running_text(outline))
		return false;
	return outline->is_cut_off || (outline->depth >= p->max_depth &&
								   outline_has_elements(outline) && !outline->holds_main);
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
			return outline_count_elements(outline) > 1;
	}
	return false;
}

bool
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
		   (is_running_text(outline) && !outline->is_folded ? outline_has_attributes(outline)
															: outline_has_parts(outline));
}

/* Twice as many alternatives have to fit in a row path. */
void
find_recursion(XmlPlanner *p, Outline *outline, const List *above)
{
	if (!outline->is_recursive && !is_running_text(outline) &&
		list_length(above) <= XML_MAX_BRANCHES / 2 && outline_recurs(outline))
		(void) outline_make_recursive(outline, p->survey);
}

List *
alternatives_of(const char *path)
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
