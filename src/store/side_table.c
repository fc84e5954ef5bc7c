/* Tables that options name, for a load to report in. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "store/side_table.h"

Oid
table_option(Options *options, const char *key)
{
	char *name = option_string(options, key);
	Oid relid = InvalidOid;

	if (name != NULL)
		relid = DatumGetObjectId(DirectFunctionCall1(regclassin, CStringGetDatum(name)));
	if (name != NULL && !OidIsValid(relid))
		option_error(key, "the name of a table");
	return relid;
}

static char *
existing_name(Oid relid)
{
	char *name = get_rel_name(relid);

	if (name == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return name;
}

void
side_table_check(Oid relid, const char *role, const char *model, const SideColumn *columns,
				 int count)
{
	LockRelationOid(relid, RowExclusiveLock);

	const char *table = existing_name(relid);

	for (const SideColumn *column = columns; column < columns + count; column++)
		if (get_atttype(relid, get_attnum(relid, column->name)) != column->type)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("%s \"%s\" needs a column \"%s\" of type %s", role, table, column->name,
						   format_type_be(column->type)),
					errhint("CREATE TABLE ... OF %s makes such a table.", model));
}

char *
qualified_table_name(Oid relid)
{
	const char *name = existing_name(relid);
	Oid schema = get_rel_namespace(relid);

	return quote_qualified_identifier(
		isTempNamespace(schema) ? "pg_temp" : get_namespace_name(schema), name);
}
