/* Makes readers from a query's arguments, and keeps them for the next row of a lateral join. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/memutils.h"

#include "api/rows_call.h"
#include "base/compat.h"

/* With more sets of arguments than this, the oldest reader ends early and gives its messages. */
#define MAX_READERS 8

typedef struct KeptReader
{
	MemoryContext context;
	ReadSpec spec;
	Reader *reader;
} KeptReader;

struct RowsCall
{
	MemoryContext context;
	FormatKind format;
	Oid source_type;
	TupleDesc desc;
	List *kept; /* oldest first */
};

RowsCall *
rows_call_create(FormatKind format, Oid source_type, TupleDesc desc)
{
	RowsCall *call = palloc(sizeof(RowsCall));

	*call = (RowsCall){CurrentMemoryContext, format, source_type, CreateTupleDescCopy(desc), NIL};
	return call;
}

static void *
detoast_argument(NullableDatum argument)
{
	return argument.isnull ? NULL : PG_DETOAST_DATUM(argument.value);
}

static ReadSpec
spec_from(FormatKind format, const NullableDatum *arguments)
{
	if (format != FORMAT_XML)
		return (ReadSpec){.format = format, .options = detoast_argument(arguments[1])};
	if (arguments[1].isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("row_path must not be null"));
	return (ReadSpec){format, detoast_argument(arguments[1]), detoast_argument(arguments[2]),
					  detoast_argument(arguments[3])};
}

static void *
copy_argument(const void *value)
{
	return value != NULL ? memcpy(palloc(VARSIZE(value)), value, VARSIZE(value)) : NULL;
}

static KeptReader *
kept_reader_create(const RowsCall *call, const ReadSpec *spec)
{
	MemoryContext context =
		AllocSetContextCreate(call->context, "gpuxml rows", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	KeptReader *kept = palloc(sizeof(KeptReader));

	kept->context = context;
	kept->spec = (ReadSpec){spec->format, copy_argument(spec->row_path), copy_argument(spec->paths),
							copy_argument(spec->options)};
	kept->reader = read_spec_open(&kept->spec, call->desc, NULL);
	MemoryContextSwitchTo(caller);
	return kept;
}

static void
end_oldest_reader(RowsCall *call)
{
	KeptReader *kept = linitial(call->kept);

	call->kept = list_delete_first(call->kept);
	reader_end(kept->reader);
	MemoryContextDelete(kept->context);
}

static Reader *
reader_for(RowsCall *call, const ReadSpec *spec)
{
	KeptReader *kept;
	ListCell *cell;

	foreach (cell, call->kept)
	{
		kept = lfirst(cell);
		if (read_spec_equal(&kept->spec, spec))
			return kept->reader;
	}
	if (list_length(call->kept) == MAX_READERS)
		end_oldest_reader(call);
	kept = kept_reader_create(call, spec);

	MemoryContext caller = MemoryContextSwitchTo(call->context);

	call->kept = lappend(call->kept, kept);
	MemoryContextSwitchTo(caller);
	return kept->reader;
}

Reader *
rows_call_start(RowsCall *call, const NullableDatum *arguments)
{
	ReadSpec spec = spec_from(call->format, arguments);
	Reader *reader = reader_for(call, &spec);

	if (arguments[0].isnull)
		return NULL;
	reader_start(reader, source_from_datum(arguments[0].value, call->source_type));
	return reader;
}

void
rows_call_end(RowsCall *call)
{
	while (call->kept != NIL)
		end_oldest_reader(call);
}
