/*
 * The WAL records of the page route.
 *
 * An image of a page is the cheapest record to make. A record of its tuples costs one more copy of
 * each, but logical decoding can read it, and it does not repeat what the page already had.
 */
#include "postgres.h"

#include "access/heapam_xlog.h"
#include "access/htup_details.h"
#include "access/xlog.h"
#include "access/xloginsert.h"
#include "catalog/catalog.h"
#include "catalog/pg_control.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "store/page_log.h"

/*
 * Logical decoding passes over images, and wal_compression would spend more on one than it saves.
 */
bool
page_images_suit(Relation rel)
{
	return !RelationIsLogicallyLogged(rel) && !wal_compression;
}

void
log_page_images(const Buffer *buffers, uint32 count)
{
	Assert(CritSectionCount > 0);
	XLogBeginInsert();
	for (uint32 i = 0; i < count; i++)
		XLogRegisterBuffer(i, buffers[i], REGBUF_FORCE_IMAGE | REGBUF_STANDARD);

	XLogRecPtr lsn = XLogInsert(RM_XLOG_ID, XLOG_FPI);

	for (uint32 i = 0; i < count; i++)
		PageSetLSN(BufferGetPage(buffers[i]), lsn);
}

/* Each tuple is shorter here than on the page, so a block holds them all. Returns their size. */
static uint32
pack_tuples(Page page, OffsetNumber first, OffsetNumber last, PGAlignedBlock *into)
{
	uint32 size = 0;

	for (OffsetNumber offset = first; offset <= last; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		HeapTupleHeader tuple = (HeapTupleHeader) PageGetItem(page, item);
		uint16 length = ItemIdGetLength(item) - SizeofHeapTupleHeader;
		xl_multi_insert_tuple header = {length, tuple->t_infomask2, tuple->t_infomask,
										tuple->t_hoff};

		if (size % ALIGNOF_SHORT != 0)
			into->data[size++] = 0;
		Assert(size + SizeOfMultiInsertTuple + length <= BLCKSZ);
		memcpy(into->data + size, &header, SizeOfMultiInsertTuple);
		memcpy(into->data + size + SizeOfMultiInsertTuple, tuple->t_bits, length);
		size += SizeOfMultiInsertTuple + length;
	}
	return size;
}

void
log_page_tuples(Relation rel, Buffer buffer, OffsetNumber first, bool is_last)
{
	Page page = BufferGetPage(buffer);
	OffsetNumber last = PageGetMaxOffsetNumber(page);
	bool is_new = first == FirstOffsetNumber;
	bool is_decoded = RelationIsLogicallyLogged(rel);
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	xl_heap_multi_insert record;
	PGAlignedBlock tuples;

	Assert(CritSectionCount > 0 && first <= last && last <= MaxHeapTuplesPerPage);
	memset(&record, 0, sizeof(record));
	record.ntuples = last - first + 1;
	record.flags =
		(is_decoded ? XLH_INSERT_CONTAINS_NEW_TUPLE : 0) | (is_last ? XLH_INSERT_LAST_IN_MULTI : 0);
	XLogBeginInsert();
	XLogRegisterData((char *) &record, SizeOfHeapMultiInsert);

	/* Replay numbers the tuples of a new page itself. */
	if (!is_new)
	{
		for (int i = 0; i < record.ntuples; i++)
			offsets[i] = first + i;
		XLogRegisterData((char *) offsets, record.ntuples * sizeof(OffsetNumber));
	}

	/* Decoding needs the tuples even where the record gets an image, as after a checkpoint. */
	XLogRegisterBuffer(0, buffer,
					   REGBUF_STANDARD | (is_new ? REGBUF_WILL_INIT : 0) |
						   (is_decoded ? REGBUF_KEEP_DATA : 0));
	XLogRegisterBufData(0, tuples.data, pack_tuples(page, first, last, &tuples));
	XLogSetRecordFlags(XLOG_INCLUDE_ORIGIN);

	XLogRecPtr lsn =
		XLogInsert(RM_HEAP2_ID, XLOG_HEAP2_MULTI_INSERT | (is_new ? XLOG_HEAP_INIT_PAGE : 0));

	PageSetLSN(page, lsn);
}
