/* Launches the kernels that turn segments of a window into cells. */
#include "postgres.h"

#include "format/delimited/splitter.h"
#include "launch/delimited/split.h"

/* Multiples of 64. A GPU wants many work-items; a CPU, few states to guess. */
#define GPU_CHUNK_SIZE 256
#define CPU_CHUNK_SIZE (16 * 1024)

/* Short rows can have cells many times their size, so they are taken some at a time. */
#define CELL_BYTES_PER_BATCH_BYTE 3
#define MIN_CELL_BYTES (64 * 1024)

typedef struct RowBuffers
{
	DeviceBuffer *cells;
	DeviceBuffer *spans;
} RowBuffers;

struct Splitter
{
	Run *run;
	const Style *style;
	Remarks *remarks;
	uint32 chunk_size;

	Window *window;
	Dialect dialect; /* with the width of this window's rows for its columns */
	bool has_state;  /* some segment has quotes or escapes */
	uint32 row_bytes;
	StringInfoData segment_list;
	StringInfoData map_list;
	int last_map; /* where in `map_list` the last segment's begins */
	uint32 segment_count;
	uint32 chunks;
	uint32 words;
	uint32 next_row;
	uint32 queued_rows;
	Findings findings;

	DeviceBuffer *texts;
	DeviceBuffer *segments;
	DeviceBuffer *maps;
	DeviceBuffer *states;
	DeviceBuffer *separators;
	DeviceBuffer *ends;
	DeviceBuffer *irregular;
	DeviceBuffer *first_rows;
	DeviceBuffer *found;
	DeviceBuffer *limits;
	DeviceBuffer *scratch;
	DeviceBuffer *kept;
	DeviceBuffer *counts;
	RowBuffers all;
	RowBuffers compacted;
};

Splitter *
splitter_create(Run *run, const Style *style, Remarks *remarks)
{
	Splitter *s = palloc0(sizeof(Splitter));
	DeviceBuffer **buffers[] = {
		&s->texts,           &s->segments,  &s->maps,      &s->states,
		&s->separators,      &s->ends,      &s->irregular, &s->first_rows,
		&s->found,           &s->limits,    &s->scratch,   &s->kept,
		&s->counts,          &s->all.cells, &s->all.spans, &s->compacted.cells,
		&s->compacted.spans,
	};

	s->run = run;
	s->style = style;
	s->remarks = remarks;
	initStringInfo(&s->segment_list);
	initStringInfo(&s->map_list);
	for (size_t i = 0; i < lengthof(buffers); i++)
		*buffers[i] = buffer_create(run);
	buffer_set(s->texts, style->texts, style->dialect.null_size + style->dialect.comment_size + 1);
	return s;
}

static const Segment *
segment_array(const Splitter *s)
{
	return (const Segment *) s->segment_list.data;
}

void
splitter_clear(Splitter *s)
{
	/* The run may have moved to another device since the last window. */
	s->chunk_size = s->run->gpu_shape ? GPU_CHUNK_SIZE : CPU_CHUNK_SIZE;
	resetStringInfo(&s->segment_list);
	resetStringInfo(&s->map_list);
	s->segment_count = s->chunks = s->words = s->next_row = 0;
	s->dialect = s->style->dialect;
	s->has_state = s->dialect.quoting != QUOTING_NONE;
	s->row_bytes = s->last_map = 0;
	s->findings = (Findings){.fatal = NONE};
}

/* Returns the index in `maps` of a document's map, which the text of its header follows. */
static uint32
add_map(Splitter *s, const Head *head)
{
	StringInfo list = &s->map_list;
	int begin = list->len;

	appendBinaryStringInfo(list, (const char *) head->map.columns,
						   (int) (head->map.count * sizeof(uint32)));
	if (head->header_size > 0)
		appendBinaryStringInfo(list, head->header, (int) head->header_size);
	appendStringInfoSpaces(list, (int) (sizeof(uint32) - list->len % sizeof(uint32)));

	/* Documents that follow each other mostly have the same header. */
	if (list->len - begin == begin - s->last_map &&
		memcmp(list->data + s->last_map, list->data + begin, list->len - begin) == 0)
		list->len = begin;
	else
		s->last_map = begin;
	return s->last_map / sizeof(uint32);
}

void
splitter_add(Splitter *s, Segment segment, const Head *head, uint32 row_bytes)
{
	const FieldMap *map = &head->map;

	s->dialect.columns = Max(s->dialect.columns, s->style->dialect.columns + map->key_count);
	s->has_state |= (head->flags & SEGMENT_QUOTED) != 0;
	s->row_bytes = Max(s->row_bytes, row_bytes);
	segment.delimiter = (uint8) head->delimiter;
	segment.map = add_map(s, head);
	segment.fields = map->count;
	segment.width = head->width;
	segment.header_size = head->header_size;
	segment.flags |= head->flags;
	segment.flags |= map->lacks_columns ? SEGMENT_LACKS_COLUMNS : 0;
	segment.flags |= segment.flags & SEGMENT_ENDS ? 0 : SEGMENT_COUNTS_LINES;
	segment.first_chunk = s->chunks;
	segment.first_word = s->words;
	s->chunks += (segment.size - 1) / s->chunk_size + 1;
	s->words += (segment.size - 1) / 64 + 1;
	s->segment_count++;
	appendBinaryStringInfo(&s->segment_list, (const char *) &segment, sizeof(Segment));
}

static void
mark_separators(Splitter *s)
{
	Dialect dialect = s->dialect;
	DeviceBuffer *text = s->window->buffer;
	size_t chunk_bytes = (s->chunks + (size_t) 1) * sizeof(uint32);
	size_t bitmap_bytes = s->words * sizeof(uint64);

	buffer_set(s->segments, s->segment_list.data, s->segment_list.len);
	buffer_set(s->maps, s->map_list.data, s->map_list.len);
	buffer_fill(s->found, FOUND_WORDS(s->segment_count), 0);
	buffer_reserve(s->first_rows, chunk_bytes);
	buffer_reserve(s->separators, bitmap_bytes);
	buffer_reserve(s->ends, bitmap_bytes);
	if (s->has_state)
	{
		buffer_reserve(s->irregular, bitmap_bytes);
		buffer_reserve(s->scratch, s->window->end);
		buffer_reserve(s->states, chunk_bytes);
	}
	if (s->has_state && s->chunks > s->segment_count)
	{
		launch_split_transitions(s->run, s->chunks, text, s->texts, s->segments, s->states, dialect,
								 s->segment_count, s->chunk_size);
		scan(s->run, s->states, s->chunks, SCAN_COMPOSE);
	}
	launch_split_mark(s->run, s->chunks, text, s->texts, s->segments, s->states, s->separators,
					  s->ends, s->irregular, s->first_rows, s->found, dialect, s->segment_count,
					  s->chunk_size);
}

void
splitter_queue_marks(Splitter *s, Window *window)
{
	s->window = window;
	if (s->segment_count == 0)
		return;
	mark_separators(s);
	buffer_download(s->found, 0, FOUND_WORDS(s->segment_count) * sizeof(uint32));
	scan(s->run, s->first_rows, s->chunks, SCAN_SUM);
}

const Findings *
splitter_find_rows(Splitter *s)
{
	Findings *findings = &s->findings;

	if (s->segment_count == 0)
		return findings;
	findings->rows_left = scan_total(s->first_rows, s->chunks);
	if (findings->rows_left > s->window->end)
		elog(ERROR, "the device found more rows than bytes");

	const uint32 *found = buffer_host(s->found);

	findings->lines = found[FOUND_LINES];
	findings->has_end_marker = found[FOUND_END_MARKER(s->segment_count - 1)] != 0;
	if (findings->rows_left > 0)
	{
		buffer_reserve(s->limits, findings->rows_left * sizeof(uint32));
		launch_split_list(s->run, s->chunks, s->segments, s->ends, s->first_rows, s->limits,
						  s->segment_count, s->chunk_size);
	}
	return findings;
}

bool
splitter_backslashes(Splitter *s, uint32 segment, Backslashes *into)
{
	if (segment >= s->segment_count)
		return false;

	const uint32 *found = buffer_host(s->found);
	const Segment *own = &segment_array(s)[segment];
	uint32 escape = ~found[FOUND_ESCAPE(segment)];

	*into =
		(Backslashes){found[FOUND_BACKSLASHES(segment)],
					  escape < own->size ? own->begin + escape : NONE, own->flags & SEGMENT_ENDS};
	return true;
}

void
splitter_stop_after(Splitter *s, uint32 segment)
{
	uint32 rows = s->findings.rows_left;

	if (segment + 1 < s->segment_count)
		buffer_get(s->first_rows, segment_array(s)[segment + 1].first_chunk * sizeof(uint32),
				   sizeof(uint32), &rows);
	s->findings.rows_left = Min(s->findings.rows_left, rows);
}

uint32
splitter_row_width(const Splitter *s)
{
	return s->dialect.columns;
}

static void
reserve_rows(const Splitter *s, RowBuffers *buffers, uint32 rows)
{
	buffer_reserve(buffers->cells, (size_t) rows * s->dialect.columns * sizeof(Cell));
	buffer_reserve(buffers->spans, rows * sizeof(RowSpan));
}

/* Returns how many of the first `rows` rows are kept. */
static uint32
compact(Splitter *s, uint32 rows)
{
	uint32 kept = rows > 0 ? scan_sum(s->run, s->kept, rows) : 0;

	if (kept > rows)
		elog(ERROR, "the device kept more rows than it had");
	if (kept > 0)
	{
		reserve_rows(s, &s->compacted, kept);
		launch_split_compact(s->run, rows, s->kept, s->all.cells, s->all.spans, s->compacted.cells,
							 s->compacted.spans, s->dialect.columns);
	}
	return kept;
}

void
splitter_queue_cells(Splitter *s)
{
	Dialect dialect = s->dialect;
	Findings *findings = &s->findings;
	size_t budget =
		Max((size_t) run_batch_size(s->run) * CELL_BYTES_PER_BATCH_BYTE, MIN_CELL_BYTES);
	size_t row_size = (dialect.columns + 1) * sizeof(Cell) + s->row_bytes;
	uint32 rows = Min(findings->rows_left, Max(budget / row_size, 1));

	reserve_rows(s, &s->all, rows);
	buffer_reserve(s->kept, (rows + (size_t) 1) * sizeof(uint32));
	buffer_fill(s->counts, COUNT_WORDS, 0);
	launch_split_cells(
		s->run, rows, s->window->buffer, s->texts, s->segments, s->maps, s->separators,
		s->irregular, s->limits, s->found, s->scratch, s->all.cells, s->all.spans, s->kept,
		s->counts, dialect, s->segment_count, s->next_row, rows,
		dialect.quoting == QUOTING_NONE && !s->style->is_quote_given && !s->remarks->looks_quoted);
	s->queued_rows = rows;
}

void
splitter_take_cells(Splitter *s, CellBatch *batch)
{
	Dialect dialect = s->dialect;
	Findings *findings = &s->findings;
	uint32 rows = s->queued_rows;
	uint32 counts[COUNT_WORDS];
	uint32 fate;

	buffer_get(s->counts, 0, sizeof(counts), counts);
	s->next_row += rows;
	s->remarks->empty_rows += counts[COUNT_EMPTY];
	s->remarks->looks_quoted |= counts[COUNT_LOOKS_QUOTED] != 0;
	findings->rows_left -= rows;
	findings->end = counts[COUNT_END];
	if (~counts[COUNT_FATAL_ROW] < rows)
	{
		rows = ~counts[COUNT_FATAL_ROW];
		buffer_get(s->all.spans, rows * sizeof(RowSpan), sizeof(uint32), &findings->fatal);
		buffer_get(s->all.cells, (size_t) rows * dialect.columns * sizeof(Cell), sizeof(uint32),
				   &fate);
		findings->fate = fate;
		findings->rows_left = 0;
	}

	const RowBuffers *result = counts[COUNT_DROPPED] > 0 ? &s->compacted : &s->all;

	*batch = (CellBatch){
		.rows = counts[COUNT_DROPPED] > 0 ? compact(s, rows) : rows,
		.cells = result->cells,
		.spans = result->spans,
		.window = s->window,
		.scratch = s->has_state ? s->scratch : NULL,
		.is_last = findings->rows_left == 0,
	};
}

Segment
splitter_segment_at(const Splitter *s, uint32 offset, const uint32 **columns)
{
	uint32 low = 0;

	for (uint32 count = s->segment_count; count > 1; count -= count / 2)
		low += segment_array(s)[low + count / 2].begin <= offset ? count / 2 : 0;

	Segment segment = segment_array(s)[low];

	if (offset < segment.begin || offset - segment.begin > segment.size)
		elog(ERROR, "a row lies outside its document");
	segment_advance(&segment, offset);
	if (columns != NULL)
		*columns = (const uint32 *) s->map_list.data + segment.map;
	return segment;
}
