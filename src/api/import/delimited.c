/*
 * The design for TSV and CSV.
 *
 * Documents that begin alike form a batch, which is surveyed and loaded by one call. Batches whose
 * headers mostly agree share a table.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "api/import/append.h"
#include "api/import/header.h"
#include "api/import/naming.h"
#include "api/import/types.h"
#include "base/settings.h"
#include "format/delimited/line.h"
#include "format/delimited/survey.h"
#include "io/source.h"

/* What is looked at to find a document's header. It grows if the first lines are longer. */
#define HEAD_SIZE (256 * 1024)
#define MAX_HEAD_SIZE (256 * 1024 * 1024)

#define MAX_BATCHES 1000

/* It holds the fields that have no room for columns. */
#define REST_COLUMN "_rest"

typedef struct Batch
{
	Arrangement arrangement;
	char *start;              /* of its first document, up to the header's end */
	StringInfoData documents; /* their numbers, as the inside of a JSON array */
	char *file;               /* of the first, or NULL */
	char **keys;              /* by field: what tells it from the others */
	DelimitedSurvey survey;
	ImportColumn **columns; /* by field; NULL for one that has no column */
} Batch;

typedef struct Sorting
{
	const ImportRequest *request;
	MemoryContext context;
	MemoryContext scratch; /* for one document */
	List *batches;
	int64 documents;
	bool may_grow;
	bool needs_more; /* than the heads hold */
} Sorting;

static bool
are_alike(const Arrangement *a, const Arrangement *b)
{
	if (a->csv != b->csv || a->width != b->width ||
		compareJsonbContainers(&a->options->root, &b->options->root) != 0)
		return false;
	for (uint32 i = 0; i < a->width; i++)
		if (strcmp(a->headings[i], b->headings[i]) != 0)
			return false;
	return true;
}

static Batch *
add_batch(Sorting *s, const DocumentHead *head, const Arrangement *arrangement)
{
	MemoryContext caller = MemoryContextSwitchTo(s->context);
	Batch *batch = palloc0(sizeof(Batch));
	Arrangement *a = &batch->arrangement;

	if (list_length(s->batches) == MAX_BATCHES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the documents begin in more than %d different ways", MAX_BATCHES));
	*a = *arrangement;
	a->options = DatumGetJsonbPCopy(JsonbPGetDatum(a->options));
	a->headings = palloc(a->width * sizeof(char *));
	for (uint32 i = 0; i < a->width; i++)
		a->headings[i] = pstrdup(arrangement->headings[i]);
	batch->start = memcpy(palloc(a->header_limit), head->text, a->header_limit);
	batch->file = head->where.file != NULL ? pstrdup(head->where.file) : NULL;
	initStringInfo(&batch->documents);
	s->batches = lappend(s->batches, batch);
	MemoryContextSwitchTo(caller);
	return batch;
}

static void
raise_sample_problem(const DocumentHead *head, Sample *sample)
{
	Location where = head->where;

	where.line += count_line_breaks(head->text, 0, sample->problem.offset);
	sample->problem.context = psprintf("%s %s", sample->csv ? "CSV" : "TSV", location_text(&where));
	problem_raise(&sample->problem);
}

/* NULL for a document that has no rows. */
static Batch *
batch_for(Sorting *s, const DocumentHead *head)
{
	ListCell *cell;

	foreach (cell, s->batches)
	{
		Batch *batch = lfirst(cell);
		uint32 size = batch->arrangement.header_limit;

		if (batch->arrangement.has_header && size <= head->size &&
			(batch->start[size - 1] == '\n' || size == head->size) &&
			memcmp(batch->start, head->text, size) == 0)
			return batch;
	}

	Sample *sample = sample_best_dialect(head, s->request->format, s->request->options);

	s->needs_more = !head->is_whole && s->may_grow && list_length(sample->lines) < 3 &&
					sample->problem.message == NULL;
	if (sample->lines == NIL && sample->problem.message != NULL)
		raise_sample_problem(head, sample);
	if (sample->lines == NIL && !s->needs_more && sample->has_broken_lines)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("no line of the document's start can be split into fields"),
				errhint("If quotes are data, set the option \"quote\" to \"\"."),
				errcontext("%s", location_text(&head->where)));
	if (sample->lines == NIL && !s->needs_more && !head->is_whole)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("no row ends in the document's first %u bytes", head->size),
				errcontext("%s", location_text(&head->where)));
	if (sample->lines == NIL || s->needs_more)
		return NULL;

	Arrangement arrangement = find_arrangement(head, sample);

	foreach (cell, s->batches)
		if (are_alike(&((Batch *) lfirst(cell))->arrangement, &arrangement))
			return lfirst(cell);
	return add_batch(s, head, &arrangement);
}

static bool
sort_document(const DocumentHead *head, void *argument)
{
	Sorting *s = argument;
	MemoryContext caller = MemoryContextSwitchTo(s->scratch);
	Batch *batch = batch_for(s, head);

	MemoryContextSwitchTo(caller);
	MemoryContextReset(s->scratch);
	s->documents++;
	if (batch != NULL)
		appendStringInfo(&batch->documents, "%s%lld", batch->documents.len > 0 ? "," : "",
						 (long long) head->where.document);
	return !s->needs_more;
}

/* Reads the options that bear on the survey, and refuses those that no load would take. */
static void
read_options(ImportRequest *request, InputOptions *input)
{
	Style style;

	style_read(&style, NULL, request->format == NULL || strcmp(request->format, "csv") == 0,
			   request->unread);
	input_options_read(input, request->unread);
	options_finish(request->unread);
	if (style.has_fields)
		option_error("fields", "left out where the columns are found from the source");
	if (request->row_path != NULL)
		option_error("row_path", "left out for TSV and CSV");
	request->survey.values = style.values;
	use_usual_missing_values(request);
}

static Sorting
sort_documents(const ImportRequest *request, const InputOptions *input)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml head", ALLOCSET_DEFAULT_SIZES);
	Sorting s = {.needs_more = true};

	for (uint32 size = HEAD_SIZE; s.needs_more; size *= 4)
	{
		s = (Sorting){request, CurrentMemoryContext, scratch,
					  .may_grow = size < Min(gpuxml_max_record_size, MAX_HEAD_SIZE)};
		visit_heads(request->source, input, size, sort_document, &s);
	}
	MemoryContextDelete(scratch);
	if (s.batches == NIL)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("the source holds no line to make a table from"));
	return s;
}

/* The fields are read as text, so options about values would name columns that are not there. */
static DelimitedSurvey
survey_with(const ImportRequest *request, const Arrangement *a)
{
	static const char *const about_values[] = {"decimal", "date_order", "formats"};
	Jsonb *options = a->options;

	for (size_t i = 0; i < lengthof(about_values); i++)
		options = options_without(options, about_values[i]);
	return delimited_survey(request->source, a->csv, a->width, options, &request->survey);
}

static void
note(Design *design, const Batch *batch, const char *sentence)
{
	char *text =
		batch->file != NULL ? psprintf("%s: %s", batch->file, sentence) : pstrdup(sentence);

	design->notes = lappend(design->notes, text);
}

static void
widen(Arrangement *a, uint32 width)
{
	a->headings = repalloc(a->headings, width * sizeof(char *));
	while (a->width < width)
		a->headings[a->width++] = "";
}

/*
 * A short row loses nothing, and is let in. A long one under a header has more likely a delimiter
 * without quotes, and its values in the wrong places, so the caller has to allow those.
 */
static void
make_room_for_bad_row(Design *design, const ImportRequest *request, Batch *batch)
{
	Arrangement *a = &batch->arrangement;
	Problem *problem = &batch->survey.problem;
	uint32 width = batch->survey.bad_width;
	Options *given = options_begin(request->options);
	bool may_be_long = option_bool(given, "ragged", !a->has_header);

	if (width > a->width && width <= MAX_FIELDS && may_be_long)
		widen(a, Min(Max(width, a->width + a->width / 2), MAX_FIELDS));
	else if (width < a->width && !has_option(a->options, "ragged"))
	{
		a->options = options_with(a->options, "ragged", "true");
		note(design, batch, "Some rows lack their last fields, which are NULL.");
	}
	else
	{
		if (width > a->width)
			problem->hint =
				"A delimiter inside a value must be quoted. If rows may have more fields "
				"than the header, set the option \"ragged\" to true.";
		problem_raise(problem);
	}
}

static void
survey_batch(Design *design, const ImportRequest *request, Batch *batch, bool is_only)
{
	Arrangement *a = &batch->arrangement;

	if (!is_only)
		a->options = options_with(a->options, "documents", psprintf("[%s]", batch->documents.data));
	while ((batch->survey = survey_with(request, a)).problem.message != NULL)
		make_room_for_bad_row(design, request, batch);
	if (a->is_header_a_guess)
		note(design, batch,
			 "The first line is taken for a header. If it is a row, set \"header\" to false.");
	if (has_option(a->options, "comment") && !has_option(request->options, "comment"))
		note(design, batch, "Lines that begin with # are taken for comments.");
}

static int
compare_keys(const void *a, const void *b)
{
	char *const *first = *(char *const *const *) a;
	char *const *second = *(char *const *const *) b;
	int order = strcmp(*first, *second);

	return order != 0 ? order : (int) (first - second);
}

/* A field is known by its name, or else its heading or its place; and a repeated one by its turn.
 */
static void
make_keys(Batch *batch)
{
	const Arrangement *a = &batch->arrangement;
	char ***sorted = palloc(a->width * sizeof(char **));
	const char *previous = NULL;

	batch->keys = palloc(a->width * sizeof(char *));
	for (uint32 i = 0; i < a->width; i++)
	{
		char *name = name_from_text(a->headings[i]);

		batch->keys[i] = name[0] != '\0'             ? name
						 : a->headings[i][0] != '\0' ? psprintf("\"%s", a->headings[i])
													 : psprintf("#%u", i);
		sorted[i] = &batch->keys[i];
	}
	qsort(sorted, a->width, sizeof(char **), compare_keys);
	for (uint32 i = 0, turn = 0; i < a->width; i++)
	{
		turn = previous != NULL && strcmp(previous, *sorted[i]) == 0 ? turn + 1 : 0;
		previous = *sorted[i];
		if (turn > 0)
			*sorted[i] = psprintf("%s\n%u", previous, turn);
	}
}

/* The field of a batch that has a key, or NONE. It is most often the one at `likely`. */
static uint32
field_with_key(const Batch *batch, const char *key, uint32 likely)
{
	uint32 width = batch->arrangement.width;

	CHECK_FOR_INTERRUPTS();
	for (uint32 i = 0; i < width; i++)
		if (strcmp(batch->keys[(likely + i) % width], key) == 0)
			return (likely + i) % width;
	return NONE;
}

static bool
mostly_agree(const Batch *a, const Batch *b)
{
	uint32 shared = 0;

	for (uint32 i = 0; i < a->arrangement.width; i++)
		shared += field_with_key(b, a->keys[i], i) != NONE;

	uint32 all = a->arrangement.width + b->arrangement.width - shared;

	/* Without headings, only the number of fields says that documents are of one kind. */
	if (!a->arrangement.has_header && !b->arrangement.has_header)
		return shared == all;
	return shared == all || (shared >= 2 && 2 * shared >= all);
}

/* Lists of the batches that share a table. */
static List *
group_batches(const List *batches)
{
	List *groups = NIL;
	ListCell *cell;

	foreach (cell, batches)
	{
		int i = 0;

		make_keys(lfirst(cell));
		while (i < list_length(groups) &&
			   !mostly_agree(linitial(list_nth(groups, i)), lfirst(cell)))
			i++;
		if (i == list_length(groups))
			groups = lappend(groups, NIL);
		lfirst(list_nth_cell(groups, i)) = lappend(list_nth(groups, i), lfirst(cell));
	}
	return groups;
}

/* Spreadsheets end their lines with delimiters that stand before nothing. */
static uint32
count_real_fields(const Batch *batch)
{
	uint32 count = batch->arrangement.width;

	while (count > 1 && batch->arrangement.headings[count - 1][0] == '\0' &&
		   batch->survey.fields[count - 1].longest == 0 && batch->survey.is_whole)
		count--;
	return count;
}

/* A column for each key, with the values of all the batches. They have no names yet. */
static List *
gather_columns(const List *group)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, group)
	{
		Batch *batch = lfirst(cell);
		uint32 count = count_real_fields(batch);

		batch->columns = palloc0(batch->arrangement.width * sizeof(ImportColumn *));
		for (uint32 i = 0; i < count; i++)
		{
			for (int j = 0; j < foreach_current_index(cell) && batch->columns[i] == NULL; j++)
			{
				const Batch *earlier = list_nth(group, j);
				uint32 field = field_with_key(earlier, batch->keys[i], i);

				batch->columns[i] = field != NONE ? earlier->columns[field] : NULL;
			}
			if (batch->columns[i] == NULL)
			{
				batch->columns[i] = palloc0(sizeof(ImportColumn));
				batch->columns[i]->origin = to_server(batch->arrangement.headings[i]);
				columns = lappend(columns, batch->columns[i]);
			}
			values_merge(&batch->columns[i]->values, &batch->survey.fields[i]);
		}
	}
	return columns;
}

/* Names as many of the columns as a row has room for. Returns false if some are left over. */
static bool
place_columns(ImportTable *table, const List *columns)
{
	RowWidth width = {0};
	ListCell *cell;

	foreach (cell, columns)
	{
		ImportColumn *column = lfirst(cell);

		row_width_add(&width, &column->values);
		if (width.bytes > MAX_ROW_WIDTH || foreach_current_index(cell) == MAX_VALUE_COLUMNS)
			return false;
		column->name = free_column_name(table->columns, name_from_text(to_utf8(column->origin)));
		table->columns = lappend(table->columns, column);
	}
	return true;
}

/* The option `fields`, or NULL if the fields fill the table's columns in order. */
static char *
fields_json(const Batch *batch, const ImportTable *table)
{
	uint32 width = batch->arrangement.width;
	bool is_plain = !OidIsValid(table->relid) && width == (uint32) list_length(table->columns);
	StringInfoData json;

	initStringInfo(&json);
	for (uint32 i = 0; i < width; i++)
	{
		const ImportColumn *column = batch->columns[i];

		is_plain = is_plain && column == list_nth(table->columns, (int) i);
		appendStringInfo(&json, "%c%s", i == 0 ? '[' : ',',
						 column != NULL && column->name != NULL ? json_string(column->name)
																: "null");
	}
	return is_plain ? NULL : psprintf("%s]", json.data);
}

static void
add_loads(Design *design, ImportTable *table, const List *group, Jsonb *about_values,
		  const ImportColumn *rest)
{
	ListCell *cell;

	foreach (cell, group)
	{
		const Batch *batch = lfirst(cell);
		ImportLoad *load = palloc(sizeof(ImportLoad));
		char *fields = fields_json(batch, table);
		Jsonb *options = batch->arrangement.options;

		if (about_values != NULL)
			options = DatumGetJsonbP(DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(options),
														 JsonbPGetDatum(about_values)));
		if (fields != NULL)
			options = options_with(options, "fields", fields);
		if (rest != NULL)
			options = options_with(options, "unknown_into", json_string(rest->name));
		else if (!batch->survey.is_whole)
			options = options_with(options, "unknown", "\"error\"");
		*load = (ImportLoad){batch->arrangement.csv ? "csv" : "tsv", table, options};
		design->loads = lappend(design->loads, load);
	}
}

/* Titles are no rows, but what they say is kept. */
static void
keep_titles(Design *design, ImportTable *table, const Batch *batch)
{
	char *titles = pnstrdup(batch->start, batch->arrangement.title_size);
	size_t size = strlen(titles);

	while (size > 0 && strchr("\r\n", titles[size - 1]) != NULL)
		titles[--size] = '\0';
	if (size == 0 || (pg_strncasecmp(titles, "sep=", 4) == 0 && strpbrk(titles, "\r\n") == NULL))
		return;
	table->comment = to_server(titles);
	note(design, batch, "The lines above the rows are kept as the table's comment.");
}

static Jsonb *
settle_types(Design *design, const ImportRequest *request, const List *group, const List *columns)
{
	bool has_semicolons = false;
	bool is_whole = true;
	ListCell *cell;

	foreach (cell, group)
	{
		has_semicolons |= ((Batch *) lfirst(cell))->arrangement.delimiter == ';';
		is_whole &= ((Batch *) lfirst(cell))->survey.is_whole;
	}
	return types_settle(columns, request, has_semicolons, is_whole, NULL, design);
}

static void
add_table(Design *design, const ImportRequest *request, const List *group, const char *name)
{
	ImportTable *table = palloc0(sizeof(ImportTable));
	ImportColumn *rest = NULL;

	table->name = design->tables == NIL && request->table != NULL ? request->table
																  : free_table_name(design, name);
	design->tables = lappend(design->tables, table);
	if (!place_columns(table, gather_columns(group)))
	{
		rest = add_column(table, REST_COLUMN);
		rest->type = JSONBOID;
		note(design, linitial(group),
			 "A row has no room for all the fields, so the last are kept as jsonb.");
	}
	if (request->appends && OidIsValid(table->relid = existing_table(design, table->name)))
		adapt_to_existing(table, false);
	else
		keep_titles(design, table, linitial(group));
	add_loads(design, table, group, settle_types(design, request, group, table->columns), rest);
}

/* Returns the groups, and gives each a name for its table. */
static List *
survey_groups(Design *design, ImportRequest *request, List **names)
{
	const Source *source = request->source;
	InputOptions input;
	ListCell *cell;

	read_options(request, &input);

	Sorting sorting = sort_documents(request, &input);

	foreach (cell, sorting.batches)
		survey_batch(design, request, lfirst(cell), list_length(sorting.batches) == 1);

	List *groups = group_batches(sorting.batches);
	foreach (cell, groups)
	{
		const char *file = ((Batch *) linitial(lfirst(cell)))->file;

		if (list_length(groups) == 1 && sorting.documents > 1)
			file =
				source->kind == SOURCE_FILES && source->count == 1 ? source->files[0].name : NULL;
		*names = lappend(*names, file != NULL ? name_from_file(file) : "");
	}
	return groups;
}

Design *
delimited_design(ImportRequest *request)
{
	Design *design = palloc0(sizeof(Design));
	List *names = NIL;
	List *groups = survey_groups(design, request, &names);

	design->schema = request->schema;
	for (int i = 0; i < list_length(groups); i++)
		add_table(design, request, list_nth(groups, i), list_nth(names, i));
	return design;
}

static List *
add_findings(List *findings, const ImportRequest *request, const List *group, const char *prefix)
{
	List *columns = gather_columns(group);
	int first = list_length(findings);
	ListCell *cell;

	/* Options name the columns as an import would. */
	(void) place_columns(&(ImportTable){0}, columns);
	foreach (cell, columns)
	{
		ImportColumn *column = lfirst(cell);
		Finding *finding = palloc0(sizeof(Finding));

		column->name = column->name != NULL ? column->name : "";
		finding->path = column->origin[0] != '\0'
							? psprintf("%s%s", prefix, column->origin)
							: psprintf("%scolumn%d", prefix, foreach_current_index(cell) + 1);
		finding->most_per_parent = 1;
		finding->column = column;
		finding->has_type = true;
		findings = lappend(findings, finding);
	}
	(void) settle_types(NULL, request, group, columns);
	foreach (cell, group)
	{
		const Batch *batch = lfirst(cell);
		int count = list_length(columns);

		for (uint32 i = 0; i < batch->arrangement.width; i++)
			for (int j = 0; j < count && batch->columns[i] != NULL; j++)
			{
				Finding *finding = list_nth(findings, first + (int) ((i + j) % count));

				CHECK_FOR_INTERRUPTS();
				if (finding->column != batch->columns[i])
					continue;
				finding->occurrences += batch->survey.rows;
				break;
			}
	}
	return findings;
}

List *
delimited_findings(ImportRequest *request)
{
	Design design = {0};
	List *names = NIL;
	List *groups = survey_groups(&design, request, &names);
	List *findings = NIL;

	for (int i = 0; i < list_length(groups); i++)
	{
		ImportTable *table = palloc0(sizeof(ImportTable));

		table->name = free_table_name(&design, list_nth(names, i));
		design.tables = lappend(design.tables, table);
		findings = add_findings(findings, request, list_nth(groups, i),
								list_length(groups) > 1 ? psprintf("%s/", table->name) : "");
	}
	return findings;
}
