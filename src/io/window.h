/* The bookkeeping behind a Window: its parts, and how its offsets map to the document as saved. */
#ifndef GPUXML_IO_WINDOW_H
#define GPUXML_IO_WINDOW_H

#include "io/input.h"

typedef struct Slot
{
	Window window;
	MemoryContext context;
	int part_room;
	Shift *shifts; /* by part, and within each in order */
	int shift_count;
	int shift_room;
	bool one_of_many;

	/* How far window_locate() has counted. */
	const Part *counted_part;
	uint32 counted_to;
	int64 counted_line;
} Slot;

/* Leaves it with no parts. */
extern void slot_clear(Slot *slot);

/* Adds a copy of a part, with no shifts. Pointers to earlier parts are no longer valid. */
extern Part *slot_add_part(Slot *slot, const Part *part);

/* Adds shifts to the last part. */
extern void slot_add_shifts(Slot *slot, const Shift *shifts, int count);

/*
 * Copies the parts of `from` that lie between `cut` and `stop`, for text that has moved from `cut`
 * to `at`. `last` is the last of them.
 */
extern void slot_carry_parts(Slot *slot, const Slot *from, const Part *last, uint32 cut,
							 uint32 stop, uint32 at);

/* The offset in the document as saved of an offset in one of the slot's parts. */
extern int64 slot_saved_offset(const Slot *slot, const Part *part, uint32 offset);

#endif
