/*
 * Many values from a sequence in one step.
 *
 * nextval() locks the sequence's page for each value. setval() could skip many, but it needs other
 * rights, and would hand out again what another session drew in between. So the sequence is read
 * and advanced here under one lock on its page, and logged as setval() logs it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xloginsert.h"
#include "catalog/pg_sequence.h"
#include "commands/sequence.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "store/compat.h"
#include "store/sequence.h"

static FormData_pg_sequence
read_definition(Oid sequence)
{
	HeapTuple tuple = SearchSysCache1(SEQRELID, ObjectIdGetDatum(sequence));
	FormData_pg_sequence definition;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for sequence %u", sequence);
	memcpy(&definition, GETSTRUCT(tuple), offsetof(FormData_pg_sequence, seqcycle));
	ReleaseSysCache(tuple);
	return definition;
}

/* Unsigned, since the distance between two bigints need not be one. */
static uint64
values_left(const FormData_pg_sequence *definition, int64 last, int size)
{
	int64 greatest = PG_INT64_MAX >> (64 - BITS_PER_BYTE * size);
	int64 high = Min(definition->seqmax, greatest);
	int64 low = Max(definition->seqmin, -greatest - 1);
	uint64 increment = definition->seqincrement;

	if (last < low || last > high)
		return 0;
	return definition->seqincrement > 0 ? ((uint64) high - last) / increment
										: ((uint64) last - low) / -increment;
}

/* With log_cnt at zero, the next nextval() writes a record of its own. */
static void
advance(Relation rel, Buffer buffer, HeapTuple tuple, int64 last)
{
	Form_pg_sequence_data state = (Form_pg_sequence_data) GETSTRUCT(tuple);

	START_CRIT_SECTION();
	state->last_value = last;
	state->log_cnt = 0;
	MarkBufferDirty(buffer);
	if (RelationNeedsWAL(rel))
	{
		xl_seq_rec record = {RELATION_FILE(rel)};

		XLogBeginInsert();
		XLogRegisterBuffer(0, buffer, REGBUF_WILL_INIT);
		XLogRegisterData((char *) &record, sizeof(record));
		XLogRegisterData((char *) tuple->t_data, tuple->t_len);

		XLogRecPtr lsn = XLogInsert(RM_SEQ_ID, XLOG_SEQ_LOG);

		PageSetLSN(BufferGetPage(buffer), lsn);
	}
	END_CRIT_SECTION();
}

SequenceBlock
sequence_reserve(Oid sequence, uint32 wanted, int size)
{
	FormData_pg_sequence definition = read_definition(sequence);
	SequenceBlock block = {.increment = definition.seqincrement};

	if (definition.seqcache != 1)
		return block;

	/* Only a transaction with an id waits for its WAL when it commits. */
	GetTopTransactionId();

	Relation rel = relation_open(sequence, NoLock);
	Buffer buffer = ReadBuffer(rel, 0);
	Page page = BufferGetPage(buffer);

	Assert(CheckRelationLockedByMe(rel, RowExclusiveLock, true));
	LockBuffer(buffer, BUFFER_LOCK_EXCLUSIVE);

	ItemId item = PageGetItemId(page, FirstOffsetNumber);
	HeapTupleData tuple = {.t_len = ItemIdGetLength(item),
						   .t_data = (HeapTupleHeader) PageGetItem(page, item)};
	Form_pg_sequence_data state = (Form_pg_sequence_data) GETSTRUCT(&tuple);

	/* Another session's setval() may have cleared is_called. */
	block.before = state->last_value;
	block.count = state->is_called ? Min(wanted, values_left(&definition, block.before, size)) : 0;
	if (block.count > 0)
		advance(rel, buffer, &tuple,
				(int64) (block.before + (uint64) block.increment * block.count));
	UnlockReleaseBuffer(buffer);
	relation_close(rel, NoLock);
	return block;
}
