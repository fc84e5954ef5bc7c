/* XML as a format for the reader: rows from a scanner, and word of paths that match nothing. */
#include "postgres.h"

#include "utils/memutils.h"

#include "format/xml/nesting.h"
#include "format/xml/prolog/filter.h"
#include "format/xml/sample.h"
#include "format/xml/select.h"
#include "format/xml/unused.h"
#include "launch/xml/index.h"

/* What is known of a table over all the sources of a statement. */
typedef struct TableNotes
{
	bool has_rows;
	bool must_have_rows;
	List *elements; /* samples, for suggestions */
	List *members;
} TableNotes;

typedef struct XmlFormat
{
	Format format;
	MemoryContext context;
	XmlProgram *program;
	int64 id_offset;
	TableNotes *notes;
	UnusedNames *unused;
	bool skips_inner_rows;
	bool has_read_source; /* to its end */
	bool has_children;
} XmlFormat;

typedef struct XmlParser
{
	Parser parser;
	XmlFormat *format;
	Scanner *scanner;
	Selector *selector;
	UnusedSearch *search; /* NULL if such names do not matter */
	Nesting *nesting;     /* NULL unless skips_inner_rows */
	Problem pending;      /* ends the source after the latest batch */
	bool has_window;
	bool is_selecting;  /* select_queue() has been called */
	bool has_children;  /* some root of this source has */
	uint32 table;       /* of the latest selection */
	uint32 *taken;      /* by table: rows of this window */
	int64 *rows_before; /* by table: in this source's earlier windows */
} XmlParser;

static uint32
table_count(const XmlFormat *format)
{
	return format->program->layout.table_count;
}

static void
start(Parser *parser, Input *input, Source *source)
{
	XmlParser *p = (XmlParser *) parser;

	scanner_start(p->scanner, input, source);
	p->has_window = p->is_selecting = p->has_children = parser->has_presumed = false;
	p->pending.message = NULL;
	memset(p->rows_before, 0, table_count(p->format) * sizeof(int64));
}

/* Keeps a sample in the format's context, and nothing else of the work of taking it. */
static List *
take_sample(XmlParser *p, uint32 row)
{
	MemoryContext work =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);
	List *paths = row == NONE ? sample_elements(p->scanner, 0) : sample_members(p->scanner, row);
	List *kept = NIL;
	ListCell *cell;

	MemoryContextSwitchTo(p->format->context);
	foreach (cell, paths)
		kept = lappend(kept, pstrdup(lfirst(cell)));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
	return kept;
}

/* Returns false if the scanner has failed. */
static bool
queue_selection(XmlParser *p, uint32 rows)
{
	const uint32 *tally = scanner_tally(p->scanner, p->table);
	bool searches = p->search != NULL && !p->parser.is_sample;
	XmlSelection selection = {.table = p->table,
							  .first_row = tally[TALLY_FIRST_ROW] + p->taken[p->table],
							  .first_number = p->rows_before[p->table] + p->taken[p->table] + 1,
							  .id_offset = p->format->id_offset,
							  .seeks_strays =
								  searches && !unused_are_expected(p->search, p->table)};

	if (!select_queue(p->selector, selection, rows))
		return false;
	if (searches && !selection.seeks_strays)
		unused_queue(p->search);
	return p->is_selecting = true;
}

/* Notes the names that no column takes. If one is an error, the batch ends before its row. */
static void
search_rows(XmlParser *p, CellBatch *batch)
{
	if (p->selector->selection.seeks_strays && p->selector->usage[USAGE_STRAYS] == 0)
		return;
	if (p->selector->selection.seeks_strays)
		unused_queue(p->search);
	batch->rows = unused_finish(p->search, &p->pending);
	if (p->pending.message != NULL)
		p->pending.context =
			psprintf("XML %s, row %lld", location_text(&p->pending.where),
					 (long long) p->selector->selection.first_number + batch->rows);
}

static bool
has_rows_left(const XmlParser *p)
{
	for (uint32 i = 0; i < table_count(p->format); i++)
		if (p->taken[i] < scanner_tally(p->scanner, i)[TALLY_ROWS])
			return true;
	return false;
}

static void
take_rows(XmlParser *p, CellBatch *batch)
{
	const XmlProgram *program = p->format->program;
	const XmlRowSet *table = &program->tables[p->table];
	TableNotes *notes = &p->format->notes[p->table];

	if (p->search != NULL && !p->parser.is_sample)
		search_rows(p, batch);
	p->taken[p->table] += batch->rows;
	batch->is_last = !has_rows_left(p);
	p->parser.has_presumed |= p->scanner->layout.settled;
	if (p->parser.is_sample)
		return;
	for (uint32 i = 0; i < table->column_count && !notes->has_rows; i++)
		if (!program->columns[table->columns + i].has_matched)
		{
			notes->members = take_sample(p, p->selector->selection.first_row);
			break;
		}
	notes->has_rows = true;
}

static void
enter_window(XmlParser *p)
{
	p->has_window = true;
	p->table = 0;
	memset(p->taken, 0, table_count(p->format) * sizeof(uint32));
	p->parser.has_skipped = false;
	if (p->selector->evaluated != NULL)
		evaluated_enter_window(p->selector->evaluated);
	if (p->nesting != NULL)
		nesting_enter_window(p->nesting);
}

/* The elements of the source up to the cut, if some column has #id; and otherwise 0. */
static int64
count_elements(Scanner *s)
{
	for (uint32 i = 0; i < s->layout.task_count; i++)
	{
		const XmlTask *task = &s->program->tasks[i];
		size_t word = (size_t) task->plane * s->layout.stride + s->status->cut_node;
		uint32 count;

		if (task->kind != TASK_ORDINAL || task->ordinal != ORDINAL_ELEMENTS)
			continue;
		buffer_get(s->planes, word * sizeof(uint32), sizeof(count), &count);
		return (int64) s->ordinals.before[ORDINAL_ELEMENTS] + count;
	}
	return 0;
}

static void
leave_window(XmlParser *p)
{
	bool has_children = p->scanner->status->has_children && !p->parser.is_sample;
	List *elements = NIL;

	p->has_window = false;
	p->has_children |= has_children;
	if (p->scanner->view.complete && !p->parser.is_sample)
		p->format->format.last_id = p->format->id_offset + count_elements(p->scanner);
	for (uint32 i = 0; i < table_count(p->format); i++)
	{
		TableNotes *notes = &p->format->notes[i];

		if (!notes->has_rows && notes->elements == NIL && has_children)
			notes->elements = elements = elements != NIL ? elements : take_sample(p, NONE);
		p->rows_before[i] += p->taken[i];
	}
}

/* Moves on to a table that has rows to give, and returns how many, or 0 if the window has none. */
static uint32
choose_rows(XmlParser *p)
{
	uint32 count = table_count(p->format);

	for (uint32 i = 0; i < count; i++, p->table = (p->table + 1) % count)
	{
		uint32 rows = scanner_tally(p->scanner, p->table)[TALLY_ROWS] - p->taken[p->table];

		if (rows > 0 && p->nesting != NULL)
			rows = nesting_ready_rows(p->nesting, p->taken, p->table);
		if (rows > 0)
			return rows;
	}
	Assert(!has_rows_left(p));
	return 0;
}

/* Names the row that a failure lies in, or else the last one before it. */
static Problem
scanner_problem(const XmlParser *p)
{
	const Scanner *s = p->scanner;
	Problem problem = s->problem;
	const uint32 *tally = scanner_tally(s, 0);
	long long before = p->rows_before[0];
	const char *row = before > 0 ? psprintf(", after row %lld", before) : "";

	if (tally[TALLY_OPEN_ROW] != NONE)
		row = psprintf(", row %lld", before - tally[TALLY_ROWS] + tally[TALLY_OPEN_ROW] + 1);
	problem.context = psprintf("XML %s%s", location_text(&problem.where), row);
	return problem;
}

static const char *
row_path_of(const XmlFormat *format, uint32 table)
{
	return format->program->labels[format->program->column_count + table].path;
}

static void
suggest(StringInfo hint, const char *wanted, const List *found)
{
	const char *nearest = nearest_path(wanted, found);

	if (nearest != NULL)
		appendStringInfo(hint, "%sThe nearest to \"%s\" that was found is \"%s\".",
						 hint->len > 0 ? " " : "", wanted, nearest);
}

static Problem
no_rows_problem(const XmlFormat *format, uint32 table, const List *elements, const char *what)
{
	StringInfoData hint;

	initStringInfo(&hint);
	suggest(&hint, row_path_of(format, table), elements);
	return problem_make(ERRCODE_NO_DATA_FOUND,
						psprintf("row path \"%s\" matched nothing", row_path_of(format, table)),
						psprintf("%s%sThe option \"allow_empty\" accepts a %s with no rows.",
								 hint.data, hint.len > 0 ? " " : "", what));
}

/* The scanner has stopped at a root that no row path can match, as in an error page. */
static Problem
foreign_root_problem(const XmlParser *p)
{
	Scanner *s = p->scanner;
	Location where = s->problem.where;
	Problem problem =
		no_rows_problem(p->format, 0, sample_elements(s, s->status->cut_node), "document");

	if (where.file != NULL)
		problem.message = psprintf("%s in file \"%s\"", problem.message, where.file);
	else if (where.one_of_many)
		problem.message =
			psprintf("%s in document %lld", problem.message, (long long) where.document);
	problem.detail =
		psprintf("The root element is \"%s\".", quotable_name(s->window, s->status->cut + 1));
	problem.offset = s->problem.offset;
	problem.where = where;
	problem.context = psprintf("XML %s", location_text(&where));
	return problem;
}

static void
end_source(XmlParser *p)
{
	XmlFormat *format = p->format;

	if (p->scanner->has_failed)
	{
		p->parser.problem =
			p->scanner->is_at_foreign_root ? foreign_root_problem(p) : scanner_problem(p);
		return;
	}
	if (p->parser.is_sample)
		return;
	format->has_read_source = true;
	format->has_children |= p->has_children;
	for (uint32 i = 0; i < table_count(format); i++)
		if (format->notes[i].must_have_rows && p->rows_before[i] == 0 && p->has_children)
		{
			p->parser.problem = no_rows_problem(format, i, format->notes[i].elements, "source");
			return;
		}
	unused_find_near_miss(format->unused, &p->parser.problem);
}

/* The scanner has failed on rows that it had listed. */
static ParseStep
end_within_window(XmlParser *p)
{
	p->parser.problem = p->scanner->problem;
	p->parser.problem.context = psprintf("XML %s", location_text(&p->parser.problem.where));
	return STEP_END;
}

static ParseStep
step(Parser *parser, CellBatch *batch)
{
	XmlParser *p = (XmlParser *) parser;

	if (p->is_selecting)
	{
		p->is_selecting = false;
		if (!select_finish(p->selector, batch))
			return end_within_window(p);
		take_rows(p, batch);
		if (batch->rows > 0)
			return STEP_CELLS;
	}
	if (p->pending.message != NULL)
	{
		parser->problem = p->pending;
		return STEP_END;
	}
	if (!p->has_window)
	{
		ParseStep scanned = scanner_step(p->scanner);

		if (scanned == STEP_END)
			end_source(p);
		if (scanned != STEP_CELLS)
			return scanned;
		enter_window(p);
	}

	uint32 rows = choose_rows(p);

	if (rows == 0)
	{
		leave_window(p);
		return STEP_NEXT_WINDOW;
	}
	return queue_selection(p, rows) ? STEP_QUEUED : end_within_window(p);
}

static Problem
describe(Parser *parser, uint32 row, int column, Cell cell)
{
	XmlParser *p = (XmlParser *) parser;
	const XmlProgram *program = p->format->program;
	const char *name = program->labels[program->tables[p->table].columns + column].column;
	const Window *window = p->scanner->window;
	uint32 at = cell.offset / 2;
	bool is_element = window->text[at] == '<';

	if (window->text[at - 1] == '<')
		return problem_make(
			ERRCODE_CARDINALITY_VIOLATION,
			psprintf("element \"%s\" holds several values, and not one for column \"%s\"",
					 quotable_name(window, at), name),
			"Give the column a path to the one that you want, or the type jsonb or xml. A path to "
			"the element itself joins their text.");
	if (cell.offset != SECOND_MATCH(at, true))
		return problem_make(
			ERRCODE_CARDINALITY_VIOLATION, psprintf("more than one value for column \"%s\"", name),
			"An array column takes them all, and a path that ends in [1] the first.");
	return problem_make(
		ERRCODE_AMBIGUOUS_COLUMN,
		psprintf(
			"column \"%s\" is ambiguous: \"%s%s\" is not the only name in the row that fits it",
			name, is_element ? "" : "@", quotable_name(window, at + is_element)),
		"Give the column a path.");
}

static uint32
origin(Parser *parser, uint32 row, int column)
{
	return select_origin(((XmlParser *) parser)->selector, row, column);
}

static void
note_skipped(Parser *parser, RowSpan span)
{
	XmlParser *p = (XmlParser *) parser;

	nesting_note_skipped(p->nesting, span);
	parser->has_skipped = true;
	if (p->format->program->tables[p->table].is_large)
		p->pending =
			problem_make(ERRCODE_DATA_EXCEPTION, "a bad row of a \"large\" table cannot be skipped",
						 "The rows inside it may have been stored. Without on_error, the error "
						 "names its bad value.");
}

static bool
lies_in_skipped(Parser *parser, RowSpan span)
{
	return nesting_lies_in_skipped(((XmlParser *) parser)->nesting, span);
}

static Parser *
open_parser(Format *format, Run *run)
{
	XmlParser *p = palloc0(sizeof(XmlParser));

	p->parser = (Parser){.start = start, .step = step, .describe = describe, .origin = origin};
	p->format = (XmlFormat *) format;
	p->scanner = scanner_create(run, p->format->program, xml_input_is_strict(&format->input));
	p->selector = selector_create(p->scanner, p->format->program);
	p->rows_before = palloc(table_count(p->format) * sizeof(int64));
	p->taken = palloc(table_count(p->format) * sizeof(uint32));
	p->search = unused_search_create(p->format->unused, p->selector);
	if (p->format->skips_inner_rows)
	{
		p->nesting = nesting_create(p->scanner);
		p->parser.note_skipped = note_skipped;
		p->parser.lies_in_skipped = lies_in_skipped;
	}
	return &p->parser;
}

static void
finish(Format *base)
{
	const XmlFormat *format = (XmlFormat *) base;
	const XmlProgram *program = format->program;
	StringInfoData subjects;
	StringInfoData hint;

	unused_report(format->unused);
	if (!format->has_read_source)
		return;
	initStringInfo(&subjects);
	initStringInfo(&hint);
	for (uint32 i = 0; i < table_count(format); i++)
	{
		const TableNotes *notes = &format->notes[i];
		const XmlRowSet *table = &program->tables[i];

		if (!notes->has_rows && format->has_children)
		{
			appendStringInfo(&subjects, ", row path \"%s\"", row_path_of(format, i));
			suggest(&hint, row_path_of(format, i), notes->elements);
		}
		for (uint32 j = table->columns; j < table->columns + table->column_count; j++)
		{
			const PathLabel *label = &program->labels[j];

			if (!notes->has_rows || program->columns[j].has_matched)
				continue;
			appendStringInfo(&subjects, ", column \"%s\"", label->column);
			suggest(&hint, label->path != NULL ? label->path : label->column, notes->members);
		}
	}
	if (subjects.len > 0)
		ereport(WARNING, errmsg("%s matched nothing", subjects.data + 2),
				hint.len > 0 ? errhint("%s", hint.data) : 0);
}

Format *
xml_format(const Shape *shapes, const XmlTable *tables, int count, Options *options)
{
	XmlFormat *format = palloc0(sizeof(XmlFormat));
	Unknown *unknown = palloc(sizeof(Unknown));
	bool allow_empty = option_bool(options, "allow_empty", false);
	const char *on_error = option_string(options, "on_error");

	format->format = (Format){.name = "XML",
							  .program = &program_xml_index,
							  .host_ms_per_byte = 2 * XML_INDEX_MS_PER_BYTE,
							  .open = open_parser,
							  .finish = finish};
	xml_input_options_read(&format->format.input, options, false);
	value_options_read(&format->format.values, shapes, count, false, options);
	cell_options_read(&format->format.values, options);
	format->context = CurrentMemoryContext;
	format->id_offset = option_int(options, "id_offset", 0, 0, PG_INT64_MAX);
	format->format.last_id = format->id_offset;
	unknown_read(unknown, shapes, count, options);
	format->program =
		program_compile(shapes, tables, count, option_value(options, "namespaces"), unknown);
	format->program->layout.checks_roots = OidIsValid(shapes[0].relid) && !allow_empty;
	format->unused = unused_create(unknown, format->program);
	format->skips_inner_rows =
		tables[0].is_shredded && on_error != NULL && strcmp(on_error, "skip") == 0;
	format->notes = palloc0(count * sizeof(TableNotes));
	for (int i = 0; i < count; i++)
		format->notes[i].must_have_rows = OidIsValid(shapes[i].relid) && !allow_empty;
	return &format->format;
}
