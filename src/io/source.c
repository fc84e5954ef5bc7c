/* The `source` argument, and its constructors gpu_file(), gpu_files() and gpu_large_object(). */
#include "postgres.h"

#include <fcntl.h>
#include <unistd.h>

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "libpq/libpq-fs.h"
#include "storage/fd.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "io/archive/container.h"
#include "io/source.h"
#include "io/unpack/codec.h"

/* A stream that is longer than this is assumed to be long enough for any device. */
#define CALLBACK_READ_AHEAD ((size_t) 4 * 1024 * 1024)
#define LONG_STREAM_BYTES 1e9
#define TYPICAL_COMPRESSION_RATIO 6

/* The attributes of the type gpu_source. */
enum
{
	FIELD_FILE,
	FIELD_LARGE_OBJECT,
	FIELD_COUNT
};

static Datum
construct(FunctionCallInfo fcinfo, int field)
{
	Datum values[FIELD_COUNT] = {0};
	bool nulls[FIELD_COUNT] = {true, true};
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE ||
		desc->natts != FIELD_COUNT)
		elog(ERROR, "type gpu_source has been altered");
	values[field] = PG_GETARG_DATUM(0);
	nulls[field] = false;
	return HeapTupleGetDatum(heap_form_tuple(desc, values, nulls));
}

PG_FUNCTION_INFO_V1(gpu_file);
Datum
gpu_file(PG_FUNCTION_ARGS)
{
	return construct(fcinfo, FIELD_FILE);
}

PG_FUNCTION_INFO_V1(gpu_large_object);
Datum
gpu_large_object(PG_FUNCTION_ARGS)
{
	return construct(fcinfo, FIELD_LARGE_OBJECT);
}

PG_FUNCTION_INFO_V1(gpu_files);
Datum
gpu_files(PG_FUNCTION_ARGS)
{
	Datum patterns = PG_GETARG_DATUM(0);
	bool is_null = false;
	TupleDesc desc;

	if (get_call_result_type(fcinfo, NULL, &desc) != TYPEFUNC_COMPOSITE || desc->natts != 1)
		elog(ERROR, "type gpu_file_list has been altered");
	return HeapTupleGetDatum(heap_form_tuple(desc, &patterns, &is_null));
}

/* Opening it checks the caller's rights. */
static Source *
from_large_object(Datum oid)
{
	Source *source = palloc0(sizeof(Source));
	Datum handle = DirectFunctionCall2(be_lo_open, oid, Int32GetDatum(INV_READ));

	source->kind = SOURCE_LARGE_OBJECT;
	source->large_object = DatumGetObjectId(oid);
	source->count = 1;
	source->size = DatumGetInt64(
		DirectFunctionCall3(be_lo_lseek64, handle, Int64GetDatum(0), Int32GetDatum(SEEK_END)));
	DirectFunctionCall1(be_lo_close, handle);
	return source;
}

/* Anyone can make such a value without the constructors, so nothing in it is trusted. */
static Source *
follow_reference(Datum value, bool may_match_nothing)
{
	HeapTupleHeader tuple = DatumGetHeapTupleHeader(value);
	bool no_file;
	bool no_object;
	Datum file = GetAttributeByNum(tuple, FIELD_FILE + 1, &no_file);
	Datum object = GetAttributeByNum(tuple, FIELD_LARGE_OBJECT + 1, &no_object);

	if (no_file == no_object)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a gpu_source must name either a file or a large object"));
	if (no_file)
		return from_large_object(object);
	return source_from_patterns(list_make1(TextDatumGetCString(file)), may_match_nothing);
}

static Source *
follow_file_list(Datum value, bool may_match_nothing)
{
	bool is_null;
	Datum array = GetAttributeByNum(DatumGetHeapTupleHeader(value), 1, &is_null);
	List *patterns = NIL;
	Datum *elements;
	bool *nulls;
	int count = 0;

	if (!is_null)
		deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &elements,
						  &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		if (nulls[i])
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("a list of files cannot have a NULL in it"));
		patterns = lappend(patterns, TextDatumGetCString(elements[i]));
	}
	return source_from_patterns(patterns, may_match_nothing);
}

/* Whether a type has a name and attributes like one of the extension's. */
static bool
is_composite(Oid type, const char *name, const Oid *attributes, int count)
{
	HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

	if (!HeapTupleIsValid(row))
		return false;

	Form_pg_type form = (Form_pg_type) GETSTRUCT(row);
	bool fits = form->typtype == TYPTYPE_COMPOSITE && strcmp(NameStr(form->typname), name) == 0;

	ReleaseSysCache(row);
	if (!fits)
		return false;

	TupleDesc desc = lookup_rowtype_tupdesc(type, -1);

	fits = desc->natts == count;
	for (int i = 0; i < count && fits; i++)
		fits = TupleDescAttr(desc, i)->atttypid == attributes[i];
	ReleaseTupleDesc(desc);
	return fits;
}

static bool
is_document_type(Oid type)
{
	return type == TEXTOID || type == XMLOID || type == BYTEAOID || type == VARCHAROID;
}

static void
take_array(Source *source, Datum value)
{
	ArrayType *array = DatumGetArrayTypeP(value);

	source->kind = SOURCE_ARRAY;
	deconstruct_array(array, ARR_ELEMTYPE(array), -1, false, TYPALIGN_INT, &source->elements,
					  &source->nulls, &source->count);
	while (source->count > 0 && source->nulls[source->count - 1])
		source->count--;
	for (int i = 0; i < source->count; i++)
		if (!source->nulls[i])
			source->size += VARSIZE_ANY_EXHDR(DatumGetPointer(source->elements[i]));
}

static Source *
from_datum(Datum value, Oid type, bool may_match_nothing)
{
	Source *source = palloc0(sizeof(Source));
	Oid base = is_document_type(type) ? type : getBaseType(type);

	if (is_document_type(base))
	{
		struct varlena *document = PG_DETOAST_DATUM_PACKED(value);

		source->kind = SOURCE_VALUE;
		source->is_text = base != BYTEAOID;
		source->count = 1;
		source->bytes = VARDATA_ANY(document);
		source->size = source->byte_count = VARSIZE_ANY_EXHDR(document);
		return source;
	}

	Oid element = get_element_type(base);

	if (OidIsValid(element) && is_document_type(getBaseType(element)))
	{
		source->is_text = getBaseType(element) != BYTEAOID;
		take_array(source, value);
	}
	else if (is_composite(base, "gpu_source", (Oid[]){TEXTOID, OIDOID}, FIELD_COUNT))
		return follow_reference(value, may_match_nothing);
	else if (is_composite(base, "gpu_file_list", (Oid[]){TEXTARRAYOID}, 1))
		return follow_file_list(value, may_match_nothing);
	else
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a source cannot be of type %s", format_type_be(type)),
				errhint("Pass text, xml, bytea, an array of those, gpu_file(path) or "
						"gpu_large_object(oid)."));
	return source;
}

Source *
source_from_datum(Datum value, Oid type)
{
	return from_datum(value, type, false);
}

Source *
source_from_datum_or_empty(Datum value, Oid type)
{
	return from_datum(value, type, true);
}

Source *
source_from_callback(size_t (*read)(void *argument, char *into, size_t size), void *argument)
{
	Source *source = palloc0(sizeof(Source));

	source->kind = SOURCE_CALLBACK;
	source->size = -1;
	source->count = 1;
	source->read = read;
	source->argument = argument;
	return source;
}

int64
source_size(const Source *source)
{
	return source->size;
}

bool
source_can_repeat(const Source *source)
{
	return source->kind != SOURCE_CALLBACK;
}

static void
read_callback_ahead(Source *source)
{
	char *bytes = MemoryContextAlloc(GetMemoryChunkContext(source), CALLBACK_READ_AHEAD);

	source->bytes = bytes;
	while (source->read != NULL && source->byte_count < CALLBACK_READ_AHEAD)
	{
		size_t count = source->read(source->argument, bytes + source->byte_count,
									CALLBACK_READ_AHEAD - source->byte_count);

		source->byte_count += count;
		if (count == 0)
		{
			source->read = NULL;
			source->size = source->byte_count;
		}
	}
}

/* Too few bytes are looked at to tell a plain tar by, which is as long as its text anyway. */
static bool
begins_compressed(const char *bytes, size_t size)
{
	size = Min(size, CODEC_MAGIC_SIZE);
	return codec_of(bytes, size) != NULL || container_kind_of(bytes, size) != CONTAINER_NONE;
}

static bool
file_is_compressed(const char *path)
{
	char magic[CODEC_MAGIC_SIZE];
	int file = BasicOpenFile(path, O_RDONLY | O_NONBLOCK);

	if (file < 0)
		return false;

	ssize_t count = read(file, magic, sizeof(magic));

	close(file);
	return count > 0 && begins_compressed(magic, count);
}

static bool
bytea_is_compressed(Datum value)
{
	bytea *bytes = DatumGetByteaPP(value);

	return begins_compressed(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

/* Judges by one document. */
static bool
is_compressed(const Source *source)
{
	switch (source->kind)
	{
		case SOURCE_ARRAY:
			return source->count > 0 && bytea_is_compressed(source->elements[source->count - 1]);
		case SOURCE_FILES:
			return source->count > 0 && file_is_compressed(source->files[0].path);
		case SOURCE_LARGE_OBJECT:
			return bytea_is_compressed(
				DirectFunctionCall3(be_lo_get_fragment, ObjectIdGetDatum(source->large_object),
									Int64GetDatum(0), Int32GetDatum(CODEC_MAGIC_SIZE)));
		default:
			return begins_compressed(source->bytes, source->byte_count);
	}
}

double
source_text_estimate(Source *source)
{
	if (source->kind == SOURCE_CALLBACK && source->bytes == NULL)
		read_callback_ahead(source);
	if (source->size < 0)
		return LONG_STREAM_BYTES;
	if (!source->is_text && is_compressed(source))
		return (double) source->size * TYPICAL_COMPRESSION_RATIO;
	return (double) source->size;
}

bool
source_looks_like_path(const Source *source)
{
	static const char *const endings[] = {".xml", ".tsv", ".csv", ".txt", ".tab", ".gz", ".zst",
										  ".bz2", ".xz",  ".zip", ".tar", ".tgz", ".7z"};
	const char *text = source->bytes;
	size_t size = source->byte_count;

	if (source->kind != SOURCE_VALUE || !source->is_text || size < 2 || size >= MAXPGPATH)
		return false;
	for (size_t i = 0; i < size; i++)
		if (strchr("\n\r\t<>,;\"", text[i]) != NULL)
			return false;
	if (text[0] == '/' || ((text[0] == '.' || text[0] == '~') && text[1] == '/'))
		return true;
	for (size_t i = 0; i < lengthof(endings); i++)
	{
		size_t length = strlen(endings[i]);

		if (size > length && pg_strncasecmp(text + size - length, endings[i], length) == 0)
			return true;
	}
	return false;
}
