/* Values as kernels find and compare them. */
#include "postgres.h"

#include "access/tupmacs.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/pg_locale.h"

#include "base/compat.h"
#include "kernels/filter/compare.h"
#include "row/ordering.h"

/* Enough for any value, and for a keyword set's edges. */
#define PROGRAM_ALIGNMENT 16

uint32
attribute_storage(Form_pg_attribute attribute)
{
	if (attribute->attlen < -1)
		return STORAGE_UNKNOWN;
	return STORAGE(Max(attribute->attlen, 0), att_align_nominal(1, attribute->attalign));
}

int
ordering_of(Oid type, Oid collation)
{
	switch (getBaseType(type))
	{
		case BOOLOID:
		case INT2OID:
		case INT4OID:
		case INT8OID:
		case DATEOID:
		case TIMEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return ORDERING_INTEGER;
		case FLOAT4OID:
		case FLOAT8OID:
			return ORDERING_FLOAT;
		case NUMERICOID:
			return ORDERING_NUMERIC;
		case UUIDOID:
		case BYTEAOID:
			return ORDERING_BYTES;
		case TEXTOID:
		case VARCHAROID:
			return OidIsValid(collation) && COLLATES_AS_C(collation) ? ORDERING_BYTES : -1;
		case BPCHAROID:
			return OidIsValid(collation) && COLLATES_AS_C(collation) ? ORDERING_PADDED : -1;
		default:
			return -1;
	}
}

int
equality_ordering_of(Oid type, Oid collation)
{
	if (type_is_enum(getBaseType(type)))
		return ORDERING_INTEGER;
	if (OidIsValid(collation) && get_collation_isdeterministic(collation))
		collation = C_COLLATION_OID;
	return ordering_of(type, collation);
}

uint32
program_append(StringInfo program, const void *bytes, size_t size)
{
	while (program->len % PROGRAM_ALIGNMENT != 0)
		appendStringInfoChar(program, '\0');
	appendBinaryStringInfo(program, bytes, (int) size);
	return program->len - size;
}

ConditionConstant
program_add_constant(StringInfo program, Datum value, Oid type)
{
	int16 length;
	bool is_by_value;
	int64 stored;

	get_typlenbyval(type, &length, &is_by_value);
	if (length < 0)
	{
		struct varlena *plain = PG_DETOAST_DATUM_PACKED(value);
		uint32 size = VARSIZE_ANY_EXHDR(plain);

		return (ConditionConstant){program_append(program, VARDATA_ANY(plain), size), size};
	}
	if (is_by_value)
		store_att_byval(&stored, value, length);
	return (ConditionConstant){
		program_append(program, is_by_value ? (char *) &stored : DatumGetPointer(value), length),
		length};
}

typedef struct ConstantSort
{
	const u8 *program;
	Ordering ordering;
} ConstantSort;

static int
compare_constants(const void *a, const void *b, void *argument)
{
	const ConstantSort *sort = argument;
	const ConditionConstant *x = a;
	const ConditionConstant *y = b;
	uint32 order = compare_values(sort->ordering, sort->program + x->at, x->size,
								  sort->program + y->at, y->size);

	CHECK_FOR_INTERRUPTS();
	return (order == ORDER_GREATER) - (order == ORDER_LESS);
}

void
program_sort_constants(StringInfo program, ConditionConstant *constants, int count,
					   Ordering ordering)
{
	qsort_arg(constants, count, sizeof(ConditionConstant), compare_constants,
			  &(ConstantSort){(const u8 *) program->data, ordering});
}
