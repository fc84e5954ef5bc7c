/* The table of the types that the reader knows more about than their input function. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "row/types.h"

static bool
limit_length(Field *field, int32 typmod)
{
	field->precision = Max(typmod - VARHDRSZ, 0);
	return true;
}

static bool
pad_to_length(Field *field, int32 typmod)
{
	field->precision = Max(typmod - VARHDRSZ, 0);
	field->kind = field->precision > 0 ? FIELD_PADDED : FIELD_TEXT;
	return field->precision < LONGEST_SCANNED;
}

static bool
round_digits(Field *field, int32 typmod)
{
	if (typmod < VARHDRSZ)
		return true;
	field->precision = (typmod - VARHDRSZ) >> 16;
	field->scale = (typmod - VARHDRSZ) & 0xFFFF;

	/* A negative scale shows as a large one. */
	return field->scale <= field->precision;
}

static bool
round_seconds(Field *field, int32 typmod)
{
	field->precision = 1;
	for (int places = typmod; places < MAX_TIMESTAMP_PRECISION; places++)
		field->precision *= 10;
	return true;
}

/* An interval's typmod changes what its text means. */
static bool
leave_typmod(Field *field, int32 typmod)
{
	return false;
}

static const TypeEntry entries[] = {
	{TEXTOID, FIELD_TEXT, FAMILY_NONE, NULL},
	{VARCHAROID, FIELD_TEXT, FAMILY_NONE, limit_length},
	{BPCHAROID, FIELD_TEXT, FAMILY_NONE, pad_to_length},
	{INT2OID, FIELD_INTEGER, FAMILY_INTEGER, NULL},
	{INT4OID, FIELD_INTEGER, FAMILY_INTEGER, NULL},
	{INT8OID, FIELD_INTEGER, FAMILY_INTEGER, NULL},
	{FLOAT4OID, FIELD_FLOAT, FAMILY_DECIMAL, NULL},
	{FLOAT8OID, FIELD_FLOAT, FAMILY_DECIMAL, NULL},
	{NUMERICOID, FIELD_NUMERIC, FAMILY_DECIMAL, round_digits},
	{MONEYOID, FIELD_HOST, FAMILY_MONEY, NULL},
	{BOOLOID, FIELD_BOOL, FAMILY_NONE, NULL},
	{DATEOID, FIELD_DATE, FAMILY_DATE, NULL},
	{TIMESTAMPOID, FIELD_TIMESTAMP, FAMILY_DATE, round_seconds},
	{TIMESTAMPTZOID, FIELD_TIMESTAMPTZ, FAMILY_DATE, round_seconds},
	{UUIDOID, FIELD_UUID, FAMILY_NONE, NULL},
	{TIMEOID, FIELD_TIME, FAMILY_NONE, round_seconds},
	{INTERVALOID, FIELD_INTERVAL, FAMILY_NONE, leave_typmod},
	{ANYENUMOID, FIELD_ENUM, FAMILY_NONE, NULL},
	{INETOID, FIELD_INET, FAMILY_NONE, NULL},
	{BYTEAOID, FIELD_BYTEA, FAMILY_NONE, NULL},
	{JSONBOID, FIELD_JSONB, FAMILY_NONE, NULL},
	{InvalidOid, FIELD_HOST, FAMILY_NONE, NULL},
};

static const TypeEntry *
entry_of(Oid type)
{
	Oid wanted = type_is_enum(type) ? ANYENUMOID : type;
	const TypeEntry *entry = entries;

	while (entry->oid != wanted && OidIsValid(entry->oid))
		entry++;
	return entry;
}

static void
find_value_type(ColumnType *type, Form_pg_attribute attribute)
{
	type->typmod = attribute->atttypmod;

	Oid base = getBaseTypeAndTypmod(attribute->atttypid, &type->typmod);
	Oid inner = get_element_type(base);

	type->has_constraints =
		base != attribute->atttypid && DomainHasConstraints(attribute->atttypid);

	/* int2vector and oidvector have elements too, but are not spelled as arrays. */
	if (OidIsValid(inner) && get_array_type(inner) == base)
		type->container = CONTAINER_ARRAY;
	else if (OidIsValid(inner = get_range_subtype(
							type_is_multirange(base) ? get_multirange_range(base) : base)))
		type->container = CONTAINER_RANGE;
	type->value_type = OidIsValid(inner) ? getBaseType(inner) : base;
	type->has_inner_domain = OidIsValid(inner) && type->value_type != inner;
	type->entry = entry_of(type->value_type);
}

static bool
has_style(const ColumnType *type, const ValueOptions *options)
{
	if (type->entry->family == FAMILY_NONE || type->pattern != NULL)
		return false;
	if (holds_dates(type))
		return true;

	/* Where the source spells a container, its commas separate the elements. */
	if (type->container != CONTAINER_NONE &&
		!(type->container == CONTAINER_ARRAY && options->has_made_arrays))
		return false;
	return !options->is_exact || options->number_style != STYLE_OPEN ||
		   options->number_styles != NIL || options->thousands != NULL;
}

static void
apply_options(ColumnType *type, const ValueOptions *options)
{
	type->pattern = given_pattern(options, type->column);
	if (type->pattern != NULL &&
		(type->container == CONTAINER_RANGE ||
		 (type->entry->family == FAMILY_NONE && type->value_type != TIMEOID)))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("option \"formats\" cannot apply to column \"%s\" of type %s",
					   type->column->name, format_type_be(type->column->type)),
				errdetail("Patterns are for numbers, money, dates, times and timestamps."));
	type->is_styled = has_style(type, options);
	type->style =
		type->is_styled ? given_style(options, type->column, holds_dates(type)) : STYLE_POINT;
	type->cleans_elements =
		type->container == CONTAINER_ARRAY &&
		(options->nulls != NIL ||
		 (holds_strings(type) ? options->trims : options->missing != NIL) ||
		 (options->trims && !holds_dates(type) && type->entry->family == FAMILY_NONE));
}

ColumnType *
column_types(const Shape *shape, const ValueOptions *options)
{
	ColumnType *types = palloc0(shape->column_count * sizeof(ColumnType));

	for (int i = 0; i < shape->column_count; i++)
	{
		types[i].column = &shape->columns[i];
		find_value_type(&types[i], TupleDescAttr(shape->desc, shape->columns[i].attnum - 1));
		apply_options(&types[i], options);
	}
	return types;
}
