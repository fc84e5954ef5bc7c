/* The `source` argument, and its constructors gpu_file() and gpu_large_object(). */
#include "postgres.h"

#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "access/htup_details.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "libpq/libpq-fs.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/acl.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "io/codec.h"
#include "io/source.h"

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

static void
add_file(Source *source, const char *path)
{
	SourceFile *file = &source->files[source->count++];
	struct stat status;

	file->name = file->path = pstrdup(path);
	if (!pg_verifymbstr(path, (int) strlen(path), true))
	{
		file->name = pstrdup(path);
		for (char *c = file->name; *c != '\0'; c++)
			if (IS_HIGHBIT_SET(*c))
				*c = '?';
	}
	if (stat(path, &status) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not open file \"%s\" for reading: %m", file->name));
	if (S_ISDIR(status.st_mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is a directory", file->name),
				errhint("Name its files with a pattern, such as \"*.xml\"."));
	if (!S_ISREG(status.st_mode))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" is not a regular file", file->name),
				errhint("Send a stream with COPY FROM STDIN."));
	source->size += status.st_size;
}

/* A folder that cannot be listed may hold matches, so it must not be passed over. */
static int
stop_at_unreadable(const char *path, int error)
{
	return error != ENOENT && error != ENOTDIR;
}

static void
expand_pattern(Source *source, const char *pattern)
{
	glob_t found = {0};

	PG_TRY();
	{
		int result = glob(pattern, GLOB_NOSORT, stop_at_unreadable, &found);

		if (result == GLOB_NOMATCH)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_FILE),
					errmsg("no file matches \"%s\"", pattern),
					errhint("gpu_file reads files on the server. For a file on the client, use "
							"psql's \\copy."));
		if (result != 0)
			ereport(ERROR, errcode_for_file_access(),
					errmsg("could not list the files that match \"%s\": %m", pattern));
		qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), pg_qsort_strcmp);
		source->files = palloc(found.gl_pathc * sizeof(SourceFile));
		for (size_t i = 0; i < found.gl_pathc; i++)
		{
			CHECK_FOR_INTERRUPTS();
			add_file(source, found.gl_pathv[i]);
		}
	}
	PG_FINALLY();
	{
		globfree(&found);
	}
	PG_END_TRY();
}

static void
take_files(Source *source, const char *pattern)
{
	struct stat status;

	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read server files"),
				errdetail("gpu_file needs the privileges of the role \"pg_read_server_files\"."),
				errhint("Anyone can send a file with psql's \\copy, or as a bytea value."));

	source->kind = SOURCE_FILES;
	source->pattern = pattern;
	/* A file whose very name has a wildcard in it is that file alone. */
	if (stat(pattern, &status) == 0 || (errno == EACCES && strpbrk(pattern, "*?[") == NULL))
	{
		source->files = palloc(sizeof(SourceFile));
		add_file(source, pattern);
	}
	else
		expand_pattern(source, pattern);
}

/* Opening it checks the caller's rights. */
static void
take_large_object(Source *source, Datum oid)
{
	Datum handle = DirectFunctionCall2(be_lo_open, oid, Int32GetDatum(INV_READ));

	source->kind = SOURCE_LARGE_OBJECT;
	source->large_object = DatumGetObjectId(oid);
	source->count = 1;
	source->size = DatumGetInt64(
		DirectFunctionCall3(be_lo_lseek64, handle, Int64GetDatum(0), Int32GetDatum(SEEK_END)));
	DirectFunctionCall1(be_lo_close, handle);
}

/* Anyone can make such a value without the constructors, so nothing in it is trusted. */
static void
take_reference(Source *source, Datum value)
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
		take_large_object(source, object);
	else
		take_files(source, TextDatumGetCString(file));
}

static bool
is_reference_type(Oid type)
{
	HeapTuple row = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));

	if (!HeapTupleIsValid(row))
		return false;

	Form_pg_type form = (Form_pg_type) GETSTRUCT(row);
	bool fits =
		form->typtype == TYPTYPE_COMPOSITE && strcmp(NameStr(form->typname), "gpu_source") == 0;

	ReleaseSysCache(row);
	if (!fits)
		return false;

	TupleDesc desc = lookup_rowtype_tupdesc(type, -1);

	fits = desc->natts == FIELD_COUNT && TupleDescAttr(desc, FIELD_FILE)->atttypid == TEXTOID &&
		   TupleDescAttr(desc, FIELD_LARGE_OBJECT)->atttypid == OIDOID;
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

Source *
source_from_datum(Datum value, Oid type)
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
	else if (is_reference_type(base))
		take_reference(source, value);
	else
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("a source cannot be of type %s", format_type_be(type)),
				errhint("Pass text, xml, bytea, an array of those, gpu_file(path) or "
						"gpu_large_object(oid)."));
	return source;
}

Source *
source_from_files(const char *pattern)
{
	Source *source = palloc0(sizeof(Source));

	take_files(source, pattern);
	return source;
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

static bool
file_is_compressed(const char *path)
{
	char magic[COMPRESSION_MAGIC_SIZE];
	int file = BasicOpenFile(path, O_RDONLY | O_NONBLOCK);

	if (file < 0)
		return false;

	ssize_t count = read(file, magic, sizeof(magic));

	close(file);
	return count > 0 && compression_of(magic, count) != COMPRESSION_NONE;
}

static bool
bytea_is_compressed(Datum value)
{
	bytea *bytes = DatumGetByteaPP(value);

	return compression_of(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes)) != COMPRESSION_NONE;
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
			return file_is_compressed(source->files[0].path);
		case SOURCE_LARGE_OBJECT:
			return bytea_is_compressed(
				DirectFunctionCall3(be_lo_get_fragment, ObjectIdGetDatum(source->large_object),
									Int64GetDatum(0), Int32GetDatum(COMPRESSION_MAGIC_SIZE)));
		default:
			return compression_of(source->bytes, source->byte_count) != COMPRESSION_NONE;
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
	static const char *const endings[] = {".xml", ".tsv", ".csv", ".txt", ".tab", ".gz", ".zst"};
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
