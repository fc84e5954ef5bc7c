/*
 * The page route: heap pages that the load fills itself, in shared buffers.
 *
 * The result is what heap_multi_insert() would leave. A page is locked from before its first new
 * tuple until it is logged, so no one sees or writes out a tuple that the WAL lacks.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/freespace.h"
#include "storage/predicate.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/page_log.h"
#include "store/pages.h"

/* One WAL record holds the images of a round, which stay in the processor's cache until then. */
#define MAX_ROUND_PAGES 16

/* The free space map takes a page as full unless told otherwise. Less room is not worth telling. */
#define MIN_RECORDED_ROOM 256

/* Tuples come from a device, so they are in no cache. */
#define PREFETCH_ROWS 16

#define EMPTY_PAGE_ROOM (BLCKSZ - SizeOfPageHeaderData)

/* Rows on their way to pages. */
typedef struct RowCursor
{
	const Rows *rows;
	uint32 next;
	TransactionId xid;
} RowCursor;

static uint32
fillfactor_reserve(Relation rel)
{
	return RelationGetTargetPageFreeSpace(rel, HEAP_DEFAULT_FILLFACTOR);
}

bool
pages_are_half_empty(Relation rel)
{
	Size half_empty = (MaxHeapTupleSize + fillfactor_reserve(rel)) / 2;

	return GetPageWithFreeSpace(rel, half_empty) != InvalidBlockNumber;
}

void
pages_init(PageWriter *writer, Relation rel, CommandId command)
{
	*writer = (PageWriter){
		.rel = rel,
		.command = command,
		.reserve = fillfactor_reserve(rel),
		.round_pages = extension_size(MAX_ROUND_PAGES),
		.last_block = InvalidBlockNumber,
	};
}

static inline uint32
room_taken(uint32 length)
{
	return MAXALIGN(length) + sizeof(ItemIdData);
}

/* An empty page takes any one tuple, whatever the fillfactor. */
static inline uint32
reserve_in(const PageWriter *writer, uint32 room)
{
	return room == EMPTY_PAGE_ROOM ? 0 : writer->reserve;
}

static inline bool
fits(const PageWriter *writer, uint32 room, uint32 length)
{
	return room_taken(length) + reserve_in(writer, room) <= room;
}

/* How many tuples go into `room` bytes and then at most *pages new pages, which it counts. */
static uint32
lay_out(const PageWriter *writer, const uint32 *lengths, uint32 count, uint32 room, uint32 *pages)
{
	uint32 used = 0;
	uint32 i;

	for (i = 0; i < count; i++)
	{
		if (!fits(writer, room, lengths[i]))
		{
			if (used >= *pages)
				break;

			/* Only pages_capacity() meets tuples that have yet to go through TOAST. */
			used += 1 + lengths[i] / BLCKSZ;
			room = EMPTY_PAGE_ROOM;
		}
		room -= Min(room_taken(lengths[i]), room);
	}
	*pages = Min(used, *pages);
	return i;
}

uint32
pages_capacity(const PageWriter *writer, const uint32 *lengths, uint32 count, uint32 pages)
{
	return lay_out(writer, lengths, count, writer->last_room, &pages);
}

static uint32
page_room(Page page)
{
	return ((PageHeader) page)->pd_upper - ((PageHeader) page)->pd_lower;
}

/* Adds tuples after the page's last line pointer while they fit. */
static void
fill_page(const PageWriter *writer, Buffer buffer, RowCursor *cursor)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	OffsetNumber items = PageGetMaxOffsetNumber(page);
	uint32 lower = ((PageHeader) page)->pd_lower;
	uint32 upper = ((PageHeader) page)->pd_upper;
	uint32 kept_free = reserve_in(writer, upper - lower);
	HeapTupleFields fields = {cursor->xid, InvalidTransactionId, {writer->command}};
	const Rows rows = *cursor->rows;
	uint32 i = cursor->next;

	Assert(!PageIsAllVisible(page) && PageGetSpecialSize(page) == 0);
	for (; i < rows.count && items < MaxHeapTuplesPerPage; i++, kept_free = writer->reserve)
	{
		HeapTupleHeader source = rows.tuples[i];
		uint32 length = rows.lengths[i];

		if (room_taken(length) + kept_free > upper - lower)
			break;
		if (i + PREFETCH_ROWS < rows.count)
		{
			__builtin_prefetch(rows.tuples[i + PREFETCH_ROWS]);
			__builtin_prefetch((char *) rows.tuples[i + PREFETCH_ROWS] + 64);
		}
		Assert(source->t_hoff >= SizeofHeapTupleHeader && source->t_hoff <= length);
		Assert(HeapTupleHeaderGetNatts(source) <= RelationGetNumberOfAttributes(writer->rel));
		upper -= MAXALIGN(length);
		lower += sizeof(ItemIdData);
		items++;

		HeapTupleHeader tuple = memcpy(page + upper, source, length);

		tuple->t_choice.t_heap = fields;
		tuple->t_infomask = (source->t_infomask & ~HEAP_XACT_MASK) | HEAP_XMAX_INVALID;
		tuple->t_infomask2 = source->t_infomask2 & ~HEAP2_XACT_MASK;
		ItemPointerSet(&tuple->t_ctid, block, items);
		ItemPointerSet(&rows.tids[i], block, items);
		*PageGetItemId(page, items) = (ItemIdData){upper, LP_NORMAL, length};
	}
	Assert(lower <= upper && upper == MAXALIGN(upper));
	((PageHeader) page)->pd_lower = lower;
	((PageHeader) page)->pd_upper = upper;
	cursor->next = i;
}

/* The free space map counts the room for one more tuple, without its line pointer. */
static void
record_last_page(const PageWriter *writer)
{
	RecordPageWithFreeSpace(writer->rel, writer->last_block,
							writer->last_room - Min(writer->last_room, sizeof(ItemIdData)));
}

/* A page is offered to other inserters only once the load has moved on from it. */
static void
move_to_page(PageWriter *writer, BlockNumber block, uint32 room)
{
	if (block != writer->last_block && writer->last_block != InvalidBlockNumber)
	{
		if (writer->last_room >= MIN_RECORDED_ROOM || writer->last_is_recorded)
			record_last_page(writer);
		writer->last_is_recorded = false;
	}
	writer->last_block = block;
	writer->last_room = room;
}

/* Fills, logs and releases locked buffers, which are either all new or the one last page. */
static void
write_round(PageWriter *writer, const Buffer *buffers, uint32 count, RowCursor *cursor)
{
	Relation rel = writer->rel;
	bool needs_wal = RelationNeedsWAL(rel);
	bool logs_images = PageIsNew(BufferGetPage(buffers[0])) && page_images_suit(rel);
	BlockNumber blocks[MAX_ROUND_PAGES];
	uint32 rooms[MAX_ROUND_PAGES];

	Assert(count > 0 && count <= MAX_ROUND_PAGES);
	START_CRIT_SECTION();
	for (uint32 i = 0; i < count; i++)
	{
		Page page = BufferGetPage(buffers[i]);

		if (PageIsNew(page))
			PageInit(page, BLCKSZ, 0);

		OffsetNumber first = OffsetNumberNext(PageGetMaxOffsetNumber(page));

		fill_page(writer, buffers[i], cursor);
		Assert(PageGetMaxOffsetNumber(page) >= first);
		MarkBufferDirty(buffers[i]);
		if (needs_wal && !logs_images)
			log_page_tuples(rel, buffers[i], first, cursor->next == cursor->rows->count);
		blocks[i] = BufferGetBlockNumber(buffers[i]);
		rooms[i] = page_room(page);
	}
	if (needs_wal && logs_images)
		log_page_images(buffers, count);
	END_CRIT_SECTION();

	for (uint32 i = 0; i < count; i++)
		UnlockReleaseBuffer(buffers[i]);
	for (uint32 i = 0; i < count; i++)
		move_to_page(writer, blocks[i], rooms[i]);
}

/* Others may have added rows to the last page, but this load's keep it from being all-visible. */
static void
top_up(PageWriter *writer, BufferAccessStrategy strategy, RowCursor *cursor)
{
	uint32 length = cursor->rows->lengths[0];

	if (!writer->last_is_recorded && !fits(writer, writer->last_room, length))
		return;

	Buffer buffer =
		ReadBufferExtended(writer->rel, MAIN_FORKNUM, writer->last_block, RBM_NORMAL, strategy);
	Page page = BufferGetPage(buffer);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	writer->last_room = PageGetMaxOffsetNumber(page) < MaxHeapTuplesPerPage ? page_room(page) : 0;
	if (!PageIsAllVisible(page) && fits(writer, writer->last_room, length))
		write_round(writer, &buffer, 1, cursor);
	else
		UnlockReleaseBuffer(buffer);
}

void
pages_write(PageWriter *writer, BufferAccessStrategy strategy, const Rows *rows)
{
	Relation rel = writer->rel;
	RowCursor cursor = {rows, 0, GetCurrentTransactionId()};

	Assert(rows->count > 0);
	XLogEnsureRecordSpace(MAX_ROUND_PAGES, 0);
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
	top_up(writer, strategy, &cursor);
	while (cursor.next < rows->count)
	{
		const uint32 *lengths = rows->lengths + cursor.next;
		Buffer buffers[MAX_ROUND_PAGES];
		uint32 pages = writer->round_pages;

		/* fill_page() takes only what fits, so nothing but this test stops a longer tuple. */
		if (!fits(writer, EMPTY_PAGE_ROOM, lengths[0]))
			elog(ERROR, "a tuple of %u bytes cannot go on a page", lengths[0]);
		CHECK_FOR_INTERRUPTS();
		lay_out(writer, lengths, rows->count - cursor.next, 0, &pages);
		pages = extend_table(&writer->extension, rel, strategy, buffers, pages);
		if (pages > 0)
			write_round(writer, buffers, pages, &cursor);
	}

	/* A serializable scan that began since the first check may have missed these rows too. */
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
	pgstat_count_heap_insert(rel, rows->count);
	RelationSetTargetBlock(rel, writer->last_block);
}

void
pages_continue_at(PageWriter *writer, BlockNumber block)
{
	writer->last_block = block;
	writer->last_room = 0;
	writer->last_is_recorded = true;
}

void
pages_finish(PageWriter *writer)
{
	record_last_page(writer);
	FreeSpaceMapVacuumRange(writer->rel, writer->last_block, writer->last_block + 1);
}
