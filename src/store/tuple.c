/* Looking into a load's tuples without taking them apart. */
#include "postgres.h"

#include "row/ordering.h"
#include "store/tuple.h"

#include "kernels/tuple/walk.h"

uint32 *
tuple_storages(TupleDesc desc)
{
	uint32 *storages = palloc(desc->natts * sizeof(uint32));

	for (int i = 0; i < desc->natts; i++)
		storages[i] = attribute_storage(TupleDescAttr(desc, i));
	return storages;
}

char *
tuple_find_value(HeapTupleHeader tuple, uint32 length, const uint32 *storages, AttrNumber attnum)
{
	Attribute value = attribute_find((u8 *) tuple, length, storages, attnum - 1);

	Assert(STORAGE_LENGTH(storages[attnum - 1]) > 0);
	if (value.state != ATTRIBUTE_PLAIN)
		elog(ERROR, "a tuple has no room for attribute %d", attnum);
	return (char *) tuple + value.at;
}

bool
tuple_has_compressed(HeapTupleHeader tuple, uint32 length, const uint32 *storages)
{
	Attribute value = {ATTRIBUTE_PLAIN, tuple->t_hoff, 0};

	for (int i = 0; i < HeapTupleHeaderGetNatts(tuple) && value.state == ATTRIBUTE_PLAIN; i++)
		if (!(tuple->t_infomask & HEAP_HASNULL) || !att_isnull(i, tuple->t_bits))
			value = attribute_at((u8 *) tuple, length, value.at + value.size, storages[i]);
	return value.state != ATTRIBUTE_PLAIN;
}
