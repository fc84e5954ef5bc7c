/*
 * The parser of TSV and CSV.
 *
 *   Window ──► parts ──► head_read() ──► segments ──► Splitter ──► cells
 *
 * The backend reads the first lines of each document, and the kernels all the rest. A window's last
 * line, if it is cut short, opens the next window.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/delimited/parser.h"
#include "format/delimited/splitter.h"

typedef enum Stage
{
	STAGE_HEAD,
	STAGE_ROWS,
	STAGE_PAST_END_MARKER
} Stage;

typedef struct DelimitedParser
{
	Parser parser;
	DelimitedFormat *format;
	Run *run;
	Splitter *splitter;
	Head head;
	Remarks remarks;

	Input *input;
	Window *window;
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
	p->findings = splitter_start(p->splitter, p->window);
}

static Line *
line_at(DelimitedParser *p, uint32 offset)
{
	(void) line_split(&p->head.line, p->window->text,
					  splitter_segment_at(p->splitter, offset, NULL));
	return &p->head.line;
}

static void
refuse(DelimitedParser *p, Trouble trouble)
{
	run_finish_idle(p->run);

	Location where = window_locate(p->window, trouble.offset);

	trouble_raise(&trouble, &p->format->style, &where);
}

/* Once the window's rows have all been returned: raises what follows them, or says what to keep. */
static Carry
close_window(DelimitedParser *p)
{
	Window *window = p->window;
	const Findings *findings = p->findings;
	const Part *part = &window->parts[window->part_count - 1];

	if (findings->fatal != NONE)
		refuse(p, fatal_trouble(line_at(p, findings->fatal)));
	if (p->has_faulty_head)
		refuse(p, p->head.trouble);
	if (p->stage == STAGE_ROWS && p->rows_begin < part->end && findings->has_end_marker)
		p->stage = STAGE_PAST_END_MARKER;
	if (part->ends || p->stage == STAGE_PAST_END_MARKER)
		return (Carry){.cut = window->end, .lines = part->ends ? 0 : -1};

	uint32 cut = Max(findings->end, p->rows_begin);

	if (cut > window->end)
		elog(ERROR, "a row lies outside its window");
	if (p->stage == STAGE_ROWS && window->end - cut > p->format->style.dialect.max_record + 1)
		refuse(p, fatal_trouble(line_at(p, cut)));
	if (cut == p->rows_begin)
		return (Carry){.cut = cut, .lines = -1};
	return (Carry){
		.cut = cut,
		.lines = count_line_breaks(window->text, part->begin, p->rows_begin) + findings->lines -
				 count_line_breaks(window->text, cut, window->end),
	};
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

static bool
next(Parser *parser, CellBatch *batch)
{
	DelimitedParser *p = (DelimitedParser *) parser;

	for (bool is_first = true;; is_first = false)
	{
		while (p->window != NULL && p->findings->rows_left > 0)
		{
			CHECK_FOR_INTERRUPTS();
			splitter_next(p->splitter, batch);
			p->cells = batch->cells;
			if (batch->rows > 0)
				return true;
		}

		Carry carry = p->window != NULL ? close_window(p) : (Carry){0};

		CHECK_FOR_INTERRUPTS();
		if (!is_first)
			run_finish_idle(p->run);
		p->window = input_next(p->input, p->window != NULL ? &carry : NULL);
		if (p->window == NULL)
		{
			keep_remarks(p);
			return false;
		}
		open_window(p);
	}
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

	p->parser = (Parser){.start = start, .next = next, .describe = describe, .origin = origin};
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
