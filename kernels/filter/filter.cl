/*
 * Drops the tuples that a query's conditions rule out, so that only the rest cross to the backend.
 *
 * filter_test measures each tuple that may pass, two scans place those, and filter_gather copies
 * them together.
 */
#include "kernels/match/finder.h"

#include "kernels/filter/condition.h"
#include "kernels/tuple/tuple_types.h"

/* `words` gets each passing tuple's size in words of eight bytes, and `counts` a 1. */
ITEM_KERNEL void
filter_test(u32 item, GLOBAL const u8 *program, GLOBAL const u8 *tuples,
			GLOBAL const FormedRow *rows, GLOBAL u32 *words, GLOBAL u32 *counts, GLOBAL u32 *tally,
			u32 wanted_flags)
{
	FormedRow row = rows[item];
	bool passes = false;

	if (row.flags & wanted_flags)
		ATOMIC_OR(tally + FILTER_TALLY_FLAGS, row.flags & wanted_flags);
	if (!(row.flags & ~CLUE_ANY))
		passes = condition_evaluate(program, tuples + row.offset, row.length).most == TRUTH_TRUE;
	words[item] = passes ? (row.length + 7) / 8 : 0;
	counts[item] = passes;
}

ITEM_KERNEL void
filter_gather(u32 item, GLOBAL const u8 *tuples, GLOBAL const FormedRow *rows,
			  GLOBAL const u32 *words, GLOBAL const u32 *counts, GLOBAL u64 *passed_tuples,
			  GLOBAL FormedRow *passed_rows)
{
	if (counts[item + 1] == counts[item])
		return;

	FormedRow row = rows[item];
	GLOBAL const u64 *from = (GLOBAL const u64 *) (tuples + row.offset);

	for (u32 at = words[item]; at < words[item + 1]; at++)
		passed_tuples[at] = *from++;
	row.offset = 8 * words[item];
	passed_rows[counts[item]] = row;
}
