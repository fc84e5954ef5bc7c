/* Putting tuples into one local table, by the page route or by table_multi_insert(). */
#include "postgres.h"

#include "access/hio.h"
#include "executor/tuptable.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "store/table_writer.h"

/* Fewer bytes of rows than this may well fit the gaps in existing pages. */
#define MIN_PAGE_ROUTE_BYTES (4 * BLCKSZ)
#define FEW_ROWS_REASON "it got too few rows at a time to fill new pages"

/* Tuples for one table_multi_insert(): few enough for their copies to stay in the cache. */
#define MAX_SLOTS 512

void
writer_begin(TableWriter *writer, LoadState *load, Relation rel, bool may_use_pages)
{
	*writer = (TableWriter){
		.load = load, .rel = rel, .context = CurrentMemoryContext, .may_use_pages = may_use_pages};
	pages_init(&writer->pages, rel, load->command);
}

static void
prepare_multi_insert(TableWriter *writer, uint32 count)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->context);

	if (writer->slots == NULL)
		writer->slots = palloc(MAX_SLOTS * sizeof(TupleTableSlot *));
	if (writer->bulk == NULL && writer->load->rings_left > 0)
	{
		writer->load->rings_left--;
		writer->bulk = GetBulkInsertState();
	}

	/* A copy of the descriptor spares the resource owner a pin for every slot. */
	while (writer->slot_count < count)
	{
		TupleDesc desc = writer->slot_count > 0 ? writer->slots[0]->tts_tupleDescriptor
												: CreateTupleDescCopyConstr(writer->rel->rd_att);

		writer->slots[writer->slot_count++] =
			MakeSingleTupleTableSlot(desc, table_slot_callbacks(writer->rel));
	}
	MemoryContextSwitchTo(caller);
}

static void
insert_group(TableWriter *writer, const Rows *rows, uint32 first, uint32 count)
{
	/* Pages added ahead of need would keep the page route from ever being chosen. */
	if (writer->bulk != NULL && writer->may_use_pages)
		FORGET_BULK_EXTENSIONS(writer->bulk);
	prepare_multi_insert(writer, count);
	for (uint32 i = 0; i < count; i++)
	{
		HeapTupleData tuple = rows_tuple(rows, first + i, writer->rel);

		ExecForceStoreHeapTuple(&tuple, writer->slots[i], false);
		writer->slots[i]->tts_tableOid = tuple.t_tableOid;
	}
	writer->load->row = rows->origins[first];
	writer->load->or_later = count > 1;
	table_multi_insert(writer->rel, writer->slots, (int) count, writer->load->command, 0,
					   writer->bulk);
	writer->load->or_later = false;
	for (uint32 i = 0; i < count; i++)
	{
		rows->tids[first + i] = writer->slots[i]->tts_tid;
		ExecClearTuple(writer->slots[i]);
	}
}

/* A row that might stay too big for a page goes alone, so that an error can name it. */
void
writer_insert_tuples(TableWriter *writer, const Rows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->load->group_context);

	for (uint32 first = 0, end; first < rows->count; first = end)
	{
		uint32 limit = Min(first + MAX_SLOTS, rows->count);

		end = first + 1;
		if (rows->lengths[first] <= MaxHeapTupleSize)
			while (end < limit && rows->lengths[end] <= MaxHeapTupleSize)
				end++;
		insert_group(writer, rows, first, end - first);
	}
	if (writer->may_use_pages)
		pages_continue_at(&writer->pages, ItemPointerGetBlockNumber(&rows->tids[rows->count - 1]));
	MemoryContextSwitchTo(caller);
}

/* With a ring for each partition, a load would fill shared buffers after all. */
static BufferAccessStrategy
shared_ring(LoadState *load)
{
	MemoryContext caller = MemoryContextSwitchTo(load->estate->es_query_cxt);

	if (load->ring == NULL)
		load->ring = GetAccessStrategy(BAS_BULKWRITE);
	MemoryContextSwitchTo(caller);
	return load->ring;
}

void
writer_insert_pages(TableWriter *writer, const Rows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(writer->load->group_context);

	Assert(writer->may_use_pages);
	if (writer->bulk != NULL)
		ReleaseBulkInsertStatePin(writer->bulk);
	writer->used_pages = true;
	writer->load->row = NO_ROW;
	pages_write(&writer->pages, shared_ring(writer->load), rows);
	MemoryContextSwitchTo(caller);
}

const char *
writer_avoids_pages(const TableWriter *writer, const Rows *rows, size_t group_bytes)
{
	Assert(writer->may_use_pages);
	if (writer->used_pages || gpuxml_route == ROUTE_SETTING_PAGES)
		return NULL;
	if (group_bytes < MIN_PAGE_ROUTE_BYTES)
		return FEW_ROWS_REASON;

	/* A partition's small share would otherwise begin a new page in every load. */
	if (rows->bytes < MIN_PAGE_ROUTE_BYTES && writer->pages.last_block == InvalidBlockNumber &&
		RelationGetNumberOfBlocks(writer->rel) > 0)
		return FEW_ROWS_REASON;
	return pages_are_half_empty(writer->rel) ? "its half-empty pages were filled first" : NULL;
}

void
writer_end(TableWriter *writer)
{
	for (uint32 i = 0; i < writer->slot_count; i++)
		ExecDropSingleTupleTableSlot(writer->slots[i]);
	if (writer->bulk != NULL)
		FreeBulkInsertState(writer->bulk);
	if (writer->used_pages)
		pages_finish(&writer->pages);
	table_finish_bulk_insert(writer->rel, 0);
}
