/* The constants and the types that the classifying kernel knows. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "store/classify/block.h"
#include "store/compat.h"

uint32
block_add(ClassifyBlock *block, const void *data, size_t size)
{
	while (block->bytes.len % MAXIMUM_ALIGNOF != 0)
		appendStringInfoChar(&block->bytes, '\0');

	uint32 offset = block->bytes.len;

	if (size > 0)
		appendBinaryStringInfo(&block->bytes, data, (int) size);
	return offset;
}

Constant
block_add_constant(ClassifyBlock *block, Datum value, int length, bool by_value)
{
	const void *bytes = DatumGetPointer(value);
	Datum stored;

	if (by_value)
	{
		store_att_byval(&stored, value, length);
		bytes = &stored;
	}
	else if (length < 0)
	{
		struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);

		bytes = VARDATA_ANY(plain);
		length = (int) VARSIZE_ANY_EXHDR(plain);
	}
	return (Constant){block_add(block, bytes, length), length};
}

bool
order_kind_of(Oid type, Oid collation, bool needs_order, OrderKind *kind)
{
	switch (type)
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			*kind = ORDER_INTEGER;
			return true;
		case FLOAT4OID:
		case FLOAT8OID:
			*kind = ORDER_FLOAT;
			return true;
		case NUMERICOID:
			*kind = ORDER_NUMERIC;
			return true;
		case UUIDOID:
		case BYTEAOID:
			*kind = ORDER_BYTES;
			return true;
		case ANYENUMOID:
			*kind = ORDER_BYTES;
			return !needs_order;
		case TEXTOID:
		case BPCHAROID:
			*kind = type == TEXTOID ? ORDER_BYTES : ORDER_PADDED;
			return OidIsValid(collation) &&
				   (needs_order ? COLLATION_IS_C(collation)
								: get_collation_isdeterministic(collation));
		default:
			return false;
	}
}
