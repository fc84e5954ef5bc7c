/*
 * A merge sort of index entries. The entries stay where they are, and items that hold the start of
 * their sort keys are moved. Only items that agree in all of that send a comparison to the entries.
 */
#include "kernels/keys/key.h"

#define ENTRY_PARAMETERS                                                                           \
	GLOBAL const u8 *entries, GLOBAL const u32 *offsets, GLOBAL const KeyColumn *columns,          \
		KeyLayout layout
#define ENTRY_ARGUMENTS entries, offsets, columns, layout

INLINE bool
precedes(SortItem a, SortItem b, ENTRY_PARAMETERS)
{
	if (UNLIKELY(((a.high ^ b.high) | (a.low ^ b.low) >> 32) == 0))
		return entry_precedes(entries + offsets[(u32) a.low], entries + offsets[(u32) b.low],
							  columns, layout);

	/* No branch, since a CPU could not predict it. */
	return (a.high < b.high) | ((a.high == b.high) & (a.low < b.low));
}

/* Makes the items of one tile, and inserts each in its place. */
ITEM_KERNEL void
keys_extract(u32 tile, ENTRY_PARAMETERS, GLOBAL SortItem *items, u32 count)
{
	u32 first = tile * SORT_TILE;

	for (u32 i = first; i < MIN(first + SORT_TILE, count); i++)
	{
		SortItem item = entry_item(entries + offsets[i], i, columns, layout);
		u32 place = i;

		for (; place > first && precedes(item, items[place - 1], ENTRY_ARGUMENTS); place--)
			items[place] = items[place - 1];
		items[place] = item;
	}
}

/* How many of the first `rank` items of the merge of two runs come from the left one. */
INLINE u32
count_from_left(GLOBAL const SortItem *left, u32 left_count, u32 right_count, u32 rank,
				ENTRY_PARAMETERS)
{
	GLOBAL const SortItem *right = left + left_count;
	u32 low = rank > right_count ? rank - right_count : 0;

	for (u32 high = MIN(rank, left_count); low < high;)
	{
		u32 middle = (low + high) / 2;

		if (precedes(right[rank - 1 - middle], left[middle], ENTRY_ARGUMENTS))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/*
 * Merges each pair of sorted runs of `width` items. A work-item writes `span` items of the result,
 * after finding where they begin in the two runs. Both are powers of two, and span <= 2 * width.
 */
ITEM_KERNEL void
keys_merge(u32 piece, ENTRY_PARAMETERS, GLOBAL const SortItem *from, GLOBAL SortItem *to, u32 count,
		   u32 width, u32 span)
{
	u32 at = piece * span;
	u32 stop = MIN(at + span, count);
	u32 begin = at & ~(2 * width - 1);
	u32 middle = MIN(begin + width, count);
	u32 end = MIN(middle + width, count);
	u32 left = begin + count_from_left(from + begin, middle - begin, end - middle, at - begin,
									   ENTRY_ARGUMENTS);
	u32 right = middle + at - left;

	for (; at < stop && left < middle && right < end; at++)
	{
		u32 takes_right = precedes(from[right], from[left], ENTRY_ARGUMENTS);

		to[at] = from[left + ((right - left) & (0 - takes_right))];
		right += takes_right;
		left += 1 - takes_right;
	}
	for (u32 rest = left < middle ? left : right; at < stop; at++)
		to[at] = from[rest++];
}

/* Keeps only the entries' numbers, which is all that the backend needs. */
ITEM_KERNEL void
keys_number(u32 item, GLOBAL const SortItem *items, GLOBAL u32 *numbers)
{
	numbers[item] = (u32) items[item].low;
}
