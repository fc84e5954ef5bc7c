/*
 * The places of a load's rows.
 *
 * They are kept as a log with a byte for each row: its line step. A row that has none, as the first
 * of each batch, is followed by an Anchor and the name of its file.
 */
#include "postgres.h"

#include "read/locate.h"
#include "store/index/places.h"

typedef struct Anchor
{
	RowPlace place;
	const char *format;
	const char *table;
	size_t file_size; /* with its terminator; 0 if there is no file */
} Anchor;

typedef struct Segment
{
	uint64 first;
	off_t offset;
	size_t size;
} Segment;

void
places_begin(Places *places)
{
	*places = (Places){.context = CurrentMemoryContext};
	initStringInfo(&places->log);
}

static void
add_anchor(Places *places, const NamedBatch *batch, uint32 row)
{
	Anchor anchor = {reader_row_place(batch->reader, row), batch->format, batch->table, 0};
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
	name_anchor(&(Anchor){reader_row_place(batch->reader, row), batch->format, batch->table, 0});
}

/* Names the row of a log that has this many rows before it. */
static void
name_logged_row(const char *log, uint64 rows_before)
{
	Anchor anchor = {0};

	for (uint64 i = 0; i <= rows_before; i++)
	{
		uint8 step = *log++;

		if (step != NO_LINE_STEP)
		{
			anchor.place.where.line += step;
			anchor.place.row_number++;
			continue;
		}
		memcpy(&anchor, log, sizeof(Anchor));
		anchor.place.where.file = anchor.file_size > 0 ? log + sizeof(Anchor) : NULL;
		log += sizeof(Anchor) + anchor.file_size;
	}
	name_anchor(&anchor);
}

void
name_numbered_row(const Places *places, uint64 number)
{
	int i = list_length(places->segments) - 1;

	Assert(number < places->count);
	if (number >= places->log_first)
	{
		name_logged_row(places->log.data, number - places->log_first);
		return;
	}
	while (((Segment *) list_nth(places->segments, i))->first > number)
		i--;

	const Segment *segment = list_nth(places->segments, i);
	char *log = palloc(segment->size);

	spill_read(&places->spill, segment->offset, log, segment->size);
	name_logged_row(log, number - segment->first);
	pfree(log);
}
