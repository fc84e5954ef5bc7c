/* Surveys TSV or CSV: the parser makes a cell of each field, and a kernel sums those up. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "format/delimited/survey.h"
#include "format/format.h"

/* What the summing up adds to the parser's cost on the host. */
#define TYPING_MS_PER_BYTE 1e-6

typedef struct FieldSurveyor
{
	DelimitedSurvey result;
	MemoryContext context; /* of the result */
	Format *format;
	Parser *parser;
	ValueSurveyor *values;
	uint32 width;
	int64 room; /* bytes of the sample */
	bool passes_bad_rows;

} FieldSurveyor;

static Shape *
shape_of_texts(uint32 width)
{
	Shape *shape = palloc0(sizeof(Shape));

	shape->column_count = (int) width;
	shape->columns = palloc(width * sizeof(Column));
	for (int i = 0; i < shape->column_count; i++)
		shape->columns[i] = (Column){.name = psprintf("field %d", i + 1),
									 .attnum = i + 1,
									 .type = TEXTOID,
									 .is_string = true};
	return shape;
}

static RowSpan
span_of(const CellBatch *batch, uint32 row)
{
	RowSpan span;

	buffer_get(batch->spans, row * sizeof(RowSpan), sizeof(RowSpan), &span);
	return span;
}

/* How many rows of a batch begin within the sample. */
static uint32
take_sampled_rows(FieldSurveyor *s, const CellBatch *batch)
{
	if (s->room == WHOLE_SOURCE)
		return batch->rows;

	uint32 begin = span_of(batch, 0).begin;
	uint32 rows = 0;

	for (uint32 high = batch->rows; rows < high;)
	{
		uint32 middle = rows + (high - rows) / 2;

		if (span_of(batch, middle).begin - begin < s->room)
			rows = middle + 1;
		else
			high = middle;
	}
	s->room -= span_of(batch, batch->rows - 1).end - begin;
	s->result.is_whole = rows == batch->rows;
	return rows;
}

static void
stop_at_bad_cell(FieldSurveyor *s, const CellBatch *batch, uint32 index)
{
	uint32 row = index / s->width;
	RowSpan span = span_of(batch, row);
	char delimiter = s->parser->delimiter_at(s->parser, span.begin);
	Location where = window_locate(batch->window, span.begin);
	Cell cell;

	buffer_get(batch->cells, (size_t) index * sizeof(Cell), sizeof(Cell), &cell);
	s->result.bad_width = 1;
	for (uint32 at = span.begin; at < span.end; at++)
		s->result.bad_width += batch->window->text[at] == delimiter;
	s->result.problem = s->parser->describe(s->parser, row, (int) (index % s->width), cell);
	s->result.problem.context = psprintf("%s %s", s->format->name, location_text(&where));
}

static char *
example_in(const CellBatch *batch, Cell cell)
{
	uint32 size = Min(CELL_LENGTH(cell.size), EXAMPLE_SIZE);
	char start[EXAMPLE_SIZE];

	if (!(cell.size & CELL_IN_SCRATCH))
		return example_from(batch->window->text + cell.offset, size);
	buffer_get(batch->scratch, cell.offset, size, start);
	return example_from(start, size);
}

static void
survey_batch(FieldSurveyor *s, const CellBatch *batch)
{
	uint32 rows = take_sampled_rows(s, batch);
	Cell cell;

	if (rows == 0)
		return;
	value_survey_queue(s->values, batch->window->buffer, batch->scratch, batch->cells,
					   rows * s->width, NULL, s->width);

	const ValueTally *tallies = value_survey_finish(s->values);
	MemoryContext caller = MemoryContextSwitchTo(s->context);

	if (tallies[s->width].first != 0 && !s->passes_bad_rows)
		stop_at_bad_cell(s, batch, ~tallies[s->width].first);

	for (uint32 i = 0; i < s->width; i++)
		if (values_add_tally(&s->result.fields[i], &tallies[i], batch->cells, &cell))
			s->result.fields[i].example = example_in(batch, cell);
	MemoryContextSwitchTo(caller);
	s->result.rows += rows;
}

DelimitedSurvey
delimited_survey(Source *source, bool csv, uint32 width, Jsonb *load_options,
				 const SurveyOptions *options)
{
	Options *given = options_begin(load_options);
	char *on_error = option_string(given, "on_error");
	FieldSurveyor s = {
		.result = {.fields = palloc0(width * sizeof(Values)), .is_whole = true},
		.context = CurrentMemoryContext,
		.format = delimited_format(shape_of_texts(width), csv, given),
		.width = width,
		.room = options->sample_size,
		.passes_bad_rows = on_error != NULL && strcmp(on_error, "stop") != 0,

	};
	double bytes = Min(source_text_estimate(source), (double) options->sample_size);
	Run *run = run_begin(device_choose(s.format->program,
									   bytes * (s.format->host_ms_per_byte + TYPING_MS_PER_BYTE)));
	ParseStep step = STEP_QUEUED;
	CellBatch batch;

	MemoryContextSwitchTo(run->context);

	Input *input = input_create(run, &s.format->input);

	s.parser = s.format->open(s.format, run);
	s.values = value_surveyor_create(run, options);
	input_start(input, source);
	s.parser->start(s.parser, input, source);
	while (step != STEP_END && s.result.is_whole && s.result.problem.message == NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if ((step = s.parser->step(s.parser, &batch)) == STEP_CELLS)
			survey_batch(&s, &batch);
	}
	if (s.parser->problem.message != NULL)
		problem_raise(&s.parser->problem);
	input_stop(input);
	MemoryContextSwitchTo(s.context);
	run_publish(run);
	run_end(run);
	return s.result;
}
