/*
 * The parser of TSV and CSV.
 *
 *   Window ──► parts ──► head_read() ──► segments ──► Splitter ──► cells ──► Extras
 *
 * The backend settles from its first lines how each document is written, and the kernels read the
 * rows. A window's last line, if it is cut short, opens the next window.
 */
#include "postgres.h"

#include "format/delimited/extras.h"
#include "format/delimited/parser.h"
#include "format/delimited/splitter.h"

/* The lexer loads whole blocks, so the sample ends short of the text that the input provides. */
#define SAMPLE_SIZE (DOCUMENT_HEAD_SIZE - BUFFER_SLACK)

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
	Extras *extras; /* or NULL */
	Head head;
	Remarks remarks;

	Input *input;
	SplitStage split_stage;
	Window *window;
	Carry carry; /* into the next window */
	const Findings *findings;
	DeviceBuffer *cells; /* of the latest batch, as the splitter made them */
	int64 rows;          /* in the batches so far */
	Stage stage;         /* of the latest document */
	int64 document;
	int64 first_offset; /* its Part.offset at its start */
	uint32 rows_begin;  /* where the last part's head ends, or as much of it as has been read */
	bool has_faulty_head;

	/* The backslashes of a document so far, if it may still turn out to be COPY's text format. */
	uint32 backslashes;
	Location escape;
	bool ends_as_copy;
} DelimitedParser;

static void
start(Parser *parser, Input *input, Source *source)
{
	DelimitedParser *p = (DelimitedParser *) parser;

	p->input = input;
	p->split_stage = SPLIT_BETWEEN_WINDOWS;
	p->window = NULL;
	p->document = p->rows = 0;
	p->backslashes = 0;
	p->has_faulty_head = p->ends_as_copy = parser->has_presumed = false;
	p->head.notes_unknown = !parser->is_sample;
	p->remarks = (Remarks){.looks_quoted = p->format->remarks.looks_quoted};
}

/* How many bytes of the latest document come before an offset in one of its parts. */
static int64
bytes_before(const DelimitedParser *p, const Part *part, uint32 offset)
{
	return part->offset - p->first_offset + (offset - part->begin);
}

/* What is left of the document's sample from an offset on. */
static Lines
sample_from(DelimitedParser *p, const Part *part, uint32 offset)
{
	size_t size;
	Lines sample = {.text = input_head(p->input, part, &size)};

	sample.segment.flags = size <= SAMPLE_SIZE ? SEGMENT_ENDS : 0;
	sample.segment.size = Min(size, SAMPLE_SIZE);
	segment_advance(&sample.segment, Min(bytes_before(p, part, offset), sample.segment.size));
	return sample;
}

static void
read_head(DelimitedParser *p, const Part *part, Segment *rest)
{
	HeadStatus status = head_skip_preamble(&p->head, p->window->text, rest);

	if (status == HEAD_READ)
		status = head_read(&p->head, p->window->text, rest, sample_from(p, part, rest->begin));
	p->stage = status == HEAD_READ ? STAGE_ROWS : STAGE_HEAD;
	p->has_faulty_head = status == HEAD_FAULTY;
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
		p->first_offset = part->offset;
		p->stage = STAGE_HEAD;
		head_start(&p->head);
	}
	else if (rest.size == 0 && part->ends)
	{
		/* The document ended with the window before, and no segment is going to say so. */
		p->ends_as_copy = p->backslashes == BACKSLASHES_OF_COPY;
		p->backslashes = 0;
	}
	if (p->stage == STAGE_HEAD)
		read_head(p, part, &rest);
	p->rows_begin = rest.begin;
	if (p->stage != STAGE_ROWS || rest.size == 0)
		return;
	rest.sampled = Max((int64) SAMPLE_SIZE - bytes_before(p, part, rest.begin), 0);
	splitter_add(p->splitter, rest, &p->head,
				 p->extras != NULL ? extras_add(p->extras, part, &p->head.map) : 0);
}

static void
open_window(DelimitedParser *p)
{
	splitter_clear(p->splitter);
	if (p->extras != NULL)
		extras_clear(p->extras);
	for (int i = 0; i < p->window->part_count && !p->has_faulty_head && !p->ends_as_copy; i++)
		add_part(p, &p->window->parts[i]);
	splitter_queue_marks(p->splitter, p->window);
}

/*
 * One backslash that COPY would not write, anywhere in a document, shows that they are all data. So
 * a doubt that arises after the sample is an error only at the document's end.
 */
static void
watch_backslashes(DelimitedParser *p)
{
	Backslashes found;

	for (uint32 i = 0; !p->ends_as_copy && splitter_backslashes(p->splitter, i, &found); i++)
	{
		if (found.escape != NONE && !(p->backslashes & BACKSLASH_ESCAPE))
			p->escape = window_locate(p->window, found.escape);
		p->backslashes |= found.kinds;
		p->ends_as_copy = found.ends && p->backslashes == BACKSLASHES_OF_COPY;
		if (p->ends_as_copy)
			splitter_stop_after(p->splitter, i);
		else if (found.ends)
			p->backslashes = 0;
	}
	p->parser.has_presumed = p->backslashes == BACKSLASHES_OF_COPY;
}

static Line *
line_at(DelimitedParser *p, uint32 offset)
{
	(void) line_split(&p->head.line, p->window->text,
					  splitter_segment_at(p->splitter, offset, NULL));
	return &p->head.line;
}

static ParseStep
refuse_at(DelimitedParser *p, Problem problem, Location where)
{
	problem_place(&problem, &p->format->style, where);
	p->parser.problem = problem;
	return STEP_END;
}

static ParseStep
refuse_line(DelimitedParser *p, uint32 offset, RowFate fate)
{
	Problem problem = fate_problem(line_at(p, offset), fate,
								   splitter_segment_at(p->splitter, offset, NULL).width);

	return refuse_at(p, problem, window_locate(p->window, problem.offset));
}

static ParseStep
refuse_head(DelimitedParser *p)
{
	Location where = window_locate(p->window, p->head.problem.offset);

	where.line += p->head.problem_lines;
	return refuse_at(p, p->head.problem, where);
}

static ParseStep
carry_on(DelimitedParser *p, uint32 cut, int64 lines)
{
	p->carry = (Carry){.cut = cut, .lines = lines};
	p->split_stage = SPLIT_BETWEEN_WINDOWS;
	return STEP_NEXT_WINDOW;
}

/*
 * Once the window's rows have all been returned: reports what follows them, or says what to keep.
 */
static ParseStep
close_window(DelimitedParser *p)
{
	Window *window = p->window;
	const Findings *findings = p->findings;
	const Part *part = &window->parts[window->part_count - 1];

	if (findings->fatal != NONE)
		return refuse_line(p, findings->fatal, findings->fate);
	if (p->ends_as_copy)
		return refuse_at(p, copy_format_problem(), p->escape);
	if (p->has_faulty_head)
		return refuse_head(p);
	if (p->stage == STAGE_ROWS && p->rows_begin < part->end && findings->has_end_marker)
		p->stage = STAGE_PAST_END_MARKER;
	if (part->ends || p->stage == STAGE_PAST_END_MARKER)
		return carry_on(p, window->end, part->ends ? 0 : -1);

	uint32 cut = Max(findings->end, p->rows_begin);

	if (cut > window->end)
		elog(ERROR, "a row lies outside its window");
	if (p->stage == STAGE_ROWS && window->end - cut > p->format->style.dialect.max_record + 1)
		return refuse_line(p, cut, FATE_UNREADABLE);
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
	all->has_unfit_header |= p->remarks.has_unfit_header;
	if (all->named_in_data == NULL)
		all->named_in_data = p->remarks.named_in_data;
	p->remarks = (Remarks){0};
}

static void
take_cells(DelimitedParser *p, CellBatch *batch)
{
	splitter_take_cells(p->splitter, batch);
	p->cells = batch->cells;
	if (p->extras != NULL && batch->rows > 0)
		extras_fill(p->extras, batch, splitter_row_width(p->splitter), p->rows + 1);
	p->rows += batch->rows;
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
				if (!parser->is_sample)
					keep_remarks(p);
				return STEP_END;
			}
			open_window(p);
			p->split_stage = SPLIT_MARKING;
			return STEP_QUEUED;
		case SPLIT_MARKING:
			p->findings = splitter_find_rows(p->splitter);
			watch_backslashes(p);
			break;
		case SPLIT_MAKING_CELLS:
			take_cells(p, batch);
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
	return row_problem(line_at(p, cell.offset), p->format->columns.shape, columns, rest.fields,
					   rest.width);
}

/* Unescaped values have the same offsets in the scratch buffer as their fields in the window. */
static uint32
origin(Parser *parser, uint32 row, int column)
{
	DelimitedParser *p = (DelimitedParser *) parser;
	size_t index = (size_t) row * splitter_row_width(p->splitter) + column;
	Cell cell;

	buffer_get(p->cells, index * sizeof(Cell), sizeof(Cell), &cell);
	return cell.offset;
}

static char
delimiter_at(Parser *parser, uint32 offset)
{
	return (char) splitter_segment_at(((DelimitedParser *) parser)->splitter, offset, NULL)
		.delimiter;
}

Parser *
delimited_open(Format *format, Run *run)
{
	DelimitedFormat *own = (DelimitedFormat *) format;
	DelimitedParser *p = palloc0(sizeof(DelimitedParser));

	p->parser = (Parser){.start = start,
						 .step = step,
						 .describe = describe,
						 .origin = origin,
						 .delimiter_at = delimiter_at};
	p->format = own;
	p->run = run;
	p->splitter = splitter_create(run, &own->style, &p->remarks);
	p->extras = extras_create(run, &own->columns);
	p->head = (Head){.style = &own->style, .columns = &own->columns, .remarks = &p->remarks};
	head_init(&p->head);
	return &p->parser;
}
