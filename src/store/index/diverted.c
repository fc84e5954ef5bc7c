/*
 * Duplicates that go to a handler. They are found in the order of their keys, and so have to wait.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "store/index/diverted.h"
#include "store/index/order.h"

typedef struct DivertedRow
{
	uint64 number;
	const Diversion *diversion;
	ItemPointerData tid;
	bool is_of_this_load;
} DivertedRow;

#define ST_SORT sort_by_number
#define ST_ELEMENT_TYPE DivertedRow
#define ST_COMPARE(a, b) (((a)->number > (b)->number) - ((a)->number < (b)->number))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

void
divert_entry(const Diversion *diversion, IndexTuple entry, bool is_of_this_load)
{
	DivertedRows *diverted = diversion->waiting;

	if (diverted->count == diverted->capacity)
	{
		size_t capacity = diverted->capacity + diverted->capacity / 2 + 64;

		diverted->rows = diverted->rows == NULL
							 ? MemoryContextAlloc(diverted->context, capacity * sizeof(DivertedRow))
							 : repalloc_huge(diverted->rows, capacity * sizeof(DivertedRow));
		diverted->capacity = capacity;
	}
	diverted->rows[diverted->count++] =
		(DivertedRow){entry_row(entry), diversion, entry->t_tid, is_of_this_load};
	if (!is_of_this_load)
		*entry_trailer(entry) |= ENTRY_MET_OLD_ROW;
}

size_t
diverted_memory(const DivertedRows *diverted)
{
	return diverted->count * sizeof(DivertedRow);
}

void
deliver_diverted(DivertedRows *diverted, const Places *places, uint64 *row)
{
	if (diverted->count == 0)
		return;

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml duplicates", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	PlaceCursor cursor = {0};
	uint64 callers_row = *row;

	/* A command cannot delete its own rows, and PostgreSQL's toaster stores under the latest. */
	CommandCounterIncrement();
	sort_by_number(diverted->rows, diverted->count);
	for (DivertedRow *next = diverted->rows; next < diverted->rows + diverted->count; next++)
	{
		const Anchor *found = places_find(places, &cursor, next->number);

		CHECK_FOR_INTERRUPTS();
		*row = next->number;
		next->diversion->handler(next->diversion->argument, &next->tid, found->place,
								 found->ordinal, next->is_of_this_load);
		*row = callers_row;
	}
	diverted->count = 0;
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
