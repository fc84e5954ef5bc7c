/* Opening a table for a load, and the reasons to refuse one. */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/copy.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "base/compat.h"
#include "store/target.h"

/* A column of another extension's catalog, and the value to look for in it. */
typedef struct CatalogKey
{
	const char *column;
	Oid type;
	RegProcedure equals;
	Datum value;
} CatalogKey;

/* Whether the catalog exists and has such a row. The caller needs no rights on it. */
static bool
catalog_lists(const char *schema, const char *name, const CatalogKey *keys, int count)
{
	Oid namespace = get_namespace_oid(schema, true);
	Oid relid = OidIsValid(namespace) ? get_relname_relid(name, namespace) : InvalidOid;
	ScanKey scan_keys = palloc(count * sizeof(ScanKeyData));

	if (!OidIsValid(relid) || get_rel_relkind(relid) != RELKIND_RELATION)
		return false;

	Relation catalog = table_open(relid, AccessShareLock);
	bool found = true;

	for (int i = 0; i < count && found; i++)
	{
		AttrNumber attnum = get_attnum(relid, keys[i].column);

		found = attnum > 0 && get_atttype(relid, attnum) == keys[i].type;
		ScanKeyInit(&scan_keys[i], attnum, BTEqualStrategyNumber, keys[i].equals, keys[i].value);
	}
	if (found)
	{
		SysScanDesc scan = systable_beginscan(catalog, InvalidOid, false, NULL, count, scan_keys);

		found = systable_getnext(scan) != NULL;
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);
	return found;
}

/* These extensions reroute INSERT and COPY. Rows stored beneath them would never be seen again. */
static const char *
rerouting_reason(Relation rel)
{
	Name schema = palloc0(sizeof(NameData));
	CatalogKey by_oid = {"logicalrelid", REGCLASSOID, F_OIDEQ, ObjectIdGetDatum(rel->rd_id)};
	CatalogKey by_name[] = {{"schema_name", NAMEOID, F_NAMEEQ, NameGetDatum(schema)},
							{"table_name", NAMEOID, F_NAMEEQ, NameGetDatum(&rel->rd_rel->relname)}};

	strlcpy(NameStr(*schema), get_namespace_name(RelationGetNamespace(rel)), NAMEDATALEN);
	if (catalog_lists("pg_catalog", "pg_dist_partition", &by_oid, 1))
		return "it is a Citus table";
	if (catalog_lists("_timescaledb_catalog", "hypertable", by_name, lengthof(by_name)) ||
		catalog_lists("_timescaledb_catalog", "chunk", by_name, lengthof(by_name)))
		return "it is a TimescaleDB table";
	return NULL;
}

static void
check_kind(Relation rel)
{
	char kind = rel->rd_rel->relkind;

	if (RELATION_IS_OTHER_TEMP(rel))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot access temporary tables of other sessions"));
	if (kind == RELKIND_RELATION || kind == RELKIND_PARTITIONED_TABLE ||
		kind == RELKIND_FOREIGN_TABLE ||
		(rel->trigdesc != NULL && rel->trigdesc->trig_insert_instead_row))
		return;
	if (kind == RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot load into view \"%s\"", RelationGetRelationName(rel)),
				errhint("To load into a view, give it an INSTEAD OF INSERT trigger."));
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot load into \"%s\", which is not a table", RelationGetRelationName(rel)));
}

/* Generated columns have no values yet when rows are filtered. */
static void
check_where_columns(Relation rel, Node *where)
{
	ListCell *cell;

	foreach (cell, pull_var_clause(where, 0))
		for (int i = 0; i < RelationGetNumberOfAttributes(rel); i++)
		{
			Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(rel), i);
			AttrNumber used = lfirst_node(Var, cell)->varattno;

			if (attribute->attgenerated != '\0' && (used == i + 1 || used == InvalidAttrNumber))
				ereport(
					ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
					errmsg("generated columns are not supported in COPY FROM WHERE conditions"),
					errdetail("Column \"%s\" is a generated column.", NameStr(attribute->attname)));
		}
}

static List *
transform_where(ParseState *pstate, ParseNamespaceItem *item, Relation rel, Node *where)
{
	if (where == NULL)
		return NIL;
	addNSItemToQuery(pstate, item, false, true, true);
	where = transformWhereClause(pstate, copyObject(where), EXPR_KIND_COPY_WHERE, "WHERE");
	assign_expr_collations(pstate, where);
	check_where_columns(rel, where);
	return make_ands_implicit(expression_planner((Expr *) where));
}

Target
target_open(ParseState *pstate, Oid relid, List *columns, Node *where)
{
	Relation rel = try_table_open(relid, RowExclusiveLock);
	ListCell *cell;

	if (rel == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));

	List *attnums = CopyGetAttnums(RelationGetDescr(rel), rel, columns);
	ParseNamespaceItem *item =
		addRangeTableEntryForRelation(pstate, rel, RowExclusiveLock, NULL, false, false);

	ITEM_PERMISSIONS(item)->requiredPerms = ACL_INSERT;
	foreach (cell, attnums)
		ITEM_PERMISSIONS(item)->insertedCols =
			bms_add_member(ITEM_PERMISSIONS(item)->insertedCols,
						   lfirst_int(cell) - FirstLowInvalidHeapAttributeNumber);

	/* This asks for SELECT on the columns that it reads. */
	List *conditions = transform_where(pstate, item, rel, where);

	CHECK_PERMISSIONS(pstate);

	if (!rel->rd_islocaltemp)
		PreventCommandIfReadOnly("a load");
	PreventCommandIfParallelMode("a load");
	check_kind(rel);
	return (Target){.rel = rel,
					.range_index = item->p_rtindex,
					.attnums = attnums,
					.where = conditions,
					.needs_insert = check_enable_rls(relid, InvalidOid, false) == RLS_ENABLED
										? "it has row-level security"
										: rerouting_reason(rel)};
}
