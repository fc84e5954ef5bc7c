/* XML as a format for the reader: rows from a scanner, and word of paths that match nothing. */
#include "postgres.h"

#include "utils/memutils.h"

#include "format/xml/sample.h"
#include "format/xml/select.h"
#include "launch/xml/index.h"
#include "format/xml/prolog/filter.h"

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
	bool has_read_source; /* to its end */
	bool has_children;
} XmlFormat;

typedef struct XmlParser
{
	Parser parser;
	XmlFormat *format;
	Scanner *scanner;
	Selector *selector;
	bool has_window;
	bool is_selecting; /* select_queue() has been called */
	bool has_children; /* some root of this source has */
	uint32 table;      /* the next rows of the window */
	uint32 taken;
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
	memset(p->rows_before, 0, table_count(p->format) * sizeof(int64));
}

/* Keeps a sample in the format's context, and nothing else of the work of taking it. */
static List *
take_sample(XmlParser *p, uint32 row)
{
	MemoryContext work =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml sample", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(work);
	List *paths = row == NONE ? sample_elements(p->scanner) : sample_members(p->scanner, row);
	List *kept = NIL;
	ListCell *cell;

	MemoryContextSwitchTo(p->format->context);
	foreach (cell, paths)
		kept = lappend(kept, pstrdup(lfirst(cell)));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(work);
	return kept;
}

static void
queue_selection(XmlParser *p)
{
	const uint32 *tally = scanner_tally(p->scanner, p->table);
	XmlSelection selection = {.table = p->table,
							  .first_row = tally[TALLY_FIRST_ROW] + p->taken,
							  .first_number = p->rows_before[p->table] + p->taken + 1,
							  .id_offset = p->format->id_offset};

	select_queue(p->selector, selection, tally[TALLY_ROWS] - p->taken);
	p->is_selecting = true;
}

static void
take_rows(XmlParser *p, CellBatch *batch)
{
	const XmlProgram *program = p->format->program;
	const XmlRowSet *table = &program->tables[p->table];
	TableNotes *notes = &p->format->notes[p->table];

	select_finish(p->selector, batch);
	p->is_selecting = false;
	p->taken += batch->rows;
	p->parser.has_presumed |= p->scanner->layout.settled;
	for (uint32 i = 0; i < table->column_count && !notes->has_rows; i++)
		if (!program->columns[table->columns + i].has_matched)
		{
			notes->members = take_sample(p, p->selector->selection.first_row);
			break;
		}
	notes->has_rows = true;
}

static void
leave_table(XmlParser *p)
{
	TableNotes *notes = &p->format->notes[p->table];

	p->has_children |= p->scanner->status->has_children;
	if (!notes->has_rows && notes->elements == NIL && p->scanner->status->has_children)
		notes->elements = take_sample(p, NONE);
	p->rows_before[p->table++] += p->taken;
	p->taken = 0;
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

static void
end_source(XmlParser *p)
{
	XmlFormat *format = p->format;

	if (p->scanner->has_failed)
	{
		p->parser.problem = scanner_problem(p);
		return;
	}
	format->has_read_source = true;
	format->has_children |= p->has_children;
	for (uint32 i = 0; i < table_count(format); i++)
	{
		StringInfoData hint;

		if (!format->notes[i].must_have_rows || p->rows_before[i] > 0 || !p->has_children)
			continue;
		initStringInfo(&hint);
		suggest(&hint, row_path_of(format, i), format->notes[i].elements);
		p->parser.problem = problem_make(
			ERRCODE_NO_DATA_FOUND,
			psprintf("row path \"%s\" matched nothing", row_path_of(format, i)),
			psprintf("%s The option \"allow_empty\" accepts a source with no rows.", hint.data));
		return;
	}
}

static ParseStep
step(Parser *parser, CellBatch *batch)
{
	XmlParser *p = (XmlParser *) parser;

	if (p->is_selecting)
	{
		take_rows(p, batch);
		return STEP_CELLS;
	}
	if (!p->has_window)
	{
		ParseStep scanned = scanner_step(p->scanner);

		if (scanned == STEP_END)
			end_source(p);
		if (scanned != STEP_CELLS)
			return scanned;
		p->has_window = true;
		p->table = p->taken = 0;
	}
	for (; p->table < table_count(p->format); leave_table(p))
		if (p->taken < scanner_tally(p->scanner, p->table)[TALLY_ROWS])
		{
			queue_selection(p);
			return STEP_QUEUED;
		}
	p->has_window = false;
	return STEP_NEXT_WINDOW;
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

static Parser *
open_parser(Format *format, Run *run)
{
	XmlParser *p = palloc0(sizeof(XmlParser));

	p->parser = (Parser){.start = start, .step = step, .describe = describe, .origin = origin};
	p->format = (XmlFormat *) format;
	p->scanner = scanner_create(run, p->format->program, xml_input_is_strict(&format->input));
	p->selector = selector_create(p->scanner, p->format->program);
	p->rows_before = palloc(table_count(p->format) * sizeof(int64));
	return &p->parser;
}

static void
finish(Format *base)
{
	const XmlFormat *format = (XmlFormat *) base;
	const XmlProgram *program = format->program;
	StringInfoData subjects;
	StringInfoData hint;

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
	bool allow_empty = option_bool(options, "allow_empty", false);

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
	format->program = program_compile(shapes, tables, count, option_value(options, "namespaces"));
	format->notes = palloc0(count * sizeof(TableNotes));
	for (int i = 0; i < count; i++)
		format->notes[i].must_have_rows = OidIsValid(shapes[i].relid) && !allow_empty;
	return &format->format;
}
