/*
 * TOAST for the page route.
 *
 * The common case needs no decisions: a value that is done with compression and is by itself too
 * long for the row goes out of line. If that makes the row fit, its chunks are stored from here, as
 * pages of the TOAST table. Any other row is left to PostgreSQL's toaster.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/index.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/ascending.h"
#include "store/toast.h"

/* Chunks are formed in one block, and stored when it is full. */
#define MAX_CHUNKS 256
#define CHUNK_HEADER_SIZE (MAXALIGN(SizeofHeapTupleHeader) + sizeof(Oid) + sizeof(int32) + VARHDRSZ)
#define CHUNK_SPACE MAXALIGN(CHUNK_HEADER_SIZE + TOAST_MAX_CHUNK_SIZE)

/* A row of a TOAST table, after its tuple header. */
typedef struct Chunk
{
	Oid value;
	int32 sequence;
	struct varlena data;
} Chunk;

struct Toaster
{
	const TableWriter *owner;
	Datum *values;
	bool *nulls;
	Datum *originals;

	Relation rel; /* the TOAST table; NULL until it is needed */
	Relation *indexes;
	int index_count;
	Ascending *ascending; /* NULL while the index is being rebuilt */
	TableWriter writer;
	Rows chunks;
	char *block;
};

Toaster *
toaster_begin(const TableWriter *owner)
{
	int count = RelationGetNumberOfAttributes(owner->rel);
	Toaster *toaster = palloc(sizeof(Toaster));

	*toaster = (Toaster){
		.owner = owner,
		.values = palloc(count * sizeof(Datum)),
		.nulls = palloc(count * sizeof(bool)),
		.originals = palloc(count * sizeof(Datum)),
	};
	return toaster;
}

/* Returns whether chunks can be stored from here. */
static bool
open_toast_table(Toaster *toaster)
{
	Oid relid = toaster->owner->rel->rd_rel->reltoastrelid;

	/* Logical decoding knows a chunk only by the record that heap_insert() writes for it. */
	if (RelationIsLogicallyLogged(toaster->owner->rel))
		return false;
	if (toaster->rel == NULL && OidIsValid(relid))
	{
		MemoryContext caller = MemoryContextSwitchTo(toaster->owner->context);
		Relation rel = table_open(relid, RowExclusiveLock);

		toast_open_indexes(rel, RowExclusiveLock, &toaster->indexes, &toaster->index_count);
		if (toaster->index_count == 1)
			toaster->ascending = ascending_begin(
				toaster->indexes[0], BuildIndexInfo(toaster->indexes[0]), RelationGetDescr(rel));
		writer_begin(&toaster->writer, toaster->owner->load, rel, true);
		toaster->rel = rel;
		MemoryContextSwitchTo(caller);
	}
	return toaster->ascending != NULL;
}

static Chunk *
chunk_of(HeapTupleHeader tuple)
{
	return (Chunk *) ((char *) tuple + tuple->t_hoff);
}

static void
store_chunks(Toaster *toaster)
{
	Rows *chunks = &toaster->chunks;
	uint32 row = toaster->writer.load->row;

	if (chunks->count == 0)
		return;
	if (writer_avoids_pages(&toaster->writer, chunks, chunks->bytes) == NULL)
		writer_insert_pages(&toaster->writer, chunks);
	else
		writer_insert_tuples(&toaster->writer, chunks);
	ascending_restart(toaster->ascending);
	for (uint32 i = 0; i < chunks->count; i++)
	{
		const Chunk *chunk = chunk_of(chunks->tuples[i]);
		Datum key[] = {ObjectIdGetDatum(chunk->value), Int32GetDatum(chunk->sequence)};
		bool nulls[lengthof(key)] = {false};

		if (!ascending_insert(toaster->ascending, chunks, i))
			index_insert(toaster->indexes[0], key, nulls, &chunks->tids[i], toaster->rel,
						 UNIQUE_CHECK_YES, false, NULL);
	}
	rows_clear(chunks);
	toaster->writer.load->row = row;
}

static void
add_chunk(Toaster *toaster, Oid value, int32 sequence, const char *data, uint32 size)
{
	Rows *chunks = &toaster->chunks;

	Assert(size > 0 && size <= TOAST_MAX_CHUNK_SIZE);
	if (chunks->count == MAX_CHUNKS)
		store_chunks(toaster);
	if (toaster->block == NULL)
		toaster->block = palloc(MAX_CHUNKS * CHUNK_SPACE);

	HeapTupleHeader tuple = (HeapTupleHeader) (toaster->block + chunks->count * CHUNK_SPACE);

	memset(tuple, 0, CHUNK_HEADER_SIZE);
	HeapTupleHeaderSetNatts(tuple, 3);
	tuple->t_infomask = HEAP_HASVARWIDTH;
	tuple->t_hoff = MAXALIGN(SizeofHeapTupleHeader);

	Chunk *chunk = chunk_of(tuple);

	chunk->value = value;
	chunk->sequence = sequence;
	SET_VARSIZE(&chunk->data, VARHDRSZ + size);
	memcpy(chunk->data.vl_dat, data, size);
	rows_add_one(chunks, tuple, CHUNK_HEADER_SIZE + size, toaster->writer.load->row,
				 toaster->writer.context);
}

/* Cuts a value that has a four-byte header into chunks, and fills in the pointer to them. */
static void
move_out(Toaster *toaster, const struct varlena *value, struct varlena *pointer)
{
	Assert(VARATT_IS_4B(value) && VARATT_IS_EXTERNAL_ONDISK(pointer));

	uint32 size = VARSIZE(value) - VARHDRSZ;
	varatt_external place = {
		.va_rawsize = VARSIZE(value),
		.va_extinfo = size,
		.va_valueid = GetNewOidWithIndex(toaster->rel, RelationGetRelid(toaster->indexes[0]), 1),
		.va_toastrelid = RelationGetRelid(toaster->rel),
	};

	if (VARATT_IS_COMPRESSED(value))
	{
		place.va_rawsize = VARDATA_COMPRESSED_GET_EXTSIZE(value) + VARHDRSZ;
		VARATT_EXTERNAL_SET_SIZE_AND_COMPRESS_METHOD(place, size,
													 VARDATA_COMPRESSED_GET_COMPRESS_METHOD(value));

		/* That a value is compressed can later be told only from its sizes. */
		if (!VARATT_EXTERNAL_IS_COMPRESSED(place))
			elog(ERROR, "a compressed value is no shorter than its text");
	}
	memcpy(VARDATA_EXTERNAL(pointer), &place, sizeof(place));
	for (uint32 at = 0; at < size; at += TOAST_MAX_CHUNK_SIZE)
		add_chunk(toaster, place.va_valueid, (int32) (at / TOAST_MAX_CHUNK_SIZE),
				  value->vl_dat + at, Min(size - at, TOAST_MAX_CHUNK_SIZE));
}

static bool
is_bound_to_move(Form_pg_attribute attribute, const struct varlena *value, Size room)
{
	return !VARATT_IS_1B(value) && VARSIZE(value) > room &&
		   (attribute->attstorage == TYPSTORAGE_EXTERNAL ||
			(attribute->attstorage == TYPSTORAGE_EXTENDED && VARATT_IS_COMPRESSED(value)));
}

/* The row as it goes on a page, or NULL if this is not the common case. */
static HeapTuple
toast_common_case(Toaster *toaster, HeapTuple tuple)
{
	Relation rel = toaster->owner->rel;
	TupleDesc desc = RelationGetDescr(rel);
	Size room =
		Max((int) RelationGetToastTupleTarget(rel, TOAST_TUPLE_TARGET) - tuple->t_data->t_hoff, 0);
	Datum *values = toaster->values;

	if (HeapTupleHasExternal(tuple))
		return NULL;
	heap_deform_tuple(tuple, desc, toaster->originals, toaster->nulls);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		values[i] = toaster->originals[i];
		if (!toaster->nulls[i] && attribute->attlen == -1 &&
			is_bound_to_move(attribute, (struct varlena *) DatumGetPointer(values[i]), room))
		{
			values[i] = PointerGetDatum(palloc(TOAST_POINTER_SIZE));
			SET_VARTAG_EXTERNAL(DatumGetPointer(values[i]), VARTAG_ONDISK);
		}
	}
	if (heap_compute_data_size(desc, values, toaster->nulls) > room || !open_toast_table(toaster))
		return NULL;
	for (int i = 0; i < desc->natts; i++)
		if (values[i] != toaster->originals[i])
			move_out(toaster, (struct varlena *) DatumGetPointer(toaster->originals[i]),
					 (struct varlena *) DatumGetPointer(values[i]));
	return heap_form_tuple(desc, values, toaster->nulls);
}

static HeapTuple
toast_row(Toaster *toaster, HeapTuple original)
{
	HeapTuple tuple = toast_common_case(toaster, original);

	if (tuple == NULL)
		tuple = heap_toast_insert_or_update(toaster->owner->rel, original, NULL, 0);
	if (MAXALIGN(tuple->t_len) > MaxHeapTupleSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is too big: size %zu, maximum size %zu",
					   (size_t) MAXALIGN(tuple->t_len), (size_t) MaxHeapTupleSize));
	Assert(HeapTupleHeaderGetNatts(tuple->t_data) == HeapTupleHeaderGetNatts(original->t_data));
	return tuple;
}

Rows
toast_rows(Toaster *toaster, const Rows *rows)
{
	Rows toasted = *rows;

	if (!rows->may_need_toast)
		return toasted;

	MemoryContext caller = MemoryContextSwitchTo(toaster->owner->load->group_context);

	toasted.tuples = palloc(rows->count * sizeof(HeapTupleHeader));
	toasted.lengths = palloc(rows->count * sizeof(uint32));
	for (uint32 i = 0; i < rows->count; i++)
	{
		HeapTupleData original = rows_tuple(rows, i, toaster->owner->rel);
		HeapTuple tuple = &original;

		toaster->owner->load->row = rows->origins[i];
		if (tuple->t_len > TOAST_TUPLE_THRESHOLD || HeapTupleHasExternal(tuple))
			tuple = toast_row(toaster, tuple);
		toasted.tuples[i] = tuple->t_data;
		toasted.lengths[i] = tuple->t_len;
	}
	if (toaster->block != NULL)
	{
		store_chunks(toaster);
		pfree(toaster->block);
		toaster->block = NULL;
	}
	MemoryContextSwitchTo(caller);
	return toasted;
}

void
toaster_end(Toaster *toaster)
{
	if (toaster->rel == NULL)
		return;
	Assert(toaster->chunks.count == 0 && toaster->block == NULL);
	writer_end(&toaster->writer);
	toast_close_indexes(toaster->indexes, toaster->index_count, NoLock);
	table_close(toaster->rel, NoLock);
}
