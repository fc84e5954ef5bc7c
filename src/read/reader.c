/*
 * Heap tuples from a source.
 *
 *   Parser ──► CellBatch ──► TupleBuilder ──► Slice ──► finish_rows(), if need be ──► TupleBatch
 *                                 ▲             │
 *                                 └── Settler ◄─┘  if a document's dates or numbers need a style
 *
 * A CellBatch gives one or more slices, and a slice one or more TupleBatches.
 *
 * Up to the slice, the work is a series of steps that each queue kernels and return. reader_next()
 * takes them one after another; reader_read_ahead() takes only those that the device is ready for,
 * which is how the next slice is made while the caller stores the last.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "device/rest.h"
#include "read/reader_state.h"

/* What converting and forming add to a parser's cost on the host. */
#define FORMING_MS_PER_BYTE 1e-6

/* Under `limit`, slices stay large enough to get past many bad rows quickly. */
#define MIN_LIMITED_SLICE 1024

void
read_options_read(ReadOptions *into, Options *options)
{
	static const char *const choices[] = {"stop", "skip", "set_null", NULL};

	memset(into, 0, sizeof(ReadOptions));
	into->on_error = option_choice(options, "on_error", choices, ON_ERROR_STOP);
	into->reject_limit = option_int(options, "reject_limit", -1, 0, PG_INT64_MAX);
	into->limit = option_int(options, "limit", -1, 0, PG_INT64_MAX);
	if (into->reject_limit >= 0 && into->on_error == ON_ERROR_STOP)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"reject_limit\" needs on_error \"skip\" or \"set_null\""));
}

Reader *
reader_create(Format *format, const Shape *shapes, int shape_count, const ReadOptions *options)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml reader", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Reader *reader = palloc0(sizeof(Reader));

	reader->context = context;
	reader->format = format;
	reader->shapes = (TypedShapes){shapes, palloc(shape_count * sizeof(ColumnType *)), shape_count};
	reader->states = palloc0(shape_count * sizeof(ShapeState));
	reader->options = *options;
	for (int i = 0; i < shape_count; i++)
	{
		reader->shapes.types[i] = column_types(&shapes[i], &format->values);
		reader->states[i].verifier = verifier_create(context, shapes[i].desc);
	}
	reader->settler = settler_create(format, &reader->shapes);
	MemoryContextSwitchTo(caller);
	return reader;
}

static Engine *
engine_on(Reader *reader, Device *device)
{
	Engine *engine = &reader->engines[device != device_host()];

	if (!run_resume(&engine->run, device, reader->context))
		return engine;

	Run *run = engine->run;
	MemoryContext caller = MemoryContextSwitchTo(run->context);

	engine->input = input_create(run, &reader->format->input);
	engine->parser = reader->format->open(reader->format, run);
	engine->builder = builder_create(run, reader->options.tag_rows, reader->options.tag_argument);
	engine->layouts = palloc(reader->shapes.count * sizeof(Layout *));
	engine->cleaners = palloc(reader->shapes.count * sizeof(Cleaner *));
	for (int i = 0; i < reader->shapes.count; i++)
	{
		const Shape *shape = &reader->shapes.shapes[i];
		const ColumnType *types = reader->shapes.types[i];
		const ValueOptions *options = &reader->format->values;

		engine->layouts[i] = layout_create(run, shape, types, options, reader->options.compress);
		engine->cleaners[i] = cleaner_create(run, types, shape->column_count, options);
	}
	engine->output = (Output){0};
	MemoryContextSwitchTo(caller);
	return engine;
}

void
reader_start(Reader *reader, Source *source)
{
	const Format *format = reader->format;
	double host_ms =
		source_text_estimate(source) * (format->host_ms_per_byte + FORMING_MS_PER_BYTE);

	reader_stop(reader);
	reader->engine = engine_on(reader, device_choose(format->program, host_ms));
	for (int i = 0; i < reader->shapes.count; i++)
		reader->states[i].rows_seen = reader->states[i].rows_given = 0;
	reader->source = source;
	reader->source_rejects = 0;
	reader->stage = reader->options.limit == 0 ? READ_AT_END : READ_PARSING;
	reader->wants_window = false;
	reader->engine->parser->problem.message = NULL;
	reader->cells = (CellBatch){0};
	reader->slice = (Slice){0};
	reader->next_row = 0;
	settler_start(reader->settler);
	builder_set_filter(reader->engine->builder, NULL);
	input_start(reader->engine->input, source);
	reader->engine->parser->start(reader->engine->parser, reader->engine->input, source);
}

/* `limit` counts the rows of the source, so it has to see them all. */
void
reader_set_filter(Reader *reader, const StringInfoData *program)
{
	Assert(reader->shapes.count == 1 && !OidIsValid(reader->shapes.shapes[0].relid));
	if (reader->options.limit < 0)
		builder_set_filter(reader->engine->builder, program);
}

void
reader_begin_small(Reader *reader)
{
	input_begin_small(reader->engine->input);
}

/* How many more rows of a shape `limit` allows. */
static uint32
rows_wanted(const Reader *reader, int shape)
{
	int64 limit = reader->options.limit;

	return limit < 0 ? NONE : (uint32) Min(limit - reader->states[shape].rows_given, NONE);
}

static bool
wants_any_rows(const Reader *reader)
{
	for (int i = 0; i < reader->shapes.count; i++)
		if (rows_wanted(reader, i) > 0)
			return true;
	return false;
}

static HostCells
cells_on_host(const Reader *reader, uint32 first, uint32 rows)
{
	return (HostCells){.run = reader->engine->run,
					   .batch = &reader->cells,
					   .columns = reader->shapes.shapes[reader->cells.shape].column_count,
					   .first = first,
					   .rows = rows};
}

static void
raise_doubt(const Reader *reader)
{
	if (settler_doubt(reader->settler) != NULL)
		problem_raise(settler_doubt(reader->settler));
}

static void
raise_final_problem(const Reader *reader)
{
	if (reader->engine->parser->problem.message != NULL)
		problem_raise(&reader->engine->parser->problem);
	raise_doubt(reader);
}

static void
seek_clues(Reader *reader)
{
	HostCells cells = cells_on_host(reader, 0, reader->cells.rows);

	settler_seek_clues(reader->settler, &cells);
}

void
reader_confirm(Reader *reader)
{
	Parser *parser = reader->engine->parser;
	bool has_presumed = parser->has_presumed;
	ParseStep step = reader->stage == READ_AT_END ? STEP_END : STEP_QUEUED;

	if (reader->stage != READ_PARSING && reader->stage != READ_AT_END)
		seek_clues(reader);
	reader->stage = READ_AT_END;
	while (step != STEP_END && (has_presumed || settler_awaits_clues(reader->settler)))
	{
		CHECK_FOR_INTERRUPTS();
		step = parser->step(parser, &reader->cells);
		has_presumed &= parser->has_presumed;
		if (step == STEP_CELLS && settler_awaits_clues(reader->settler))
		{
			cleaner_queue(reader->engine->cleaners[reader->cells.shape], &reader->cells);
			seek_clues(reader);
		}
	}
	if (has_presumed)
		raise_final_problem(reader);

	/* A fault that lies beyond the rows that were wanted is none of the caller's concern. */
	parser->problem.message = NULL;
	raise_doubt(reader);
}

/* Leaves the current CellBatch, and the rows of it that `limit` does not allow. */
static ReadStage
leave_cells(Reader *reader)
{
	reader->states[reader->cells.shape].rows_seen += reader->cells.rows;
	return wants_any_rows(reader) ? READ_PARSING : READ_AT_LIMIT;
}

/* Forms the current CellBatch from its next row on. */
static ReadStage
start_forming(Reader *reader)
{
	Layout *layout = reader->engine->layouts[reader->cells.shape];

	settler_apply(reader->settler, &reader->cells, layout);
	builder_start(reader->engine->builder, layout, &reader->cells, reader->next_row);
	return READ_MEASURING;
}

static ReadStage
parse(Reader *reader)
{
	Engine *engine = reader->engine;
	CellBatch *cells = &reader->cells;

	reader->windows_opened += reader->wants_window;

	ParseStep step = engine->parser->step(engine->parser, cells);

	reader->wants_window = step == STEP_NEXT_WINDOW;
	if (step != STEP_CELLS)
		return step == STEP_END ? READ_AT_END : READ_PARSING;
	if (rows_wanted(reader, cells->shape) == 0)
		return leave_cells(reader);
	cleaner_queue(engine->cleaners[cells->shape], cells);
	reader->next_row = 0;
	return start_forming(reader);
}

/* Keeps the slice, unless it shows that it has to be formed in another way. */
static ReadStage
take_slice(Reader *reader)
{
	Engine *engine = reader->engine;
	Slice *slice = &reader->slice;
	HostCells *cells = &reader->host_cells;

	*slice = builder_take_slice(engine->builder);
	*cells = cells_on_host(reader, slice->first, slice->rows);
	cells->formed = slice->is_filtered ? NULL : slice->formed;

	bool has_changed =
		settler_survey(reader->settler, engine->input, engine->parser, cells, slice->flags);

	if (slice->flags & ROW_OTHER_DATE)
		has_changed |= layout_use_other_dates(engine->layouts[reader->cells.shape]);
	if (has_changed)
		return start_forming(reader);
	settler_accept(reader->settler, cells);
	return READ_HAS_SLICE;
}

/* Takes the next step towards a slice. */
static void
advance(Reader *reader)
{
	TupleBuilder *builder = reader->engine->builder;

	CHECK_FOR_INTERRUPTS();
	switch (reader->stage)
	{
		case READ_PARSING:
			reader->stage = parse(reader);
			break;
		case READ_MEASURING:
			builder_queue_slice(builder, reader->next_row,
								Max(rows_wanted(reader, reader->cells.shape), MIN_LIMITED_SLICE),
								settler_wanted_clues(reader->settler, reader->cells.window));
			reader->stage = READ_FORMING;
			break;
		case READ_FORMING:
			reader->stage = take_slice(reader);
			break;
		default:
			Assert(false);
	}
}

/*
 * The caller's batch locates its rows in its window, and the input keeps just one window before the
 * current one. A fault in the source has to wait too, since the caller may yet find an earlier one.
 */
static bool
may_read_ahead(const Reader *reader)
{
	if (reader->stage >= READ_HAS_SLICE)
		return false;
	return !reader->wants_window ||
		   (reader->windows_opened == 0 && !input_is_at_fault(reader->engine->input));
}

void
reader_read_ahead(Reader *reader)
{
	while (may_read_ahead(reader) && run_is_idle(reader->engine->run))
		advance(reader);
}

static void
output_reserve(Output *output, MemoryContext context, uint32 rows)
{
	TupleBatch *batch = &output->batch;

	if (rows <= output->capacity)
		return;
	if (batch->tuples != NULL)
		pfree(batch->tuples);
	output->capacity = rows + rows / 4;
	batch->tuples = MemoryContextAllocHuge(
		context, output->capacity * (sizeof(HeapTupleHeader) + 2 * sizeof(uint32)));
	batch->lengths = (uint32 *) (batch->tuples + output->capacity);
	output->picks = batch->lengths + output->capacity;
}

/* Takes rows that the kernels finished. */
static void
take_formed(TupleBatch *batch, char *base, const FormedRow *formed, uint32 rows)
{
	HeapTupleHeader *tuples = batch->tuples;
	uint32 *lengths = batch->lengths;

	for (uint32 i = 0; i < rows; i++)
	{
		FormedRow row = formed[i];

		tuples[i] = (HeapTupleHeader) (base + row.offset);
		lengths[i] = row.length;
	}
	batch->rows = rows;
}

/* Moves on in the current slice. The output stays empty if all the rows are skipped. */
static void
take_rows(Reader *reader, Output *output)
{
	const Slice *slice = &reader->slice;
	int shape = reader->cells.shape;
	uint32 taken = reader->next_row - slice->first;
	uint32 wanted = Min(slice->rows - taken, rows_wanted(reader, shape));
	TupleBatch *batch = &output->batch;

	output_reserve(output, reader->engine->run->context, wanted);
	output->window = reader->cells.window;
	output->formed = slice->formed + taken;
	output->first_row_number = reader->states[shape].rows_seen + reader->next_row + 1;
	output->has_picks = false;
	batch->shape = shape;
	batch->verifier = reader->states[shape].verifier;
	batch->tags = slice->tags != NULL ? slice->tags + taken : NULL;
	batch->missing = slice->missing;
	if (batch->missing != NULL)
		batch->missing += (size_t) taken * reader->shapes.shapes[shape].column_count;
	if ((slice->flags & ROW_NEEDS_HOST) || reader->engine->parser->has_skipped)
		finish_rows(reader, output, wanted);
	else
	{
		take_formed(batch, slice->tuples, output->formed, wanted - slice->dropped);
		reader->rows_dropped += slice->dropped;
		reader->next_row += wanted;
	}
	settler_account(reader->settler, &reader->host_cells, slice->flags, slice->first + taken,
					reader->next_row, reader->states[shape].rows_seen);
	reader->states[shape].rows_given += batch->rows;
	reader->engine->run->stats.rows += batch->rows;
	if (reader->next_row == reader->cells.rows || rows_wanted(reader, shape) == 0)
		reader->stage = leave_cells(reader);
	else if (reader->next_row == slice->first + slice->rows)
		reader->stage = READ_MEASURING;
}

TupleBatch *
reader_next(Reader *reader)
{
	Output *output = &reader->engine->output;

	output->batch.rows = 0;
	while (output->batch.rows == 0)
	{
		while (reader->stage < READ_HAS_SLICE)
			advance(reader);
		if (reader->stage == READ_AT_LIMIT)
			reader_confirm(reader);
		if (reader->stage != READ_HAS_SLICE)
		{
			raise_final_problem(reader);
			return NULL;
		}
		take_rows(reader, output);
	}
	builder_keep(reader->engine->builder);
	reader->windows_opened = 0;
	return &output->batch;
}

void
reader_stop(Reader *reader)
{
	if (reader->source == NULL)
		return;
	reader->source = NULL;
	reader->engine->run->stats.is_partial = reader->stage != READ_AT_END;
	reader->stage = READ_AT_END;
	input_stop(reader->engine->input);
	run_publish(reader->engine->run);
	run_rest(&reader->engine->run);
	reader->engine = NULL;
}

static void
report_bad_rows(const Reader *reader)
{
	long long rows = 0;
	long long values = reader->values_nulled;

	for (int i = 0; i < reader->shapes.count; i++)
		rows += reader->states[i].rows_rejected;
	if (values > 0)
		ereport(NOTICE, errmsg_plural("%lld bad value was set to NULL",
									  "%lld bad values were set to NULL", values, values));
	else if (rows > 0)
		ereport(NOTICE, errmsg_plural("%lld bad row was skipped", "%lld bad rows were skipped",
									  rows, rows));
}

void
reader_end(Reader *reader)
{
	reader_stop(reader);
	report_bad_rows(reader);
	if (reader->format->finish != NULL)
		reader->format->finish(reader->format);
	for (size_t i = 0; i < lengthof(reader->engines); i++)
		if (reader->engines[i].run != NULL)
			run_end(reader->engines[i].run);
	MemoryContextDelete(reader->context);
}

Run *
reader_run(Reader *reader)
{
	return reader->engine != NULL ? reader->engine->run : NULL;
}

int64
reader_progress(const Reader *reader)
{
	return reader->engine != NULL ? input_progress(reader->engine->input) : 0;
}

int64
reader_dropped(const Reader *reader)
{
	return reader->rows_dropped;
}

int64
reader_rejected(const Reader *reader, int shape)
{
	return reader->states[shape].rows_rejected;
}

char *
row_text(Window *window, uint32 offset, int64 row_number)
{
	Location where = window_locate(window, Max(Min(offset, window->end), window->parts[0].begin));

	return psprintf("%s, row %lld", location_text(&where), (long long) row_number);
}

char *
reader_row_text(Reader *reader, uint32 row)
{
	const Output *output = &reader->engine->output;
	uint32 pick = output->has_picks ? output->picks[row] : row;

	return row_text(output->window, output->formed[pick].begin, output->first_row_number + pick);
}
