/* Tells the tuple kernels which types they convert, and how the heap stores them. */
#include "postgres.h"

#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/toast_compression.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "kernels/tuple/compress_types.h"
#include "row/layout.h"

#if defined(WORDS_BIGENDIAN) || MAXIMUM_ALIGNOF != 8 || ALIGNOF_DOUBLE != 8
#error "the tuple kernels need a little-endian platform with 8-byte alignment"
#endif

StaticAssertDecl(TUPLE_BITMAP_AT == SizeofHeapTupleHeader && TUPLE_HAS_NULL == HEAP_HASNULL &&
					 TUPLE_HAS_VARWIDTH == HEAP_HASVARWIDTH &&
					 SHORT_VARLENA_MAX == VARATT_SHORT_MAX &&
					 METHOD_PGLZ == TOAST_PGLZ_COMPRESSION_ID &&
					 METHOD_LZ4 == TOAST_LZ4_COMPRESSION_ID &&
					 METHOD_SHIFT == VARLENA_EXTSIZE_BITS &&
					 COMPRESSED_HEADER == VARHDRSZ_COMPRESSED &&
					 POINTER_SIZE == VARHDRSZ_EXTERNAL + sizeof(varatt_external),
				 "the tuple kernels disagree with PostgreSQL's headers");

/* Kernels know the time zone from 1850 to 2100, in which no zone changes this often. */
#define MAX_ZONE_SPANS 1024
#define ZONE_FIRST_TIME INT64CONST(-3786825600)
#define ZONE_LAST_TIME INT64CONST(4102444800)
#define UNIX_TIME_OF_2000 ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

#ifdef USE_LZ4
#define SERVER_HAS_LZ4 true
#else
#define SERVER_HAS_LZ4 false
#endif

/* PostgreSQL looks at one change of offset at a time, and expects them to be two days apart. */
#define ZONE_MARGIN (3 * SECS_PER_DAY)

typedef struct ZoneTable
{
	const pg_tz *of;
	int count;
	ZoneSpan spans[MAX_ZONE_SPANS];
} ZoneTable;

static void
add_span(ZoneTable *table, pg_time_t from, int64 offset)
{
	table->spans[table->count++] = (ZoneSpan){from - UNIX_TIME_OF_2000, offset};
}

/*
 * A local time that is skipped takes the earlier offset and one that is repeated takes the later,
 * so either way an offset applies from the first time that clocks show under it.
 */
static void
list_zone_spans(ZoneTable *table, const pg_tz *zone)
{
	pg_time_t time = ZONE_FIRST_TIME;
	long before;

	table->count = 0;
	if (pg_get_timezone_offset(zone, &before))
	{
		add_span(table, time, before);
		return;
	}
	add_span(table, time, ZONE_UNKNOWN);
	while (time < ZONE_LAST_TIME && table->count < MAX_ZONE_SPANS - 2)
	{
		long after;
		int is_dst;
		pg_time_t change;
		int found = pg_next_dst_boundary(&time, &before, &is_dst, &change, &after, &is_dst, zone);

		if (found < 0)
			break;
		if (found > 0 && change - time < 2 * ZONE_MARGIN)
			table->count = 1; /* leaves everything up to here to the input function */
		else
		{
			if (table->count == 1)
				add_span(table, time + ZONE_MARGIN, before);
			if (found == 0)
				return;
			add_span(table, change + after, after);
		}
		time = change;
	}
	add_span(table, time + ZONE_MARGIN, ZONE_UNKNOWN);
}

void
layout_follow_zone(Layout *layout)
{
	static ZoneTable table;

	if (layout->zone == NULL || layout->zone_of == session_timezone)
		return;
	if (table.of != session_timezone)
	{
		table.of = NULL;
		list_zone_spans(&table, session_timezone);
		table.of = session_timezone;
	}
	buffer_set(layout->zone, table.spans, table.count * sizeof(ZoneSpan));
	layout->format.zone_spans = table.count;
	layout->zone_of = session_timezone;
}

static FieldKind
kind_of_type(Oid type)
{
	switch (type)
	{
		case TEXTOID:
		case VARCHAROID:
		case BPCHAROID:
			return FIELD_TEXT;
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return FIELD_INTEGER;
		case FLOAT4OID:
		case FLOAT8OID:
			return FIELD_FLOAT;
		case NUMERICOID:
			return FIELD_NUMERIC;
		case BOOLOID:
			return FIELD_BOOL;
		case DATEOID:
			return FIELD_DATE;
		case TIMESTAMPOID:
			return FIELD_TIMESTAMP;
		case TIMESTAMPTZOID:
			return FIELD_TIMESTAMPTZ;
		case UUIDOID:
			return FIELD_UUID;
		default:
			return FIELD_HOST;
	}
}

static void
apply_typmod(Field *field, Oid type, int32 typmod)
{
	if ((type == VARCHAROID || type == BPCHAROID) && typmod > VARHDRSZ)
	{
		field->precision = typmod - VARHDRSZ;
		if (type == BPCHAROID)
			field->kind = field->precision < LONGEST_SCANNED ? FIELD_PADDED : FIELD_HOST;
	}
	else if (type == NUMERICOID && typmod >= VARHDRSZ)
	{
		field->precision = (typmod - VARHDRSZ) >> 16;
		field->scale = (typmod - VARHDRSZ) & 0xFFFF;

		/* A negative scale shows as a large one. */
		if (field->scale > field->precision)
			field->kind = FIELD_HOST;
	}
	else if ((type == TIMESTAMPOID || type == TIMESTAMPTZOID) && typmod >= 0)
	{
		field->precision = 1;
		for (int places = typmod; places < MAX_TIMESTAMP_PRECISION; places++)
			field->precision *= 10;
	}
}

static void
apply_storage(Field *field, Form_pg_attribute attribute)
{
	int method = CompressionMethodIsValid(attribute->attcompression) ? attribute->attcompression
																	 : default_toast_compression;

	field->storage = attribute->attstorage == TYPSTORAGE_PLAIN      ? STORAGE_PLAIN
					 : attribute->attstorage == TYPSTORAGE_EXTENDED ? STORAGE_EXTENDED
					 : attribute->attstorage == TYPSTORAGE_MAIN     ? STORAGE_MAIN
																	: STORAGE_EXTERNAL;
	field->method = method == TOAST_LZ4_COMPRESSION ? METHOD_LZ4 : METHOD_PGLZ;

	/* A method that this server could not read back is for the toaster to refuse. */
	if (method != TOAST_PGLZ_COMPRESSION && !(method == TOAST_LZ4_COMPRESSION && SERVER_HAS_LZ4))
		field->storage = Min(field->storage, STORAGE_EXTERNAL);
}

/* A partition may have other settings than its root, which the store has to allow for. */
static void
apply_toast_target(RowFormat *format, Oid relid)
{
	Relation table = table_open(relid, NoLock);

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
	{
		format->toast_threshold = TOAST_TUPLE_THRESHOLD;
		format->toast_target = TOAST_TUPLE_TARGET;
	}
	else if (table->rd_rel->relkind == RELKIND_RELATION &&
			 table->rd_rel->relam == HEAP_TABLE_AM_OID)
	{
		format->toast_threshold = TOAST_TUPLE_THRESHOLD;
		format->toast_target = RelationGetToastTupleTarget(table, TOAST_TUPLE_TARGET);
	}
	table_close(table, NoLock);
}

static Field
field_for(Form_pg_attribute attribute, const Column *column)
{
	int32 typmod = attribute->atttypmod;
	Oid type = getBaseTypeAndTypmod(attribute->atttypid, &typmod);
	Field field = {
		.kind = kind_of_type(type),
		.width = (uint8) Max(attribute->attlen, 0),
		.has_default = column->has_default,
		.checks_null = type != attribute->atttypid && DomainHasConstraints(attribute->atttypid),
	};

	apply_typmod(&field, type, typmod);
	apply_storage(&field, attribute);
	if (field.checks_null)
		field.kind = FIELD_HOST;
	return field;
}

/* Padding counts in full. */
static Room
room_for(Field field)
{
	uint32 varlena = ALIGNOF_INT - 1 + VARHDRSZ;

	switch (field.kind)
	{
		case FIELD_HOST:
			return (Room){0, 0};
		case FIELD_TEXT:
			return (Room){varlena, NONE};
		case FIELD_PADDED:
			return (Room){varlena + field.precision, NONE};
		case FIELD_NUMERIC:
			/* A header of four bytes, and two for each group of four digits that is touched. */
			return (Room){varlena + 8, LONGEST_SPELLING};
		default:
			return (Room){field.width + Min(field.width, MAXIMUM_ALIGNOF) - 1, 0};
	}
}

/* False if the text is too long for a Separator. */
static bool
pack_separator(Separator *into, const char *text)
{
	size_t size = text != NULL ? strlen(text) : 0;

	if (size > sizeof(into->bytes))
		return false;
	if (size > 0)
		memcpy(&into->bytes, text, size);
	into->size = size;
	return true;
}

/* Lays out each constant as the only value of a tuple, and keeps the bytes that it got there. */
static void
add_constants(Layout *layout, Run *run, const Shape *shape, Field *fields)
{
	StringInfoData bytes;

	initStringInfo(&bytes);
	for (int i = 0; i < shape->desc->natts; i++)
	{
		NullableDatum constant = shape->constants[i];

		if (constant.isnull)
			continue;

		TupleDesc single = CreateTemplateTupleDesc(1);
		Form_pg_attribute attribute = TupleDescAttr(shape->desc, i);

		TupleDescCopyEntry(single, 1, shape->desc, (AttrNumber) (i + 1));

		HeapTuple tuple = heap_form_tuple(single, &constant.value, &constant.isnull);
		const char *stored = GETSTRUCT(tuple);
		uint32 size = tuple->t_len - tuple->t_data->t_hoff;
		bool is_packed = attribute->attlen == -1 && VARATT_IS_1B(stored);

		Assert(size <= PG_UINT16_MAX && !HeapTupleHasExternal(tuple));
		fields[i].width = (uint8) Min(Max(attribute->attlen, 0), PG_UINT8_MAX);
		fields[i].constant_at = bytes.len;
		fields[i].constant_size = (uint16) size;
		fields[i].constant_alignment = is_packed ? 1 : att_align_nominal(1, attribute->attalign);
		layout->format.constants_room += size + fields[i].constant_alignment - 1;
		appendBinaryStringInfo(&bytes, stored, (int) size);
	}
	layout->constants = buffer_create(run);
	buffer_set(layout->constants, bytes.data, bytes.len + 1);
}

Layout *
layout_create(Run *run, const Shape *shape, const ValueOptions *style, bool compress)
{
	Layout *layout = palloc0(sizeof(Layout));
	RowFormat *format = &layout->format;
	int attributes = shape->desc->natts;
	Field *fields = palloc0(attributes * sizeof(Field));
	Room *rooms = palloc(shape->column_count * sizeof(Room));
	bool reads_numbers =
		pack_separator(&format->numbers.decimal, style->decimal ? style->decimal : ".") &&
		pack_separator(&format->numbers.thousands, style->thousands);

	format->attributes = attributes;
	format->columns = shape->column_count;
	format->header_size = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(attributes));
	format->keep_blanks = style->is_exact;
	format->ascii_only = GetDatabaseEncoding() != PG_UTF8;
	format->toast_threshold = NONE;
	if (compress && OidIsValid(shape->relid))
		apply_toast_target(format, shape->relid);

	for (int i = 0; i < attributes; i++)
		fields[i].column = NO_COLUMN;
	for (int i = 0; i < shape->column_count; i++)
	{
		const Column *column = &shape->columns[i];
		Field *field = &fields[column->attnum - 1];

		*field = field_for(TupleDescAttr(shape->desc, column->attnum - 1), column);
		field->column = i;
		if (!reads_numbers && field->kind >= FIELD_INTEGER && field->kind <= FIELD_NUMERIC)
			field->kind = FIELD_HOST;
		if (field->kind == FIELD_TIMESTAMPTZ && layout->zone == NULL)
			layout->zone = buffer_create(run);
		rooms[i] = room_for(*field);
		format->has_defaults |= column->has_default;
	}
	if (shape->constants != NULL)
		add_constants(layout, run, shape, fields);
	layout->fields = buffer_create(run);
	buffer_set(layout->fields, fields, attributes * sizeof(Field));
	layout->rooms = buffer_create(run);
	buffer_set(layout->rooms, rooms, shape->column_count * sizeof(Room));
	pfree(fields);
	pfree(rooms);
	return layout;
}
