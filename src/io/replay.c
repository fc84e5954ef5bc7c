/* Takes text back from a window, and gives it again through the filter. */
#include "postgres.h"

#include "utils/memutils.h"

#include "io/replay.h"

typedef struct SavedPart
{
	Part part;
	Shift *shifts;
	char *text;
	FilterStart start; /* at the part's filtered_end */
	Document *document;
} SavedPart;

static FilterStart
filter_start_at(const Slot *slot, const Part *part, uint32 at)
{
	const char *text = slot->window.text + at;
	bool is_first = part->starts && at == part->begin;
	bool after_mark = is_first ? part->offset > 0
							   : at - part->begin >= UTF8_MARK_SIZE &&
									 memcmp(text - UTF8_MARK_SIZE, UTF8_MARK, UTF8_MARK_SIZE) == 0;

	return (FilterStart){
		.encoding_fixed = part->encoding_fixed,
		.marked = after_mark ? PG_UTF8 : ENCODING_UNKNOWN,
		.midway = !is_first,
		.to_end = true,
		.text = part->offset + (at - part->begin),
		.saved = slot_saved_offset(slot, part, at),
	};
}

static SavedPart *
save_part(const Slot *slot, const Part *part, Document *document)
{
	SavedPart *saved = palloc(sizeof(SavedPart));
	size_t size = part->end - part->begin;

	*saved = (SavedPart){
		.part = *part,
		.shifts = palloc(part->shift_count * sizeof(Shift)),
		.text = palloc_extended(size, MCXT_ALLOC_HUGE),
		.start = filter_start_at(slot, part, part->filtered_end),
		.document = document,
	};
	memcpy(saved->text, slot->window.text + part->begin, size);
	for (int i = 0; i < part->shift_count; i++)
		saved->shifts[i] = slot->shifts[part->first_shift + i];
	return saved;
}

Document *
replay_rewind(Replay *self, const Slot *slot, uint32 at, Document *open)
{
	const Window *window = &slot->window;
	const Part *part = window_part(window, at);

	if (self->context == NULL)
		self->context =
			AllocSetContextCreate(slot->context, "gpuxml replay", ALLOCSET_DEFAULT_SIZES);

	/* The open document's stages may be halfway through it, so those that have ended get others. */
	MemoryContext caller = MemoryContextSwitchTo(self->context);
	Document *spare = document_create(self->context, open->options);

	for (const Part *later = &window->parts[window->part_count - 1]; later > part; later--)
		self->parts = lappend(self->parts, save_part(slot, later, later->ends ? spare : open));
	MemoryContextSwitchTo(caller);

	Document *document = part->ends ? spare : open;
	FilterStart start = filter_start_at(slot, part, at);

	document_refilter(document, window->text + at, part->end - at, !part->ends, &start);
	return document;
}

/*
 * What the filter has not seen goes through it now. Otherwise each of many documents that need it
 * would have the whole window taken back again.
 */
Document *
replay_open(Replay *self, Slot *slot)
{
	SavedPart *saved = llast(self->parts);
	Document *document = saved->document;
	Part part = saved->part;
	size_t size = part.end - part.begin;
	size_t filtered = part.filtered_end - part.begin;

	self->parts = list_delete_last(self->parts);
	if (part.ends || !document->filtering)
		document_refilter(document, saved->text + filtered, size - filtered, !part.ends,
						  &saved->start);
	else
		Assert(filtered == size);
	stream_unread(document->text, saved->text, filtered);

	part.begin = part.end = part.filtered_end = slot->window.end;
	part.ends = false;
	slot_add_part(slot, &part);
	slot_add_shifts(slot, saved->shifts, saved->part.shift_count);
	pfree(saved->text);
	return document;
}

void
replay_clear(Replay *self)
{
	if (self->context != NULL)
		MemoryContextDelete(self->context);
	*self = (Replay){0};
}
