/* Tells the tuple kernels which types they convert, and how the heap stores them. */
#include "postgres.h"

#include <sys/socket.h>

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
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/inet.h"

#include "base/compat.h"
#include "kernels/tuple/compress_types.h"
#include "kernels/tuple/rare_types.h"
#include "row/labels.h"
#include "row/layout.h"
#include "row/number_text.h"
#include "row/zone.h"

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

StaticAssertDecl(INET_FAMILY_4 == PGSQL_AF_INET && INET_FAMILY_6 == PGSQL_AF_INET6 &&
					 ARRAY_HEADER == ARR_OVERHEAD_NONULLS(1) && JSON_SCALAR == JB_FSCALAR &&
					 JSON_OBJECT == JB_FOBJECT && JSON_ARRAY == JB_FARRAY &&
					 JSON_STRING == JENTRY_ISSTRING && JSON_NUMBER == JENTRY_ISNUMERIC &&
					 JSON_FALSE == JENTRY_ISBOOL_FALSE && JSON_TRUE == JENTRY_ISBOOL_TRUE &&
					 JSON_NULL == JENTRY_ISNULL && JSON_CONTAINER == JENTRY_ISCONTAINER &&
					 JSON_HAS_OFFSET == JENTRY_HAS_OFF && JSON_OFFSET_STRIDE == JB_OFFSET_STRIDE,
				 "the kernel for rare types disagrees with PostgreSQL's headers");

#ifdef USE_LZ4
#define SERVER_HAS_LZ4 true
#else
#define SERVER_HAS_LZ4 false
#endif

void
layout_follow_settings(Layout *layout)
{
	layout->format.usual_order = usual_date_order();
	layout->format.has_sql_intervals = IntervalStyle == INTSTYLE_SQL_STANDARD;
	if (layout->zone == NULL || layout->zone_of == session_timezone)
		return;

	const ZoneSpan *spans = session_zone_spans(&layout->format.zone_spans);

	buffer_set(layout->zone, spans, layout->format.zone_spans * sizeof(ZoneSpan));
	layout->zone_of = session_timezone;
}

void
layout_set_styles(Layout *layout, const uint8 *styles, const uint32 *starts, uint32 runs)
{
	layout->format.style_runs = runs;
	if (runs > 0)
		buffer_set(layout->styles, styles, (size_t) runs * layout->format.columns);
	if (runs > 1)
		buffer_set(layout->style_starts, starts, runs * sizeof(uint32));
}

bool
layout_use_other_dates(Layout *layout)
{
	bool is_new = layout->format.rare_columns < layout->all_rare_columns;

	layout->format.rare_columns = layout->all_rare_columns;
	return is_new;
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

/* The field for a column's own values, or for its elements. */
static Field
value_field(const ColumnType *type)
{
	Field field = {.kind = type->entry->kind,
				   .is_styled = type->is_styled,
				   .style = type->style,
				   .rare = NONE};
	int16 length;
	bool by_value;
	char alignment;

	get_typlenbyvalalign(type->value_type, &length, &by_value, &alignment);
	field.width = (uint8) Min(Max(length, 0), PG_UINT8_MAX);
	field.alignment = att_align_nominal(1, alignment);
	if (type->typmod >= 0 && type->entry->apply_typmod != NULL &&
		!type->entry->apply_typmod(&field, type->typmod))
		field.kind = FIELD_HOST;
	return field;
}

static bool
kernels_convert_array(const ColumnType *type, FieldKind element)
{
	return type->container == CONTAINER_ARRAY && !type->has_inner_domain &&
		   !type->cleans_elements && Array_nulls && element != FIELD_HOST &&
		   element != FIELD_PADDED && element != FIELD_JSONB;
}

static Field
column_field(Form_pg_attribute attribute, const ColumnType *type)
{
	Field field = value_field(type);

	if (type->container != CONTAINER_NONE)
	{
		field.kind = kernels_convert_array(type, field.kind) ? FIELD_ARRAY : FIELD_HOST;
		field.width = 0;
		field.alignment = att_align_nominal(1, attribute->attalign);
	}
	if (type->has_constraints || type->pattern != NULL)
		field.kind = FIELD_HOST;
	if (type->column->is_unused)
		field.kind = FIELD_UNUSED;
	field.has_default = type->column->has_default || type->column->is_watched;
	field.checks_null = type->has_constraints;
	apply_storage(&field, attribute);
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
		case FIELD_UNUSED:
			return (Room){0, 0};
		case FIELD_TEXT:
			return (Room){varlena, NONE};
		case FIELD_PADDED:
			return (Room){varlena + field.precision, NONE};
		case FIELD_NUMERIC:
			/* A header of four bytes, and two for each group of four digits that is touched. */
			return (Room){varlena + 8, LONGEST_SPELLING};
		default:
			/* tuple_measure adds the size of a rare value. */
			return (Room){(field.width > 0 ? field.width : VARHDRSZ) + field.alignment - 1, 0};
	}
}

static bool
is_date(const Field *field)
{
	return field->kind >= FIELD_DATE && field->kind <= FIELD_TIMESTAMPTZ;
}

/* Lists the columns of rare.cl: those of dates if `for_dates`, and else those of rare types. */
static void
list_rare_columns(Layout *layout, const ColumnType *types, Field *fields, bool for_dates,
				  StringInfo list, StringInfo labels)
{
	for (uint32 i = 0; i < layout->format.columns; i++)
	{
		Field *field = &fields[types[i].column->attnum - 1];

		if (for_dates ? !is_date(field) : field->kind <= FIELD_UUID)
			continue;

		RareColumn rare = {.field = value_field(&types[i]),
						   .element_type =
							   field->kind == FIELD_ARRAY ? types[i].value_type : InvalidOid,
						   .first_label = labels->len / sizeof(EnumLabel)};

		rare.field.column = i;
		if (rare.field.kind == FIELD_ENUM)
			rare.label_count = append_enum_labels(labels, types[i].value_type);
		appendBinaryStringInfo(list, (const char *) &rare, sizeof(rare));
		field->rare = layout->all_rare_columns++;
		layout->has_wide_rare |= field->width == 0 || field->width > sizeof(uint64);
	}
}

static void
add_rare_columns(Layout *layout, Run *run, const ColumnType *types, Field *fields)
{
	StringInfoData list;
	StringInfoData labels;

	initStringInfo(&list);
	initStringInfo(&labels);
	list_rare_columns(layout, types, fields, false, &list, &labels);
	layout->format.rare_columns = layout->all_rare_columns;
	list_rare_columns(layout, types, fields, true, &list, &labels);
	if (list.len > 0)
	{
		layout->rare = buffer_create(run);
		buffer_set(layout->rare, list.data, list.len);
		layout->format.reads_names =
			strcmp(GetConfigOption("timezone_abbreviations", false, false), "Default") == 0;
	}
	if (labels.len > 0)
	{
		layout->labels = buffer_create(run);
		buffer_set(layout->labels, labels.data, labels.len);
	}
	pfree(list.data);
	pfree(labels.data);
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
layout_create(Run *run, const Shape *shape, const ColumnType *types, const ValueOptions *options,
			  bool compress)
{
	Layout *layout = palloc0(sizeof(Layout));
	RowFormat *format = &layout->format;
	int attributes = shape->desc->natts;
	Field *fields = palloc0(attributes * sizeof(Field));
	Room *rooms = palloc(shape->column_count * sizeof(Room));

	format->numbers = number_syntax_for(options, STYLE_POINT);
	format->attributes = attributes;
	format->columns = shape->column_count;
	format->header_size = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(attributes));
	format->keep_blanks = options->is_exact;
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

		*field = column_field(TupleDescAttr(shape->desc, column->attnum - 1), &types[i]);
		field->column = i;
		if (types[i].value_type == TIMESTAMPTZOID && layout->zone == NULL)
			layout->zone = buffer_create(run);
		rooms[i] = room_for(*field);
		format->has_defaults |= column->has_default || column->is_watched;
	}
	add_rare_columns(layout, run, types, fields);
	if (shape->constants != NULL)
		add_constants(layout, run, shape, fields);
	layout->styles = buffer_create(run);
	layout->style_starts = buffer_create(run);
	layout->fields = buffer_create(run);
	buffer_set(layout->fields, fields, attributes * sizeof(Field));
	layout->rooms = buffer_create(run);
	buffer_set(layout->rooms, rooms, shape->column_count * sizeof(Room));
	pfree(fields);
	pfree(rooms);
	return layout;
}
