/* on_conflict where most keys are new. */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/insert/upsert.h"

/* Each block of rows is judged by a few, and looked up in full if half of those are conflicts. */
#define BLOCK_ROWS 1024
#define SAMPLE_ROWS 4

/* The triggers of a foreign key that refers to the table do not look at new rows. */
static bool
has_triggers(const TriggerDesc *triggers)
{
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (!triggers->triggers[i].tgisinternal || TRIGGER_FOR_INSERT(triggers->triggers[i].tgtype))
			return true;
	return false;
}

/* The key's columns as places in Target.attnums, or NULL if the load does not fill them all. */
static Bitmapset *
find_key_columns(const InsertLoad *load)
{
	Relation index = index_open(load->arbiter, NoLock);
	int count = IndexRelationGetNumberOfKeyAttributes(index);
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach (cell, load->target->attnums)
		for (int i = 0; i < count; i++)
			if (index->rd_index->indkey.values[i] == lfirst_int(cell))
				columns = bms_add_member(columns, foreach_current_index(cell));
	index_close(index, NoLock);
	return bms_num_members(columns) == count ? columns : NULL;
}

/* What could notice a row that is stored and deleted again. */
static const char *
find_obstacle(const InsertLoad *load)
{
	Relation rel = load->target->rel;

	if (rel->rd_rel->relkind != RELKIND_RELATION || rel->rd_tableam != GetHeapamTableAmRoutine())
		return "it is not a plain table";
	if (has_triggers(rel->trigdesc) || rel->rd_rules != NULL)
		return "it has triggers, rules or foreign keys";
	if (RelationIsLogicallyLogged(rel))
		return "wal_level is logical";
	if (load->where != NULL)
		return "the load has a WHERE clause";
	if (!OidIsValid(load->arbiter) || find_key_columns(load) == NULL)
		return "the source gives no unique key";
	return NULL;
}

bool
upsert_is_possible(InsertLoad *load)
{
	if (load->reason == NULL)
		load->reason = find_obstacle(load);
	return load->reason == NULL;
}

/* Deleting the row deletes its values in the TOAST table too, so the spool gets copies of them. */
static void
spool_stored_row(InsertLoad *load, ItemPointer tid, SpoolEntry entry)
{
	Relation rel = load->target->rel;
	TupleTableSlot *stored = load->stored;

	if (!table_tuple_fetch_row_version(rel, tid, SnapshotAny, stored))
		elog(ERROR, "a row that the load has stored is gone");

	HeapTuple tuple = ExecFetchSlotHeapTuple(stored, false, NULL);
	HeapTuple flat =
		HeapTupleHasExternal(tuple) ? toast_flatten_tuple(tuple, RelationGetDescr(rel)) : NULL;

	row_spool_add(load->spool, flat != NULL ? flat : tuple, NULL, entry);
	if (flat != NULL)
		heap_freetuple(flat);
	ExecClearTuple(stored);
}

static void
take_duplicate(void *argument, ItemPointer tid, RowPlace place, int64 ordinal, bool is_repeat)
{
	InsertLoad *load = argument;

	/* Under a snapshot for the whole transaction, INSERT refuses to skip for a row unseen. */
	if (load->action == CONFLICT_UPDATE || (IsolationUsesXactSnapshot() && !is_repeat))
		spool_stored_row(load, tid, (SpoolEntry){place, ordinal, is_repeat});
	simple_heap_delete(load->target->rel, tid);
	load->rows_loaded--;
}

bool
upsert_begin(InsertLoad *load, Indexes *indexes, CommandId command)
{
	if (!indexes_divert_duplicates(indexes, load->arbiter, take_duplicate, load))
	{
		load->reason = "it has other unique indexes, or its key has to be entered row by row";
		return false;
	}
	load->key_columns = find_key_columns(load);
	load->probe = key_probe_begin(load->target->rel, load->arbiter, command);
	load->stored = table_slot_create(load->target->rel, &load->estate->es_tupleTable);
	load->is_spooled = palloc(0);
	return true;
}

static bool
lacks_key(const InsertLoad *load, uint32 row)
{
	size_t first = (size_t) row * list_length(load->target->attnums);

	for (int i = -1;
		 load->batch->missing != NULL && (i = bms_next_member(load->key_columns, i)) >= 0;)
		if (load->batch->missing[first + i])
			return true;
	return false;
}

/* A row whose key is still to come from a default is left to the sink. */
static KeyHolder
probe_row(InsertLoad *load, uint32 row)
{
	const TupleBatch *batch = load->batch;
	HeapTupleData tuple = {.t_len = batch->lengths[row], .t_data = batch->tuples[row]};

	CHECK_FOR_INTERRUPTS();
	if (lacks_key(load, row))
		return HELD_BY_NO_ROW;

	KeyHolder holder = key_probe(load->probe, ExecStoreHeapTuple(&tuple, load->slot, false));

	ExecClearTuple(load->slot);
	return holder;
}

static bool
has_many_conflicts(InsertLoad *load, uint32 first, uint32 count)
{
	int conflicts = 0;

	for (uint32 i = 0; i < SAMPLE_ROWS; i++)
		conflicts += probe_row(load, first + i * count / SAMPLE_ROWS) != HELD_BY_NO_ROW;
	return conflicts >= SAMPLE_ROWS / 2;
}

const bool *
upsert_spool_conflicts(InsertLoad *load, Reader *reader)
{
	uint32 rows = load->batch->rows;

	load->is_spooled = memset(repalloc(load->is_spooled, rows), false, rows);
	for (uint32 first = 0; first < rows; first += BLOCK_ROWS)
	{
		uint32 count = Min(BLOCK_ROWS, rows - first);

		/* A few rows cost little either way, and looking them up leaves no dead ones. */
		if (rows >= BLOCK_ROWS && !has_many_conflicts(load, first, count))
			continue;
		for (uint32 row = first; row < first + count; row++)
		{
			KeyHolder holder = probe_row(load, row);

			load->is_spooled[row] = holder != HELD_BY_NO_ROW;
			if (load->is_spooled[row])
				insert_spool_row(load, reader, row, holder == HELD_BY_LOADED_ROW);
		}
	}
	return load->is_spooled;
}
