/* Looking into a load's tuples without taking them apart. */
#include "postgres.h"

#include "store/tuple.h"

#include "kernels/store/tuple_walk.h"

StaticAssertDecl(TUPLE_INFOMASK_AT == offsetof(HeapTupleHeaderData, t_infomask) &&
					 TUPLE_HOFF_AT == offsetof(HeapTupleHeaderData, t_hoff),
				 "the tuple walk disagrees with PostgreSQL's headers");

AttributeLayout *
tuple_layouts(TupleDesc desc)
{
	AttributeLayout *layouts = palloc(desc->natts * sizeof(AttributeLayout));

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		layouts[i] =
			(AttributeLayout){attribute->attlen, att_align_nominal(1, attribute->attalign) - 1};
	}
	return layouts;
}

char *
tuple_find_value(HeapTupleHeader tuple, uint32 length, const AttributeLayout *layouts,
				 AttrNumber attnum)
{
	TupleWalk walk = walk_begin((u8 *) tuple, length, layouts);
	Span value = {0};

	Assert(layouts[attnum - 1].length > 0);
	if (walk_to(&walk, attnum - 1, &value) != DATUM_PLAIN)
		elog(ERROR, "a tuple has no room for attribute %d", attnum);
	return (char *) value.bytes;
}

bool
tuple_has_compressed(HeapTupleHeader tuple, uint32 length, const AttributeLayout *layouts)
{
	TupleWalk walk = walk_begin((u8 *) tuple, length, layouts);
	Span value;

	while (walk.attribute < (uint32) HeapTupleHeaderGetNatts(tuple))
		if (walk_next(&walk, &value) == DATUM_OPAQUE)
			return true;
	return false;
}
