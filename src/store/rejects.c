/* The table that the option reject_table names. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/rejects.h"

static const struct
{
	const char *name;
	Oid type;
} reject_columns[] = {{"file", TEXTOID},        {"line", INT8OID},    {"byte_offset", INT8OID},
					  {"column_name", TEXTOID}, {"message", TEXTOID}, {"raw", BYTEAOID}};

/* A table that has been dropped meanwhile is left for target_open() to report. */
static void
check_column(Oid relid, const char *name, Oid type)
{
	const char *table = get_rel_name(relid);

	if (table != NULL && get_atttype(relid, get_attnum(relid, name)) != type)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("reject table \"%s\" needs a column \"%s\" of type %s", table, name,
					   format_type_be(type)),
				errhint("CREATE TABLE ... OF gpu_reject makes such a table."));
}

Target
rejects_open(ParseState *pstate, Oid relid)
{
	List *names = NIL;

	LockRelationOid(relid, RowExclusiveLock);
	for (size_t i = 0; i < lengthof(reject_columns); i++)
	{
		check_column(relid, reject_columns[i].name, reject_columns[i].type);
		names = lappend(names, makeString(pstrdup(reject_columns[i].name)));
	}

	Target target = target_open(pstate, relid, names, NULL);

	target.is_for_rejects = true;
	return target;
}

static NullableDatum
text_or_null(const char *string)
{
	return (NullableDatum){string != NULL ? CStringGetTextDatum(string) : 0, string == NULL};
}

HeapTuple
rejects_form(const Target *target, const Reject *reject)
{
	TupleDesc desc = RelationGetDescr(target->rel);
	Datum *values = palloc0(desc->natts * sizeof(Datum));
	bool *nulls = memset(palloc(desc->natts), true, desc->natts);
	const Location *where = &reject->where;
	NullableDatum given[lengthof(reject_columns)] = {
		text_or_null(where->one_of_many ? psprintf("document %lld", (long long) where->document)
										: where->file),
		{.value = Int64GetDatum(where->line)},
		{.value = Int64GetDatum(where->byte_offset)},
		text_or_null(reject->column),
		text_or_null(reject->message),
		{.value = PointerGetDatum(cstring_to_text_with_len(reject->raw, (int) reject->raw_size))},
	};

	for (size_t i = 0; i < lengthof(given); i++)
	{
		int index = list_nth_int(target->attnums, (int) i) - 1;

		values[index] = given[i].value;
		nulls[index] = given[i].isnull;
	}
	return heap_form_tuple(desc, values, nulls);
}
