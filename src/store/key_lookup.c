/*
 * Looks up and locks the rows that a load's distinct foreign keys refer to.
 *
 * The query is that of PostgreSQL's trigger (ri_triggers.c), as a subquery under a list of keys.
 * Its FOR KEY SHARE keeps the planner from turning it into a join. So each key is found as the
 * trigger would find it and in the same order, with the same row locks and predicate locks.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "store/key_list.h"

/* One query looks up this many keys, or as many as take this much memory. */
#define MAX_QUERY_KEYS 16384
#define MAX_QUERY_BYTES (8 * 1024 * 1024)

/* How far a list has been checked. */
typedef struct KeyLookup
{
	KeyList *list;
	MemoryContext context; /* for the latest query */
	KeyOrigin *missing;    /* the keys that it did not find, in order */
	uint32 missing_count;
	uint32 next_missing;
	bool is_done;
} KeyLookup;

/* Gives the numbers, from 1, of the keys that have no referenced row. */
static char *
lookup_query(const KeyList *list, Relation referenced)
{
	StringInfoData query;

	initStringInfo(&query);
	appendStringInfoString(&query, "SELECT k.n FROM ROWS FROM (");
	for (int i = 0; i < list->column_count; i++)
		appendStringInfo(&query, "%spg_catalog.unnest($%d)", i > 0 ? ", " : "", i + 1);
	appendStringInfoString(&query, ") WITH ORDINALITY k (");
	for (int i = 0; i < list->column_count; i++)
		appendStringInfo(&query, "c%d, ", i);
	appendStringInfo(
		&query, "n) WHERE NOT EXISTS (SELECT 1 FROM %s%s x",
		referenced->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
		quote_qualified_identifier(get_namespace_name(RelationGetNamespace(referenced)),
								   RelationGetRelationName(referenced)));
	for (int i = 0; i < list->column_count; i++)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(referenced), list->referenced_columns[i] - 1);

		appendStringInfoString(&query, i > 0 ? " AND " : " WHERE ");
		generate_operator_clause(
			&query, psprintf("x.%s", quote_identifier(NameStr(column->attname))), column->atttypid,
			list->operators[i], psprintf("k.c%d", i), TupleDescAttr(list->desc, i)->atttypid);
	}
	appendStringInfoString(&query, " FOR KEY SHARE OF x)");
	return query.data;
}

/* Leaves the result in SPI_tuptable. An error's rollback restores the user and the setting. */
static void
run_as_owner(const KeyList *list, Relation referenced, Oid *types, Datum *arrays)
{
	Snapshot snapshot = InvalidSnapshot;
	Snapshot crosscheck = InvalidSnapshot;
	int settings = NewGUCNestLevel();
	Oid user;
	int security;

	/* A query over many partitions looks costly, but would gain nothing from being compiled. */
	set_config_option("jit", "off", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	GetUserIdAndSecContext(&user, &security);
	SetUserIdAndSecContext(referenced->rd_rel->relowner,
						   security | SECURITY_LOCAL_USERID_CHANGE | SECURITY_NOFORCE_RLS);

	SPIPlanPtr plan = SPI_prepare_cursor(lookup_query(list, referenced), list->column_count, types,
										 CURSOR_OPT_GENERIC_PLAN);

	/* An older snapshot would still see a partition that is being detached. */
	if (IsolationUsesXactSnapshot() && referenced->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		CommandCounterIncrement();
		snapshot = GetLatestSnapshot();
		crosscheck = GetTransactionSnapshot();
	}
	if (SPI_execute_snapshot(plan, arrays, NULL, snapshot, crosscheck, false, false, 0) !=
		SPI_OK_SELECT)
		elog(ERROR, "could not look up the keys of constraint %u", list->constraint);
	SetUserIdAndSecContext(user, security);
	AtEOXact_GUC(true, settings);
}

/* Reads keys into an array for each column, and returns how many. */
static uint32
read_keys(const KeyList *list, Datum *arrays, KeyOrigin *origins)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(list->desc, &TTSOpsMinimalTuple);
	MemoryContext context = CurrentMemoryContext;
	ArrayBuildState *columns[INDEX_MAX_KEYS];
	uint32 count = 0;

	for (int i = 0; i < list->column_count; i++)
		columns[i] = initArrayResult(TupleDescAttr(list->desc, i)->atttypid, context, false);
	while (count < MAX_QUERY_KEYS && MemoryContextMemAllocated(context, false) < MAX_QUERY_BYTES &&
		   tuplestore_gettupleslot(list->keys, true, false, slot))
	{
		const Datum *origin = slot->tts_values + list->column_count;

		slot_getallattrs(slot);
		for (int i = 0; i < list->column_count; i++)
			accumArrayResult(columns[i], slot->tts_values[i], slot->tts_isnull[i],
							 columns[i]->element_type, context);
		origins[count++] =
			(KeyOrigin){DatumGetInt64(origin[0]), *(ItemPointer) DatumGetPointer(origin[1]),
						DatumGetInt32(origin[2])};
	}
	for (int i = 0; i < list->column_count; i++)
		arrays[i] = makeArrayResult(columns[i], context);
	ExecDropSingleTupleTableSlot(slot);
	return count;
}

/* Keeps, of the origins in `missing`, those whose keys are not found. */
static void
find_missing(KeyLookup *lookup, Datum *arrays)
{
	const KeyList *list = lookup->list;
	Relation referenced = table_open(list->referenced_table, RowShareLock);
	Oid types[INDEX_MAX_KEYS];
	bool is_null;

	for (int i = 0; i < list->column_count; i++)
		types[i] = get_array_type(TupleDescAttr(list->desc, i)->atttypid);
	SPI_connect();
	run_as_owner(list, referenced, types, arrays);
	for (uint32 i = 0; i < SPI_processed; i++)
	{
		int64 number =
			DatumGetInt64(SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, 1, &is_null));

		Assert(number > i && number <= MAX_QUERY_KEYS);
		lookup->missing[lookup->missing_count++] = lookup->missing[number - 1];
	}
	SPI_finish();
	table_close(referenced, NoLock);
}

/* The list's next key that has no referenced row, or NULL. */
static const KeyOrigin *
peek_missing(KeyLookup *lookup)
{
	while (lookup->next_missing == lookup->missing_count && !lookup->is_done)
	{
		MemoryContext caller = MemoryContextSwitchTo(lookup->context);
		Datum arrays[INDEX_MAX_KEYS];

		MemoryContextReset(lookup->context);
		lookup->missing = palloc(MAX_QUERY_KEYS * sizeof(KeyOrigin));
		lookup->next_missing = lookup->missing_count = 0;
		lookup->is_done = read_keys(lookup->list, arrays, lookup->missing) == 0;
		if (!lookup->is_done)
			find_missing(lookup, arrays);
		MemoryContextSwitchTo(caller);
	}
	return lookup->is_done ? NULL : &lookup->missing[lookup->next_missing];
}

static void
call_trigger(const KeyReference *reference, TupleTableSlot *row)
{
	LOCAL_FCINFO(call, 0);
	TriggerData event = {.type = T_TriggerData,
						 .tg_event = TRIGGER_EVENT_INSERT | TRIGGER_EVENT_ROW,
						 .tg_relation = reference->rel,
						 .tg_trigger = reference->trigger,
						 .tg_trigslot = row};

	InitFunctionCallInfoData(*call, NULL, 0, InvalidOid, (Node *) &event, NULL);
	RI_FKey_check_ins(call);
}

/* Calls the trigger for each row of a table that this (sub)transaction has inserted. */
static void
check_every_row(const KeyReference *reference)
{
	TableScanDesc scan = table_beginscan(reference->rel, SnapshotSelf, 0, NULL);
	TupleTableSlot *row = table_slot_create(reference->rel, NULL);
	bool is_null;

	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		CHECK_FOR_INTERRUPTS();
		if (DatumGetTransactionId(slot_getsysattr(row, MinTransactionIdAttributeNumber,
												  &is_null)) == GetCurrentTransactionId())
			call_trigger(reference, row);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
}

/* The trigger raises the error, unless the referenced row has been committed since the query. */
static void
check_missing(KeyLookup *lookup)
{
	KeyOrigin *origin = &lookup->missing[lookup->next_missing++];
	const KeyReference *reference = list_nth(lookup->list->references, (int) origin->reference);
	TupleTableSlot *row = table_slot_create(reference->rel, NULL);
	ListCell *cell;

	if (table_tuple_fetch_row_version(reference->rel, &origin->tid, SnapshotSelf, row))
		call_trigger(reference, row);
	else
	{
		/* A BEFORE trigger or a default has removed the row, and others may have the same key. */
		foreach (cell, lookup->list->references)
			check_every_row(lfirst(cell));
		lookup->is_done = true;
	}
	ExecDropSingleTupleTableSlot(row);
}

/* The list whose next missing key PostgreSQL's triggers would have met first, or NULL. */
static KeyLookup *
first_with_missing(KeyLookup *lookups, int count)
{
	KeyLookup *first = NULL;

	for (int i = 0; i < count; i++)
	{
		const KeyOrigin *origin = peek_missing(&lookups[i]);

		if (origin != NULL && (first == NULL || origin->position < peek_missing(first)->position))
			first = &lookups[i];
	}
	return first;
}

void
key_lists_check(List *lists)
{
	int count = list_length(lists);
	KeyLookup *lookups = palloc(count * sizeof(KeyLookup));
	KeyLookup *lookup;

	for (int i = 0; i < count; i++)
		lookups[i] = (KeyLookup){.list = list_nth(lists, i),
								 .context = AllocSetContextCreate(
									 CurrentMemoryContext, "gpuxml keys", ALLOCSET_DEFAULT_SIZES)};
	while ((lookup = first_with_missing(lookups, count)) != NULL)
		check_missing(lookup);
}
