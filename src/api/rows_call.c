/* Makes readers from a query's arguments, and keeps them for the next row of a lateral join. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "api/rows_call.h"
#include "base/compat.h"

/* With more sets of arguments than this, the oldest reader ends early and gives its messages. */
#define MAX_READERS 8

/* The arguments that a reader is made from, detoasted; NULL where there is none. */
typedef struct Recipe
{
	text *row_path;
	Jsonb *paths;
	Jsonb *options;
} Recipe;

typedef struct KeptReader
{
	MemoryContext context;
	Recipe recipe;
	Shape shape;
	XmlTable table;
	Reader *reader;
} KeptReader;

struct RowsCall
{
	MemoryContext context;
	RowsFormat format;
	Oid source_type;
	TupleDesc desc;
	List *kept; /* oldest first */
};

RowsCall *
rows_call_create(RowsFormat format, Oid source_type, TupleDesc desc)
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

static Recipe
recipe_from(RowsFormat format, const NullableDatum *arguments)
{
	if (format != ROWS_XML)
		return (Recipe){.options = detoast_argument(arguments[1])};
	if (arguments[1].isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("row_path must not be null"));
	return (Recipe){detoast_argument(arguments[1]), detoast_argument(arguments[2]),
					detoast_argument(arguments[3])};
}

static bool
same_argument(const void *a, const void *b)
{
	if (a == NULL || b == NULL)
		return a == b;
	return VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0;
}

static void *
copy_argument(const void *value)
{
	return value != NULL ? memcpy(palloc(VARSIZE(value)), value, VARSIZE(value)) : NULL;
}

static KeptReader *
kept_reader_create(const RowsCall *call, const Recipe *recipe)
{
	MemoryContext context =
		AllocSetContextCreate(call->context, "gpuxml rows", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	KeptReader *kept = palloc(sizeof(KeptReader));
	ReadOptions read_options;
	Format *format;

	kept->context = context;
	kept->recipe = (Recipe){copy_argument(recipe->row_path), copy_argument(recipe->paths),
							copy_argument(recipe->options)};
	kept->shape = shape_make(call->desc, InvalidOid, NIL);

	Options *options = options_begin(kept->recipe.options);

	read_options_read(&read_options, options);
	if (call->format == ROWS_XML)
	{
		kept->table = (XmlTable){text_to_cstring(recipe->row_path), kept->recipe.paths};
		format = xml_format(&kept->shape, &kept->table, 1, options);
	}
	else
		format = delimited_format(&kept->shape, call->format == ROWS_CSV, options);
	options_finish(options);
	kept->reader = reader_create(format, &kept->shape, 1, &read_options);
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
reader_for(RowsCall *call, const Recipe *recipe)
{
	KeptReader *kept;
	ListCell *cell;

	foreach (cell, call->kept)
	{
		kept = lfirst(cell);
		if (same_argument(kept->recipe.row_path, recipe->row_path) &&
			same_argument(kept->recipe.paths, recipe->paths) &&
			same_argument(kept->recipe.options, recipe->options))
			return kept->reader;
	}
	if (list_length(call->kept) == MAX_READERS)
		end_oldest_reader(call);
	kept = kept_reader_create(call, recipe);

	MemoryContext caller = MemoryContextSwitchTo(call->context);

	call->kept = lappend(call->kept, kept);
	MemoryContextSwitchTo(caller);
	return kept->reader;
}

Reader *
rows_call_start(RowsCall *call, const NullableDatum *arguments)
{
	Recipe recipe = recipe_from(call->format, arguments);
	Reader *reader = reader_for(call, &recipe);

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
