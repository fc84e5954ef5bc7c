/*
 * Entering sorted entries into a B-tree.
 *
 * Each visit searches from the root for the next entry's leaf, and gives it the entries that belong
 * there. No lock or pin is kept between visits, and the tree is sound after each. What is rare
 * goes to nbtree's own insertion, an entry at a time.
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

	/* A copy of the first entry with the latest key that tree_add() has had, if it has had any. */
	IndexTuple latest;
	bool has_latest;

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
tree_begin(const KeyOrder *order, Relation table, const Diversion *diversion, Filling *filling)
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
	pass->check = (UniqueCheck){.order = order,
								.table = table,
								.first = &filling->duplicate,
								.diversion = diversion,
								.context = CurrentMemoryContext};
	pass->items = leaf_items_create(order, pass->deduplicates);
	pass->writer = (LeafWriter){.index = index, .table = table, .key = key};
	pass->has_latest = false;
	pass->latest = palloc(MAX_ENTRY_SIZE);
	pass->queued = 0;
	pass->room_before[0] = 0;
	return pass;
}

static inline bool
has_duplicate(const TreePass *pass)
{
	return pass->filling->duplicate.entry != NULL;
}

/*
 * A key that must be unique is looked for without its tid, to find the first leaf it could be on.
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

/* Closes the gaps that refused entries left, towards `end`. Returns where the others now begin. */
static uint32
close_gaps(TreePass *pass, uint32 first, uint32 end)
{
	uint32 kept = end;
	uint32 room_after = pass->room_before[end];

	for (uint32 i = end; i-- > first;)
	{
		uint32 room = room_after - pass->room_before[i];

		room_after = pass->room_before[i];
		if (pass->queue[i] == NULL)
			continue;
		kept--;
		pass->queue[kept] = pass->queue[i];
		pass->room_before[kept] = pass->room_before[kept + 1] - room;
	}
	return kept;
}

/* The entries from *first on that the leaf may take. *first moves past any that are refused. */
static Arrivals
find_arrivals(TreePass *pass, const LockedLeaf *leaf, uint32 *first)
{
	const uint32 *room_before = pass->room_before;
	uint32 end = find_leaf_end(pass, leaf->page, *first);
	uint32 usable = Min(end - *first, MAX_VISIT_ENTRIES);

	while (usable >= 4 &&
		   room_before[*first + usable - usable / 4] - room_before[*first] > 2 * PAGE_ROOM)
		usable -= usable / 4;

	uint32 usable_end = *first + usable;

	if (pass->order->index->rd_index->indisunique)
	{
		uint64 refusals = pass->check.refusals;
		uint32 judged = check_against_leaf(&pass->check, leaf, pass->queue + *first, usable);

		if (judged < usable)
			end = usable_end = *first + judged;
		if (pass->check.refusals != refusals)
			*first = close_gaps(pass, *first, usable_end);
	}
	return (Arrivals){pass->queue + *first, end - *first, usable_end - *first,
					  room_before[end] - room_before[*first]};
}

/*
 * If duplicates are diverted, nbtree must not raise an error. So it enters the key in any case, and
 * only says whether a rival may have come since the key was found free.
 */
static void
insert_singly(TreePass *pass, IndexTuple entry, bool was_found_free)
{
	bool is_unique = must_be_unique(pass->order, entry);
	IndexUniqueCheck kind = !is_unique                      ? UNIQUE_CHECK_NO
							: pass->check.diversion != NULL ? UNIQUE_CHECK_PARTIAL
															: UNIQUE_CHECK_YES;

	CHECK_FOR_INTERRUPTS();
	pass->filling->row = is_unique ? entry_row(entry) : NO_ROW_NUMBER;

	bool may_enter = was_found_free || !is_unique ||
					 check_against_index(&pass->check, entry, search_key(pass, entry));

	if (may_enter && !has_duplicate(pass) &&
		!_bt_doinsert(pass->order->index, entry, kind, false, pass->writer.table) &&
		kind == UNIQUE_CHECK_PARTIAL)
		check_against_index(&pass->check, entry, search_key(pass, entry));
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

/* The queued entries in this range belong where a leaf has just been filled. */
static void
expect_more(TreePass *pass, uint32 first, uint32 end)
{
	uint32 pages = (pass->room_before[end] - pass->room_before[first]) / PAGE_ROOM;

	/* The leaf that they go to may have room for some. Duplicates that are diverted need none. */
	if (pages > 1 && pass->check.refusals == 0)
		expect_splits(&pass->writer, pages - 1);
}

/* Deals with at least one queued entry from `start` on, and returns the one after them. */
static uint32
visit_leaf(TreePass *pass, uint32 start)
{
	Relation index = pass->order->index;
	uint32 first = start;
	LockedLeaf leaf;

	leaf.stack = BTREE_LOCK_LEAF(index, pass->writer.table, search_key(pass, pass->queue[start]),
								 &leaf.buffer);
	leaf.page = BufferGetPage(leaf.buffer);

	Arrivals arrivals = find_arrivals(pass, &leaf, &first);
	bool are_few = arrivals.usable < MIN_VISIT_ENTRIES && arrivals.room < MIN_VISIT_ROOM;
	bool fills = !are_few && arrivals.usable > 0 && !has_duplicate(pass);
	uint32 taken = fills ? fill_leaf(pass, &leaf, &arrivals) : 0;

	if (taken > 0)
	{
		expect_more(pass, first + taken, first + arrivals.count);
		return first + taken;
	}
	_bt_relbuf(index, leaf.buffer);
	if (first == start && arrivals.usable == 0)
	{
		/* The entry has to wait for a transaction, or to be looked for on more than this leaf. */
		insert_singly(pass, pass->queue[start], false);
		return start + 1;
	}
	taken = fills ? 1 : arrivals.usable;
	for (uint32 i = 0; i < taken; i++)
		insert_singly(pass, arrivals.entries[i], true);
	return first + taken;
}

/*
 * Wakes the WAL writer, as an asynchronous commit does, so that the backend need not write it all.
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
		first = visit_leaf(pass, first);
		hand_over_wal(pass->filling);
		MemoryContextReset(pass->visit_context);
	}
	pass->queued = 0;
	pass->room_before[0] = 0;
	MemoryContextSwitchTo(caller);
}

static inline void
enqueue(TreePass *pass, IndexTuple entry)
{
	uint32 at = pass->queued;

	if (unlikely(has_duplicate(pass)) &&
		!(must_be_unique(pass->order, entry) && would_be_first(&pass->check, entry)))
		return;

	bool joins = pass->deduplicates && at > 0 && have_same_image(pass->queue[at - 1], entry);

	pass->queue[at] = entry;
	pass->room_before[at + 1] =
		pass->room_before[at] + (joins ? sizeof(ItemPointerData) : item_room(entry));
	if (++pass->queued == MAX_QUEUED)
		enter_queue(pass);
}

static inline bool
repeats_key(const KeyOrder *order, IndexTuple before, IndexTuple entry)
{
	return before != NULL && must_be_unique(order, entry) &&
		   compare_keys(order, before, entry) == 0;
}

/* What became of the first entry with each key tells whose row has that key. */
static void
refuse_repeats(TreePass *pass, const Entries *entries)
{
	IndexTuple first = pass->has_latest ? pass->latest : NULL;

	for (size_t at = 0; at < entries->size;)
	{
		IndexTuple entry = (IndexTuple) (entries->data + at);

		CHECK_FOR_INTERRUPTS();
		at += entry_size(pass->order, entry);
		if (repeats_key(pass->order, first, entry))
			refuse_entry(&pass->check, entry, !(*entry_trailer(first) & ENTRY_MET_OLD_ROW));
		else
			first = entry;
	}
}

void
tree_add(TreePass *pass, const Entries *entries)
{
	const KeyOrder *order = pass->order;
	IndexTuple first = pass->has_latest ? pass->latest : NULL;
	bool has_repeats = false;

	for (size_t at = 0; at < entries->size;)
	{
		IndexTuple entry = (IndexTuple) (entries->data + at);

		CHECK_FOR_INTERRUPTS();
		at += entry_size(order, entry);
		if (!repeats_key(order, first, entry))
			enqueue(pass, first = entry);
		else if (pass->check.diversion == NULL)
			refuse_entry(&pass->check, entry, true);
		else
			has_repeats = true;
	}
	enter_queue(pass);
	if (has_repeats)
		refuse_repeats(pass, entries);
	if (first != NULL && first != pass->latest)
		memcpy(pass->latest, first, entry_size(order, first));
	pass->has_latest = first != NULL;
}

void
tree_end(TreePass *pass)
{
	Assert(pass->queued == 0);
	unique_check_end(&pass->check);
}
