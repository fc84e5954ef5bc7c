/*
 * Finding duplicates.
 *
 * Whoever enters a key into a unique index holds the lock on the first leaf that the key could be
 * on, from looking for it until it is there. The callers do the same for many keys at once.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "store/index/unique.h"

/* What an item's rows mean for a new row with the same key. */
typedef enum Verdict
{
	KEY_IS_FREE,
	KEY_IS_TAKEN,
	KEY_IS_IN_DOUBT /* another transaction is inserting or deleting it */
} Verdict;

/* A row meets its table's indexes in the order of their OIDs. */
bool
would_be_first(const UniqueCheck *check, IndexTuple entry)
{
	const Duplicate *first = check->first;

	if (first->entry == NULL)
		return true;
	if (entry_row(entry) != entry_row(first->entry))
		return entry_row(entry) < entry_row(first->entry);
	return RelationGetRelid(check->order->index) < RelationGetRelid(first->index);
}

void
note_duplicate(const UniqueCheck *check, IndexTuple entry)
{
	Duplicate *first = check->first;

	if (!would_be_first(check, entry))
		return;
	if (first->entry == NULL)
		first->entry = MemoryContextAlloc(first->context, MAX_ENTRY_SIZE);
	memcpy(first->entry, entry, entry_size(check->order, entry));
	first->index = check->order->index;
	first->table = check->table;
}

/* An item whose rows no one can see any more is marked dead, so that its room can be used. */
static Verdict
judge_item(Relation table, const LockedLeaf *leaf, OffsetNumber offset)
{
	ItemId id = PageGetItemId(leaf->page, offset);
	IndexTuple item = page_item(leaf->page, offset);
	bool is_dead = true;
	SnapshotData dirty;

	if (ItemIdIsDead(id))
		return KEY_IS_FREE;
	InitDirtySnapshot(dirty);
	for (int i = 0; i < item_tid_count(item); i++)
	{
		ItemPointerData tid = item_tids(item)[i];
		bool all_versions_are_dead = false;

		if (table_index_fetch_tuple_check(table, &tid, &dirty, &all_versions_are_dead))
			return TransactionIdIsValid(dirty.xmin) || TransactionIdIsValid(dirty.xmax)
					   ? KEY_IS_IN_DOUBT
					   : KEY_IS_TAKEN;
		is_dead &= all_versions_are_dead;
	}
	if (is_dead)
	{
		ItemIdMarkDead(id);
		BTPageGetOpaque(leaf->page)->btpo_flags |= BTP_HAS_GARBAGE;
		MarkBufferDirtyHint(leaf->buffer, true);
	}
	return KEY_IS_FREE;
}

/* `offset` is the first item that is not below the entry. */
static Verdict
judge_key(const UniqueCheck *check, const LockedLeaf *leaf, OffsetNumber offset, IndexTuple entry)
{
	OffsetNumber last = PageGetMaxOffsetNumber(leaf->page);
	Verdict verdict = KEY_IS_FREE;

	while (verdict == KEY_IS_FREE && offset <= last &&
		   compare_keys(check->order, page_item(leaf->page, offset), entry) == 0)
		verdict = judge_item(check->table, leaf, offset++);
	return verdict;
}

uint32
check_against_leaf(const UniqueCheck *check, const LockedLeaf *leaf, const IndexTuple *entries,
				   uint32 count)
{
	OffsetNumber offset = page_first_item(leaf->page);

	for (uint32 i = 0; i < count && offset <= PageGetMaxOffsetNumber(leaf->page); i++)
	{
		/* Each key may mean a read from the table, and the lock holds a cancel off. */
		if (i > 0 && (QueryCancelPending || ProcDiePending))
			return i;
		if (!must_be_unique(check->order, entries[i]))
			continue;
		offset = page_find(check->order, leaf->page, offset, entries[i], true);

		Verdict verdict = judge_key(check, leaf, offset, entries[i]);

		if (verdict == KEY_IS_IN_DOUBT)
			return i;
		if (verdict == KEY_IS_TAKEN)
		{
			/* Under SERIALIZABLE, a failure that is worth retrying comes before the violation. */
			CheckForSerializableConflictIn(check->order->index, NULL,
										   BufferGetBlockNumber(leaf->buffer));
			note_duplicate(check, entries[i]);
		}
	}
	return count;
}

void
raise_duplicate(const Duplicate *duplicate)
{
	const char *name = RelationGetRelationName(duplicate->index);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	index_deform_tuple(duplicate->entry, RelationGetDescr(duplicate->index), values, nulls);

	/* This is NULL if the user may not see the key. */
	char *key = BuildIndexValueDescription(duplicate->index, values, nulls);

	ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
			errmsg("duplicate key value violates unique constraint \"%s\"", name),
			key != NULL ? errdetail("Key %s already exists.", key) : 0,
			errtableconstraint(duplicate->table, name));
}
