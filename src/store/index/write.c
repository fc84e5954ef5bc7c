/*
 * Changing a B-tree's leaves.
 *
 * To readers, VACUUM and standbys these are nbtree's own actions, each with many insertions in
 * passing. No item is dropped, none moves to a page on its left, and pages are locked in the same
 * order. A leaf that takes its entries is logged as an image. A split is logged as nbtree's split
 * record, and is left incomplete, as a crash might leave it, for nbtree to finish at once. So all
 * that happens above the leaves is PostgreSQL's own work.
 */
#include "postgres.h"

#include "access/nbtxlog.h"
#include "access/tableam.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/predicate.h"
#include "storage/smgr.h"

#include "store/index/write.h"

/*
 * Extending the index by one page takes several system calls. A page that VACUUM has freed is used
 * first all the same, so that the index does not grow needlessly.
 */
void
expect_splits(LeafWriter *writer, uint32 count)
{
	Buffer buffers[MAX_SPARE_PAGES];

	count = extension_size(Min(count, MAX_SPARE_PAGES));
	if (count < 2 || !writer->has_used_up_free_pages || writer->spares_used < writer->spare_count)
		return;
	writer->spares_used = 0;
	writer->spare_count = extend_table(&writer->extension, writer->index, NULL, buffers, count);
	for (uint32 i = 0; i < writer->spare_count; i++)
	{
		writer->spares[i] = BufferGetBlockNumber(buffers[i]);
		UnlockReleaseBuffer(buffers[i]);
	}
}

/*
 * VACUUM may have listed a spare page as free, so it is treated as nbtree treats those: its lock is
 * not waited for, and it has to be empty still.
 */
static Buffer
lock_new_page(LeafWriter *writer)
{
	Relation index = writer->index;

	while (writer->spares_used < writer->spare_count)
	{
		Buffer spare = ReadBuffer(index, writer->spares[writer->spares_used++]);

		if (!_bt_conditionallockbuf(index, spare))
			ReleaseBuffer(spare);
		else if (PageIsNew(BufferGetPage(spare)))
			return spare;
		else
			_bt_relbuf(index, spare);
	}

	BlockNumber end = writer->has_used_up_free_pages ? 0 : RelationGetNumberOfBlocks(index);
	Buffer buffer = BTREE_NEW_PAGE(index, writer->table);

	writer->has_used_up_free_pages = BufferGetBlockNumber(buffer) >= end;
	return buffer;
}

/* Deleting needs a record that standbys can conflict with, so it is left to nbtree. */
void
delete_dead_items(const LeafWriter *writer, const LockedLeaf *leaf)
{
	TM_IndexDelete tids[MaxTIDsPerBTreePage];
	TM_IndexStatus states[MaxTIDsPerBTreePage];
	TM_IndexDeleteOp deletion = {.deltids = tids, .status = states};
	OffsetNumber last = PageGetMaxOffsetNumber(leaf->page);

	for (OffsetNumber offset = page_first_item(leaf->page); offset <= last; offset++)
	{
		if (!ItemIdIsDead(PageGetItemId(leaf->page, offset)))
			continue;

		IndexTuple item = page_item(leaf->page, offset);

		for (int i = 0; i < item_tid_count(item); i++)
		{
			int id = deletion.ndeltids++;

			tids[id] = (TM_IndexDelete){item_tids(item)[i], (int16) id};
			states[id] = (TM_IndexStatus){.idxoffnum = offset, .knowndeletable = true};
		}
	}
	if (deletion.ndeltids == 0)
		return;
	NAME_DELETION_PAGE(&deletion, writer->index, leaf->buffer);
	_bt_delitems_delete_check(writer->index, leaf->buffer, writer->table, &deletion);
}

static inline void
append_item(Page page, IndexTuple tuple, bool is_dead)
{
	PageHeader header = (PageHeader) page;
	size_t size = IndexTupleSize(tuple);

	Assert(size == MAXALIGN(size));
	if (unlikely(header->pd_lower + sizeof(ItemIdData) + size > header->pd_upper))
		elog(ERROR, "the items planned for an index page do not fit it");
	header->pd_upper -= size;
	copy_words(page + header->pd_upper, tuple, size);
	*(ItemId) (page + header->pd_lower) =
		(ItemIdData){header->pd_upper, is_dead ? LP_DEAD : LP_NORMAL, size};
	header->pd_lower += sizeof(ItemIdData);
}

/* The tuples lie in the order of their offsets, as the replay of a split will put them. */
static void
compose_page(Page page, BTPageOpaqueData opaque, IndexTuple high_key, const LeafItem *items,
			 uint32 count)
{
	_bt_pageinit(page, BLCKSZ);
	*BTPageGetOpaque(page) = opaque;
	if (high_key != NULL)
		append_item(page, high_key, false);
	for (uint32 i = 0; i < count; i++)
		append_item(page, items[i].tuple, items[i].is_dead);
}

/* Call it in a critical section. The page keeps its LSN, which XLogInsert() looks at. */
static void
replace_page(Buffer buffer, Page image)
{
	PageSetLSN(image, PageGetLSN(BufferGetPage(buffer)));
	memcpy(BufferGetPage(buffer), image, BLCKSZ);
	MarkBufferDirty(buffer);
}

static void
rewrite_leaf(const LeafWriter *writer, const LockedLeaf *leaf, const LeafItems *list)
{
	PGAlignedBlock image;

	compose_page(image.data, *BTPageGetOpaque(leaf->page), page_high_key(leaf->page), list->items,
				 list->count);

	START_CRIT_SECTION();
	replace_page(leaf->buffer, image.data);
	if (RelationNeedsWAL(writer->index))
		log_newpage_buffer(leaf->buffer, true);
	END_CRIT_SECTION();
	_bt_relbuf(writer->index, leaf->buffer);
}

/* The leaf's right sibling, whose link back has to change. It is InvalidBuffer if there is none. */
static Buffer
lock_sibling(Relation index, const LockedLeaf *leaf)
{
	BTPageOpaque opaque = BTPageGetOpaque(leaf->page);

	if (P_RIGHTMOST(opaque))
		return InvalidBuffer;

	Buffer sibling = _bt_getbuf(index, opaque->btpo_next, BT_WRITE);

	if (BTPageGetOpaque(BufferGetPage(sibling))->btpo_prev != BufferGetBlockNumber(leaf->buffer))
		ereport(ERROR, errcode(ERRCODE_INDEX_CORRUPTED),
				errmsg("block %u of index \"%s\" does not link back to block %u", opaque->btpo_next,
					   RelationGetRelationName(index), BufferGetBlockNumber(leaf->buffer)));
	return sibling;
}

/*
 * Replay rebuilds the right page from its tuples. It would rebuild the left one from what it held
 * and one new item, but does not try to when the record has its image.
 */
static void
log_split(Buffer left, Buffer right, Buffer sibling)
{
	Page right_page = BufferGetPage(right);
	PageHeader header = (PageHeader) right_page;
	OffsetNumber first_right = PageGetMaxOffsetNumber(BufferGetPage(left)) + 1;
	xl_btree_split record = {.level = 0, .firstrightoff = first_right, .newitemoff = first_right};

	XLogBeginInsert();
	XLogRegisterData((char *) &record, SizeOfBtreeSplit);
	XLogRegisterBuffer(0, left, REGBUF_FORCE_IMAGE | REGBUF_STANDARD);
	XLogRegisterBuffer(1, right, REGBUF_WILL_INIT);
	XLogRegisterBufData(1, right_page + header->pd_upper, header->pd_special - header->pd_upper);
	if (BufferIsValid(sibling))
		XLogRegisterBuffer(2, sibling, REGBUF_STANDARD);

	XLogRecPtr end = XLogInsert(RM_BTREE_ID, XLOG_BTREE_SPLIT_R);

	PageSetLSN(BufferGetPage(left), end);
	PageSetLSN(right_page, end);
	if (BufferIsValid(sibling))
		PageSetLSN(BufferGetPage(sibling), end);
}

static void
compose_halves(const LeafWriter *writer, const LockedLeaf *leaf, const LeafItems *list, Page left,
			   Page right)
{
	const LeafItem *first_right = &list->items[list->left_count];
	BTPageOpaque old = BTPageGetOpaque(leaf->page);

	compose_page(
		left,
		(BTPageOpaqueData){.btpo_prev = old->btpo_prev,
						   .btpo_flags = BTP_LEAF | BTP_INCOMPLETE_SPLIT},
		_bt_truncate(writer->index, first_right[-1].tuple, first_right->tuple, writer->key),
		list->items, list->left_count);
	compose_page(right,
				 (BTPageOpaqueData){.btpo_prev = BufferGetBlockNumber(leaf->buffer),
									.btpo_next = old->btpo_next,
									.btpo_flags = BTP_LEAF},
				 page_high_key(leaf->page), first_right, list->count - list->left_count);
}

/*
 * A VACUUM that is under way may have passed the new page's block already. Its cycle ID on both
 * halves sends it back there, and BTP_SPLIT_END tells it where to stop.
 */
static void
mark_for_vacuum(Relation index, Page left, Page right, Buffer sibling)
{
	BTCycleId cycle = _bt_vacuum_cycleid(index);

	BTPageGetOpaque(left)->btpo_cycleid = cycle;
	BTPageGetOpaque(right)->btpo_cycleid = cycle;
	if (BufferIsValid(sibling) && BTPageGetOpaque(BufferGetPage(sibling))->btpo_cycleid != cycle)
		BTPageGetOpaque(right)->btpo_flags |= BTP_SPLIT_END;
}

static void
split_leaf(LeafWriter *writer, const LockedLeaf *leaf, const LeafItems *list)
{
	Relation index = writer->index;
	PGAlignedBlock left_image;
	PGAlignedBlock right_image;

	compose_halves(writer, leaf, list, left_image.data, right_image.data);

	/* The new page comes last, since an error after that would leave it half made. */
	Buffer sibling = lock_sibling(index, leaf);
	Buffer right = lock_new_page(writer);
	BlockNumber right_block = BufferGetBlockNumber(right);

	START_CRIT_SECTION();
	BTPageGetOpaque(left_image.data)->btpo_next = right_block;
	mark_for_vacuum(index, left_image.data, right_image.data, sibling);
	replace_page(leaf->buffer, left_image.data);
	replace_page(right, right_image.data);
	if (BufferIsValid(sibling))
	{
		BTPageGetOpaque(BufferGetPage(sibling))->btpo_prev = right_block;
		MarkBufferDirty(sibling);
	}
	if (RelationNeedsWAL(index))
		log_split(leaf->buffer, right, sibling);
	END_CRIT_SECTION();

	if (BufferIsValid(sibling))
		_bt_relbuf(index, sibling);
	PredicateLockPageSplit(index, BufferGetBlockNumber(leaf->buffer), right_block);
	_bt_relbuf(index, right);

	/* nbtree remembers the rightmost leaf, and asserts that it has forgotten it before a split. */
	RelationSetTargetBlock(index, InvalidBlockNumber);
	BTREE_FINISH_SPLIT(index, writer->table, leaf->buffer, leaf->stack);
}

#ifdef USE_ASSERT_CHECKING
/* Whether the items ascend strictly, by the operator classes and then by tid. */
static bool
items_ascend(const LeafItems *list)
{
	for (uint32 i = 1; i < list->count; i++)
	{
		IndexTuple before = list->items[i - 1].tuple;
		IndexTuple item = list->items[i].tuple;
		int order = compare_by_operators(list->order, before, item, 0);

		if (order == 0)
			order = ItemPointerCompare(BTreeTupleGetMaxHeapTID(before), item_tids(item));
		if (order >= 0)
			return false;
	}
	return true;
}
#endif

void
write_leaf(LeafWriter *writer, const LockedLeaf *leaf, const LeafItems *list)
{
	BTPageOpaque opaque PG_USED_FOR_ASSERTS_ONLY = BTPageGetOpaque(leaf->page);

	Assert(P_ISLEAF(opaque) && !P_IGNORE(opaque) && !P_INCOMPLETE_SPLIT(opaque));
	Assert(list->left_count > 0 && list->left_count <= list->count);
	Assert(items_ascend(list));
	if (list->left_count == list->count)
		rewrite_leaf(writer, leaf, list);
	else
		split_leaf(writer, leaf, list);
}
