/*
 * What a leaf is to hold once entries have joined its items.
 *
 * A visit makes at most two pages. If the entries need more, it takes a page's worth, and the next
 * visit finds the new page. Since it is known how much is coming, pages end up fuller than splits
 * in halves would leave them.
 */
#include "postgres.h"

#include "store/index/items.h"

/* The high key is made from the first item on the right, and may gain a tid. */
#define HIGH_KEY_EXTRA (MAXALIGN(sizeof(ItemPointerData)) + sizeof(ItemIdData))

/* As in nbtree, a page that holds just one key is filled further, since no other will come. */
#define SINGLE_KEY_FILL (PAGE_ROOM * BTREE_SINGLEVAL_FILLFACTOR / 100)

/* Up to this many pages' worth of items are spread evenly, over as few pages as can hold them. */
#define MAX_EVEN_PAGES 4

/* So many entries at one point of a leaf suggest that the next load will follow on from them. */
#define MIN_SEQUENCE 8

#define NO_LIMIT SIZE_MAX

/* How a visit means to fill the leaf. */
typedef struct FillPlan
{
	size_t limit;     /* no entry is taken once the items need this much */
	bool is_sequence; /* no item lies among the entries */
} FillPlan;

/* How far the leaf's own items have been added. */
typedef struct OldItems
{
	Page page;
	OffsetNumber offset;
	OffsetNumber last;
	int tids_added; /* of the item at `offset` */
} OldItems;

LeafItems *
leaf_items_create(const KeyOrder *order, bool deduplicates)
{
	LeafItems *list = palloc(sizeof(LeafItems));

	list->order = order;
	list->deduplicates = deduplicates;
	list->fill = PAGE_ROOM * BTGetFillFactor(order->index) / 100;
	return list;
}

static inline size_t
open_item_room(const OpenItem *open)
{
	size_t tids = open->count > 1 ? open->count * sizeof(ItemPointerData) : 0;

	return MAXALIGN(item_key_size(open->key) + tids) + sizeof(ItemIdData);
}

static inline void
close_item(LeafItems *list)
{
	OpenItem *open = &list->open;
	IndexTuple tuple = open->key;

	if (open->count == 0)
		return;
	if (open->tids != item_tids(tuple) || open->count != item_tid_count(tuple))
		tuple = _bt_form_posting(tuple, open->tids, open->count);
	Assert(list->count < lengthof(list->items));
	list->items[list->count++] = (LeafItem){tuple, open->is_dead};
	list->room += item_room(tuple);
	open->count = 0;
}

/* Six of the longest posting lists and a high key all but fill a page. */
static inline bool
fits_posting_list(size_t key_size, int tid_count)
{
	size_t room = MAXALIGN(key_size + tid_count * sizeof(ItemPointerData)) + sizeof(ItemIdData);

	return 6 * room + key_size + HIGH_KEY_EXTRA <= PAGE_ROOM;
}

/* Adds some tids of a key. They are above all that the key has so far. */
static pg_attribute_always_inline void
add_tids(LeafItems *list, IndexTuple key, ItemPointer tids, int count, bool is_dead)
{
	OpenItem *open = &list->open;

	if (!list->deduplicates || open->count == 0 || is_dead || open->is_dead ||
		!have_same_image(open->key, key) ||
		!fits_posting_list(item_key_size(key), open->count + count))
	{
		close_item(list);
		*open = (OpenItem){key, tids, count, is_dead};
		return;
	}
	Assert(ItemPointerCompare(&open->tids[open->count - 1], tids) < 0);
	if (open->tids != list->joined_tids)
		open->tids = memcpy(list->joined_tids, open->tids, open->count * sizeof(ItemPointerData));
	for (int i = 0; i < count; i++)
		open->tids[open->count++] = tids[i];
}

/* How many of an item's tids come before an entry that has the same key. */
static int
count_tids_below(const LeafItems *list, IndexTuple item, int count, IndexTuple entry)
{
	ItemPointer tids = item_tids(item);
	uint64 tid = tid_number(&entry->t_tid);

	while (count < item_tid_count(item) && tid_number(&tids[count]) < tid)
		count++;
	if (count < item_tid_count(item) && tid_number(&tids[count]) == tid)
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("index \"%s\" already has an entry for the new row (%u,%u)",
					   RelationGetRelationName(list->order->index),
					   ItemPointerGetBlockNumber(&entry->t_tid),
					   ItemPointerGetOffsetNumber(&entry->t_tid)));
	return count;
}

/* Adds what the leaf has before an entry, or all the rest if that is NULL. */
static void
add_old_items(LeafItems *list, OldItems *old, IndexTuple entry)
{
	for (; old->offset <= old->last; old->offset++, old->tids_added = 0)
	{
		IndexTuple item = page_item(old->page, old->offset);
		int order = entry != NULL ? compare_keys(list->order, item, entry) : -1;
		int end = order < 0    ? item_tid_count(item)
				  : order == 0 ? count_tids_below(list, item, old->tids_added, entry)
							   : 0;

		if (end > old->tids_added)
		{
			add_tids(list, item, item_tids(item) + old->tids_added, end - old->tids_added,
					 ItemIdIsDead(PageGetItemId(old->page, old->offset)));
			old->tids_added = end;
		}
		if (end < item_tid_count(item))
			return;
	}
}

static bool
is_sequence(const LeafItems *list, Page page, const Arrivals *arrivals)
{
	if (arrivals->count < MIN_SEQUENCE)
		return false;

	OffsetNumber above =
		page_find(list->order, page, page_first_item(page), arrivals->entries[0], false);

	return above > PageGetMaxOffsetNumber(page) ||
		   compare_keys(list->order, arrivals->entries[arrivals->count - 1],
						page_item(page, above)) < 0;
}

static FillPlan
plan_fill(const LeafItems *list, Page page, const Arrivals *arrivals)
{
	size_t needed = PAGE_ROOM - PageGetExactFreeSpace(page) + arrivals->room;
	FillPlan plan = {NO_LIMIT, false};

	if (needed <= PAGE_ROOM)
		return plan;

	/* Each page has a high key, and seldom ends exactly where an item does. */
	size_t usable = PAGE_ROOM - Min(2 * item_room(arrivals->entries[0]), PAGE_ROOM / 4);
	size_t pages = (needed - 1) / usable + 1;

	plan.is_sequence = is_sequence(list, page, arrivals);
	if (plan.is_sequence || page_high_key(page) == NULL || pages > MAX_EVEN_PAGES)
		plan.limit = list->fill;
	else if (pages > 2)
		plan.limit = needed / pages;
	return plan;
}

static inline bool
is_filled(const LeafItems *list, FillPlan *plan)
{
	if (likely(list->room < plan->limit))
		return false;
	if (plan->limit < SINGLE_KEY_FILL &&
		compare_keys(list->order, list->items[0].tuple, list->open.key) == 0)
		plan->limit = SINGLE_KEY_FILL;
	return list->room >= plan->limit;
}

/* The first possible split that leaves `wanted` on the left, else the last possible, else 0. */
static uint32
choose_split(const LeafItems *list, size_t wanted, size_t old_high_key)
{
	uint32 best = 0;
	size_t left = 0;

	for (uint32 count = 1; count < list->count && left < PAGE_ROOM; count++)
	{
		left += item_room(list->items[count - 1].tuple);
		if (left + item_key_size(list->items[count].tuple) + HIGH_KEY_EXTRA > PAGE_ROOM ||
			list->room - left + old_high_key > PAGE_ROOM)
			continue;
		best = count;
		if (left >= wanted)
			break;
	}
	return best;
}

/* `entries_end` is the room up to and including the last entry that was taken. */
static size_t
wanted_on_left(const LeafItems *list, const FillPlan *plan, size_t entries_end, bool has_all)
{
	if (plan->limit == NO_LIMIT)
		return list->room / 2;
	if (plan->is_sequence && has_all)
		return Min(plan->limit, entries_end);

	/* Otherwise the items after the sequence would be moved along, and logged, with every page. */
	if (plan->is_sequence && list->room - entries_end > PAGE_ROOM / 2)
		return entries_end;
	return plan->limit;
}

/* Takes up to `most` entries. It returns 0 if two pages cannot hold the result. */
static uint32
try_merge(LeafItems *list, Page page, const Arrivals *arrivals, FillPlan plan, uint32 most)
{
	OldItems old = {page, page_first_item(page), PageGetMaxOffsetNumber(page), 0};
	size_t high_key = item_room(page_high_key(page));
	uint32 taken = 0;

	list->count = 0;
	list->room = 0;
	list->open.count = 0;
	do
	{
		IndexTuple entry = arrivals->entries[taken++];

		if (old.offset <= old.last)
			add_old_items(list, &old, entry);
		add_tids(list, entry, &entry->t_tid, 1, false);
	} while (!is_filled(list, &plan) && taken < most);

	size_t entries_end = list->room + open_item_room(&list->open);

	add_old_items(list, &old, NULL);
	close_item(list);
	if (taken == most && list->room + high_key <= PAGE_ROOM)
		list->left_count = list->count;
	else
		list->left_count = choose_split(
			list, wanted_on_left(list, &plan, entries_end, taken == arrivals->count), high_key);
	return list->left_count > 0 ? taken : 0;
}

uint32
leaf_items_merge(LeafItems *list, Page page, const Arrivals *arrivals)
{
	FillPlan plan = plan_fill(list, page, arrivals);
	uint32 taken = 0;

	Assert(arrivals->usable <= Min(arrivals->count, MAX_VISIT_ENTRIES));
	for (uint32 most = arrivals->usable; most > 0 && taken == 0; most /= 2)
		taken = try_merge(list, page, arrivals, plan, most);
	return taken;
}
