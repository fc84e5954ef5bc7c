/* Columns for XML: the row element, and a path for each value in it. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "api/suggest/outline.h"
#include "api/suggest/trees.h"
#include "format/xml/prolog/filter.h"

/* Even with every value out of line, a row of this many columns fits in a page. */
#define MAX_COLUMNS 250

/* An element that holds this many records on average, and little else, only groups them. */
#define MIN_GROUP_SIZE 50

/* A note lists this many of the elements that the rows leave out. */
#define MAX_LISTED 5

typedef struct Pick
{
	const Outline *outline;
	bool is_fragment;
	int words; /* how many of its last steps make its name */
	char *name;
} Pick;

static char *
to_server(const char *utf8)
{
	return pg_any_to_server(utf8, (int) strlen(utf8), PG_UTF8);
}

static const Outline *
heaviest_element(const Outline *parent)
{
	const Outline *heaviest = NULL;
	ListCell *cell;

	foreach (cell, parent->children)
	{
		const Outline *child = lfirst(cell);

		if (!child->is_attribute && (heaviest == NULL || child->weight > heaviest->weight))
			heaviest = child;
	}
	return heaviest;
}

/* Whether two elements have most of their children's names in common, as <book> and <article>. */
static bool
are_alike(const Outline *a, const Outline *b)
{
	int shared = 0;
	ListCell *cell;

	foreach (cell, a->children)
		shared += outline_child(b, ((Outline *) lfirst(cell))->step) != NULL;
	return a == b || (shared >= 3 && 2 * shared >= list_length(a->children));
}

/* The element, and its siblings that are records of the same kind. */
static List *
kin_of(const Outline *element)
{
	List *kin = NIL;
	ListCell *cell;

	foreach (cell, element->parent->children)
		if (!((Outline *) lfirst(cell))->is_attribute && are_alike(lfirst(cell), element))
			kin = lappend(kin, lfirst(cell));
	return kin;
}

/*
 * Follows the bulk of the data down from the root. The rows are the first element on the way that
 * comes more than once, unless it only groups others. Where nothing does, they are the element at
 * which the data spreads out.
 */
static const Outline *
choose_rows(const Outline *top)
{
	const Outline *single = heaviest_element(top);
	const Outline *chosen = NULL;

	for (const Outline *at = single; at != NULL; at = heaviest_element(at))
	{
		bool is_record = at->children != NIL;
		bool is_only_child = list_length(at->parent->children) == 1;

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

static char *
row_path_of(List *kin)
{
	const Outline *parent = ((Outline *) linitial(kin))->parent;
	const char *above = parent->parent != NULL ? psprintf("/%s", outline_path(parent)) : "";
	StringInfoData path;
	int elements = 0;
	ListCell *cell;

	foreach (cell, parent->children)
		elements += !((Outline *) lfirst(cell))->is_attribute;
	if (elements > 1 && elements == list_length(kin))
		return psprintf("%s/*", above);
	initStringInfo(&path);
	foreach (cell, kin)
		appendStringInfo(&path, "%s%s/%s", path.len > 0 ? "|" : "", above,
						 ((Outline *) lfirst(cell))->step);
	return path.data;
}

/* Lists the outermost repeated elements outside the rows. */
static void
list_left_out(const Outline *outline, List *kin, List **paths)
{
	const Outline *rows = linitial(kin);
	ListCell *cell;

	check_stack_depth();
	foreach (cell, outline->children)
	{
		const Outline *child = lfirst(cell);
		bool is_above_rows = false;

		for (const Outline *above = rows->parent; above != NULL; above = above->parent)
			is_above_rows |= above == child;
		if (list_member_ptr(kin, child) || list_length(*paths) > MAX_LISTED)
			continue;
		if (child->repeats && !is_above_rows)
			*paths = lappend(*paths, to_server(outline_path(child)));
		else
			list_left_out(child, kin, paths);
	}
}

static char *
find_row_path(Suggestion *into, const Trees *trees)
{
	Outline top = {0};
	List *left_out = NIL;
	ListCell *cell;

	foreach (cell, trees->documents)
		outline_add(&top, lfirst(cell));

	List *kin = kin_of(choose_rows(&top));

	list_left_out(&top, kin, &left_out);
	foreach (cell, left_out)
		into->notes = lappend(
			into->notes, foreach_current_index(cell) == MAX_LISTED
							 ? "More repeated elements are left out."
							 : psprintf("/%s is left out. For a table of those, set \"row_path\".",
										(char *) lfirst(cell)));
	return row_path_of(kin);
}

static List *
add_pick(List *picks, const Outline *outline, bool is_fragment)
{
	Pick *pick = palloc(sizeof(Pick));

	/* An attribute says little without its element: `amount_currency`. */
	*pick = (Pick){outline, is_fragment, outline->is_attribute ? 2 : 1, NULL};
	return lappend(picks, pick);
}

/* Adds the values at and below an outline. Elements at `depth` 0 are kept whole, as XML. */
static List *
pick_values(List *picks, const Outline *outline, int depth)
{
	bool is_row = outline->parent == NULL;
	ListCell *cell;

	check_stack_depth();
	if (outline->is_too_diverse || (outline->has_elements && !outline->has_text && depth == 0))
		return add_pick(picks, outline, true);
	if (outline->has_text || outline->children == NIL)
		picks = add_pick(picks, outline, false);
	foreach (cell, outline->children)
	{
		const Outline *child = lfirst(cell);

		/* Markup inside running text is no value of its own. */
		if (child->is_attribute || !outline->has_text || is_row)
			picks = pick_values(picks, child, Max(depth - 1, 0));
	}
	return picks;
}

/* As many levels as fit, but at least one. */
static List *
pick_columns(const Outline *row)
{
	List *picks = pick_values(NIL, row, 1);
	bool has_fragment = true;

	for (int depth = 2; has_fragment && depth < MAX_COLUMNS; depth++)
	{
		List *deeper = pick_values(NIL, row, depth);
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		if (list_length(deeper) > Max(MAX_COLUMNS, list_length(picks)))
			break;
		picks = deeper;
		has_fragment = false;
		foreach (cell, picks)
			has_fragment |= ((Pick *) lfirst(cell))->is_fragment;
	}
	return picks;
}

/* Returns false if the pick has fewer steps than pick->words. */
static bool
name_pick(Pick *pick)
{
	const Outline *step = pick->outline;
	char *words = step->name;
	int count = 1;

	for (; count < pick->words && step->parent != NULL && step->parent->parent != NULL; count++)
	{
		step = step->parent;
		words = psprintf("%s_%s", step->name, words);
	}
	pick->name = name_from_text(words, (int) strlen(words));
	return count == pick->words;
}

/* Names that several values share take in the steps before them, as far as a name has room. */
static void
name_picks(List *picks)
{
	ListCell *cell;

	foreach (cell, picks)
		(void) name_pick(lfirst(cell));
	for (bool has_grown = true; has_grown;)
	{
		List *shared = NIL;

		CHECK_FOR_INTERRUPTS();
		foreach (cell, picks)
		{
			const Pick *pick = lfirst(cell);
			int uses = 0;

			for (int i = 0; i < list_length(picks); i++)
				uses += strcmp(((Pick *) list_nth(picks, i))->name, pick->name) == 0;
			if (uses > 1 && strlen(pick->name) < NAMEDATALEN)
				shared = lappend(shared, lfirst(cell));
		}
		has_grown = false;
		foreach (cell, shared)
		{
			((Pick *) lfirst(cell))->words++;
			has_grown |= name_pick(lfirst(cell));
		}
	}
}

static void
add_columns(Suggestion *into, List *rows, bool saw_everything)
{
	const xmlNode *first = linitial(rows);
	Outline row = {.name = (char *) first->name};
	bool has_kinds = false;
	ListCell *cell;

	foreach (cell, rows)
	{
		outline_add(&row, lfirst(cell));
		has_kinds |= !xmlStrEqual(((xmlNode *) lfirst(cell))->name, first->name);
	}
	if (has_kinds)
	{
		row.name = "value";
		suggestion_add_column(into, "element", "text")->path = "name()";
	}
	else
		into->table = name_from_text(row.name, (int) strlen(row.name));

	List *picks = pick_columns(&row);

	name_picks(picks);
	foreach (cell, picks)
	{
		const Pick *pick = lfirst(cell);
		const Outline *outline = pick->outline;
		Guess guess = outline->has_elements ? GUESS_TEXT : outline->guess;
		char *type = psprintf("%s%s", pick->is_fragment ? "xml" : guess_type(guess, saw_everything),
							  outline->repeats_in_top ? "[]" : "");

		suggestion_add_column(into, pick->name, type)->path =
			outline == &row ? "." : to_server(outline_path(outline));
	}
}

void
xml_suggest(Suggestion *into, Source *source, const char *row_path, Options *options,
			uint32 sample_size)
{
	JsonbValue *namespaces = option_value(options, "namespaces");
	InputOptions input;

	xml_input_options_read(&input, options, false);
	options_finish(options);

	Sample sample = sample_take(source, &input, sample_size);
	Trees *trees = trees_parse(&sample);
	List *rows = NIL;

	if (trees->documents != NIL)
	{
		const char *path = row_path != NULL
							   ? pg_server_to_any(row_path, (int) strlen(row_path), PG_UTF8)
							   : find_row_path(into, trees);

		into->row_path = to_server(path);
		rows = trees_select(trees, path, namespaces);
	}
	if (rows == NIL)
		ereport(
			ERROR,
			errcode(trees->fault != NULL ? ERRCODE_INVALID_XML_DOCUMENT : ERRCODE_NO_DATA_FOUND),
			errmsg("the sample holds no row to suggest columns from"),
			trees->fault != NULL ? errdetail("It ends at %s.", trees->fault) : 0,
			sample.is_whole ? 0 : errhint("Raise the option \"sample_size\"."));
	if (trees->fault != NULL)
		into->notes = lappend(into->notes, psprintf("The sample ends early, at %s.", trees->fault));
	add_columns(into, rows, trees->is_whole);
}
