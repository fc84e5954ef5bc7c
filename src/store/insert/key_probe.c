/* Looks for the row that has a given row's unique key. */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/stratnum.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "store/compat.h"
#include "store/insert/key_probe.h"

struct KeyProbe
{
	Relation index;
	MemoryContext context;
	CommandId command;
	IndexScanDesc scan;
	TupleTableSlot *found;
	ScanKeyData keys[INDEX_MAX_KEYS];
};

KeyProbe *
key_probe_begin(Relation table, Oid oid, CommandId command)
{
	KeyProbe *probe = palloc(sizeof(KeyProbe));
	Relation index = index_open(oid, AccessShareLock);
	int count = IndexRelationGetNumberOfKeyAttributes(index);

	probe->index = index;
	probe->context = CurrentMemoryContext;
	probe->command = command;
	probe->scan = BEGIN_INDEX_SCAN(table, index, SnapshotSelf, count);
	probe->found = table_slot_create(table, NULL);
	for (int i = 0; i < count; i++)
	{
		Oid type = index->rd_opcintype[i];
		Oid equals = get_opfamily_member(index->rd_opfamily[i], type, type, BTEqualStrategyNumber);

		ScanKeyEntryInitialize(&probe->keys[i], 0, (AttrNumber) (i + 1), BTEqualStrategyNumber,
							   InvalidOid, index->rd_indcollation[i], get_opcode(equals), 0);
	}
	return probe;
}

static KeyHolder
found_holder(const KeyProbe *probe)
{
	HeapTupleHeader row = ExecFetchSlotHeapTuple(probe->found, false, NULL)->t_data;

	return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(row)) &&
				   HeapTupleHeaderGetCmin(row) == probe->command
			   ? HELD_BY_LOADED_ROW
			   : HELD_BY_OTHER_ROW;
}

/* The scan allocates what it keeps as it goes, so it has to run in lasting memory. */
KeyHolder
key_probe(KeyProbe *probe, TupleTableSlot *row)
{
	for (int i = 0; i < probe->scan->numberOfKeys; i++)
	{
		bool is_null;

		probe->keys[i].sk_argument =
			slot_getattr(row, probe->index->rd_index->indkey.values[i], &is_null);
		if (is_null)
			return HELD_BY_NO_ROW;
	}

	MemoryContext caller = MemoryContextSwitchTo(probe->context);

	index_rescan(probe->scan, probe->keys, probe->scan->numberOfKeys, NULL, 0);

	bool is_held = index_getnext_slot(probe->scan, ForwardScanDirection, probe->found);
	KeyHolder holder = is_held ? found_holder(probe) : HELD_BY_NO_ROW;

	/* This drops the pins, which would stop VACUUM for as long as the load goes on or waits. */
	ExecClearTuple(probe->found);
	index_rescan(probe->scan, NULL, probe->scan->numberOfKeys, NULL, 0);
	MemoryContextSwitchTo(caller);
	return holder;
}

void
key_probe_end(KeyProbe *probe)
{
	ExecDropSingleTupleTableSlot(probe->found);
	index_endscan(probe->scan);
	index_close(probe->index, NoLock);
}
