/* The parts of a window, and places in them. */
#include "postgres.h"

#include "io/window.h"

#define FIRST_ROOM 8

void
slot_clear(Slot *slot)
{
	slot->window.part_count = 0;
	slot->window.last = false;
	slot->shift_count = 0;
	slot->counted_part = NULL;
}

static void *
enlarge(const Slot *slot, void *array, int *room, int needed, size_t item_size)
{
	*room = Max(needed + needed / 2, FIRST_ROOM);
	return array == NULL ? MemoryContextAllocHuge(slot->context, *room * item_size)
						 : repalloc_huge(array, *room * item_size);
}

Part *
slot_add_part(Slot *slot, const Part *part)
{
	Window *window = &slot->window;

	if (window->part_count == slot->part_room)
		window->parts =
			enlarge(slot, window->parts, &slot->part_room, window->part_count + 1, sizeof(Part));

	Part *added = &window->parts[window->part_count++];

	*added = *part;
	added->first_shift = slot->shift_count;
	added->shift_count = 0;
	return added;
}

void
slot_add_shifts(Slot *slot, const Shift *shifts, int count)
{
	if (count == 0)
		return;
	if (slot->shift_count + count > slot->shift_room)
		slot->shifts = enlarge(slot, slot->shifts, &slot->shift_room, slot->shift_count + count,
							   sizeof(Shift));
	memcpy(slot->shifts + slot->shift_count, shifts, count * sizeof(Shift));
	slot->shift_count += count;
	slot->window.parts[slot->window.part_count - 1].shift_count += count;
}

/* How many of a part's shifts end at or before an offset in its document's text. */
static int
shifts_until(const Slot *slot, const Part *part, int64 text)
{
	int low = 0;

	for (int high = part->shift_count; low < high;)
	{
		int middle = low + (high - low) / 2;

		if (slot->shifts[part->first_shift + middle].text <= text)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
slot_carry_parts(Slot *slot, const Slot *from, const Part *last, uint32 cut, uint32 stop, uint32 at)
{
	for (const Part *old = window_part(&from->window, cut); old <= last; old++)
	{
		Part *part = slot_add_part(slot, old);
		uint32 begin = Max(old->begin, cut);

		part->begin = begin - cut + at;
		part->end = Min(old->end, stop) - cut + at;
		part->filtered_end = Max(old->filtered_end, begin) - cut + at;
		part->starts = old->starts && begin == old->begin;
		part->offset += begin - old->begin;
		if (old->shift_count > 0)
		{
			int dropped = Max(shifts_until(from, old, part->offset) - 1, 0);

			slot_add_shifts(slot, from->shifts + old->first_shift + dropped,
							old->shift_count - dropped);
		}
	}
}

/* Text that the filter put in is all placed where the change began. */
int64
slot_saved_offset(const Slot *slot, const Part *part, uint32 offset)
{
	int64 saved = part->offset + (offset - part->begin);
	int before = shifts_until(slot, part, saved);

	if (before > 0)
	{
		const Shift *shift = &slot->shifts[part->first_shift + before - 1];

		saved += shift->saved - shift->text;
	}
	if (before < part->shift_count)
		saved = Min(saved, slot->shifts[part->first_shift + before].start);
	return saved;
}

const Part *
window_part(const Window *window, uint32 offset)
{
	int low = 0;

	for (int high = window->part_count - 1; low < high;)
	{
		int middle = low + (high - low) / 2;

		if (window->parts[middle].end <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return &window->parts[low];
}

/* A line ends at LF, and at a CR that no LF follows before `limit`. */
static int64
count_lines(const char *text, uint32 at, uint32 end, uint32 limit)
{
	enum
	{
		BLOCK = 32 /* a fixed count that fits a byte, so that the compiler uses vectors */
	};
	int64 lines = 0;

	for (; at + BLOCK < end; at += BLOCK)
	{
		const char *block = text + at;
		uint8 count = 0;

		for (int i = 0; i < BLOCK; i++)
			count += (block[i] == '\n') | ((block[i] == '\r') & (block[i + 1] != '\n'));
		lines += count;
	}
	for (; at < end; at++)
		lines +=
			text[at] == '\n' || (text[at] == '\r' && (at + 1 == limit || text[at + 1] != '\n'));
	return lines;
}

uint32
window_count_lines(const Window *window, const Part *part, uint32 begin, uint32 end)
{
	Assert(part->begin <= begin && begin <= end && end <= part->end);
	return (uint32) count_lines(window->text, begin, end, part->end);
}

Location
window_locate_in(Window *window, const Part *part, uint32 offset)
{
	Slot *slot = (Slot *) window;

	offset = Min(Max(offset, part->begin), part->end);
	if (slot->counted_part != part || slot->counted_to > offset)
	{
		slot->counted_part = part;
		slot->counted_to = part->begin;
		slot->counted_line = part->line;
	}
	slot->counted_line += count_lines(window->text, slot->counted_to, offset, part->end);
	slot->counted_to = offset;
	return (Location){
		.file = part->file,
		.document = part->document,
		.one_of_many = slot->one_of_many && part->member == NULL,
		.line = slot->counted_line,
		.byte_offset = slot_saved_offset(slot, part, offset),
	};
}

Location
window_locate(Window *window, uint32 offset)
{
	return window_locate_in(window, window_part(window, offset), offset);
}
