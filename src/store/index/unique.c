/*
 * Finding duplicates.
 *
 * Whoever enters a key into a unique index holds the lock on the first leaf that the key could be
 * on, from looking for it until it is there. The callers do the same for many keys at once.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "store/index/unique.h"

/* What other rows mean for a new one with the same key. A later one overrules an earlier. */
typedef enum KeyState
{
	KEY_IS_FREE,
	KEY_IS_IN_DOUBT, /* another transaction is inserting or deleting it */
	KEY_IS_TAKEN
} KeyState;

typedef struct Verdict
{
	KeyState state;
	TransactionId rival;      /* if it is in doubt */
	uint32 speculative_token; /* likewise, or 0 */
	bool is_of_this_load;     /* if it is taken, and duplicates are diverted */
} Verdict;

void
unique_check_end(UniqueCheck *check)
{
	if (check->fetch == NULL)
		return;
	ExecDropSingleTupleTableSlot(check->slot);
	table_index_fetch_end(check->fetch);
}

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
refuse_entry(UniqueCheck *check, IndexTuple entry, bool is_of_this_load)
{
	Duplicate *first = check->first;

	check->refusals++;
	if (check->diversion != NULL)
		divert_entry(check->diversion, entry, is_of_this_load);
	if (check->diversion != NULL || !would_be_first(check, entry))
		return;
	if (first->entry == NULL)
		first->entry = MemoryContextAlloc(first->context, MAX_ENTRY_SIZE);
	memcpy(first->entry, entry, entry_size(check->order, entry));
	first->index = check->order->index;
	first->table = check->table;
}

static bool
has_fetched_own_row(const UniqueCheck *check)
{
	HeapTupleHeader row = ExecFetchSlotHeapTuple(check->slot, false, NULL)->t_data;

	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row)) &&
		   HeapTupleHeaderGetCmin(row) == check->diversion->waiting->command;
}

/* Returns whether no one can see any version of the row any more. */
static bool
judge_row(UniqueCheck *check, ItemPointerData tid, Verdict *verdict)
{
	SnapshotData dirty;
	bool has_more = false;
	bool is_dead = false;

	if (check->fetch == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(check->context);

		check->slot = table_slot_create(check->table, NULL);
		check->fetch = table_index_fetch_begin(check->table);
		MemoryContextSwitchTo(caller);
	}
	InitDirtySnapshot(dirty);
	if (table_index_fetch_tuple(check->fetch, &tid, &dirty, check->slot, &has_more, &is_dead))
	{
		TransactionId rival = TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax;

		if (TransactionIdIsValid(rival))
			*verdict = (Verdict){KEY_IS_IN_DOUBT, rival, dirty.speculativeToken, false};
		else
			*verdict = (Verdict){.state = KEY_IS_TAKEN,
								 .is_of_this_load =
									 check->diversion != NULL && has_fetched_own_row(check)};
		is_dead = false;
	}

	/* A pin would keep VACUUM from the page, perhaps throughout a long wait. */
	ExecClearTuple(check->slot);
	table_index_fetch_reset(check->fetch);
	return is_dead;
}

/* An item whose rows are all dead is marked so, and its room can then be used. */
static void
judge_item(UniqueCheck *check, Buffer buffer, OffsetNumber offset, IndexTuple entry,
		   Verdict *verdict)
{
	Page page = BufferGetPage(buffer);
	IndexTuple item = page_item(page, offset);
	int dead = 0;

	if (ItemIdIsDead(PageGetItemId(page, offset)))
		return;
	for (int i = 0; i < item_tid_count(item) && verdict->state != KEY_IS_TAKEN; i++)
		if (!ItemPointerEquals(&item_tids(item)[i], &entry->t_tid))
			dead += judge_row(check, item_tids(item)[i], verdict);
	if (dead < item_tid_count(item))
		return;
	ItemIdMarkDead(PageGetItemId(page, offset));
	BTPageGetOpaque(page)->btpo_flags |= BTP_HAS_GARBAGE;
	MarkBufferDirtyHint(buffer, true);
}

/* Judges the items from `offset` on that have the entry's key, and returns where they begin. */
static OffsetNumber
judge_key(UniqueCheck *check, Buffer buffer, OffsetNumber offset, IndexTuple entry,
		  Verdict *verdict)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber first = page_find(check->order, page, offset, entry, true);

	for (offset = first; offset <= PageGetMaxOffsetNumber(page) && verdict->state != KEY_IS_TAKEN &&
						 compare_keys(check->order, page_item(page, offset), entry) == 0;
		 offset++)
		judge_item(check, buffer, offset, entry, verdict);
	return first;
}

/* Under SERIALIZABLE, a failure that is worth retrying comes before a violation. */
static void
refuse_on_leaf(UniqueCheck *check, Buffer buffer, IndexTuple entry, const Verdict *verdict)
{
	if (check->diversion == NULL)
		CheckForSerializableConflictIn(check->order->index, NULL, BufferGetBlockNumber(buffer));
	refuse_entry(check, entry, verdict->is_of_this_load);
}

uint32
check_against_leaf(UniqueCheck *check, const LockedLeaf *leaf, IndexTuple *entries, uint32 count)
{
	OffsetNumber offset = page_first_item(leaf->page);

	for (uint32 i = 0; i < count && offset <= PageGetMaxOffsetNumber(leaf->page); i++)
	{
		Verdict verdict = {.state = KEY_IS_FREE};

		/* Each key may mean a read from the table, and the lock holds a cancel off. */
		if (i > 0 && (QueryCancelPending || ProcDiePending))
			return i;
		if (must_be_unique(check->order, entries[i]))
			offset = judge_key(check, leaf->buffer, offset, entries[i], &verdict);
		if (verdict.state == KEY_IS_IN_DOUBT)
			return i;
		if (verdict.state == KEY_IS_TAKEN)
		{
			refuse_on_leaf(check, leaf->buffer, entries[i], &verdict);
			entries[i] = NULL;
		}
	}
	return count;
}

/* Items move only to the right, so none is missed although each leaf is let go before the next. */
static Verdict
judge_on_all_leaves(UniqueCheck *check, IndexTuple entry, BTScanInsert key)
{
	Relation index = check->order->index;
	Verdict verdict = {.state = KEY_IS_FREE};
	Buffer buffer;

	_bt_freestack(BTREE_LOCK_LEAF(index, check->table, key, &buffer));
	for (;;)
	{
		Page page = BufferGetPage(buffer);
		BTPageOpaque opaque = BTPageGetOpaque(page);

		if (!P_IGNORE(opaque))
			judge_key(check, buffer, page_first_item(page), entry, &verdict);
		if (verdict.state == KEY_IS_TAKEN || P_RIGHTMOST(opaque) ||
			(!P_IGNORE(opaque) && _bt_compare(index, key, page, P_HIKEY) < 0))
			break;
		buffer = _bt_relandgetbuf(index, buffer, opaque->btpo_next, BT_WRITE);
	}
	if (verdict.state == KEY_IS_TAKEN)
		refuse_on_leaf(check, buffer, entry, &verdict);
	_bt_relbuf(index, buffer);
	return verdict;
}

bool
check_against_index(UniqueCheck *check, IndexTuple entry, BTScanInsert key)
{
	Assert(key->scantid == NULL);
	for (;;)
	{
		Verdict verdict = judge_on_all_leaves(check, entry, key);

		/* A load that is sure to fail waits for no one. */
		if (verdict.state != KEY_IS_IN_DOUBT || check->first->entry != NULL)
			return verdict.state == KEY_IS_FREE;
		if (verdict.speculative_token != 0)
			SpeculativeInsertionWait(verdict.rival, verdict.speculative_token);
		else
			XactLockTableWait(verdict.rival, check->order->index, &entry->t_tid, XLTW_InsertIndex);
		CHECK_FOR_INTERRUPTS();
	}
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
