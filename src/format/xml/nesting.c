/* Orders the rows of several tables from the outside in, and remembers the skipped ones. */
#include "postgres.h"

#include "miscadmin.h"

#include "format/xml/nesting.h"
#include "launch/xml/rows.h"

/* A search for ready rows looks this far at first, and then four times as far each time. */
#define FIRST_HORIZON 64

struct Nesting
{
	Scanner *scanner;
	DeviceBuffer *spans; /* in the order of Scanner.rows */
	uint8 *skipped;      /* a bit for each byte of the window inside a skipped row; or NULL */
};

/* The rows that a table has yet to give. */
typedef struct Waiting
{
	const RowSpan *spans;
	uint32 count;
} Waiting;

Nesting *
nesting_create(Scanner *scanner)
{
	Nesting *nesting = MemoryContextAlloc(scanner->run->context, sizeof(Nesting));

	*nesting = (Nesting){.scanner = scanner, .spans = buffer_create(scanner->run)};
	return nesting;
}

void
nesting_enter_window(Nesting *nesting)
{
	Scanner *s = nesting->scanner;
	const uint32 *last = scanner_tally(s, s->layout.table_count - 1);

	if (nesting->skipped != NULL)
		pfree(nesting->skipped);
	nesting->skipped = NULL;
	buffer_reserve(nesting->spans,
				   ((size_t) last[TALLY_FIRST_ROW] + last[TALLY_ROWS]) * sizeof(RowSpan));
	for (uint32 i = 0; i < s->layout.table_count; i++)
	{
		const uint32 *tally = scanner_tally(s, i);

		launch_xml_row_spans(s->run, tally[TALLY_ROWS], TREE_ARGUMENTS(s), s->rows,
							 tally[TALLY_FIRST_ROW], nesting->spans);
		buffer_download(nesting->spans, tally[TALLY_FIRST_ROW] * sizeof(RowSpan),
						tally[TALLY_ROWS] * sizeof(RowSpan));
	}
	run_wait(s->run);
}

static Waiting
waiting_rows(const Nesting *nesting, const uint32 *taken, uint32 table)
{
	const uint32 *tally = scanner_tally(nesting->scanner, table);

	return (Waiting){(RowSpan *) buffer_host(nesting->spans) + tally[TALLY_FIRST_ROW] +
						 taken[table],
					 tally[TALLY_ROWS] - taken[table]};
}

/* How many of `rows` come before the first that lies inside one of `others`. */
static uint32
count_outside(Waiting rows, Waiting others)
{
	uint32 row = 0;

	CHECK_FOR_INTERRUPTS();
	for (uint32 other = 0; row < rows.count && other < others.count;)
	{
		if (others.spans[other].begin >= rows.spans[row].begin)
			row++;
		else if (others.spans[other].end <= rows.spans[row].begin)
			other++;
		else
			return row;
	}
	return rows.count;
}

/* Where tables take turns row by row, a look at all their rows each time would be quadratic. */
uint32
nesting_ready_rows(const Nesting *nesting, const uint32 *taken, uint32 table)
{
	Waiting all = waiting_rows(nesting, taken, table);

	for (uint64 horizon = FIRST_HORIZON;; horizon *= 4)
	{
		Waiting ready = {all.spans, Min(all.count, horizon)};

		for (uint32 i = 0; i < nesting->scanner->layout.table_count; i++)
			if (i != table)
				ready.count = count_outside(ready, waiting_rows(nesting, taken, i));
		if (ready.count < horizon)
			return ready.count;
	}
}

/* The first byte stays clear: an element that is a row of two tables is not inside itself. */
void
nesting_note_skipped(Nesting *nesting, RowSpan span)
{
	const Scanner *s = nesting->scanner;

	Assert(span.end <= s->window->end);
	if (nesting_lies_in_skipped(nesting, span))
		return;
	if (nesting->skipped == NULL)
		nesting->skipped = MemoryContextAllocZero(s->run->context, s->window->end / 8 + 1);
	for (uint32 at = span.begin + 1; at < span.end; at++)
		nesting->skipped[at / 8] |= 1 << (at % 8);
}

bool
nesting_lies_in_skipped(const Nesting *nesting, RowSpan span)
{
	return nesting->skipped != NULL && (nesting->skipped[span.begin / 8] >> (span.begin % 8) & 1);
}
