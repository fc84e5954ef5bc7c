/* Rows that the kernels could not finish: input functions, bad values and on_error. */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "read/reader_state.h"

/* A bad value, or a bad row if `column` is -1. */
typedef struct BadCell
{
	int column;
	Cell cell;
	Problem
		problem; /* for the parser's own bad cells, it has no message until the parser is asked */
} BadCell;

#define UNEXPLAINED problem_make(0, NULL, NULL)

typedef struct Mender
{
	Reader *reader;
	const Shape *shape;
	ShapeState *state;
	Guard guard;
	Datum *values;
	bool *nulls;
	BadCell *faults;
	size_t bytes_formed;

	uint32 row; /* of the CellBatch */
	int fault_count;
	bool is_changed; /* the kernels' tuple will not do */
} Mender;

typedef enum Verdict
{
	ROW_GOOD,
	ROW_SKIPPED,
	ROW_PUT_OFF /* an error, which has to wait until the rows before it have been taken */
} Verdict;

static const Cell *
row_cells(const Mender *m, uint32 row)
{
	return (Cell *) buffer_host(m->reader->cells.cells) + (size_t) row * m->shape->column_count;
}

static RowSpan
row_span(const Mender *m)
{
	RowSpan span = ((RowSpan *) buffer_host(m->reader->cells.spans))[m->row];

	if (span.begin > span.end || span.end > m->reader->cells.window->end)
		elog(ERROR, "a row lies outside its window");
	return span;
}

static const char *
cell_text(const Mender *m, Cell cell)
{
	const CellBatch *cells = &m->reader->cells;
	DeviceBuffer *buffer = cell.size & CELL_IN_SCRATCH ? cells->scratch : cells->window->buffer;

	if (CELL_LENGTH(cell.size) == 0)
		return "";
	if (buffer == NULL || (size_t) cell.offset + CELL_LENGTH(cell.size) > buffer_capacity(buffer))
		elog(ERROR, "a value lies outside its buffer");
	return (char *) buffer_host(buffer) + cell.offset;
}

/* Brings over the slice's cells and spans, and the part of the scratch that flagged rows use. */
static void
fetch_cells(Mender *m)
{
	const CellBatch *cells = &m->reader->cells;
	const Slice *slice = &m->reader->slice;
	Run *run = m->reader->engine->run;
	size_t row_size = m->shape->column_count * sizeof(Cell);
	size_t low = SIZE_MAX;
	size_t high = 0;

	if (row_size > 0)
		buffer_download(cells->cells, slice->first * row_size, slice->rows * row_size);
	buffer_download(cells->spans, slice->first * sizeof(RowSpan), slice->rows * sizeof(RowSpan));
	run_wait(run);
	if (cells->scratch == NULL)
		return;
	for (uint32 i = 0; i < slice->rows; i++)
	{
		if (!(slice->formed[i].flags & ROW_NEEDS_HOST))
			continue;

		const Cell *cell = row_cells(m, slice->first + i);

		for (int column = 0; column < m->shape->column_count; column++, cell++)
			if (CELL_HAS_TEXT(cell->size) && cell->size > CELL_IN_SCRATCH)
			{
				low = Min(low, cell->offset);
				high = Max(high, (size_t) cell->offset + CELL_LENGTH(cell->size));
			}
	}
	high = Min(high, buffer_capacity(cells->scratch));
	if (low < high)
	{
		buffer_download(cells->scratch, low, high - low);
		run_wait(run);
	}
}

static void
add_fault(Mender *m, int column, Cell cell, Problem problem)
{
	m->faults[m->fault_count++] = (BadCell){column, cell, problem};
}

static bool
is_of_row(const BadCell *fault)
{
	return fault->column < 0 || fault->cell.size == CELL_BAD_ROW;
}

static void
explain(Mender *m, BadCell *fault)
{
	Parser *parser = m->reader->engine->parser;
	uint32 offset = fault->problem.offset;

	if (fault->problem.message != NULL)
		return;
	fault->problem = parser->describe(parser, m->row, fault->column, fault->cell);
	fault->problem.offset = offset;
}

/* Values from outside the row are placed at its start, which is in the window at any batch size. */
static void
locate(Mender *m, BadCell *fault)
{
	Parser *parser = m->reader->engine->parser;
	RowSpan span = row_span(m);

	if (fault->problem.offset != NONE)
		return;
	if (parser->origin != NULL && fault->column >= 0)
		fault->problem.offset = parser->origin(parser, m->row, fault->column);
	if (fault->problem.offset == NONE && fault->cell.size < CELL_IN_SCRATCH)
		fault->problem.offset = fault->cell.offset;
	if (fault->problem.offset < span.begin || fault->problem.offset > span.end)
		fault->problem.offset = span.begin;
}

static int
compare_faults(const void *a, const void *b)
{
	const BadCell *first = a;
	const BadCell *second = b;

	if (first->problem.offset != second->problem.offset)
		return first->problem.offset < second->problem.offset ? -1 : 1;
	return first->column - second->column;
}

static void
sort_faults(Mender *m)
{
	if (m->fault_count < 2)
		return;
	for (int i = 0; i < m->fault_count; i++)
		locate(m, &m->faults[i]);
	qsort(m->faults, m->fault_count, sizeof(BadCell), compare_faults);
}

static void raise_fault(Mender *m, BadCell *fault) __attribute__((noreturn));

static void
raise_fault(Mender *m, BadCell *fault)
{
	Reader *reader = m->reader;

	guard_close(&m->guard);
	explain(m, fault);
	locate(m, fault);

	char *place = psprintf(
		"%s %s", reader->format->name,
		row_text(reader->cells.window, fault->problem.offset, m->state->rows_seen + m->row + 1));

	if (!is_of_row(fault))
		place = psprintf("%s, column %s", place, m->shape->columns[fault->column].name);
	if (CELL_HAS_TEXT(fault->cell.size))
		place = psprintf("%s: \"%s\"", place,
						 clip_value(cell_text(m, fault->cell), CELL_LENGTH(fault->cell.size)));
	if (CELL_HAS_TEXT(fault->cell.size) && fault->problem.hint == NULL &&
		reader->format->hint_at_value != NULL && !m->shape->columns[fault->column].is_string)
		fault->problem.hint = reader->format->hint_at_value(
			reader->format, cell_text(m, fault->cell), CELL_LENGTH(fault->cell.size),
			m->state->rows_seen + m->row == 0);
	if (source_looks_like_path(reader->source))
		fault->problem.hint =
			"The source is read as the data itself. To read a file, use gpu_file().";
	fault->problem.context = place;
	problem_raise(&fault->problem);
}

static bool
is_blank(const char *text, uint32 length)
{
	for (uint32 i = 0; i < length; i++)
		if (text[i] != ' ' && text[i] != '\t' && text[i] != '\n' && text[i] != '\r')
			return false;
	return true;
}

/* Returns false if the value is bad. */
static bool
read_value(Mender *m, int column, Cell cell, const char *text, Problem *problem)
{
	Converter *converter = &m->state->converters[column];
	int attribute = m->shape->columns[column].attnum - 1;

	if (text == NULL && !converter->checks_null)
		return true;
	m->reader->engine->run->stats.host_converted += text != NULL;
	if (!converter_read(converter, &m->guard, text, CELL_LENGTH(cell.size), &m->values[attribute],
						problem))
	{
		if (problem->of_system)
			raise_fault(m, &(BadCell){column, cell, *problem});
		return false;
	}
	m->nulls[attribute] = text == NULL;
	m->is_changed |= text != NULL;
	return true;
}

static void
refuse_size(Mender *m)
{
	m->fault_count = 0;
	add_fault(m, -1, (Cell){0, CELL_NULL},
			  problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "row is larger than 1 GB", NULL));
}

/* Fills in what the kernels left NULL, and lists the faults. One of the whole row stands alone. */
static void
read_values(Mender *m)
{
	const Cell *cells = row_cells(m, m->row);
	size_t text_size = 0;

	for (int i = 0; i < m->shape->column_count; i++)
	{
		if (cells[i].size == CELL_BAD_ROW)
		{
			add_fault(m, i, cells[i], UNEXPLAINED);
			return;
		}
		text_size += CELL_HAS_TEXT(cells[i].size) ? CELL_LENGTH(cells[i].size) : 0;
	}
	if (text_size >= MaxAllocSize)
	{
		refuse_size(m);
		return;
	}
	for (int i = 0; i < m->shape->column_count; i++)
	{
		const Column *column = &m->shape->columns[i];
		Cell cell = cells[i];

		if (!m->nulls[column->attnum - 1] || (cell.size == CELL_MISSING && column->has_default))
			continue;

		const char *text = CELL_HAS_TEXT(cell.size) ? cell_text(m, cell) : NULL;
		Problem problem;

		if (text != NULL && !column->is_string && !m->reader->format->values.is_exact &&
			is_blank(text, CELL_LENGTH(cell.size)))
			text = NULL;
		if (cell.size == CELL_BAD_VALUE)
			add_fault(m, i, cell, UNEXPLAINED);
		else if (!read_value(m, i, cell, text, &problem))
			add_fault(m, i, cell, problem);
	}
	if (m->is_changed && heap_compute_data_size(m->shape->desc, m->values, m->nulls) >
							 MaxAllocSize - HEAPTUPLESIZE - UINT8_MAX)
		refuse_size(m);
}

/* The fault that on_error does not let pass, or NULL. */
static BadCell *
find_fatal(Mender *m)
{
	const ReadOptions *options = &m->reader->options;
	BadCell *first = &m->faults[0];

	if (options->on_error == ON_ERROR_STOP || first->column < 0)
		return first;
	if (options->on_error == ON_ERROR_SET_NULL)
	{
		if (is_of_row(first))
		{
			explain(m, first);
			if (first->problem.hint == NULL)
				first->problem.hint =
					"No NULL mends this row. Set on_error to \"skip\" to drop it.";
			return first;
		}
		for (BadCell *fault = first; fault < first + m->fault_count; fault++)
		{
			if (!read_value(m, fault->column, fault->cell, NULL, &fault->problem))
			{
				fault->problem.detail = "The value is bad, and on_error would set it to NULL.";
				return fault;
			}
		}
	}
	if (m->reader->source_rejects == options->reject_limit)
	{
		guard_close(&m->guard);
		explain(m, first);
		first->problem.detail = psprintf("The last one: %s.", first->problem.message);
		first->problem.message =
			psprintf("more bad rows than reject_limit (%lld)", (long long) options->reject_limit);
		return first;
	}
	return NULL;
}

static void
report_reject(Mender *m, BadCell *fault)
{
	const CellBatch *cells = &m->reader->cells;
	RowSpan span = row_span(m);

	explain(m, fault);

	Reject reject = {
		.shape = cells->shape,
		.where = window_locate(cells->window, span.begin),
		.column = is_of_row(fault) ? NULL : m->shape->columns[fault->column].name,
		.message = fault->problem.message,
		.raw = cells->window->text + span.begin,
		.raw_size = span.end - span.begin,
	};

	m->reader->options.on_reject(m->reader->options.reject_argument, &reject);
}

static Verdict
judge_faults(Mender *m, bool may_raise)
{
	Reader *reader = m->reader;
	bool skips = reader->options.on_error == ON_ERROR_SKIP;

	guard_close(&m->guard);
	sort_faults(m);

	BadCell *fatal = find_fatal(m);

	guard_close(&m->guard);
	if (fatal != NULL && may_raise)
		raise_fault(m, fatal);
	if (fatal != NULL)
		return ROW_PUT_OFF;
	if (reader->options.on_reject != NULL)
		for (int i = 0; i < (skips ? 1 : m->fault_count); i++)
			report_reject(m, &m->faults[i]);
	if (skips && reader->engine->parser->note_skipped != NULL)
		reader->engine->parser->note_skipped(reader->engine->parser, row_span(m));
	reader->source_rejects++;
	m->state->rows_rejected++;
	reader->values_nulled += skips ? 0 : m->fault_count;
	return skips ? ROW_SKIPPED : ROW_GOOD;
}

static void
start_from_constants(Mender *m)
{
	const Shape *shape = m->shape;
	const Cell *cells = row_cells(m, m->row);

	for (int i = 0; i < shape->desc->natts; i++)
	{
		m->nulls[i] = shape->constants == NULL || shape->constants[i].isnull;
		m->values[i] = m->nulls[i] ? 0 : shape->constants[i].value;
	}
	for (int i = 0; i < shape->column_count; i++)
		if (cells[i].size != CELL_MISSING || !shape->columns[i].has_default)
			m->nulls[shape->columns[i].attnum - 1] = true;
}

static bool
lies_in_skipped(const Mender *m)
{
	Parser *parser = m->reader->engine->parser;

	return parser->has_skipped && parser->lies_in_skipped(parser, row_span(m));
}

/* Replaces *tuple, which is the kernels' attempt, if that lacks something. */
static Verdict
mend_row(Mender *m, Output *output, HeapTuple tuple, bool is_formed)
{
	TupleDesc desc = m->shape->desc;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(m->reader->row_context);
	m->fault_count = 0;
	m->is_changed = !is_formed;
	if (is_formed)
		heap_deform_tuple(tuple, desc, m->values, m->nulls);
	else
		start_from_constants(m);
	if (lies_in_skipped(m))
		add_fault(m, 0, (Cell){0, CELL_BAD_ROW},
				  problem_make(ERRCODE_DATA_EXCEPTION, "the row lies inside a row that was skipped",
							   NULL));
	else
		read_values(m);

	Verdict verdict = m->fault_count > 0 ? judge_faults(m, output->batch.rows == 0) : ROW_GOOD;

	if (verdict == ROW_GOOD && m->is_changed)
	{
		MemoryContextSwitchTo(output->context);
		*tuple = *heap_form_tuple(desc, m->values, m->nulls);
		MemoryContextSwitchTo(m->reader->row_context);
		memset(&tuple->t_data->t_choice, 0, sizeof(tuple->t_data->t_choice));
		m->bytes_formed += tuple->t_len;
	}
	return verdict;
}

static void
mender_init(Mender *m, Reader *reader, Output *output)
{
	const Shape *shape = &reader->shapes[reader->cells.shape];

	*m = (Mender){.reader = reader, .shape = shape, .state = &reader->states[reader->cells.shape]};
	MemoryContextSwitchTo(reader->context);
	if (reader->row_context == NULL)
		reader->row_context =
			AllocSetContextCreate(reader->context, "gpuxml row", ALLOCSET_DEFAULT_SIZES);
	if (output->context == NULL)
		output->context = AllocSetContextCreate(reader->engine->run->context, "gpuxml tuples",
												ALLOCSET_DEFAULT_SIZES);
	if (m->state->converters == NULL)
	{
		m->state->converters = palloc(shape->column_count * sizeof(Converter));
		for (int i = 0; i < shape->column_count; i++)
			converter_init(&m->state->converters[i], shape, i, &reader->format->values);
	}
	MemoryContextSwitchTo(output->context);
	MemoryContextReset(output->context);
	m->values = palloc(shape->desc->natts * sizeof(Datum));
	m->nulls = palloc(shape->desc->natts * sizeof(bool));
	m->faults = palloc((shape->column_count + 1) * sizeof(BadCell));
}

void
mend_rows(Reader *reader, Output *output, uint32 wanted)
{
	MemoryContext caller = CurrentMemoryContext;
	const Slice *slice = &reader->slice;
	size_t budget = former_budget(reader->engine->former);
	TupleBatch *batch = &output->batch;
	uint32 first = reader->next_row;
	Mender m;

	mender_init(&m, reader, output);
	if (!reader->has_cells_on_host)
		fetch_cells(&m);
	reader->has_cells_on_host = true;

	MemoryContextSwitchTo(reader->row_context);
	for (m.row = first;
		 m.row < slice->first + slice->rows && batch->rows < wanted && m.bytes_formed < budget;
		 m.row++)
	{
		FormedRow formed = slice->formed[m.row - slice->first];
		HeapTupleData tuple = {.t_len = formed.length,
							   .t_data = (HeapTupleHeader) (slice->tuples + formed.offset)};

		if (formed.flags & (ROW_NEEDS_HOST | ROW_UNFORMED) || lies_in_skipped(&m))
		{
			Verdict verdict = mend_row(&m, output, &tuple, !(formed.flags & ROW_UNFORMED));

			if (verdict == ROW_PUT_OFF)
				break;
			if (verdict == ROW_SKIPPED)
				continue;
		}
		if (batch->missing != NULL)
		{
			size_t columns = m.shape->column_count;

			memmove(batch->missing + batch->rows * columns,
					batch->missing + (m.row - first) * columns, columns);
		}
		if (batch->tags != NULL)
			batch->tags[batch->rows] = batch->tags[m.row - first];
		output->picks[batch->rows] = m.row - first;
		output_add(output, tuple.t_data, tuple.t_len);
	}
	guard_close(&m.guard);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reader->row_context);
	output->has_picks = true;
	reader->next_row = m.row;
}
