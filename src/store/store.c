/* Putting tuples into one local table, by the page route or by table_multi_insert(). */
#include "postgres.h"

#include "access/hio.h"
#include "executor/tuptable.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "store/store.h"

/* Less than this fits the gaps in existing pages, and is not worth a page image. */
#define MIN_PAGE_ROUTE_BYTES (4 * BLCKSZ)

/* Tuples for one table_multi_insert(): few enough for their copies to stay in the cache. */
#define MAX_SLOTS 512

void
store_begin(Store *store, LoadState *load, Relation rel)
{
	*store = (Store){.load = load, .rel = rel, .context = CurrentMemoryContext};
	if (load->rings_left > 0)
	{
		load->rings_left--;
		store->bulk = GetBulkInsertState();
	}
	store->may_use_pages = pages_are_safe(rel) && (gpuxml_route == ROUTE_SETTING_AUTO ||
												   gpuxml_route == ROUTE_SETTING_PAGES);
	pages_init(&store->pages, rel, load->command);
}

static void
reserve_slots(Store *store, uint32 count)
{
	MemoryContext caller = MemoryContextSwitchTo(store->context);

	if (store->slots == NULL)
		store->slots = palloc(MAX_SLOTS * sizeof(TupleTableSlot *));

	/* A copy of the descriptor spares the resource owner a pin for every slot. */
	while (store->slot_count < count)
	{
		TupleDesc desc = store->slot_count > 0 ? store->slots[0]->tts_tupleDescriptor
											   : CreateTupleDescCopyConstr(store->rel->rd_att);

		store->slots[store->slot_count++] =
			MakeSingleTupleTableSlot(desc, table_slot_callbacks(store->rel));
	}
	MemoryContextSwitchTo(caller);
}

static void
insert_group(Store *store, const Rows *rows, uint32 first, uint32 count)
{
	/* Pages added ahead of need would keep the page route from ever being chosen. */
	if (store->bulk != NULL && store->may_use_pages)
		FORGET_BULK_EXTENSIONS(store->bulk);
	reserve_slots(store, count);
	for (uint32 i = 0; i < count; i++)
	{
		HeapTupleData tuple = rows_tuple(rows, first + i, store->rel);

		ExecForceStoreHeapTuple(&tuple, store->slots[i], false);
		store->slots[i]->tts_tableOid = tuple.t_tableOid;
	}
	store->load->row = rows->origins[first];
	store->load->or_later = count > 1;
	table_multi_insert(store->rel, store->slots, (int) count, store->load->command, 0, store->bulk);
	store->load->or_later = false;
	for (uint32 i = 0; i < count; i++)
	{
		rows->tids[first + i] = store->slots[i]->tts_tid;
		ExecClearTuple(store->slots[i]);
	}
}

/* A row that might stay too big for a page goes alone, so that an error can name it. */
void
store_as_tuples(Store *store, const Rows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(store->load->brief);

	for (uint32 first = 0, end; first < rows->count; first = end)
	{
		uint32 limit = Min(first + MAX_SLOTS, rows->count);

		end = first + 1;
		if (rows->lengths[first] <= MaxHeapTupleSize)
			while (end < limit && rows->lengths[end] <= MaxHeapTupleSize)
				end++;
		insert_group(store, rows, first, end - first);
	}
	if (store->may_use_pages)
		pages_continue_at(&store->pages, ItemPointerGetBlockNumber(&rows->tids[rows->count - 1]));
	MemoryContextSwitchTo(caller);
}

void
store_as_pages(Store *store, const Rows *rows)
{
	MemoryContext caller = MemoryContextSwitchTo(store->load->brief);

	if (store->bulk != NULL)
		ReleaseBulkInsertStatePin(store->bulk);
	store->used_pages = true;
	store->load->row = NO_ROW;
	pages_write(&store->pages, store->bulk != NULL ? store->bulk->strategy : NULL, rows->tuples,
				rows->lengths, rows->count, rows->tids);
	MemoryContextSwitchTo(caller);
}

bool
store_prefers_pages(const Store *store, const Rows *rows)
{
	return store->may_use_pages &&
		   (gpuxml_route == ROUTE_SETTING_PAGES ||
			(rows->bytes >= MIN_PAGE_ROUTE_BYTES && pages_are_wise(store->rel)));
}

void
store_end(Store *store)
{
	for (uint32 i = 0; i < store->slot_count; i++)
		ExecDropSingleTupleTableSlot(store->slots[i]);
	if (store->bulk != NULL)
		FreeBulkInsertState(store->bulk);
	if (store->used_pages)
		pages_finish(&store->pages);
	table_finish_bulk_insert(store->rel, 0);
}
