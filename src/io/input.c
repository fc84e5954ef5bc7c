/*
 * Cuts a source into windows.
 *
 * Three buffers take turns: the window before, whose rows are still being stored; the current one;
 * and the next, into which threads read a plain file ahead of time. They leave headroom, so that
 * the carry can be put just in front of what they have read:
 *
 *   | unused | prefix | carry | new bytes |
 *            ^ begin          ^ headroom
 */
#include "postgres.h"

#include "miscadmin.h"

#include "io/members.h"
#include "io/replay.h"

#define SLOT_COUNT 3
#define FIRST_BEGIN 64
#define MAX_WINDOW_END ((size_t) PG_INT32_MAX - 4096)

/* A buffer for text of unknown length starts at this size, and grows by this factor. */
#define FIRST_GUESS ((size_t) 64 * 1024)
#define GROWTH 8

/* After input_begin_small(), batches start at this size and grow by this factor. */
#define SMALL_BATCH ((size_t) 128 * 1024)
#define BATCH_GROWTH 4

/* Bounds the list of parts, which empty documents could make any length. */
#define MAX_NEW_PARTS(batch) ((int) ((batch) / 64) + 64)

/* Text is sent to a GPU in steps of this size, while the threads read on. */
#define UPLOAD_STEP ((size_t) 4 * 1024 * 1024)

/* Reading less than this from memory takes about as long as reading the clock. */
#define MIN_TIMED_SIZE (16 * 1024)

struct Input
{
	Run *run;
	InputOptions options;
	Members *members;
	Stored *stored;
	Document *opener; /* reads each member that is new */
	Slot slots[SLOT_COUNT];
	bool keep_faults;
	size_t batch; /* from input_set_sizes(), or 0 */
	size_t most;

	Source *source;
	size_t batch_limit;     /* of the next window */
	Slot *current;          /* NULL before the first window */
	Document *document;     /* of the current window's last part */
	bool in_document;       /* that part goes on */
	Replay replay;          /* the documents after it */
	const Member *upcoming; /* the one after those, if it has been opened */
	uint32 headroom;        /* where the tasks are reading to, in the next slot */
	uint32 filter_at;       /* from input_filter_from(), or 0 */
	bool filter_all;        /* since that call, for the rest of the source */
	Problem *fault;         /* what follows the current window */
	bool fault_reached;

	/* The start of the first part's document, as far as it lies before the window. */
	char *head;
	size_t head_size;
	char *joined_head; /* what input_head() returns */
};

Input *
input_create(Run *run, const InputOptions *options)
{
	Input *input = MemoryContextAllocZero(run->context, sizeof(Input));

	input->run = run;
	input->options = *options;
	input->members = members_create(run, &input->options);
	input->stored = members_stored(input->members);
	input->opener = document_create(run->context, &input->options);
	for (int i = 0; i < SLOT_COUNT; i++)
	{
		input->slots[i].context = run->context;
		input->slots[i].window.buffer = buffer_create(run);
	}
	return input;
}

void
input_start(Input *input, Source *source)
{
	members_start(input->members, source);
	replay_clear(&input->replay);
	input->source = source;
	input->batch_limit = MAX_WINDOW_END;
	input->current = NULL;
	input->in_document = false;
	input->upcoming = NULL;
	input->filter_at = 0;
	input->filter_all = false;
	input->fault = NULL;
	input->fault_reached = false;
}

void
input_begin_small(Input *input)
{
	input->batch_limit = SMALL_BATCH;
}

void
input_stop(Input *input)
{
	members_stop(input->members);
	input->source = NULL;
}

void
input_set_sizes(Input *input, size_t batch, size_t most)
{
	input->batch = batch;
	input->most = most;
}

int64
input_progress(const Input *input)
{
	return members_progress(input->members);
}

static Slot *
next_slot(Input *input)
{
	return input->current == NULL || input->current == &input->slots[SLOT_COUNT - 1]
			   ? input->slots
			   : input->current + 1;
}

static Part *
last_part(const Window *window)
{
	return &window->parts[window->part_count - 1];
}

static char *
reserve(Window *window, size_t size)
{
	buffer_reserve(window->buffer, size);

	char *text = buffer_host(window->buffer);

	window->text = text;
	return text;
}

/* Enlarges a window that is being filled. */
static void
grow(Window *window, size_t size)
{
	size_t used = window->end - window->begin;
	char *kept = MemoryContextAllocHuge(CurrentMemoryContext, used);

	memcpy(kept, window->text + window->begin, used);
	memcpy(reserve(window, size) + window->begin, kept, used);
	pfree(kept);
}

/* Room for the rest of the source, if it is as long as it is stored. */
static size_t
guess_rest(const Input *input)
{
	int64 size = input->source->size;

	return size < 0 ? FIRST_GUESS : Max(size - input_progress(input), 0) + STREAM_MIN_ROOM;
}

/* Whether another document follows one that has ended. */
static bool
has_next_document(Input *input)
{
	if (input->replay.parts == NIL && input->upcoming == NULL)
		input->upcoming = members_next(input->members);
	return input->replay.parts != NIL || input->upcoming != NULL;
}

static void
open_document(Input *input, Slot *slot)
{
	const Member *member = input->upcoming;
	Document *document = input->opener;
	uint32 at = slot->window.end;

	input->in_document = true;
	if (input->replay.parts != NIL)
	{
		input->document = replay_open(&input->replay, slot);
		return;
	}
	input->document = document;
	input->upcoming = NULL;
	document_open(document, member->stream, input->source->is_text, input->filter_all);
	slot_add_part(slot, &(Part){
							.begin = at,
							.end = at,
							.starts = true,
							.document = member->number,
							.file = member->file,
							.member = member->name,
							.line = 1,
							.offset = document->first_offset,
							.filtered_end = at,
							.encoding_fixed = document->encoding_fixed,
						});
}

static void
take_shifts(Input *input, Slot *slot)
{
	int count;
	const Shift *shifts = input->options.filter->take_shifts(input->document->filter, &count);

	slot_add_shifts(slot, shifts, count);
	last_part(&slot->window)->filtered_end = slot->window.end;
}

/* Bytes of the open document that are known to follow in a file, exactly as they are needed. */
static int64
plain_bytes_left(const Input *input)
{
	return input->document->text == &input->stored->stream ? stored_unread(input->stored) : 0;
}

/* How much more text the option head_size allows a part. */
static int64
allowed_bytes(const Input *input, const Part *part)
{
	int64 most = input->options.head_size;

	return most == 0 ? PG_INT64_MAX : most - part->offset - (part->end - part->begin);
}

/* Adds to the last part until the window reaches `limit` or the document ends. */
static void
read_document(Input *input, Slot *slot, size_t limit)
{
	Document *document = input->document;
	Window *window = &slot->window;
	Part *part = last_part(window);

	for (;;)
	{
		bool filtering = document->filtering;
		bool more = plain_bytes_left(input) > 0 || document_has_more(document);

		if (filtering)
			take_shifts(input, slot);
		if (!more)
			input->fault = document->text->fault;
		if (!more || allowed_bytes(input, part) <= 0)
			break;
		if (window->end >= limit)
			return;
		if (window->end >= buffer_capacity(window->buffer))
			grow(window, Min(limit, Max((size_t) window->end * GROWTH, FIRST_GUESS)));

		int64 room = (int64) Min(limit, buffer_capacity(window->buffer)) - window->end;

		window->end += stream_read(document->text, unconstify(char *, window->text) + window->end,
								   Min(room, allowed_bytes(input, part)));
		part->end = window->end;
	}
	input->in_document = false;
	part->ends = input->fault == NULL;
}

/* Takes in what the threads have read, and queues its upload as it arrives. */
static void
take_fetched(Input *input, Window *window)
{
	Stored *stored = input->stored;
	size_t step = input->run->type == DEVICE_GPU ? UPLOAD_STEP : stored->fetching;
	uint32 uploaded = window->begin;
	size_t ready = 0;

	while (ready < stored->fetching && !stored->stream.finished)
	{
		ready = stored_await(stored, Min(ready + step, stored->fetching));
		window->end = input->headroom + ready;
		if (window->end > uploaded)
			buffer_upload(window->buffer, uploaded, window->end - uploaded);
		uploaded = window->end;
	}
	stored_end_fetch(stored, ready);
	last_part(window)->end = window->end;
}

/* Sets the threads reading into the next slot, whose window has just expired. */
static void
fetch_ahead(Input *input, size_t batch, size_t carried)
{
	Stored *stored = input->stored;
	Window *next = &next_slot(input)->window;

	/* Three buffers of the size that a large record needed would be too much to keep. */
	if (buffer_capacity(next->buffer) > 4 * Max(batch, FIRST_GUESS))
		buffer_release(next->buffer);

	if (!input->in_document || input->options.head_size > 0 ||
		stream_pending(&stored->stream) > 0 || carried > batch / 2 ||
		Min((int64) batch, plain_bytes_left(input)) < (int64) MIN_THREADED_READ)
		return;

	size_t headroom = TYPEALIGN(4096, carried > batch / 16 ? batch : batch / 8);

	if (headroom + batch > Min(run_buffer_limit(input->run), MAX_WINDOW_END))
		return;
	input->headroom = headroom;

	size_t size = Min((int64) batch, stored_unread(stored));

	stored_fetch(stored, reserve(next, headroom + batch) + headroom, size);
}

/* Goes back to input->filter_at, to read on from there through the filter. */
static void
rewind_to_filter(Input *input)
{
	stored_end_fetch(input->stored, 0);
	input->document =
		replay_rewind(&input->replay, input->current, input->filter_at, input->document);
	input->run->stats.bytes -= input->current->window.end - input->filter_at;
	input->filter_all = true;
	input->in_document = true;
	input->fault = NULL;
}

/* Saves what input_head() needs of a part whose text before `cut` is leaving the window. */
static void
keep_head(Input *input, const Part *part, uint32 cut)
{
	if (part->starts)
		input->head_size = 0;
	if (input->head == NULL)
		input->head = MemoryContextAlloc(input->run->context, DOCUMENT_HEAD_SIZE);

	size_t size = Min(cut - part->begin, DOCUMENT_HEAD_SIZE - input->head_size);

	memcpy(input->head + input->head_size, input->current->window.text + part->begin, size);
	input->head_size += size;
}

const char *
input_head(Input *input, const Part *part, size_t *size)
{
	const char *text = input->current->window.text + part->begin;
	size_t before = part->starts ? 0 : input->head_size;
	size_t here = Min(part->end - part->begin, DOCUMENT_HEAD_SIZE - before);

	*size = before + here;
	if (before == DOCUMENT_HEAD_SIZE)
		return input->head;
	if (before == 0 && (part->ends || here == DOCUMENT_HEAD_SIZE))
		return text;
	if (input->joined_head == NULL)
		input->joined_head = MemoryContextAlloc(input->run->context, DOCUMENT_HEAD_SIZE);
	if (before > 0)
		memcpy(input->joined_head, input->head, before);
	memcpy(input->joined_head + before, text, here);
	if (!part->ends && *size < DOCUMENT_HEAD_SIZE)
	{
		stored_end_fetch(input->stored, 0);
		*size +=
			document_peek(input->document, input->joined_head + *size, DOCUMENT_HEAD_SIZE - *size);
	}
	return input->joined_head;
}

/* Puts the carry in a slot. Returns whether it ends on a CR that was counted as a line end. */
static bool
carry_over(Input *input, Slot *slot, const Carry *carry, uint32 stop)
{
	Window *from = &input->current->window;
	Window *window = &slot->window;
	char *text = unconstify(char *, window->text);
	const Part *first = window_part(from, carry->cut);
	uint32 at = window->begin + carry->prefix_size;

	if (carry->prefix_size > 0)
		memcpy(text + window->begin, carry->prefix, carry->prefix_size);
	memcpy(text + at, from->text + carry->cut, stop - carry->cut);
	window->end = at + (stop - carry->cut);
	if (first->ends && first->end <= carry->cut)
		return false;

	keep_head(input, first, carry->cut);
	slot_carry_parts(slot, input->current, window_part(from, stop), carry->cut, stop, at);
	if (carry->lines >= 0)
	{
		window->parts[0].line += carry->lines;
		return false;
	}
	window->parts[0].line = window_locate(from, carry->cut).line;
	return carry->cut == from->end && carry->cut > first->begin &&
		   from->text[from->end - 1] == '\r';
}

/* How many new bytes to put after `kept` ones. A buffer that is too large fails when reserved. */
static size_t
new_byte_count(const Input *input, size_t batch, size_t carried, size_t kept)
{
	size_t limit = Min(run_buffer_limit(input->run), MAX_WINDOW_END);
	size_t wanted = Max(batch, carried);

	if (input->most > carried)
		wanted = Min(wanted, input->most - carried);
	if (kept >= MAX_WINDOW_END)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("a record exceeds 2 GB"));
	return kept < limit ? Min(wanted, limit - kept) : Min(wanted, MAX_WINDOW_END - kept);
}

static Window *
fill_window(Input *input, const Carry *carry)
{
	Stored *stored = input->stored;
	Slot *slot = next_slot(input);
	Window *window = &slot->window;
	size_t batch =
		Min(input->batch != 0 ? input->batch : run_batch_size(input->run), input->batch_limit);
	uint32 stop = 0;
	size_t carried = 0;
	size_t kept = FIRST_BEGIN;
	bool after_cr = false;

	if (input->current != NULL)
	{
		stop = input->filter_at != 0 ? input->filter_at : input->current->window.end;
		if (carry->cut < input->current->window.parts[0].begin || carry->cut > stop)
			elog(ERROR, "the cut lies outside the window");
		carried = stop - carry->cut;
		kept += carry->prefix_size + carried;
	}
	if (input->filter_at != 0)
		rewind_to_filter(input);
	if (kept > input->headroom)
		stored_end_fetch(stored, 0);

	size_t wanted = new_byte_count(input, batch, carried, kept);
	bool fetched = stored->fetching > 0;

	slot_clear(slot);
	slot->one_of_many = input->source->kind == SOURCE_ARRAY;
	window->begin = window->end = FIRST_BEGIN + (fetched ? input->headroom - kept : 0);
	if (!fetched)
		reserve(window, kept + Min(wanted, guess_rest(input)));
	if (input->current != NULL)
		after_cr = carry_over(input, slot, carry, stop);
	if (input->filter_at != 0)
		last_part(window)->ends = false;
	input->filter_at = 0;

	uint32 new_begin = window->end;
	size_t limit = new_begin + wanted;
	int part_limit = window->part_count + MAX_NEW_PARTS(batch);

	if (fetched)
		take_fetched(input, window);

	/* What is uploaded cannot move any more, so the buffer must not grow. */
	uint32 uploaded = fetched ? window->end : window->begin;

	if (fetched)
		limit = Min(limit, buffer_capacity(window->buffer));
	if (input->in_document)
		read_document(input, slot, limit);
	while (!input->in_document && input->fault == NULL && window->end < limit &&
		   window->part_count < part_limit && has_next_document(input))
	{
		CHECK_FOR_INTERRUPTS();
		open_document(input, slot);
		read_document(input, slot, limit);
	}
	if (after_cr && window->parts[0].end > new_begin && window->text[new_begin] == '\n')
		window->parts[0].line--;
	window->last = last_part(window)->ends && !has_next_document(input);

	input->current = slot;
	input->batch_limit = Min(input->batch_limit * BATCH_GROWTH, MAX_WINDOW_END);
	if (!window->last)
		fetch_ahead(input, batch, kept - FIRST_BEGIN);
	if (window->end > uploaded)
		buffer_upload(window->buffer, uploaded, window->end - uploaded);
	input->run->stats.batches++;
	input->run->stats.bytes += window->end - new_begin;
	return window;
}

static Location
fault_location(Input *input)
{
	Window *window = &input->current->window;

	return window_locate_in(window, last_part(window), window->end);
}

static void
reach_fault(Input *input)
{
	Problem *fault = input->fault;

	input->fault_reached = true;
	if (input->keep_faults && !fault->of_system)
		return;
	fault->where = fault_location(input);
	fault->context = location_text(&fault->where);
	problem_raise(fault);
}

bool
input_is_at_fault(const Input *input)
{
	return input->filter_at == 0 && input->fault != NULL;
}

Window *
input_next(Input *input, const Carry *carry)
{
	const Source *source = input->source;

	if (input_is_at_fault(input))
	{
		reach_fault(input);
		return NULL;
	}
	if (input->current == NULL ? !has_next_document(input)
							   : input->current->window.last && input->filter_at == 0)
		return NULL;
	run_between_batches(input->run);
	if (source->kind == SOURCE_VALUE && source->size < MIN_TIMED_SIZE)
		return fill_window(input, carry);

	double started = clock_ms();
	Window *window = fill_window(input, carry);

	input->run->stats.read_ms += clock_ms() - started;
	return window;
}

bool
input_filter_from(Input *input, uint32 offset)
{
	const Part *part = window_part(&input->current->window, offset);

	if (offset < part->filtered_end || offset >= part->end)
		return false;
	if (input->filter_at == 0 || offset < input->filter_at)
		input->filter_at = offset;
	return true;
}

void
input_keep_faults(Input *input)
{
	input->keep_faults = true;
}

const char *
input_fault(Input *input, Location *where)
{
	if (!input->fault_reached)
		return NULL;
	*where = fault_location(input);
	return input->fault->message;
}
