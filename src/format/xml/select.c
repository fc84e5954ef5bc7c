/* Launches the kernels that fill cells, with as many rows as their room allows. */
#include "postgres.h"

#include "format/xml/select.h"
#include "launch/xml/columns.h"
#include "launch/xml/select.h"
#include "launch/xml/unknown.h"

/* A value that spans this many chunks is shared among work-items. */
#define LONG_VALUE_CHUNKS 4

/* Cells, and scratch beyond the window's size, take this share of the memory limit at most. */
#define MEMORY_SHARE 16
#define MOST_CELL_BYTES ((size_t) 64 * 1024 * 1024)

/* Room for numbers and array braces in a small document. */
#define SPARE_SCRATCH 4096

Selector *
selector_create(Scanner *scanner, XmlProgram *program)
{
	Run *run = scanner->run;
	Selector *selector = MemoryContextAlloc(run->context, sizeof(Selector));
	size_t usage_size = (USAGE_WORDS + program->column_count) * sizeof(uint32);

	*selector = (Selector){.scanner = scanner,
						   .program = program,
						   .usage = MemoryContextAlloc(run->context, usage_size),
						   .shared_usage = buffer_create(run),
						   .cells = buffer_create(run),
						   .spans = buffer_create(run),
						   .scratch = buffer_create(run),
						   .pieces = buffer_create(run),
						   .piece_sizes = buffer_create(run),
						   .origins = buffer_create(run)};
	if (program->has_full_paths)
		selector->evaluated = evaluated_create(scanner);
	return selector;
}

static bool
has_evaluated_columns(const XmlProgram *program, const XmlRowSet *table)
{
	for (uint32 i = 0; i < table->column_count && program->has_full_paths; i++)
		if (program->columns[table->columns + i].source == FROM_LIBRARY)
			return true;
	return false;
}

static void
launch_selection(Selector *selector, XmlSelection selection, uint32 rows, DeviceBuffer *cells)
{
	Scanner *s = selector->scanner;
	const XmlRowSet *table = &selector->program->tables[selection.table];
	const XmlColumn *columns = &selector->program->columns[table->columns];
	bool has_others = false;

	for (uint32 i = 0; i < table->column_count; i++)
	{
		has_others |= !columns[i].in_bucket && columns[i].source < FROM_UNKNOWN;
		selection.seeking |= !columns[i].has_matched;
	}

	size_t words = USAGE_WORDS + (selection.seeking ? table->column_count : 0);

	selection.piece_limit = selection.scratch_size / s->view.chunk_size * 3 / 2 + 2;
	buffer_reserve(selector->scratch, selection.scratch_size);
	buffer_reserve(selector->pieces, selection.piece_limit * sizeof(XmlPiece));
	buffer_fill(selector->shared_usage, words, 0);
	launch_xml_select(s->run, rows, TREE_ARGUMENTS(s), s->bits, s->rows, cells, selector->scratch,
					  selector->pieces, selector->shared_usage, selection, selector->spans);
	if (has_others)
	{
		empty_pool(s);
		launch_xml_columns(s->run, rows, TREE_ARGUMENTS(s), s->bits, s->rows, cells,
						   selector->scratch, selector->pieces, selector->shared_usage, selection,
						   s->parts);
	}
	if (table->unknown_into != NONE)
		launch_xml_keep_unknown(s->run, rows, TREE_ARGUMENTS(s), s->bits, s->rows, cells,
								selector->scratch, selector->pieces, selector->shared_usage,
								selection, s->sums);
	if (has_evaluated_columns(selector->program, table))
		launch_xml_place_evaluated(s->run, rows, s->code, s->view, s->layout, s->bits, s->rows,
								   cells, selector->scratch, selector->pieces,
								   selector->shared_usage, selection,
								   evaluated_cells(selector->evaluated));
	selector->usage_words = words;
}

static void
read_usage(Selector *selector)
{
	buffer_get(selector->shared_usage, 0, selector->usage_words * sizeof(uint32), selector->usage);
}

static void
decode_pieces(Selector *selector)
{
	Scanner *s = selector->scanner;
	uint32 count = selector->usage[USAGE_PIECES];

	buffer_reserve(selector->piece_sizes, ((size_t) count + 1) * sizeof(uint32));
	for (uint32 writing = 0; writing <= 1; writing++)
	{
		if (writing)
			scan(s->run, selector->piece_sizes, count, SCAN_SUM);
		launch_xml_decode_pieces(s->run, count, s->window->buffer, s->bits, s->chunks,
								 selector->pieces, selector->piece_sizes, selector->cells,
								 selector->scratch, s->view, writing);
	}
}

/* Columns that have matched stop saying so, which would keep every work-item writing one word. */
static void
note_matches(Selector *selector, const XmlRowSet *table)
{
	XmlProgram *program = selector->program;
	bool has_news = false;

	for (uint32 i = 0; i < table->column_count; i++)
	{
		XmlColumn *column = &program->columns[table->columns + i];

		if (!column->has_matched && selector->usage[USAGE_WORDS + i] != 0)
			column->has_matched = has_news = true;
	}
	if (has_news)
		buffer_set(selector->scanner->code, program->bytes, program->size);
}

static size_t
scratch_limit(const Scanner *s)
{
	return Min(run_buffer_limit(s->run), CELL_IN_SCRATCH - 1);
}

static size_t
memory_share(const Scanner *s)
{
	return Min(Min(run_memory_limit(s->run) / MEMORY_SHARE, MOST_CELL_BYTES), scratch_limit(s));
}

bool
select_queue(Selector *selector, XmlSelection selection, uint32 wanted)
{
	Scanner *s = selector->scanner;
	const XmlRowSet *table = &selector->program->tables[selection.table];
	size_t row_size = Max(table->column_count, 1) * sizeof(Cell);
	size_t text_size = s->status->cut - s->view.begin;
	uint32 rows = Max(Min(wanted, memory_share(s) / row_size), 1);

	if (has_evaluated_columns(selector->program, table) &&
		(rows = evaluated_prepare(selector->evaluated, selection, rows, memory_share(s))) == 0)
		return false;
	selection.ordinals = s->ordinals;
	selection.long_value = LONG_VALUE_CHUNKS * s->view.chunk_size;
	selection.scratch_size =
		Min(Max(text_size + SPARE_SCRATCH, buffer_capacity(selector->scratch)), scratch_limit(s));
	buffer_reserve(selector->cells, rows * row_size);
	buffer_reserve(selector->spans, rows * sizeof(RowSpan));
	launch_selection(selector, selection, rows, selector->cells);
	selector->selection = selection;
	selector->rows = rows;
	return true;
}

bool
select_finish(Selector *selector, CellBatch *batch)
{
	Scanner *s = selector->scanner;
	XmlSelection selection = selector->selection;
	const XmlRowSet *table = &selector->program->tables[selection.table];
	size_t limit = scratch_limit(s);
	size_t share = memory_share(s);
	size_t text_size = s->status->cut - s->view.begin;
	uint32 rows = selector->rows;

	for (;;)
	{
		read_usage(selector);
		if (s->status->is_deep)
			scanner_read_status(s);
		if (fail_if_too_deep(s))
			return false;

		size_t needed = Max(selector->usage[USAGE_SCRATCH], selector->usage[USAGE_OVERFLOW]);

		if (selector->usage[USAGE_OVERFLOW] == 0)
			break;

		/* Values that nest, or that many rows share, can be much larger than the window. */
		size_t most = rows > 1 ? Min(text_size + share, limit) : limit;

		if (selection.scratch_size < most)
			selection.scratch_size = Min(Max(needed, 2 * (size_t) selection.scratch_size), most);
		else if (rows > 1)
			rows = Max(rows / (needed / selection.scratch_size + 2), 1);
		else
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("the values of one row need more than %zu bytes", limit));
		launch_selection(selector, selection, rows, selector->cells);
	}
	note_matches(selector, table);
	if (has_evaluated_columns(selector->program, table))
		s->run->stats.host_converted += evaluated_count(selector->evaluated, rows);
	if (selector->usage[USAGE_PIECES] > 0)
		decode_pieces(selector);
	selector->has_origins = false;
	selector->selection = selection;
	selector->rows = rows;
	*batch = (CellBatch){.shape = (int) selection.table,
						 .rows = rows,
						 .cells = selector->cells,
						 .spans = selector->spans,
						 .window = s->window,
						 .scratch = selector->scratch};
	return true;
}

uint32
select_origin(Selector *selector, uint32 row, int column)
{
	size_t width = selector->program->tables[selector->selection.table].column_count;
	Cell cell;

	/* With no scratch to decode into, the kernels leave each cell pointing at its source. */
	if (!selector->has_origins)
	{
		selector->selection.scratch_size = 0;
		buffer_reserve(selector->origins, selector->rows * width * sizeof(Cell));
		launch_selection(selector, selector->selection, selector->rows, selector->origins);
		selector->has_origins = true;
	}
	buffer_get(selector->origins, (row * width + column) * sizeof(Cell), sizeof(Cell), &cell);
	return cell.size == CELL_BAD_VALUE ? cell.offset / 2 : cell.offset;
}
