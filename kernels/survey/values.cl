/* Finds the traits of cells, and adds them up for each path or field: the cells' owners. */
#include "kernels/lib/crowded.h"
#include "kernels/survey/traits.h"

#define KEPT_TALLIES (GPU_SHAPE ? 16u : 256u)

INLINE void
share_tally(GLOBAL ValueTally *shared, ValueTally own)
{
	crowded_or(&shared->traits, own.traits);
	crowded_max(&shared->longest, own.longest);
	crowded_max(&shared->first, own.first);
}

/*
 * With owners a work-item takes a run of cells, and otherwise a run of rows in one column. After
 * the owners' tallies comes one more, whose `first` is the first cell that is bad.
 */
ITEM_KERNEL void
survey_values(u32 number, GLOBAL const u8 *text, GLOBAL const u8 *scratch, GLOBAL const Cell *cells,
			  GLOBAL const u32 *owners, GLOBAL const u8 *words, GLOBAL ValueTally *tallies,
			  ValueSyntax syntax, ValuePlan plan)
{
	u32 step = plan.has_owners ? 1 : MAX(plan.owner_count, 1u);
	u32 column = number % step;
	u32 kept_count = plan.has_owners ? KEPT_TALLIES : 1;
	u32 kept_owners[KEPT_TALLIES];
	ValueTally kept[KEPT_TALLIES];
	u32 index = (number - column) * plan.run + column;

	for (u32 i = 0; i < kept_count; i++)
		kept_owners[i] = NONE;
	for (u32 done = 0; done < plan.run && index < plan.count; done++, index += step)
	{
		u32 owner = plan.has_owners ? owners[index] : column;

		if (owner >= plan.owner_count)
			continue;

		Cell cell = cells[index];
		u32 place = owner & (kept_count - 1);
		ValueTally *own = &kept[place];

		if (UNLIKELY(cell.size > CELL_MISSING))
			ATOMIC_MAX(&tallies[plan.owner_count].first, ~index);
		if (!CELL_HAS_TEXT(cell.size))
			continue;
		if (UNLIKELY(kept_owners[place] != owner))
		{
			if (kept_owners[place] != NONE)
				share_tally(&tallies[kept_owners[place]], *own);
			kept_owners[place] = owner;
			own->traits = own->longest = own->first = 0;
		}
		own->longest = MAX(own->longest, CELL_LENGTH(cell.size));
		if (own->traits & TRAIT_TEXT)
			continue;

		GLOBAL const u8 *p = (cell.size & CELL_IN_SCRATCH ? scratch : text) + cell.offset;

		PREFETCH(p, PREFETCH_AHEAD);
		own->traits |= value_traits(p, CELL_LENGTH(cell.size), &syntax, words);
		if (own->first == 0 && own->traits != 0)
			own->first = ~index;
	}
	for (u32 i = 0; i < kept_count; i++)
		if (kept_owners[i] != NONE)
			share_tally(&tallies[kept_owners[i]], kept[i]);
}
