/* Takes a source through the index, the tasks and the carry, and sizes its windows. */
#include "postgres.h"

#include "miscadmin.h"

#include "base/settings.h"
#include "format/xml/scanner.h"

/*
 * What a byte of the densest XML takes on a device: in all, in the largest buffer, and per plane.
 */
#define MEMORY_PER_BYTE 48
#define BUFFER_PER_BYTE 16
#define PLANE_PER_BYTE 3

Scanner *
scanner_create(Run *run, const XmlProgram *program, bool strict)
{
	MemoryContext caller = MemoryContextSwitchTo(run->context);
	Scanner *s = palloc0(sizeof(Scanner));
	DeviceBuffer **buffers[] = {
		&s->parts,      &s->bits,        &s->chunks, &s->chunk_counts, &s->lows,  &s->nodes,
		&s->attributes, &s->chunk_words, &s->planes, &s->code,         &s->saved, &s->shared_status,
		&s->sums,       &s->rows,        &s->chain,  &s->kept,         &s->flat,  &s->pool};
	size_t tallies = 0;

	s->run = run;
	s->program = program;
	s->strict = strict;
	for (size_t i = 0; i < lengthof(buffers); i++)
		*buffers[i] = buffer_create(run);
	if (program != NULL)
	{
		s->layout = program->layout;
		tallies = 2 * (size_t) program->layout.table_count + program->column_count;
		buffer_set(s->code, program->bytes, program->size);
	}
	s->status_size = sizeof(XmlStatus) + tallies * XML_TALLY_WORDS * sizeof(uint32);
	s->status = palloc(s->status_size);
	initStringInfo(&s->prefix);
	initStringInfo(&s->staging);
	MemoryContextSwitchTo(caller);
	return s;
}

void
scanner_start(Scanner *s, Input *input, Source *source)
{
	s->input = input;
	s->source = source;
	s->stage = SCAN_BETWEEN_WINDOWS;
	s->window = NULL;
	s->has_failed = s->is_at_foreign_root = false;
	s->outside = OUTSIDE_START;
	s->ordinals = (XmlOrdinals){{0}};
	s->last_document = 0;
	s->skipped_documents = 0;
	resetStringInfo(&s->prefix);
}

void
scanner_read_status(Scanner *s)
{
	buffer_get(s->shared_status, 0, s->status_size, s->status);
}

/*
 * A window never holds more than gpuxml.max_record_size, so what fits does not depend on the batch
 * size. A large prefix is read again in each window, and gets as many new bytes to pay for that.
 */
static void
set_window_sizes(Scanner *s)
{
	size_t planes = s->program != NULL ? s->program->plane_count + s->layout.table_count : 0;
	size_t batch = run_batch_size(s->run);

	if (planes > 1)
	{
		batch = Min(batch, run_memory_limit(s->run) / (MEMORY_PER_BYTE + PLANE_PER_BYTE * planes));
		batch =
			Min(batch, run_buffer_limit(s->run) / Max(BUFFER_PER_BYTE, PLANE_PER_BYTE * planes));
	}
	batch = Max(batch, (size_t) s->prefix.len);
	input_set_sizes(s->input, Max(Min(batch, (size_t) gpuxml_max_record_size / 4), 1),
					gpuxml_max_record_size);
}

/* The first fault in the status, or FAULT_COUNT. */
static XmlFault
first_fault(const Scanner *s, const Part **part, uint32 *offset)
{
	XmlFault first = FAULT_COUNT;

	for (XmlFault fault = 0; fault < FAULT_COUNT; fault++)
	{
		uint32 word = s->status->faults[fault];

		if (word == NONE)
			continue;

		const Part *here =
			FAULT_IS_AT_END(fault) ? &s->window->parts[word] : window_part(s->window, word);
		uint32 at = FAULT_IS_AT_END(fault) ? here->end : word;

		if (first == FAULT_COUNT || here < *part || (here == *part && at < *offset))
		{
			first = fault;
			*part = here;
			*offset = at;
		}
	}
	return first;
}

/* Whether the fault is only a later document's prolog, which the filter will now read. */
static bool
hand_to_filter(Scanner *s, XmlFault fault, uint32 offset)
{
	return (fault == FAULT_DOCTYPE || fault == FAULT_ENCODING) && s->status->innermost == NONE &&
		   !(s->strict && s->status->outside == OUTSIDE_EPILOG) &&
		   input_filter_from(s->input, offset);
}

static bool
is_full(const Scanner *s)
{
	return s->view.end - s->view.body >= (uint32) gpuxml_max_record_size;
}

/* Whether the device has room for a window of twice the size. */
static bool
can_double(const Scanner *s)
{
	size_t largest = Max(buffer_capacity(s->nodes), buffer_capacity(s->planes));
	size_t used = 3 * (size_t) s->view.end + buffer_capacity(s->bits) + buffer_capacity(s->nodes) +
				  buffer_capacity(s->attributes) + buffer_capacity(s->planes) +
				  buffer_capacity(s->sums) + buffer_capacity(s->rows) + buffer_capacity(s->flat) +
				  buffer_capacity(s->pool);

	return 2 * largest < run_buffer_limit(s->run) && 3 * used < run_memory_limit(s->run);
}

static bool
is_stuck(const Scanner *s)
{
	return s->status->cut == s->view.body && !s->view.complete && !s->view.truncated &&
		   s->status->late == NONE && s->status->too_large != s->view.body;
}

/* The rare second looks at a window wait for the device, rather than take further steps. */
static void
index_up_to(Scanner *s, const Part *part, uint32 offset)
{
	queue_lexing(s, (int) (part - s->window->parts), offset, true);
	queue_indexing(s);
	scanner_read_status(s);
}

static void
find_rows_and_cut(Scanner *s)
{
	queue_rows(s);
	queue_cut(s);
	scanner_read_status(s);
}

/* Looks at a window again, taking the elements around its first byte as complete. See doubt.h. */
static void
settle(Scanner *s)
{
	s->layout.settled = true;
	s->status->hold = s->status->pin = s->status->too_large = NONE;
	buffer_set(s->shared_status, s->status, s->status_size);
	find_rows_and_cut(s);
}

/* Ends the view before a match that came too late, which rows in a smaller batch would not see. */
static void
hide_late_match(Scanner *s)
{
	uint32 late = s->status->late;

	index_up_to(s, window_part(s->window, late), late);
	find_rows_and_cut(s);
}

/* The rows before a fault still come out, since one of them may hold an earlier error. */
static void
stop_at_first_fault(Scanner *s)
{
	scanner_read_status(s);
	s->fault = first_fault(s, &s->fault_part, &s->fault_offset);
	if (s->fault != FAULT_COUNT)
		index_up_to(s, s->fault_part, s->fault_offset);
}

/* Decides what the cut means: whether the window has to grow, and whether the source goes on. */
static void
judge_window(Scanner *s)
{
	const Window *window = s->window;

	scanner_read_status(s);
	s->refilters = s->fault != FAULT_COUNT && hand_to_filter(s, s->fault, s->fault_offset);
	if (is_stuck(s) && s->view.stop > s->view.body && (is_full(s) || !can_double(s)))
		settle(s);

	fail_in_paths(s);
	if (s->status->late != NONE && s->status->late < s->status->foreign_root &&
		!fail_if_too_deep(s))
		hide_late_match(s);
	if (!s->has_failed && s->fault != FAULT_COUNT && !s->refilters)
		fail_malformed(s, s->fault, s->fault_part, s->fault_offset);
	if (!s->has_failed && is_stuck(s) && is_full(s))
		fail_too_large(s, s->view.body);

	const XmlPart *last = (XmlPart *) s->staging.data + s->view.part_count - 1;

	s->last_document = window->parts[s->view.part_count - 1].document;
	s->skipped_documents = last->skipped;
}

static bool
open_next_window(Scanner *s)
{
	Carry carry;

	if (s->window != NULL)
	{
		if (s->has_failed || (s->window->last && !s->refilters))
			return false;
		carry = carry_prepare(s);
		if (s->has_failed)
			return false;
	}
	set_window_sizes(s);

	Window *window = input_next(s->input, s->window != NULL ? &carry : NULL);

	if (window == NULL)
		return false;
	s->window = window;
	s->layout.settled = false;
	return true;
}

ParseStep
scanner_step(Scanner *s)
{
	CHECK_FOR_INTERRUPTS();
	switch (s->stage)
	{
		case SCAN_BETWEEN_WINDOWS:
			if (!open_next_window(s))
				return STEP_END;
			queue_lexing(s, s->window->part_count - 1, s->window->end, false);
			break;
		case SCAN_LEXING:
			queue_indexing(s);
			break;
		case SCAN_INDEXING:
			stop_at_first_fault(s);
			queue_rows(s);
			break;
		case SCAN_LISTING_ROWS:
			queue_cut(s);
			break;
		case SCAN_CUTTING:
			judge_window(s);
			s->stage = SCAN_BETWEEN_WINDOWS;
			return STEP_CELLS;
	}
	s->stage++;
	return STEP_QUEUED;
}
