/*
 * Entering sorted entries into a B-tree.
 *
 * Each visit searches from the root for the next entry's leaf, and gives it the entries that belong
 * there. No lock or pin is kept between visits, and the tree is sound after each. What is rare or
 * has to wait goes to nbtree's own insertion, an entry at a time.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "utils/memutils.h"

#include "store/index/tree.h"
#include "store/index/write.h"

#define MAX_QUEUED 16384

/* Entries that are fewer and smaller than this cost less one by one than as a page's image. */
#define MIN_VISIT_ENTRIES 32
#define MIN_VISIT_ROOM (BLCKSZ / 8)

#define WAL_HANDOVER_BYTES (1024 * 1024)

struct TreePass
{
	const KeyOrder *order;
	Filling *filling;
	MemoryContext visit_context;
	bool deduplicates;
	UniqueCheck check;
	LeafItems *items;
	LeafWriter writer;

	/* The latest entry is held back until the next one shows whether its key is repeated. */
	IndexTuple held;
	IndexTuple held_copy;

	uint32 queued;
	IndexTuple queue[MAX_QUEUED];
	uint32 room_before[MAX_QUEUED + 1]; /* about what the entries before each need on a page */
};

bool
tree_takes_passes(Relation index)
{
	bool orders_by_tid;
	bool may_deduplicate;

	_bt_metaversion(index, &orders_by_tid, &may_deduplicate);
	return orders_by_tid;
}

TreePass *
tree_begin(const KeyOrder *order, Relation table, Filling *filling)
{
	Relation index = order->index;
	TreePass *pass = palloc(sizeof(TreePass));
	BTScanInsert key = _bt_mkscankey(index, NULL);

	_bt_metaversion(index, &key->heapkeyspace, &key->allequalimage);
	key->keysz = (int) order->column_count;
	Assert(key->heapkeyspace);

	pass->order = order;
	pass->filling = filling;
	pass->visit_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml index leaf", ALLOCSET_DEFAULT_SIZES);
	pass->deduplicates = key->allequalimage && BTGetDeduplicateItems(index);
	pass->check = (UniqueCheck){order, table, &filling->duplicate};
	pass->items = leaf_items_create(order, pass->deduplicates);
	pass->writer = (LeafWriter){.index = index, .table = table, .key = key};
	pass->held = NULL;
	pass->held_copy = palloc(MAX_ENTRY_SIZE);
	pass->queued = 0;
	pass->room_before[0] = 0;
	return pass;
}

static inline bool
has_duplicate(const TreePass *pass)
{
	return pass->filling->duplicate.entry != NULL;
}

/* A key that must be unique is looked for without its tid, to find the first leaf it could be on.
 */
static BTScanInsert
search_key(const TreePass *pass, IndexTuple entry)
{
	BTScanInsert key = pass->writer.key;

	for (int i = 0; i < key->keysz; i++)
	{
		ScanKey column = &key->scankeys[i];
		bool is_null;

		column->sk_argument = index_getattr(entry, i + 1, pass->order->index->rd_att, &is_null);
		column->sk_flags = (column->sk_flags & ~SK_ISNULL) | (is_null ? SK_ISNULL : 0);
	}
	key->scantid = must_be_unique(pass->order, entry) ? NULL : &entry->t_tid;
	return key;
}

/* A unique key that equals the high key does not count, since it may be on the next leaf too. */
static bool
is_within_high_key(const TreePass *pass, Page page, IndexTuple entry)
{
	BTScanInsert key = search_key(pass, entry);
	int order = _bt_compare(pass->order->index, key, page, P_HIKEY);

	return key->scantid != NULL ? order <= 0 : order < 0;
}

/* The end of the queued entries that belong on the leaf which was found for the one at `low`. */
static uint32
find_leaf_end(const TreePass *pass, Page page, uint32 low)
{
	uint32 high = pass->queued;

	if (page_high_key(page) == NULL)
		return high;
	for (uint32 stride = 1; low < high; stride = Min(2 * stride, MAX_QUEUED))
	{
		uint32 probe = Min(low + stride - 1, (low + high) / 2);

		if (is_within_high_key(pass, page, pass->queue[probe]))
			low = probe + 1;
		else
			high = probe;
	}
	return low;
}

static Arrivals
find_arrivals(TreePass *pass, const LockedLeaf *leaf, uint32 first)
{
	const uint32 *room_before = pass->room_before + first;
	uint32 count = find_leaf_end(pass, leaf->page, first) - first;
	uint32 usable = Min(count, MAX_VISIT_ENTRIES);

	while (room_before[usable - usable / 4] - room_before[0] > 2 * PAGE_ROOM && usable >= 4)
		usable -= usable / 4;
	if (pass->order->index->rd_index->indisunique)
	{
		uint32 judged = check_against_leaf(&pass->check, leaf, pass->queue + first, usable);

		if (judged < usable)
			count = usable = judged;
	}
	return (Arrivals){pass->queue + first, count, usable, room_before[count] - room_before[0]};
}

static void
insert_singly(TreePass *pass, const IndexTuple *entries, uint32 count)
{
	Relation index = pass->order->index;
	bool is_unique = index->rd_index->indisunique;

	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		pass->filling->row = is_unique ? entry_row(entries[i]) : NO_ROW_NUMBER;
		_bt_doinsert(index, entries[i], is_unique ? UNIQUE_CHECK_YES : UNIQUE_CHECK_NO, false,
					 pass->writer.table);
	}
	pass->filling->row = NO_ROW_NUMBER;
}

/* Says how many arrivals the leaf took. Unless that is none, it has been unlocked. */
static uint32
fill_leaf(TreePass *pass, const LockedLeaf *leaf, const Arrivals *arrivals)
{
	CheckForSerializableConflictIn(pass->order->index, NULL, BufferGetBlockNumber(leaf->buffer));
	if (arrivals->room > PageGetExactFreeSpace(leaf->page))
		delete_dead_items(&pass->writer, leaf);

	uint32 taken = leaf_items_merge(pass->items, leaf->page, arrivals);

	if (taken > 0)
		write_leaf(&pass->writer, leaf, pass->items);
	return taken;
}

/* Deals with at least one queued entry from `first` on, and says how many. */
static uint32
visit_leaf(TreePass *pass, uint32 first)
{
	Relation index = pass->order->index;
	LockedLeaf leaf;

	leaf.stack = BTREE_LOCK_LEAF(index, pass->writer.table, search_key(pass, pass->queue[first]),
								 &leaf.buffer);
	leaf.page = BufferGetPage(leaf.buffer);

	Arrivals arrivals = find_arrivals(pass, &leaf, first);
	bool are_few = arrivals.count < MIN_VISIT_ENTRIES && arrivals.room < MIN_VISIT_ROOM;
	uint32 taken = are_few || has_duplicate(pass) ? 0 : fill_leaf(pass, &leaf, &arrivals);

	if (taken > 0)
	{
		size_t left = pass->room_before[first + arrivals.count] - pass->room_before[first + taken];

		expect_splits(&pass->writer, left / PAGE_ROOM - (left >= PAGE_ROOM));
		return taken;
	}
	_bt_relbuf(index, leaf.buffer);

	/* With no arrival at all, the first entry has to wait, or to look at more than this leaf. */
	taken = are_few || has_duplicate(pass) ? Max(arrivals.usable, 1) : 1;
	if (!has_duplicate(pass))
		insert_singly(pass, arrivals.entries, taken);
	return taken;
}

/* Wakes the WAL writer, as an asynchronous commit does, so that the backend need not write it all.
 */
static void
hand_over_wal(Filling *filling)
{
	if (XactLastRecEnd < filling->wal_handed_over + WAL_HANDOVER_BYTES)
		return;
	filling->wal_handed_over = XactLastRecEnd;
	XLogSetAsyncXactLSN(XactLastRecEnd);
}

static void
enter_queue(TreePass *pass)
{
	MemoryContext caller = MemoryContextSwitchTo(pass->visit_context);

	for (uint32 first = 0; first < pass->queued;)
	{
		CHECK_FOR_INTERRUPTS();
		first += visit_leaf(pass, first);
		hand_over_wal(pass->filling);
		MemoryContextReset(pass->visit_context);
	}
	pass->queued = 0;
	MemoryContextSwitchTo(caller);
}

static inline void
enqueue(TreePass *pass, IndexTuple entry)
{
	uint32 at = pass->queued;

	if (unlikely(has_duplicate(pass)) && !would_be_first(&pass->check, entry))
		return;

	bool joins = pass->deduplicates && at > 0 && have_same_image(pass->queue[at - 1], entry);

	pass->queue[at] = entry;
	pass->room_before[at + 1] =
		pass->room_before[at] + (joins ? sizeof(ItemPointerData) : item_room(entry));
	if (++pass->queued == MAX_QUEUED)
		enter_queue(pass);
}

void
tree_add(TreePass *pass, const Entries *entries)
{
	const KeyOrder *order = pass->order;
	IndexTuple held = pass->held;

	Assert(!has_duplicate(pass) || order->index->rd_index->indisunique);
	for (size_t at = 0; at < entries->size;)
	{
		IndexTuple entry = (IndexTuple) (entries->data + at);

		CHECK_FOR_INTERRUPTS();
		at += entry_size(order, entry);
		if (held != NULL && must_be_unique(order, entry) && compare_keys(order, held, entry) == 0)
		{
			/* Of the rows with one key, all but the first in the source are duplicates. */
			bool is_earlier = entry_row(entry) < entry_row(held);

			note_duplicate(&pass->check, is_earlier ? held : entry);
			held = is_earlier ? entry : held;
			continue;
		}
		if (held != NULL)
			enqueue(pass, held);
		held = entry;
	}
	enter_queue(pass);
	if (held != pass->held)
		pass->held = memcpy(pass->held_copy, held, entry_size(order, held));
}

void
tree_end(TreePass *pass)
{
	if (pass->held != NULL)
		enqueue(pass, pass->held);
	enter_queue(pass);
}
