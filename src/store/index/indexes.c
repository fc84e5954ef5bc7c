/*
 * The index entries of a load's rows.
 *
 *   rows ──► form ──► spool ──► sort ──► runs in a file ──► merge ──► tree
 *
 * Half of maintenance_work_mem is for the spools of all the load's indexes, and half for the one
 * sort or merge that is under way. Entries that come in order skip both, and entries that fit in
 * memory skip the file.
 *
 * Others cannot tell that entries come late. They cannot see the rows yet, VACUUM leaves those
 * alone, and CREATE INDEX CONCURRENTLY waits for the load's lock. A serializable reader of a key's
 * range either finds the entry and so the row, or leaves a lock that is met when the entry comes.
 * Only a rival for a unique key can: it gets the key, and the load waits for it or fails.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "store/index/form.h"
#include "store/index/indexes.h"
#include "store/index/places.h"
#include "store/index/spool.h"
#include "store/index/tree.h"

#define MIN_MEMORY ((size_t) 1024 * 1024)

/* Entries that come in order are entered while they are still in the processor's cache. */
#define ASCENDING_BYTES ((size_t) 512 * 1024)

/* Memory is looked at after this many rows. */
#define STEP_ROWS 256

#define MAX_PLACES_MEMORY ((size_t) 8 * 1024 * 1024)

#define NO_BATCH_ROW PG_UINT32_MAX

/* An index that takes its entries in sorted passes. */
typedef struct SortedIndex
{
	Relation table;
	Relation index;
	EntryFormer *former;
	Spool spool;
	Diversion *diversion; /* or NULL */
	bool is_waiting;
} SortedIndex;

struct Indexes
{
	IndexLoad *load;
	ResultRelInfo *info;
	List *sorted;
	const char *slow_reason;
};

struct IndexLoad
{
	EState *estate;
	MemoryContext context;
	size_t half_memory;
	size_t spooled; /* the capacity of all spools */
	List *waiting;  /* the SortedIndexes that have had entries since the last flush */
	Sorter *sorter;
	Spill spill;
	Filling filling;
	DivertedRows diverted;

	NamedBatch batch;
	int64 *rows_before; /* by shape */
	int shape_count;
	Places places;
	uint64 first_row; /* the number of the batch's first, or NO_ROW_NUMBER until it is needed */

	/* For error context. */
	ErrorContextCallback callback;
	Relation index;
	uint32 batch_row;
};

static void
name_work(void *argument)
{
	IndexLoad *load = argument;
	uint64 row = load->filling.row;

	/* If the places cannot be read, that error must not try again. */
	load->filling.row = NO_ROW_NUMBER;
	if (row != NO_ROW_NUMBER)
		name_numbered_row(&load->places, row);
	else if (load->batch_row != NO_BATCH_ROW)
		name_batch_row(&load->batch, load->batch_row);
	else if (load->index != NULL)
		errcontext("filling index \"%s\"", RelationGetRelationName(load->index));
	load->filling.row = row;
}

IndexLoad *
index_load_begin(EState *estate)
{
	MemoryContext context = estate->es_query_cxt;
	MemoryContext caller = MemoryContextSwitchTo(context);
	IndexLoad *load = palloc(sizeof(IndexLoad));

	*load = (IndexLoad){
		.estate = estate,
		.context = context,
		.half_memory = Max((size_t) maintenance_work_mem * 1024, MIN_MEMORY) / 2,
		.sorter = sorter_create(),
		.filling = {.duplicate.context = context, .row = NO_ROW_NUMBER},
		.diverted = {.context = context, .command = GetCurrentCommandId(false)},
		.rows_before = palloc(0),
		.callback = {error_context_stack, name_work, load},
		.batch_row = NO_BATCH_ROW,
	};
	places_begin(&load->places);
	MemoryContextSwitchTo(caller);
	return load;
}

/* COPY needs no temporary file, so a load must not fail for want of one. */
static bool
may_spill(const IndexLoad *load, size_t size)
{
	return temp_file_limit < 0 ||
		   load->spill.size + load->places.spill.size + size <= (size_t) temp_file_limit * 1024 / 2;
}

/* Once a duplicate is known, only a unique index can change what the load ends in. */
static bool
is_wanted(const IndexLoad *load, const SortedIndex *sorted)
{
	return load->filling.duplicate.entry == NULL ||
		   (sorted->index->rd_index->indisunique && sorted->diversion == NULL);
}

/* Duplicates among rows that were just stored go at once, while their pages are in buffers. */
static void
enter_entries(IndexLoad *load, TreePass *pass, const Entries *entries, bool are_recent)
{
	tree_add(pass, entries);
	if (are_recent || diverted_memory(&load->diverted) >= load->half_memory / 4)
		deliver_diverted(&load->diverted, &load->places, &load->filling.row);
}

static void
enter_runs(IndexLoad *load, SortedIndex *sorted)
{
	Spool *spool = &sorted->spool;
	TreePass *pass = tree_begin(spool->order, sorted->table, sorted->diversion, &load->filling);
	Merge *merge =
		merge_begin(spool->order, &load->spill, spool->runs, load->half_memory, spool->by_bytes);

	for (Entries entries; (entries = merge_next(merge)).count > 0;)
		enter_entries(load, pass, &entries, false);
	tree_end(pass);
}

static void
enter_memory(IndexLoad *load, SortedIndex *sorted)
{
	Spool *spool = &sorted->spool;
	TreePass *pass = tree_begin(spool->order, sorted->table, sorted->diversion, &load->filling);

	spool_sort(spool);
	enter_entries(load, pass, &spool->entries, spool->ascends);
	tree_end(pass);
}

/* Enters all the entries of one index, in one pass unless temp_file_limit forbids it. */
static void
enter_spool(IndexLoad *load, SortedIndex *sorted)
{
	Spool *spool = &sorted->spool;

	load->index = sorted->index;
	if (is_wanted(load, sorted))
	{
		MemoryContext context =
			AllocSetContextCreate(load->context, "gpuxml index pass", ALLOCSET_DEFAULT_SIZES);
		MemoryContext caller = MemoryContextSwitchTo(context);

		if (spool->runs != NIL && spool->entries.count > 0 && may_spill(load, spool->entries.size))
			spool_spill(spool, &load->spill);
		if (spool->runs != NIL)
			enter_runs(load, sorted);
		MemoryContextReset(context);
		if (spool->entries.count > 0)
			enter_memory(load, sorted);
		MemoryContextSwitchTo(caller);
		MemoryContextDelete(context);
	}
	list_free_deep(spool->runs);
	spool->runs = NIL;
	spool_empty(spool);
}

/* Leaves none of an index's entries in memory. */
static void
empty_spool(IndexLoad *load, SortedIndex *sorted)
{
	Spool *spool = &sorted->spool;
	bool can_merge_more = (list_length(spool->runs) + 2) * MIN_RUN_BUFFER <= load->half_memory;

	if (spool->entries.count == 0)
		return;
	load->index = sorted->index;
	if (!spool->ascends && can_merge_more && may_spill(load, spool->entries.size))
		spool_spill(spool, &load->spill);
	else
		enter_spool(load, sorted);
}

static void
release_spool(IndexLoad *load, SortedIndex *sorted)
{
	load->spooled -= sorted->spool.capacity;
	spool_release(&sorted->spool);
}

/* Taking all the larger spools at once spares a search for each, among thousands. */
static void
release_larger_spools(IndexLoad *load)
{
	size_t mean = load->spooled / list_length(load->waiting);
	ListCell *cell;

	foreach (cell, load->waiting)
	{
		SortedIndex *sorted = lfirst(cell);

		if (sorted->spool.capacity < mean)
			continue;
		empty_spool(load, sorted);
		release_spool(load, sorted);
	}
}

static void
keep_within_memory(IndexLoad *load, SortedIndex *sorted)
{
	const Spool *spool = &sorted->spool;

	if (spool->ascends ? spool->entries.size >= ASCENDING_BYTES
					   : sort_memory(&spool->entries) >= Min(load->half_memory, MAX_SORT_MEMORY))
		empty_spool(load, sorted);
	if (load->spooled > load->half_memory)
		release_larger_spools(load);
}

void
index_load_flush(IndexLoad *load)
{
	ErrorContextCallback *callers = error_context_stack;
	const Duplicate *duplicate = &load->filling.duplicate;
	ListCell *cell;

	if (load->waiting == NIL)
		return;
	error_context_stack = &load->callback;
	foreach (cell, load->waiting)
	{
		SortedIndex *sorted = lfirst(cell);

		enter_spool(load, sorted);
		release_spool(load, sorted);
		sorted->is_waiting = false;
	}
	if (duplicate->entry != NULL)
	{
		load->filling.row = entry_row(duplicate->entry);
		raise_duplicate(duplicate);
	}
	deliver_diverted(&load->diverted, &load->places, &load->filling.row);
	Assert(load->spooled == 0);
	list_free(load->waiting);
	load->waiting = NIL;
	spill_close(&load->spill);
	places_drop_spilled(&load->places);
	error_context_stack = callers;
	sorter_finish(load->sorter);
}

void
index_load_batch(IndexLoad *load, Reader *reader, const TupleBatch *batch, const char *format,
				 const char *table)
{
	size_t logged = load->places.log.len;
	bool is_log_full = logged >= Min(load->half_memory / 4, MAX_PLACES_MEMORY);

	/* Partitions take their rows in turns, so only now have all rows before a duplicate come. */
	if (load->filling.duplicate.entry != NULL || (is_log_full && !may_spill(load, logged)))
		index_load_flush(load);
	if (load->waiting == NIL)
		places_drop_latest(&load->places);
	else if (is_log_full)
		places_spill(&load->places);
	while (load->shape_count <= batch->shape)
	{
		load->rows_before = repalloc(load->rows_before, (load->shape_count + 1) * sizeof(int64));
		load->rows_before[load->shape_count++] = 0;
	}
	load->batch = (NamedBatch){reader, batch->rows, load->rows_before[batch->shape], format, table};
	load->rows_before[batch->shape] += batch->rows;
	load->first_row = NO_ROW_NUMBER;
}

/* Why an index cannot take sorted entries, as words that follow its name, or NULL if it can. */
static const char *
find_obstacle(Relation table, Relation index, const IndexInfo *info)
{
	if (index->rd_rel->relam != BTREE_AM_OID)
		return "is not a B-tree";
	if (info->ii_ExclusionOps != NULL)
		return "enforces an exclusion constraint";
	if (!index->rd_index->indimmediate)
		return "enforces a deferrable constraint";
	if (table->rd_tableam != GetHeapamTableAmRoutine())
		return "is on a table that is not a heap";
	if (IsSystemRelation(table))
		return "is on a system catalog";
	if (!tree_takes_passes(index))
		return "has the format of PostgreSQL 11 or older";
	return NULL;
}

static SortedIndex *
sorted_index_create(IndexLoad *load, Relation table, Relation index, IndexInfo *info)
{
	SortedIndex *sorted = palloc0(sizeof(SortedIndex));

	sorted->table = table;
	sorted->index = index;
	sorted->former = entry_former_create(load->estate, table, index, info);
	spool_begin(&sorted->spool, key_order_create(index), load->sorter);
	return sorted;
}

Indexes *
indexes_begin(IndexLoad *load, ResultRelInfo *info, const char *row_by_row)
{
	Indexes *indexes = palloc(sizeof(Indexes));

	*indexes = (Indexes){.load = load, .info = info};
	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		Relation index = info->ri_IndexRelationDescs[i];
		IndexInfo *index_info = info->ri_IndexRelationInfo[i];

		if (!index_info->ii_ReadyForInserts)
			continue;

		const char *obstacle = find_obstacle(info->ri_RelationDesc, index, index_info);

		if (row_by_row == NULL && obstacle == NULL)
		{
			MemoryContext caller = MemoryContextSwitchTo(load->context);

			indexes->sorted =
				lappend(indexes->sorted,
						sorted_index_create(load, info->ri_RelationDesc, index, index_info));
			MemoryContextSwitchTo(caller);

			/* This hides the index from the executor. */
			index_info->ii_ReadyForInserts = false;
		}
		else if (indexes->slow_reason == NULL)
			indexes->slow_reason =
				row_by_row != NULL
					? row_by_row
					: psprintf("index \"%s\" %s", RelationGetRelationName(index), obstacle);
	}
	return indexes;
}

bool
indexes_divert_duplicates(Indexes *indexes, Oid index, DuplicateHandler *handler, void *argument)
{
	const ResultRelInfo *info = indexes->info;
	ListCell *cell;

	/* A row that is going to be deleted would break such an index first. */
	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		Form_pg_index other = info->ri_IndexRelationDescs[i]->rd_index;

		if (other->indexrelid != index && (other->indisunique || other->indisexclusion))
			return false;
	}
	foreach (cell, indexes->sorted)
	{
		SortedIndex *sorted = lfirst(cell);

		if (RelationGetRelid(sorted->index) != index)
			continue;
		Assert(sorted->index->rd_index->indisunique && !sorted->is_waiting);
		sorted->diversion = MemoryContextAlloc(indexes->load->context, sizeof(Diversion));
		*sorted->diversion = (Diversion){handler, argument, &indexes->load->diverted};
		return true;
	}
	return false;
}

static void
mark_waiting(IndexLoad *load, SortedIndex *sorted)
{
	if (sorted->index->rd_index->indisunique && load->first_row == NO_ROW_NUMBER)
		load->first_row = places_add(&load->places, &load->batch);
	if (sorted->is_waiting)
		return;

	MemoryContext caller = MemoryContextSwitchTo(load->context);

	load->waiting = lappend(load->waiting, sorted);
	sorted->is_waiting = true;
	MemoryContextSwitchTo(caller);
}

/* nbtree says why, in its own words. */
static void
refuse_oversized(const SortedIndex *sorted, IndexTuple tuple)
{
	_bt_doinsert(sorted->index, tuple, UNIQUE_CHECK_NO, false, sorted->table);
	elog(ERROR, "index \"%s\" took an oversized tuple", RelationGetRelationName(sorted->index));
}

static void
spool_rows(IndexLoad *load, SortedIndex *sorted, const Rows *rows, uint32 first, uint32 end)
{
	size_t capacity = sorted->spool.capacity;

	for (uint32 i = first; i < end; i++)
	{
		HeapTupleData row = rows_tuple(rows, i, sorted->table);

		CHECK_FOR_INTERRUPTS();
		load->batch_row = rows->origins[i];

		IndexTuple tuple = form_entry(sorted->former, &row);

		if (tuple == NULL)
			continue;
		if (unlikely(IndexTupleSize(tuple) > BTREE_MAX_TUPLE_SIZE))
			refuse_oversized(sorted, tuple);
		spool_add(&sorted->spool, tuple, load->first_row + rows->origins[i]);
	}
	load->batch_row = NO_BATCH_ROW;
	load->spooled += sorted->spool.capacity - capacity;
}

void
indexes_add(Indexes *indexes, const Rows *rows)
{
	IndexLoad *load = indexes->load;
	ErrorContextCallback *callers = error_context_stack;
	ListCell *cell;

	error_context_stack = &load->callback;
	for (uint32 first = 0; first < rows->count; first += STEP_ROWS)
		foreach (cell, indexes->sorted)
		{
			mark_waiting(load, lfirst(cell));
			spool_rows(load, lfirst(cell), rows, first, Min(first + STEP_ROWS, rows->count));
			keep_within_memory(load, lfirst(cell));
		}
	error_context_stack = callers;
}

bool
indexes_need_rows(const Indexes *indexes)
{
	return indexes->slow_reason != NULL;
}

const char *
indexes_slow_reason(const Indexes *indexes)
{
	return indexes->slow_reason;
}
