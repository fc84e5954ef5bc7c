/* The fallback for rows that the kernels could not finish: input functions, bad values and
 * on_error. */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "read/reader_state.h"
#include "row/hints.h"

/* A bad value, or a bad row if `column` is -1. */
typedef struct BadCell
{
	int column;
	Cell cell;
	Problem problem;  /* one that the parser found has no message until the parser is asked */
	bool contradicts; /* it is spelled in another style than its document, so on_error does not
						 apply */
} BadCell;

#define UNEXPLAINED problem_make(0, NULL, NULL)

typedef struct Fallback
{
	Reader *reader;
	const Shape *shape;
	ShapeState *state;
	HostCells *cells;
	ErrorGuard guard;
	NewValue *values;
	BadCell *faults;
	size_t bytes_formed;

	uint32 row; /* of the CellBatch */
	int fault_count;
	int value_count;
} Fallback;

typedef enum Verdict
{
	ROW_GOOD,
	ROW_SKIPPED,
	ROW_PUT_OFF /* an error, which has to wait until the rows before it have been taken */
} Verdict;

static bool
is_of_row(const BadCell *fault)
{
	return fault->column < 0 || fault->cell.size == CELL_BAD_ROW;
}

static void
explain(Fallback *f, BadCell *fault)
{
	Parser *parser = f->reader->engine->parser;
	uint32 offset = fault->problem.offset;

	if (fault->problem.message != NULL)
		return;
	fault->problem = parser->describe(parser, f->row, fault->column, fault->cell);
	fault->problem.offset = offset;
}

/* Values from outside the row are placed at its start, which is in the window at any batch size. */
static void
locate(Fallback *f, BadCell *fault)
{
	Parser *parser = f->reader->engine->parser;
	RowSpan span = row_span(f->cells, f->row);

	if (fault->problem.offset != NONE)
		return;
	if (parser->origin != NULL && fault->column >= 0)
		fault->problem.offset = parser->origin(parser, f->row, fault->column);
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
sort_faults(Fallback *f)
{
	if (f->fault_count < 2)
		return;
	for (int i = 0; i < f->fault_count; i++)
		locate(f, &f->faults[i]);
	qsort(f->faults, f->fault_count, sizeof(BadCell), compare_faults);
}

static void raise_fault(Fallback *f, BadCell *fault) __attribute__((noreturn));

static void
raise_fault(Fallback *f, BadCell *fault)
{
	Reader *reader = f->reader;

	guard_close(&f->guard);
	explain(f, fault);
	locate(f, fault);

	char *place = psprintf(
		"%s %s", reader->format->name,
		row_text(reader->cells.window, fault->problem.offset, f->state->rows_seen + f->row + 1));

	if (!is_of_row(fault))
		place = psprintf("%s, column %s", place, f->shape->columns[fault->column].name);
	if (CELL_HAS_TEXT(fault->cell.size))
		place =
			psprintf("%s: \"%s\"", place,
					 clip_value(cell_text(f->cells, fault->cell), CELL_LENGTH(fault->cell.size)));
	if (CELL_HAS_TEXT(fault->cell.size) && fault->problem.hint == NULL &&
		reader->format->hint_at_value != NULL && !f->shape->columns[fault->column].is_string)
		fault->problem.hint = reader->format->hint_at_value(
			reader->format, cell_text(f->cells, fault->cell), CELL_LENGTH(fault->cell.size),
			f->state->rows_seen + f->row == 0);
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

static bool
takes_default(const Column *column, Cell cell)
{
	return cell.size == CELL_MISSING && (column->has_default || column->is_watched);
}

static ColumnStyle
style_of(const Fallback *f, int column)
{
	return settler_style(f->reader->settler, f->cells->batch,
						 f->cells->formed[f->row - f->cells->first].begin, column);
}

/* Converts a cell's text, or a NULL in its place. Returns false if the value is bad. */
static bool
read_value(Fallback *f, int column, Cell cell, const char *text, Problem *problem)
{
	Converter *converter = &f->state->converters[column];
	NewValue *added = &f->values[f->value_count];

	if (text == NULL && !converter->checks_null)
		return true;
	f->reader->engine->run->stats.host_converted += text != NULL;
	if (!converter_read(converter, &f->guard, style_of(f, column), text, CELL_LENGTH(cell.size),
						&added->value, problem))
	{
		if (problem->of_system)
			raise_fault(f, &(BadCell){column, cell, *problem, false});
		return false;
	}
	added->attribute = f->shape->columns[column].attnum - 1;
	f->value_count += text != NULL;
	return true;
}

static void
read_cell(Fallback *f, int column, Cell cell)
{
	const ColumnType *type = f->state->converters[column].type;
	const ValueOptions *options = &f->reader->format->values;
	const char *text = CELL_HAS_TEXT(cell.size) ? cell_text(f->cells, cell) : NULL;
	uint32 length = CELL_LENGTH(cell.size);
	Problem problem = UNEXPLAINED;

	if (text != NULL && !type->column->is_string && !options->is_exact && is_blank(text, length))
		text = NULL;
	if (cell.size != CELL_BAD_VALUE && read_value(f, column, cell, text, &problem))
		return;

	bool contradicts =
		text != NULL && explain_refusal(&problem, type, options, style_of(f, column), text, length);

	f->faults[f->fault_count++] = (BadCell){column, cell, problem, contradicts};
}

static void
refuse_row(Fallback *f, int column, Cell cell, Problem problem)
{
	f->faults[0] = (BadCell){column, cell, problem, false};
	f->fault_count = 1;
}

static void
refuse_size(Fallback *f)
{
	refuse_row(f, -1, (Cell){0, CELL_NULL},
			   problem_make(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "row is larger than 1 GB", NULL));
}

/* Converts what the kernels left NULL, and lists the faults. One of the whole row stands alone. */
static void
read_values(Fallback *f, const HeapTupleData *tuple)
{
	const Cell *cells = row_cells(f->cells, f->row);
	size_t text_size = 0;

	for (int i = 0; i < f->shape->column_count; i++)
	{
		if (cells[i].size == CELL_BAD_ROW)
		{
			refuse_row(f, i, cells[i], UNEXPLAINED);
			return;
		}
		text_size += CELL_HAS_TEXT(cells[i].size) ? CELL_LENGTH(cells[i].size) : 0;
	}
	if (text_size >= MaxAllocSize)
	{
		refuse_size(f);
		return;
	}
	for (int i = 0; i < f->shape->column_count; i++)
	{
		const Column *column = &f->shape->columns[i];

		if (tuple_lacks(tuple, column->attnum - 1) && !column->is_unused &&
			!takes_default(column, cells[i]))
			read_cell(f, i, cells[i]);
	}
}

/* The fault that on_error does not let pass, or NULL. */
static BadCell *
find_fatal(Fallback *f)
{
	const ReadOptions *options = &f->reader->options;
	BadCell *first = &f->faults[0];

	if (options->on_error == ON_ERROR_STOP || first->column < 0)
		return first;
	for (BadCell *fault = first; fault < first + f->fault_count; fault++)
		if (fault->contradicts)
			return fault;
	if (options->on_error == ON_ERROR_SET_NULL)
	{
		if (is_of_row(first))
		{
			explain(f, first);
			if (first->problem.hint == NULL)
				first->problem.hint =
					"No NULL mends this row. Set on_error to \"skip\" to drop it.";
			return first;
		}
		for (BadCell *fault = first; fault < first + f->fault_count; fault++)
		{
			if (!read_value(f, fault->column, fault->cell, NULL, &fault->problem))
			{
				fault->problem.detail = "The value is bad, and on_error would set it to NULL.";
				return fault;
			}
		}
	}
	if (f->reader->source_rejects == options->reject_limit)
	{
		guard_close(&f->guard);
		explain(f, first);
		first->problem.detail = psprintf("The last one: %s.", first->problem.message);
		first->problem.message =
			psprintf("more bad rows than reject_limit (%lld)", (long long) options->reject_limit);
		return first;
	}
	return NULL;
}

static void
report_reject(Fallback *f, BadCell *fault)
{
	const CellBatch *cells = &f->reader->cells;
	RowSpan span = row_span(f->cells, f->row);

	explain(f, fault);

	Reject reject = {
		.shape = cells->shape,
		.where = window_locate(cells->window, span.begin),
		.column = is_of_row(fault) ? NULL : f->shape->columns[fault->column].name,
		.message = fault->problem.message,
		.raw = cells->window->text + span.begin,
		.raw_size = span.end - span.begin,
	};

	f->reader->options.on_reject(f->reader->options.reject_argument, &reject);
}

static Verdict
judge_faults(Fallback *f, bool may_raise)
{
	Reader *reader = f->reader;
	bool skips = reader->options.on_error == ON_ERROR_SKIP;

	guard_close(&f->guard);
	sort_faults(f);

	BadCell *fatal = find_fatal(f);

	guard_close(&f->guard);
	if (fatal != NULL && may_raise)
		raise_fault(f, fatal);
	if (fatal != NULL)
		return ROW_PUT_OFF;
	if (reader->options.on_reject != NULL)
		for (int i = 0; i < (skips ? 1 : f->fault_count); i++)
			report_reject(f, &f->faults[i]);
	if (skips && reader->engine->parser->note_skipped != NULL)
		reader->engine->parser->note_skipped(reader->engine->parser, row_span(f->cells, f->row));
	reader->source_rejects++;
	f->state->rows_rejected++;
	reader->values_nulled += skips ? 0 : f->fault_count;
	return skips ? ROW_SKIPPED : ROW_GOOD;
}

/* For a row that was too large for the kernels to write anything of. */
static void
add_constants(Fallback *f)
{
	const Shape *shape = f->shape;
	const Cell *cells = row_cells(f->cells, f->row);
	bool *is_given = palloc0(shape->desc->natts * sizeof(bool));

	for (int i = 0; i < shape->column_count; i++)
		is_given[shape->columns[i].attnum - 1] = !takes_default(&shape->columns[i], cells[i]);
	for (int i = 0; i < shape->desc->natts; i++)
		if (!is_given[i] && !shape->constants[i].isnull)
			f->values[f->value_count++] = (NewValue){i, shape->constants[i].value};
}

static bool
lies_in_skipped(const Fallback *f)
{
	Parser *parser = f->reader->engine->parser;

	return parser->has_skipped && parser->lies_in_skipped(parser, row_span(f->cells, f->row));
}

/* Replaces *tuple, which is the kernels' attempt, if that lacks something. */
static Verdict
finish_row(Fallback *f, Output *output, HeapTuple tuple, bool is_formed)
{
	const Splicer *splicer = f->state->splicer;

	CHECK_FOR_INTERRUPTS();
	MemoryContextReset(f->reader->row_context);
	f->fault_count = f->value_count = 0;
	if (!is_formed)
		splicer_null_tuple(splicer, tuple, output->context);
	if (!is_formed && f->shape->constants != NULL)
		add_constants(f);
	if (lies_in_skipped(f))
		refuse_row(f, 0, (Cell){0, CELL_BAD_ROW},
				   problem_make(ERRCODE_DATA_EXCEPTION,
								"the row lies inside a row that was skipped", NULL));
	else
		read_values(f, tuple);

	bool is_kept = f->fault_count == 0 || f->reader->options.on_error == ON_ERROR_SET_NULL;

	if (is_kept && f->value_count > 0)
	{
		if (tuple_splice(splicer, tuple, f->values, f->value_count, output->context))
			f->bytes_formed += tuple->t_len;
		else
			refuse_size(f);
	}
	return f->fault_count > 0 ? judge_faults(f, output->batch.rows == 0) : ROW_GOOD;
}

static void
fallback_init(Fallback *f, Reader *reader, Output *output)
{
	const Shape *shape = &reader->shapes.shapes[reader->cells.shape];

	*f = (Fallback){.reader = reader,
					.shape = shape,
					.cells = &reader->host_cells,
					.state = &reader->states[reader->cells.shape]};
	MemoryContextSwitchTo(reader->context);
	if (reader->row_context == NULL)
		reader->row_context =
			AllocSetContextCreate(reader->context, "gpuxml row", ALLOCSET_DEFAULT_SIZES);
	if (output->context == NULL)
		output->context = AllocSetContextCreate(reader->engine->run->context, "gpuxml tuples",
												ALLOCSET_DEFAULT_SIZES);
	if (f->state->converters == NULL)
	{
		f->state->converters = palloc(shape->column_count * sizeof(Converter));
		for (int i = 0; i < shape->column_count; i++)
			converter_init(&f->state->converters[i], shape,
						   &reader->shapes.types[reader->cells.shape][i], &reader->format->values);
		f->state->splicer = splicer_create(shape->desc);
	}
	MemoryContextSwitchTo(output->context);
	MemoryContextReset(output->context);
	f->values = palloc((shape->desc->natts + 1) * sizeof(NewValue));
	f->faults = palloc((shape->column_count + 1) * sizeof(BadCell));
}

static void
finish_each_row(Fallback *f, Output *output, uint32 wanted)
{
	const Slice *slice = &f->reader->slice;
	size_t budget = builder_budget(f->reader->engine->builder);
	TupleBatch *batch = &output->batch;
	uint32 first = f->reader->next_row;

	for (f->row = first;
		 f->row < slice->first + slice->rows && batch->rows < wanted && f->bytes_formed < budget;
		 f->row++)
	{
		FormedRow formed = slice->formed[f->row - slice->first];
		HeapTupleData tuple = {.t_len = formed.length,
							   .t_data = (HeapTupleHeader) (slice->tuples + formed.offset)};

		if ((formed.flags & (ROW_NEEDS_HOST | ROW_UNFORMED)) || lies_in_skipped(f))
		{
			Verdict verdict = finish_row(f, output, &tuple, !(formed.flags & ROW_UNFORMED));

			if (verdict == ROW_PUT_OFF)
				break;
			if (verdict == ROW_SKIPPED)
				continue;
		}
		if (batch->missing != NULL)
		{
			size_t columns = f->shape->column_count;

			memmove(batch->missing + batch->rows * columns,
					batch->missing + (f->row - first) * columns, columns);
		}
		if (batch->tags != NULL)
			batch->tags[batch->rows] = batch->tags[f->row - first];
		output->picks[batch->rows] = f->row - first;
		output_add(output, tuple.t_data, tuple.t_len);
	}
	f->reader->next_row = f->row;
}

void
finish_rows(Reader *reader, Output *output, uint32 wanted)
{
	MemoryContext caller = CurrentMemoryContext;
	Fallback f;

	fallback_init(&f, reader, output);
	MemoryContextSwitchTo(reader->row_context);
	PG_TRY();
	{
		finish_each_row(&f, output, wanted);
	}
	PG_CATCH();
	{
		guard_rethrow(&f.guard, caller);
	}
	PG_END_TRY();
	guard_close(&f.guard);
	MemoryContextSwitchTo(caller);
	MemoryContextReset(reader->row_context);
	output->has_picks = true;
}
