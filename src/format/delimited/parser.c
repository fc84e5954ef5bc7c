/*
 * The parser of TSV and CSV.
 *
 *   Window ──► parts ──► head_read() ──► segments ──► Splitter ──► cells
 *
 * The backend reads the first lines of each document, and the kernels all the rest. A window's last
 * line, if it is cut short, opens the next window.
 */
#include "postgres.h"

#include "format/delimited/parser.h"
#include "format/delimited/splitter.h"

typedef enum Stage
{
	STAGE_HEAD,
	STAGE_ROWS,
	STAGE_PAST_END_MARKER
} Stage;

/* What the device was last given to do. */
typedef enum SplitStage
{
	SPLIT_BETWEEN_WINDOWS,
	SPLIT_MARKING,
	SPLIT_MAKING_CELLS,
	SPLIT_BETWEEN_BATCHES
} SplitStage;

typedef struct DelimitedParser
{
	Parser parser;
	DelimitedFormat *format;
	Run *run;
	Splitter *splitter;
	Head head;
	Remarks remarks;

	Input *input;
	SplitStage split_stage;
	Window *window;
	Carry carry; /* into the next window */
	const Findings *findings;
	DeviceBuffer *cells; /* of the latest batch */
	Stage stage;         /* of the latest document */
	int64 document;
	uint32 rows_begin; /* where the last part's head ends, or as much of it as has been read */
	bool has_faulty_head;
} DelimitedParser;

static void
start(Parser *parser, Input *input, Source *source)
{
	DelimitedParser *p = (DelimitedParser *) parser;

	p->input = input;
	p->split_stage = SPLIT_BETWEEN_WINDOWS;
	p->window = NULL;
	p->document = 0;
	p->has_faulty_head = false;
	p->remarks = (Remarks){.looks_quoted = p->format->remarks.looks_quoted};
}

static void
add_part(DelimitedParser *p, const Part *part)
{
	Segment rest = {
		.begin = part->begin,
		.size = part->end - part->begin,
		.flags = part->ends ? SEGMENT_ENDS : 0,
	};

	if (part->document != p->document)
	{
		p->document = part->document;
		p->stage = STAGE_HEAD;
		head_start(&p->head);
	}
	if (p->stage == STAGE_HEAD)
	{
		HeadStatus status = head_read(&p->head, p->window->text, &rest);

		p->stage = status == HEAD_READ ? STAGE_ROWS : STAGE_HEAD;
		p->has_faulty_head = status == HEAD_FAULTY;
	}
	p->rows_begin = rest.begin;
	rest.delimiter = (uint8) p->head.delimiter;
	rest.flags |= p->head.flags;
	if (p->stage == STAGE_ROWS && rest.size > 0)
		splitter_add(p->splitter, rest, p->head.map);
}

static void
open_window(DelimitedParser *p)
{
	splitter_clear(p->splitter);
	for (int i = 0; i < p->window->part_count && !p->has_faulty_head; i++)
		add_part(p, &p->window->parts[i]);
	splitter_queue_marks(p->splitter, p->window);
}

static Line *
line_at(DelimitedParser *p, uint32 offset)
{
	(void) line_split(&p->head.line, p->window->text,
					  splitter_segment_at(p->splitter, offset, NULL));
	return &p->head.line;
}

static ParseStep
refuse(DelimitedParser *p, Problem problem)
{
	problem_place(&problem, &p->format->style, window_locate(p->window, problem.offset));
	p->parser.problem = problem;
	return STEP_END;
}

static ParseStep
carry_on(DelimitedParser *p, uint32 cut, int64 lines)
{
	p->carry = (Carry){.cut = cut, .lines = lines};
	p->split_stage = SPLIT_BETWEEN_WINDOWS;
	return STEP_NEXT_WINDOW;
}

/* Once the window's rows have all been returned: reports what follows them, or says what to keep.
 */
static ParseStep
close_window(DelimitedParser *p)
{
	Window *window = p->window;
	const Findings *findings = p->findings;
	const Part *part = &window->parts[window->part_count - 1];

	if (findings->fatal != NONE)
		return refuse(p, fatal_problem(line_at(p, findings->fatal)));
	if (p->has_faulty_head)
		return refuse(p, p->head.problem);
	if (p->stage == STAGE_ROWS && p->rows_begin < part->end && findings->has_end_marker)
		p->stage = STAGE_PAST_END_MARKER;
	if (part->ends || p->stage == STAGE_PAST_END_MARKER)
		return carry_on(p, window->end, part->ends ? 0 : -1);

	uint32 cut = Max(findings->end, p->rows_begin);

	if (cut > window->end)
		elog(ERROR, "a row lies outside its window");
	if (p->stage == STAGE_ROWS && window->end - cut > p->format->style.dialect.max_record + 1)
		return refuse(p, fatal_problem(line_at(p, cut)));
	if (cut == p->rows_begin)
		return carry_on(p, cut, -1);
	return carry_on(p, cut,
					count_line_breaks(window->text, part->begin, p->rows_begin) + findings->lines -
						count_line_breaks(window->text, cut, window->end));
}

static void
keep_remarks(DelimitedParser *p)
{
	Remarks *all = &p->format->remarks;

	all->titles += p->remarks.titles;
	all->empty_rows += p->remarks.empty_rows;
	all->looks_quoted |= p->remarks.looks_quoted;
	all->looks_padded |= p->remarks.looks_padded;
	all->has_unfit_header |= p->remarks.has_unfit_header;
	if (all->named_in_data == NULL)
		all->named_in_data = p->remarks.named_in_data;
	p->remarks = (Remarks){0};
}

static ParseStep
step(Parser *parser, CellBatch *batch)
{
	DelimitedParser *p = (DelimitedParser *) parser;

	switch (p->split_stage)
	{
		case SPLIT_BETWEEN_WINDOWS:
			p->window = input_next(p->input, p->window != NULL ? &p->carry : NULL);
			if (p->window == NULL)
			{
				keep_remarks(p);
				return STEP_END;
			}
			open_window(p);
			p->split_stage = SPLIT_MARKING;
			return STEP_QUEUED;
		case SPLIT_MARKING:
			p->findings = splitter_find_rows(p->splitter);
			break;
		case SPLIT_MAKING_CELLS:
			splitter_take_cells(p->splitter, batch);
			p->cells = batch->cells;
			p->split_stage = SPLIT_BETWEEN_BATCHES;
			return batch->rows > 0 ? STEP_CELLS : STEP_QUEUED;
		case SPLIT_BETWEEN_BATCHES:
			break;
	}
	if (p->findings->rows_left == 0)
		return close_window(p);
	splitter_queue_cells(p->splitter);
	p->split_stage = SPLIT_MAKING_CELLS;
	return STEP_QUEUED;
}

static Problem
describe(Parser *parser, uint32 row, int column, Cell cell)
{
	DelimitedParser *p = (DelimitedParser *) parser;
	const uint32 *columns;
	Segment rest = splitter_segment_at(p->splitter, cell.offset, &columns);

	if (cell.size == CELL_BAD_VALUE)
		return value_problem(line_at(p, cell.offset));
	return row_problem(line_at(p, cell.offset), p->format->shape, columns, rest.fields);
}

/* Unescaped values have the same offsets in the scratch buffer as their fields in the window. */
static uint32
origin(Parser *parser, uint32 row, int column)
{
	DelimitedParser *p = (DelimitedParser *) parser;
	size_t index = (size_t) row * p->format->shape->column_count + column;
	Cell cell;

	buffer_get(p->cells, index * sizeof(Cell), sizeof(Cell), &cell);
	return cell.offset;
}

Parser *
delimited_open(Format *format, Run *run)
{
	DelimitedFormat *own = (DelimitedFormat *) format;
	DelimitedParser *p = palloc0(sizeof(DelimitedParser));

	p->parser = (Parser){.start = start, .step = step, .describe = describe, .origin = origin};
	p->format = own;
	p->run = run;
	p->splitter = splitter_create(run, &own->style, &p->remarks);
	p->head = (Head){
		.style = &own->style,
		.shape = own->shape,
		.names = own->names,
		.by_position = &own->by_position,
		.remarks = &p->remarks,
	};
	head_init(&p->head);
	return &p->parser;
}
