/*
 * The places of a load's rows.
 *
 * They are kept as a log with a byte for each row: its line step. A row that has none, as the first
 * of each batch, is followed by an Anchor and the name of its file.
 */
#include "postgres.h"

#include "store/index/places.h"

typedef struct Segment
{
	uint64 first;
	uint64 end;
	off_t offset;
	size_t size;
} Segment;

typedef struct BatchStart
{
	uint64 first;
	size_t offset;
} BatchStart;

void
places_begin(Places *places)
{
	*places = (Places){.context = CurrentMemoryContext};
	initStringInfo(&places->log);
	initStringInfo(&places->starts);
}

static Anchor
anchor_of(const NamedBatch *batch, uint32 row)
{
	return (Anchor){reader_row_place(batch->reader, row), batch->rows_before + row, batch->format,
					batch->table, 0};
}

static void
add_anchor(Places *places, const NamedBatch *batch, uint32 row)
{
	Anchor anchor = anchor_of(batch, row);
	const char *file = anchor.place.where.file;

	anchor.file_size = file != NULL ? strlen(file) + 1 : 0;
	appendStringInfoChar(&places->log, (char) NO_LINE_STEP);
	appendBinaryStringInfo(&places->log, (const char *) &anchor, sizeof(Anchor));
	if (file != NULL)
		appendBinaryStringInfo(&places->log, file, (int) anchor.file_size);
}

uint64
places_add(Places *places, const NamedBatch *batch)
{
	uint8 *steps = palloc(batch->rows + 1);
	BatchStart start = {places->count, places->log.len};

	appendBinaryStringInfo(&places->starts, (const char *) &start, sizeof(start));
	reader_line_steps(batch->reader, steps);
	Assert(steps[0] == NO_LINE_STEP);
	steps[batch->rows] = NO_LINE_STEP;
	for (uint32 row = 0; row < batch->rows;)
	{
		add_anchor(places, batch, row++);

		const uint8 *next = memchr(steps + row, NO_LINE_STEP, batch->rows + 1 - row);

		appendBinaryStringInfo(&places->log, (const char *) steps + row,
							   (int) (next - steps - row));
		row = next - steps;
	}
	pfree(steps);
	places->count += batch->rows;
	return places->count - batch->rows;
}

void
places_spill(Places *places)
{
	MemoryContext caller = MemoryContextSwitchTo(places->context);
	Segment *segment = palloc(sizeof(Segment));

	segment->first = places->log_first;
	segment->end = places->count;
	segment->size = places->log.len;
	segment->offset = spill_write(&places->spill, places->log.data, segment->size);
	places->segments = lappend(places->segments, segment);
	places_drop_latest(places);
	MemoryContextSwitchTo(caller);
}

void
places_drop_spilled(Places *places)
{
	list_free_deep(places->segments);
	places->segments = NIL;
	spill_close(&places->spill);
}

void
places_drop_latest(Places *places)
{
	places->log_first = places->count;
	resetStringInfo(&places->log);
	resetStringInfo(&places->starts);
}

/* Puts the cursor in the log that has a row, at or before that row. */
static void
open_log(const Places *places, PlaceCursor *cursor, uint64 number)
{
	if (cursor->segment != NULL)
		pfree(cursor->segment);
	if (number >= places->log_first)
	{
		const BatchStart *start =
			(const BatchStart *) (places->starts.data + places->starts.len) - 1;

		while (start->first > number)
			start--;
		*cursor = (PlaceCursor){
			.at = places->log.data + start->offset, .next = start->first, .end = places->count};
		return;
	}

	int i = 0;

	while (((Segment *) list_nth(places->segments, i))->end <= number)
		i++;

	const Segment *segment = list_nth(places->segments, i);
	char *log = palloc(segment->size);

	spill_read(&places->spill, segment->offset, log, segment->size);
	*cursor = (PlaceCursor){.at = log, .next = segment->first, .end = segment->end, .segment = log};
}

const Anchor *
places_find(const Places *places, PlaceCursor *cursor, uint64 number)
{
	Anchor *row = &cursor->row;

	Assert(number < places->count);
	if (number >= cursor->end)
		open_log(places, cursor, number);
	Assert(number + 1 >= cursor->next);
	for (; cursor->next <= number; cursor->next++)
	{
		uint8 step = *cursor->at++;

		if (step != NO_LINE_STEP)
		{
			row->place.where.line += step;
			row->place.row_number++;
			row->ordinal++;
			continue;
		}
		memcpy(row, cursor->at, sizeof(Anchor));
		row->place.where.file = row->file_size > 0 ? cursor->at + sizeof(Anchor) : NULL;
		cursor->at += sizeof(Anchor) + row->file_size;
	}
	return row;
}

static void
name_anchor(const Anchor *anchor)
{
	errcontext("%s %s, row %lld, loading \"%s\"", anchor->format,
			   location_text(&anchor->place.where), (long long) anchor->place.row_number,
			   anchor->table);
}

void
name_batch_row(const NamedBatch *batch, uint32 row)
{
	Anchor anchor = anchor_of(batch, row);

	name_anchor(&anchor);
}

void
name_numbered_row(const Places *places, uint64 number)
{
	name_anchor(places_find(places, &(PlaceCursor){0}, number));
}
