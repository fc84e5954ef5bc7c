/*
 * Rows that wait for an INSERT.
 *
 * A tuplestore copies a tuple by its length, and a slot reads only its attributes. So each row's
 * missing flags and its entry travel behind its last attribute.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/tuplestore.h"

#include "store/insert/row_spool.h"

struct RowSpool
{
	MemoryContext context;
	Tuplestorestate *store;
	TupleTableSlot *slot;
	StringInfoData record;
	int64 count;
	const char *file; /* a lasting copy of the latest row's */

	int columns;
	bool *none_missing;
	bool *was_given;
	bool *was_missing;
};

RowSpool *
row_spool_create(const Target *target)
{
	RowSpool *spool = palloc(sizeof(RowSpool));
	int columns = list_length(target->attnums);

	*spool = (RowSpool){
		.context = CurrentMemoryContext,
		.store = tuplestore_begin_heap(false, false, work_mem),
		.slot = MakeSingleTupleTableSlot(RelationGetDescr(target->rel), &TTSOpsMinimalTuple),
		.columns = columns,
		.none_missing = palloc0(columns),
		.was_given = palloc0(columns),
		.was_missing = palloc0(columns),
	};
	initStringInfo(&spool->record);
	return spool;
}

void
row_spool_end(RowSpool *spool)
{
	ExecDropSingleTupleTableSlot(spool->slot);
	tuplestore_end(spool->store);
}

void
row_spool_note_columns(RowSpool *spool, const bool *missing, uint32 rows)
{
	if (missing == NULL)
		memset(spool->was_given, true, spool->columns);
	for (uint32 row = 0; missing != NULL && row < rows; row++)
		for (int i = 0; i < spool->columns; i++, missing++)
		{
			spool->was_missing[i] |= *missing;
			spool->was_given[i] |= !*missing;
		}
}

Presence
row_spool_presence(const RowSpool *spool, int column)
{
	return !spool->was_missing[column] ? IN_EVERY_ROW
		   : spool->was_given[column]  ? IN_SOME_ROWS
									   : IN_NO_ROW;
}

void
row_spool_add(RowSpool *spool, const HeapTupleData *tuple, const bool *missing, SpoolEntry entry)
{
	StringInfo record = &spool->record;
	const char *file = entry.place.where.file;

	if (file != NULL && (spool->file == NULL || strcmp(file, spool->file) != 0))
		spool->file = MemoryContextStrdup(spool->context, file);
	entry.place.where.file = file != NULL ? spool->file : NULL;
	resetStringInfo(record);
	appendBinaryStringInfo(record, (const char *) tuple->t_data, (int) tuple->t_len);
	appendBinaryStringInfo(record, (const char *) (missing != NULL ? missing : spool->none_missing),
						   spool->columns);
	appendBinaryStringInfo(record, (const char *) &entry, sizeof(entry));
	tuplestore_puttuple(spool->store, &(HeapTupleData){.t_len = record->len,
													   .t_data = (HeapTupleHeader) record->data});
	spool->count++;
}

int64
row_spool_count(const RowSpool *spool)
{
	return spool->count;
}

void
row_spool_rewind(RowSpool *spool)
{
	ExecClearTuple(spool->slot);
	tuplestore_rescan(spool->store);
}

TupleTableSlot *
row_spool_next(RowSpool *spool, const bool **missing, SpoolEntry *entry)
{
	MemoryContext caller = MemoryContextSwitchTo(spool->context);
	bool found = tuplestore_gettupleslot(spool->store, true, false, spool->slot);
	bool is_copy;

	MemoryContextSwitchTo(caller);
	CHECK_FOR_INTERRUPTS();
	if (!found)
		return NULL;

	MinimalTuple record = ExecFetchSlotMinimalTuple(spool->slot, &is_copy);
	const char *trailer = (const char *) record + record->t_len - sizeof(SpoolEntry);

	Assert(!is_copy);
	memcpy(entry, trailer, sizeof(SpoolEntry));
	*missing = (const bool *) trailer - spool->columns;
	slot_getallattrs(spool->slot);
	return spool->slot;
}
