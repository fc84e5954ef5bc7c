/* How a target's rows are to be stored, and why. */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "access/genam.h"
#include "access/heaptoast.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/tupconvert.h"
#include "catalog/catalog.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/settings.h"
#include "store/compat.h"
#include "store/plan.h"
#include "store/tuple.h"

typedef struct PlanNote
{
	const char *reason;
	Oid relid; /* the first table that it was true of */
	const char *table;
	bool is_of_several;
} PlanNote;

void
plan_note(StorePlan *plan, Relation rel, const char *reason)
{
	ListCell *cell;

	if (reason == NULL || !gpuxml_profile)
		return;
	foreach (cell, plan->notes)
	{
		PlanNote *note = lfirst(cell);

		if (strcmp(note->reason, reason) == 0)
		{
			note->is_of_several |= note->relid != RelationGetRelid(rel);
			return;
		}
	}

	MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(plan));
	PlanNote *note = palloc(sizeof(PlanNote));

	*note = (PlanNote){reason, RelationGetRelid(rel), pstrdup(RelationGetRelationName(rel)), false};
	plan->notes = lappend(plan->notes, note);
	MemoryContextSwitchTo(caller);
}

/* Notes the reason if there is one, and says whether there is. */
static bool
applies(StorePlan *plan, Relation rel, const char *reason)
{
	plan_note(plan, rel, reason);
	return reason != NULL;
}

const char *
route_name(Route route)
{
	static const char *const names[] = {NULL, "copy", "tuples", "pages"};

	return names[route];
}

void
plan_report(const StorePlan *plan)
{
	StringInfoData reasons;
	ListCell *cell;

	if (plan->fastest_used == ROUTE_NONE)
		return;
	initStringInfo(&reasons);
	foreach (cell, plan->notes)
	{
		const PlanNote *note = lfirst(cell);

		appendStringInfo(&reasons, "%sSlower in \"%s\"%s: %s.", reasons.len > 0 ? "\n" : "",
						 note->table, note->is_of_several ? " and other partitions" : "",
						 note->reason);
	}
	ereport(NOTICE,
			errmsg("the load into \"%s\" took the %s route", RelationGetRelationName(plan->rel),
				   route_name(plan->fastest_used)),
			reasons.len > 0 ? errdetail("%s", reasons.data) : 0);
}

static bool
has_before_trigger(const ResultRelInfo *info)
{
	return info->ri_TrigDesc != NULL && info->ri_TrigDesc->trig_insert_before_row;
}

static bool
has_instead_trigger(const ResultRelInfo *info)
{
	return info->ri_TrigDesc != NULL && info->ri_TrigDesc->trig_insert_instead_row;
}

static bool
has_generated(Relation rel)
{
	return rel->rd_att->constr != NULL && rel->rd_att->constr->has_generated_stored;
}

/* A trigger may query the table, and under COPY it finds all earlier rows there. */
static const char *
row_by_row_reason(const ResultRelInfo *info)
{
	if (has_before_trigger(info))
		return "it has a BEFORE row trigger";
	if (has_instead_trigger(info))
		return "it has an INSTEAD OF trigger";
	if (gpuxml_route == ROUTE_SETTING_COPY)
		return "gpuxml.route is copy";
	if (info->ri_FdwRoutine != NULL && info->ri_BatchSize <= 1)
		return "it is a foreign table without batches";
	return NULL;
}

static const char *
generated_reason(Relation rel)
{
	return has_generated(rel) ? "it has stored generated columns" : NULL;
}

/* Why the load may not fill a local table's pages itself. */
static const char *
no_pages_reason(Relation rel)
{
	if (rel->rd_tableam != GetHeapamTableAmRoutine())
		return "its access method is not heap";

	/* A catalog's rows need cache invalidations, or command ids in the WAL. */
	if (IsCatalogRelation(rel) || RelationIsAccessibleInLogicalDecoding(rel))
		return "it is a catalog";
	return gpuxml_route == ROUTE_SETTING_TUPLES ? "gpuxml.route is tuples" : NULL;
}

/* A virtual column is NULL in every tuple, so its expression is tested instead. */
static bits8 *
not_null_bitmap(TupleDesc desc)
{
	bits8 *bits = NULL;

	for (int i = 0; i < desc->natts; i++)
	{
		if (!TupleDescAttr(desc, i)->attnotnull || ATTRIBUTE_IS_VIRTUAL(TupleDescAttr(desc, i)))
			continue;
		if (bits == NULL)
			bits = palloc0(BITMAPLEN(desc->natts));
		bits[i / BITS_PER_BYTE] |= 1 << i % BITS_PER_BYTE;
	}
	return bits;
}

static Node *
not_null_test(Form_pg_attribute attribute)
{
	NullTest *test = makeNode(NullTest);

	test->arg = (Expr *) makeVar(1, attribute->attnum, attribute->atttypid, attribute->atttypmod,
								 attribute->attcollation, 0);
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return (Node *) test;
}

/* In the order of ExecConstraints(). COPY leaves a foreign table's constraints to its server. */
static List *
constraint_checks(Relation rel)
{
	TupleDesc desc = RelationGetDescr(rel);
	List *checks = NIL;

	if (desc->constr == NULL || rel->rd_rel->relkind == RELKIND_FOREIGN_TABLE)
		return NIL;
	for (int i = 0; i < desc->natts; i++)
		if (TupleDescAttr(desc, i)->attnotnull && ATTRIBUTE_IS_VIRTUAL(TupleDescAttr(desc, i)))
			checks = lappend(checks, not_null_test(TupleDescAttr(desc, i)));
	for (int i = 0; i < desc->constr->num_check; i++)
		if (CHECK_IS_ENFORCED(&desc->constr->check[i]))
			checks = lappend(checks, stringToNode(desc->constr->check[i].ccbin));
	return (List *) EXPAND_VIRTUAL_COLUMNS((Node *) checks, rel);
}

/*
 * Whether an entry fits an index depends on who compressed the value. Kernels see to that for the
 * limit of B-tree and GIN, and a hash index stores no values.
 */
static bool
indexes_varying_values(const ResultRelInfo *info)
{
	TupleDesc desc = RelationGetDescr(info->ri_RelationDesc);

	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		const IndexInfo *index = info->ri_IndexRelationInfo[i];

		if (BLCKSZ == 8192 && (index->ii_Am == BTREE_AM_OID || index->ii_Am == GIN_AM_OID ||
							   index->ii_Am == HASH_AM_OID))
			continue;
		for (int column = 0; column < index->ii_NumIndexAttrs; column++)
		{
			AttrNumber attnum = index->ii_IndexAttrNumbers[column];

			if (attnum <= 0 || TupleDescAttr(desc, attnum - 1)->attlen < 0)
				return true;
		}
	}
	return false;
}

/* Whether values that are compressed ahead of time would be stored just as they are. */
static bool
takes_compressed(const ResultRelInfo *info)
{
	Relation rel = info->ri_RelationDesc;

	return (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ||
			rel->rd_tableam == GetHeapamTableAmRoutine()) &&
		   !has_before_trigger(info) && !indexes_varying_values(info);
}

/* Whether a partition has the TOAST settings of the target, which the kernels follow. */
static bool
toasts_like_target(Relation partition, Relation target, const TupleConversionMap *map)
{
	TupleDesc desc = RelationGetDescr(partition);

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute own = TupleDescAttr(desc, i);

		if (own->attisdropped)
			continue;

		Form_pg_attribute given =
			TupleDescAttr(RelationGetDescr(target), map != NULL ? map->attrMap->attnums[i] - 1 : i);

		if (own->attstorage != given->attstorage || own->attcompression != given->attcompression)
			return false;
	}
	return (Size) RelationGetToastTupleTarget(partition, TOAST_TUPLE_TARGET) == TOAST_TUPLE_TARGET;
}

/* It reads the catalog, since opening the partitions would lock those that get no rows. */
static bool
partitions_have_before_triggers(Relation rel)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	bool found = false;
	ListCell *cell;

	foreach (cell, find_all_inheritors(RelationGetRelid(rel), NoLock, NULL))
	{
		ScanKeyData key;
		HeapTuple tuple;

		ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(lfirst_oid(cell)));

		SysScanDesc scan =
			systable_beginscan(catalog, TriggerRelidNameIndexId, true, NULL, 1, &key);

		while ((tuple = systable_getnext(scan)) != NULL)
			found |=
				TRIGGER_TYPE_MATCHES(((Form_pg_trigger) GETSTRUCT(tuple))->tgtype, TRIGGER_TYPE_ROW,
									 TRIGGER_TYPE_BEFORE, TRIGGER_TYPE_INSERT);
		systable_endscan(scan);
	}
	table_close(catalog, AccessShareLock);
	return found;
}

/* Returns NULL, or why the kernels cannot test and route the rows. */
static const char *
plan_classifier(StorePlan *plan, EState *estate)
{
	Relation rel = plan->rel;
	bool is_partitioned = rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
	List *checks = plan->checks;
	const char *reason = NULL;

	/* A target that is itself a partition has its own bounds to keep. */
	if (rel->rd_rel->relispartition)
		checks = list_concat_copy(checks, RelationGetPartitionQual(rel));
	if (plan->where != NIL || checks != NIL || is_partitioned)
		plan->classifier = classifier_create(estate, rel, plan->where, checks, &reason);
	if (is_partitioned && plan->classifier != NULL && defaults_use_sequence(plan->defaults))
		plan->triggers_share_sequence = partitions_have_before_triggers(rel);
	return reason;
}

StorePlan *
plan_target(EState *estate, ResultRelInfo *info, const Target *target)
{
	Relation rel = target->rel;
	StorePlan *plan = palloc(sizeof(StorePlan));
	const char *row_by_row =
		target->is_for_rejects ? "it is the reject table" : row_by_row_reason(info);

	*plan = (StorePlan){
		.rel = rel,
		.defaults = defaults_create(estate, rel, target->attnums, row_by_row == NULL),
		.storages = tuple_storages(RelationGetDescr(rel)),
		.where = target->where,
		.has_volatile_where = contain_volatile_functions((Node *) target->where),
		.checks = constraint_checks(rel),
		.compress = !target->is_for_rejects && takes_compressed(info),
		.indexes_row_by_row = row_by_row,
	};
	if (row_by_row == NULL && plan->has_volatile_where)
		plan->indexes_row_by_row = "a volatile WHERE clause might read it";
	else if (row_by_row == NULL && defaults_may_read_table(plan->defaults))
		plan->indexes_row_by_row = VOLATILE_DEFAULT_REASON;
	plan->by_executor = applies(plan, rel, plan->indexes_row_by_row) ||
						applies(plan, rel, generated_reason(rel)) ||
						applies(plan, rel, plan_classifier(plan, estate));
	return plan;
}

static Route
plan_route(StorePlan *plan, const ResultRelInfo *info, const char *row_by_row)
{
	Relation rel = info->ri_RelationDesc;

	if (applies(plan, rel, row_by_row) ||
		applies(plan, rel, info->ri_FdwRoutine != NULL ? "it is a foreign table" : NULL))
		return ROUTE_COPY;
	return applies(plan, rel, no_pages_reason(rel)) ? ROUTE_TUPLES : ROUTE_PAGES;
}

/* The kernels have made and tested the rows as the target's. Why will that not do here? */
static const char *
differs_from_target(const StorePlan *plan, const LeafPlan *leaf, const TupleConversionMap *map)
{
	if (map != NULL)
		return "its columns are not in the places of the target's";
	if (leaf->checks != NIL && !equal(leaf->checks, plan->checks))
		return "it has constraints of its own";
	return NULL;
}

LeafPlan
plan_leaf(StorePlan *plan, EState *estate, ResultRelInfo *info)
{
	Relation rel = info->ri_RelationDesc;
	bool is_foreign = info->ri_FdwRoutine != NULL;
	const TupleConversionMap *map = rel != plan->rel ? ROOT_TO_CHILD_MAP(info, estate) : NULL;
	LeafPlan leaf = {
		.row_by_row = row_by_row_reason(info),
		.has_generated = applies(plan, rel, generated_reason(rel)),
		.has_before_trigger = has_before_trigger(info),
		.has_instead_trigger = has_instead_trigger(info),
		.not_null = is_foreign ? NULL : not_null_bitmap(RelationGetDescr(rel)),
		.checks = rel != plan->rel ? constraint_checks(rel) : plan->checks,
	};

	leaf.route = plan_route(plan, info, leaf.row_by_row);
	leaf.by_executor = plan->by_executor || leaf.row_by_row != NULL || leaf.has_generated ||
					   applies(plan, rel, differs_from_target(plan, &leaf, map));
	leaf.decompress = plan->compress && rel != plan->rel &&
					  !(takes_compressed(info) && toasts_like_target(rel, plan->rel, map));
	return leaf;
}
