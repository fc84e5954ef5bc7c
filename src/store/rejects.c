/* The table that the option reject_table names. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/rejects.h"
#include "store/side_table.h"

static const SideColumn reject_columns[] = {{"file", TEXTOID},        {"line", INT8OID},
											{"byte_offset", INT8OID}, {"column_name", TEXTOID},
											{"message", TEXTOID},     {"raw", BYTEAOID}};

Target
rejects_open(ParseState *pstate, Oid relid)
{
	List *names = NIL;

	side_table_check(relid, "reject table", "gpu_reject", reject_columns, lengthof(reject_columns));
	for (size_t i = 0; i < lengthof(reject_columns); i++)
		names = lappend(names, makeString(pstrdup(reject_columns[i].name)));

	Target target = target_open(pstate, relid, names, NULL);

	if (target.needs_insert != NULL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("table \"%s\" cannot be a reject table, because %s",
					   RelationGetRelationName(target.rel), target.needs_insert));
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
