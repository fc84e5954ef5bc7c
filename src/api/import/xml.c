/* The design for XML: names for the planned tables and columns, their keys, and the load. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "api/import/append.h"
#include "api/import/labels.h"
#include "api/import/main_rows.h"
#include "api/import/naming.h"
#include "api/import/picks.h"
#include "api/import/placement.h"
#include "api/import/types.h"
#include "base/settings.h"
#include "format/xml/prolog/filter.h"
#include "io/source.h"

/* A lone table's names are those that the _suggest functions have always given. */
static void
add_value_columns(ImportTable *table, const TablePlan *plan, bool is_lone)
{
	int count = list_length(plan->picks);
	Label *labels = palloc0(count * sizeof(Label));

	for (int i = 0; i < count; i++)
	{
		const Pick *pick = list_nth(plan->picks, i);

		/* An attribute says little without its element: `amount_currency`. */
		if (pick->name == NULL)
			labels[i] = (Label){.outline = pick->outline,
								.top = plan->rows,
								.words = outline_is_attribute(pick->outline) ? 2 : 1};
		else
			labels[i].name = pstrdup(pick->name);
	}
	spell_labels(labels, count, !is_lone);
	for (int i = 0; i < count; i++)
	{
		const Pick *pick = list_nth(plan->picks, i);
		ImportColumn *column = add_column(table, labels[i].name);

		column->origin = to_server(pick->path);
		column->type = pick->type;
		column->is_array = pick->is_array;
		if (OidIsValid(pick->type))
			column->values.traits = TRAIT_TEXT;
		else
			column->values = pick->outline->values;
	}
}

static ImportColumn *
link_column(const char *name, const char *path, ImportTable *references)
{
	ImportColumn *column = palloc0(sizeof(ImportColumn));

	column->name = free_column_name(NIL, name);
	column->origin = to_server(path);
	column->type = INT8OID;
	column->is_key = references == NULL;
	column->references = references;
	return column;
}

/*
 * The keys go in front, but are added last, so that they shift no numbered name. A recursive
 * table's parent is itself, and only its outermost rows refer to the table above.
 */
static void
add_keys(ImportTable *table, const TablePlan *plan, ImportTable *parent, const XmlPlanner *planner)
{
	bool is_recursive = plan->rows->is_recursive && plan->suffix == NULL;
	const char *step = is_recursive ? steps_find(planner->steps, plan->rows->path) : NULL;
	const char *up = "#id";
	List *keys = NIL;

	for (int i = 0; i < plan->distance; i++)
		up = psprintf("../%s", up);
	if (list_length(planner->tables) > 1 || is_recursive || table_has_key(table))
		keys = list_make1(link_column("_id", "#id", NULL));
	if (is_recursive)
		keys =
			lappend(keys, link_column("_parent_id", psprintf("ancestor::%s[1]/#id", step), table));
	if (is_recursive && parent != NULL)
		keys = lappend(keys,
					   link_column(psprintf("_%s_id", strcmp(parent->name, "parent") == 0 ||
															  strcmp(parent->name, "container") == 0
														  ? "outer"
														  : parent->name),
								   psprintf("self::*[not(ancestor::%s)]/%s", step, up), parent));
	else if (parent != NULL)
		keys = lappend(keys, link_column("_parent_id", up, parent));
	table->columns = list_concat(keys, table->columns);
}

static char *
main_table_name(const ImportRequest *request, const Outline *rows)
{
	const Source *source = request->source;

	if (source->kind == SOURCE_FILES && source->count == 1)
		return name_from_file(source->files[0].name);
	return rows->kin == NIL && rows->depth > 0 ? name_from_text(rows->path->local_name) : "";
}

static bool
is_main_table(const TablePlan *plan)
{
	return plan->rows->depth == 0 || (plan->rows->is_main && plan->suffix == NULL);
}

static void
name_tables(Design *design, const List *plans, const ImportRequest *request, const List *known)
{
	int count = list_length(plans);
	Label *labels = palloc0(count * sizeof(Label));
	const char *main_name = NULL;

	for (int i = 0; i < count; i++)
	{
		const TablePlan *plan = list_nth(plans, i);
		ImportTable *table = list_nth(design->tables, i);
		bool is_main = is_main_table(plan);

		table->name = is_main && request->table != NULL ? request->table
														: known_table_name(known, table->row_path);
		if (table->name == NULL && is_main)
			table->name = free_table_name(design, main_table_name(request, plan->rows));
		if (is_main && (request->appends || !OidIsValid(existing_table(design, table->name))))
			main_name = table->name;
		labels[i] = table->name != NULL
						? (Label){.name = table->name}
						: (Label){.outline = plan->rows, .suffix = plan->suffix, .words = 1};
	}
	spell_labels(labels, count, true);
	for (int i = 0; i < count; i++)
	{
		ImportTable *table = list_nth(design->tables, i);

		if (table->name != NULL)
			continue;

		/* A root has no parent to tell it from a file of the same name. */
		char *name = free_table_name(design, labels[i].name);

		if (labels[i].outline->depth == 1 && strcmp(name, labels[i].name) != 0)
			name = free_table_name(design, psprintf("%s_root", labels[i].name));

		/* Files of all kinds have an <author>, and that table may be another import's. */
		if (main_name != NULL && OidIsValid(existing_table(design, name)))
			name = free_table_name(design, psprintf("%s_%s", main_name, name));
		table->name = name;
	}
}

static void
add_tables(Design *design, const XmlPlanner *planner, const ImportRequest *request,
		   const List *known)
{
	int count = list_length(planner->tables);

	for (int i = 0; i < count; i++)
	{
		const TablePlan *plan = list_nth(planner->tables, i);
		ImportTable *table = palloc0(sizeof(ImportTable));

		table->row_path = to_server(row_path_of(plan->alternatives));
		table->comment = row_path_comment(table->row_path);
		table->is_large = plan->is_large;
		design->tables = lappend(design->tables, table);
	}
	name_tables(design, planner->tables, request, known);
	for (int i = 0; i < count; i++)
	{
		const TablePlan *plan = list_nth(planner->tables, i);
		ImportTable *table = list_nth(design->tables, i);
		ImportTable *parent = NULL;

		for (int j = 0; j < i; j++)
			if (list_nth(planner->tables, j) == plan->parent)
				parent = list_nth(design->tables, j);
		if (request->appends)
			table->relid = existing_table(design, table->name);
		add_value_columns(table, plan, count == 1);
		add_keys(table, plan, parent, planner);

		/* Such a row stands for an element that is always empty. */
		if (table->columns == NIL)
			table->columns = list_make1(link_column("_id", "#id", NULL));
		if (OidIsValid(table->relid))
			adapt_to_existing(table, true);
	}
}

/* Reads the options that bear on the survey, refuses those that no load would take, and runs it. */
static XmlSurvey *
run_survey(ImportRequest *request)
{
	static const char *const passed_on[] = {"namespaces", "allow_empty", "id_offset"};
	InputOptions input;

	for (size_t i = 0; i < lengthof(passed_on); i++)
		(void) option_value(request->unread, passed_on[i]);
	xml_input_options_read(&input, request->unread, false);
	value_options_read(&request->survey.values, NULL, 0, false, request->unread);
	cell_options_read(&request->survey.values, request->unread);
	options_finish(request->unread);
	use_usual_missing_values(request);
	return xml_survey(request->source, &input, &request->survey);
}

static void
refuse_empty(const XmlSurvey *survey, const char *row_path)
{
	ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			row_path != NULL ? errmsg("row path \"%s\" matched nothing", row_path)
							 : errmsg("the source holds no element to make a table from"),
			survey->is_whole ? errhint("gpu_survey lists the paths that the source has.")
							 : errhint("Raise the option \"sample_size\"."));
}

/* Marks the main table's rows, and returns the outline that is to be imported. */
static Outline *
find_main_rows(XmlPlanner *planner, const ImportRequest *request, const char *earlier)
{
	const XmlSurvey *survey = planner->survey;
	Outline *document = outline_create(survey, survey->document);
	const char *row_path = request->row_path != NULL ? request->row_path : earlier;
	Outline *rows = NULL;

	if (row_path != NULL)
		rows = main_rows_match(document, survey, planner->steps, to_utf8(row_path));
	if (rows == NULL && earlier != NULL && request->row_path == NULL &&
		main_rows_match_holder(document, planner->steps, to_utf8(earlier)))
	{
		planner->may_be_empty = true;
		return document;
	}
	if (rows == NULL && (row_path != NULL || (document->children == NIL && !document->is_folded)))
		refuse_empty(survey, row_path);
	if (rows == NULL && !document->is_folded)
		rows = main_rows_choose(document);
	return rows != NULL && rows->parent == NULL ? rows : document;
}

static Jsonb *
load_options(Design *design, const XmlPlanner *planner, const ImportRequest *request,
			 const Outline *top)
{
	const XmlSurvey *survey = planner->survey;
	char *namespaces = steps_namespaces(planner->steps);
	Jsonb *options = request->options;
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, design->tables)
		columns = list_concat(columns, ((ImportTable *) lfirst(cell))->columns);
	options = types_settle(columns, request, false, survey->is_whole, options, design);
	if (namespaces != NULL)
		options = options_with(options, "namespaces", namespaces);

	/* The survey of these tells only what may occur. */
	if (top->is_main || survey->deep != NIL || list_length(survey->document->children) > 1)
		options = options_with(options, "allow_empty", "true");
	return options_with(options, "unknown", survey->is_whole ? "\"ignore\"" : "\"error\"");
}

Design *
xml_design(ImportRequest *request)
{
	XmlSurvey *survey = run_survey(request);
	Design *design = palloc0(sizeof(Design));
	XmlPlanner planner = {
		.survey = survey,
		.steps = steps_create(survey, option_value(request->unread, "namespaces")),
		.has_much_unseen = !survey->is_whole &&
						   source_text_estimate(request->source) > gpuxml_max_record_size / 4.0,
	};
	ImportLoad *load = palloc0(sizeof(ImportLoad));
	ListCell *cell;

	design->schema = request->schema;

	List *known = request->appends ? known_tables(design, request->table) : NIL;
	const char *earlier = known_row_path(known, request->table);
	Outline *top = find_main_rows(&planner, request, earlier);
	const char *row_path = request->row_path != NULL ? request->row_path : earlier;

	foreach (cell, known)
		planner.known_row_paths =
			lappend(planner.known_row_paths, to_utf8(((KnownTable *) lfirst(cell))->row_path));
	xml_plan(&planner, top, row_path != NULL ? to_utf8(row_path) : NULL);
	add_tables(design, &planner, request, known);
	if (top->is_main)
		design->notes = lappend(design->notes, "The row path picks some elements, and what stands "
											   "outside them is left out.");
	if (planner.has_folded)
		design->notes = lappend(design->notes, "Some elements have too many names in them for "
											   "columns, and are kept as jsonb.");
	load->format = "xml";
	load->options = load_options(design, &planner, request, top);
	design->loads = design->tables != NIL ? list_make1(load) : NIL;
	return design;
}

static List *
add_finding(List *findings, const Outline *outline, const char *path)
{
	Finding *finding = palloc0(sizeof(Finding));

	finding->path = to_server(path);
	finding->occurrences = outline->count;
	finding->most_per_parent = outline->most;
	finding->column = palloc0(sizeof(ImportColumn));
	finding->column->name = finding->path;
	finding->column->values = outline->values;
	finding->has_type = outline->values.traits != 0 || !(outline->seen & SEEN_ELEMENTS);
	if (outline->is_folded || outline_is_mixed(outline))
	{
		finding->has_type = true;
		finding->column->type = outline->is_folded ? JSONBOID : outline_mixed_type(outline);
	}
	else if (outline->values.traits == 0 && outline_has_parts(outline))
		finding->has_type = false;
	return lappend(findings, finding);
}

static List *
add_findings(List *findings, const Outline *outline, const char *above)
{
	const char *path =
		psprintf("%s/%s%s", above, outline_is_attribute(outline) ? "@" : "", outline->path->name);
	List *fields = outline_has_fields(outline) ? outline->fields : NIL;
	ListCell *cell;

	CHECK_FOR_INTERRUPTS();
	findings = add_finding(findings, outline, path);
	foreach (cell, outline->children)
		findings = add_findings(findings, lfirst(cell), path);
	foreach (cell, fields)
		findings = add_finding(findings, lfirst(cell),
							   psprintf("%s%s", path, field_predicate(lfirst(cell))));
	return findings;
}

static const char *
name_with_hash(const List *paths, uint64 hash)
{
	const char *name = NULL;
	ListCell *cell;

	foreach (cell, paths)
	{
		const SurveyPath *path = lfirst(cell);

		if ((name = path->name_hash == hash ? path->name : name_with_hash(path->children, hash)))
			break;
	}
	return name;
}

List *
xml_findings(ImportRequest *request)
{
	XmlSurvey *survey = run_survey(request);
	List *roots = list_concat_copy(survey->document->children, survey->deep);
	List *findings = NIL;
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, roots)
	{
		const SurveyPath *path = lfirst(cell);
		const char *parent =
			path->kind == PATH_DEEP ? name_with_hash(roots, path->parent_hash) : "";

		/* With no such parent, it lies within what is folded. */
		if (parent != NULL)
			findings = add_findings(findings, outline_create(survey, path),
									path->kind == PATH_DEEP ? psprintf("//%s", parent) : "");
	}
	foreach (cell, findings)
		columns = lappend(columns, ((Finding *) lfirst(cell))->column);
	(void) types_settle(columns, request, false, survey->is_whole, NULL, NULL);
	return findings;
}
