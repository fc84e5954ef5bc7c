/*
 * The page route: whole heap pages through shared buffers, WAL-logged as page images.
 *
 * The result is what heap_multi_insert() would leave. A page is locked from before its first new
 * tuple until its image is logged, so no one sees or writes out a tuple that the WAL lacks.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/catalog.h"
#include "catalog/pg_control.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "storage/freespace.h"
#include "storage/predicate.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/pages.h"

/* One WAL record holds the images of a round, which stay in the processor's cache until then. */
#define MAX_ROUND_PAGES 16

/* A round pins no more than this share of the buffers. */
#define BUFFERS_PER_PIN 256

/* The free space map takes a page that it was not told of as full. With less room, so it is. */
#define MIN_RECORDED_ROOM 256

/* Tuples come from a device, so they are in no cache. */
#define PREFETCH_ROWS 16

#define EMPTY_PAGE_ROOM (BLCKSZ - SizeOfPageHeaderData)

/* Tuples on their way to pages. */
typedef struct Supply
{
	const HeapTupleHeader *tuples;
	const uint32 *lengths;
	ItemPointer tids;
	uint32 count;
	uint32 next;
	TransactionId xid;
} Supply;

bool
pages_are_safe(Relation rel)
{
	/* Logical decoding passes over page images, and catalogs need their caches invalidated. */
	return rel->rd_tableam == GetHeapamTableAmRoutine() && !IsCatalogRelation(rel) &&
		   !RelationIsLogicallyLogged(rel);
}

static uint32
fillfactor_reserve(Relation rel)
{
	return RelationGetTargetPageFreeSpace(rel, HEAP_DEFAULT_FILLFACTOR);
}

bool
pages_are_wise(Relation rel)
{
	Size half_empty = (MaxHeapTupleSize + fillfactor_reserve(rel)) / 2;

	/* Compressing every image costs more than the route saves. */
	if (wal_compression && RelationNeedsWAL(rel))
		return false;
	return GetPageWithFreeSpace(rel, half_empty) == InvalidBlockNumber;
}

void
pages_init(PageWriter *writer, Relation rel, CommandId command)
{
	*writer = (PageWriter){
		.rel = rel,
		.command = command,
		.reserve = fillfactor_reserve(rel),
		.round_pages = Min(NBuffers / BUFFERS_PER_PIN + 1, MAX_ROUND_PAGES),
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
fill_page(const PageWriter *writer, Buffer buffer, Supply *supply)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	OffsetNumber items = PageGetMaxOffsetNumber(page);
	uint32 lower = ((PageHeader) page)->pd_lower;
	uint32 upper = ((PageHeader) page)->pd_upper;
	uint32 kept_free = reserve_in(writer, upper - lower);
	HeapTupleFields fields = {supply->xid, InvalidTransactionId, {writer->command}};
	uint32 i = supply->next;

	for (; i < supply->count && items < MaxHeapTuplesPerPage; i++, kept_free = writer->reserve)
	{
		HeapTupleHeader source = supply->tuples[i];
		uint32 length = supply->lengths[i];

		if (room_taken(length) + kept_free > upper - lower)
			break;
		if (i + PREFETCH_ROWS < supply->count)
		{
			__builtin_prefetch(supply->tuples[i + PREFETCH_ROWS]);
			__builtin_prefetch((char *) supply->tuples[i + PREFETCH_ROWS] + 64);
		}
		upper -= MAXALIGN(length);
		lower += sizeof(ItemIdData);
		items++;

		HeapTupleHeader tuple = memcpy(page + upper, source, length);

		tuple->t_choice.t_heap = fields;
		tuple->t_infomask = (source->t_infomask & ~HEAP_XACT_MASK) | HEAP_XMAX_INVALID;
		tuple->t_infomask2 = source->t_infomask2 & ~HEAP2_XACT_MASK;
		ItemPointerSet(&tuple->t_ctid, block, items);
		ItemPointerSet(&supply->tids[i], block, items);
		*PageGetItemId(page, items) = (ItemIdData){upper, LP_NORMAL, length};
	}
	((PageHeader) page)->pd_lower = lower;
	((PageHeader) page)->pd_upper = upper;
	supply->next = i;
}

static void
log_pages(const Buffer *buffers, uint32 count)
{
	XLogBeginInsert();
	for (uint32 i = 0; i < count; i++)
		XLogRegisterBuffer(i, buffers[i], REGBUF_FORCE_IMAGE | REGBUF_STANDARD);

	XLogRecPtr lsn = XLogInsert(RM_XLOG_ID, XLOG_FPI);

	for (uint32 i = 0; i < count; i++)
		PageSetLSN(BufferGetPage(buffers[i]), lsn);
}

/* Fills, logs and releases locked buffers. */
static void
write_round(PageWriter *writer, const Buffer *buffers, uint32 count, Supply *supply)
{
	Relation rel = writer->rel;
	BlockNumber blocks[MAX_ROUND_PAGES];
	uint32 rooms[MAX_ROUND_PAGES];

	START_CRIT_SECTION();
	for (uint32 i = 0; i < count; i++)
	{
		Page page = BufferGetPage(buffers[i]);

		if (PageIsNew(page))
			PageInit(page, BLCKSZ, 0);
		fill_page(writer, buffers[i], supply);
		MarkBufferDirty(buffers[i]);
		blocks[i] = BufferGetBlockNumber(buffers[i]);
		rooms[i] = PageGetHeapFreeSpace(page);
		writer->last_block = blocks[i];
		writer->last_room = page_room(page);
	}
	if (RelationNeedsWAL(rel))
		log_pages(buffers, count);
	END_CRIT_SECTION();

	for (uint32 i = 0; i < count; i++)
		UnlockReleaseBuffer(buffers[i]);
	for (uint32 i = 0; i < count; i++)
		if (rooms[i] >= MIN_RECORDED_ROOM || i == count - 1)
			RecordPageWithFreeSpace(rel, blocks[i], rooms[i]);
}

/* Others may have added rows to the last page, but this load's keep it from being all-visible. */
static void
top_up(PageWriter *writer, BufferAccessStrategy strategy, Supply *supply)
{
	if (!fits(writer, writer->last_room, supply->lengths[0]))
		return;

	Buffer buffer =
		ReadBufferExtended(writer->rel, MAIN_FORKNUM, writer->last_block, RBM_NORMAL, strategy);
	Page page = BufferGetPage(buffer);

	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);
	if (!PageIsNew(page) && !PageIsAllVisible(page) &&
		fits(writer, page_room(page), supply->lengths[0]))
		write_round(writer, &buffer, 1, supply);
	else
		UnlockReleaseBuffer(buffer);
}

void
pages_write(PageWriter *writer, BufferAccessStrategy strategy, const HeapTupleHeader *tuples,
			const uint32 *lengths, uint32 count, ItemPointer tids)
{
	Relation rel = writer->rel;
	Supply supply = {tuples, lengths, tids, count, 0, GetCurrentTransactionId()};

	XLogEnsureRecordSpace(MAX_ROUND_PAGES, 0);

	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
	top_up(writer, strategy, &supply);
	while (supply.next < count)
	{
		Buffer buffers[MAX_ROUND_PAGES];
		uint32 pages = writer->round_pages;

		/* fill_page() takes only what fits, so nothing but this test stops a longer tuple. */
		if (!fits(writer, EMPTY_PAGE_ROOM, lengths[supply.next]))
			elog(ERROR, "a tuple of %u bytes cannot go on a page", lengths[supply.next]);
		CHECK_FOR_INTERRUPTS();
		lay_out(writer, lengths + supply.next, count - supply.next, 0, &pages);
		pages = extend_table(&writer->extension, rel, strategy, buffers, pages);
		if (pages > 0)
			write_round(writer, buffers, pages, &supply);
	}

	/* This one is required: a scan that began since the first check may have missed the rows. */
	CheckForSerializableConflictIn(rel, NULL, InvalidBlockNumber);
	pgstat_count_heap_insert(rel, count);
	RelationSetTargetBlock(rel, writer->last_block);
}

void
pages_continue_at(PageWriter *writer, BlockNumber block)
{
	writer->last_block = block;
	writer->last_room = EMPTY_PAGE_ROOM - room_taken(SizeofHeapTupleHeader);
}

void
pages_finish(PageWriter *writer)
{
	FreeSpaceMapVacuumRange(writer->rel, writer->last_block, writer->last_block + 1);
}
