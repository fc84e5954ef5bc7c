/* Plans the scan of a file: its size, the columns to convert, and the conditions for kernels. */
#include "postgres.h"

#include <math.h>

#include "access/sysattr.h"
#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "api/fdw/table.h"
#include "api/plan/estimate.h"
#include "api/plan/plan.h"
#include "base/compat.h"
#include "row/condition.h"

/* What is assumed of files that are not there yet. */
#define UNKNOWN_PAGES 10

typedef struct FilePlan
{
	FileTable table;
	double pages;
	List *pushed; /* RestrictInfos */
	List *unused; /* attribute numbers */
} FilePlan;

static List *
unused_attributes(const RelOptInfo *rel, TupleDesc desc)
{
	Bitmapset *used = NULL;
	List *unused = NIL;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	pull_varattnos((Node *) extract_actual_clauses(rel->baserestrictinfo, false), rel->relid,
				   &used);
	if (bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used))
		return NIL;
	for (int attnum = 1; attnum <= desc->natts; attnum++)
		if (!bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used))
			unused = lappend_int(unused, attnum);
	return unused;
}

/* Kernels go first, so they get only what may come ahead of row security and barrier views. */
static List *
conditions_for_kernels(RelOptInfo *rel, TupleDesc desc)
{
	List *pushed = NIL;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		RestrictInfo *condition = lfirst(cell);

		if (!condition->pseudoconstant && restriction_is_securely_promotable(condition, rel) &&
			condition_is_simple(condition->clause, desc))
			pushed = lappend(pushed, condition);
	}
	return pushed;
}

/* After ANALYZE, rows are taken to grow with the files. */
static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Relation relation = table_open(relid, NoLock);
	FilePlan *plan = palloc(sizeof(FilePlan));

	plan->table = file_table_get(relation);
	plan->pushed = conditions_for_kernels(rel, RelationGetDescr(relation));
	plan->unused = unused_attributes(rel, RelationGetDescr(relation));
	table_close(relation, NoLock);

	double bytes = estimate_files(plan->table.filename);

	plan->pages = bytes >= 0 ? Max(bytes / BLCKSZ, 1) : rel->pages > 0 ? rel->pages : UNKNOWN_PAGES;
	if (rel->tuples >= 0 && rel->pages > 0)
		rel->tuples *= floor(plan->pages) / rel->pages;
	else
		rel->tuples = Max(bytes, bytes < 0 ? plan->pages * BLCKSZ : 0) /
					  format_table[plan->table.spec.format].bytes_per_row;
	rel->tuples = clamp_row_est(rel->tuples);
	rel->rows = clamp_row_est(
		rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
	rel->fdw_private = plan;
}

/* The backend pays only for the rows that kernels let pass. */
static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	const FilePlan *plan = rel->fdw_private;
	double passed = rel->tuples * clauselist_selectivity(root, plan->pushed, 0, JOIN_INNER, NULL);
	Cost startup = rel->baserestrictcost.startup;
	Cost total = startup + plan->pages * seq_page_cost +
				 passed * (cpu_tuple_cost + rel->baserestrictcost.per_tuple);

	add_path(rel, (Path *) PLAIN_FOREIGN_PATH(root, rel, startup, total));
}

/* The executor checks every condition again, since kernels let pass what they are unsure of. */
static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *target_list,
		  List *clauses, Plan *outer)
{
	const FilePlan *plan = rel->fdw_private;
	List *private =
		list_make4(makeString(plan->table.filename), read_spec_to_nodes(&plan->table.spec),
				   plan->unused, makeInteger(rel->consider_startup));

	return make_foreignscan(target_list, extract_actual_clauses(clauses, false), rel->relid,
							copyObject(extract_actual_clauses(plan->pushed, false)), private, NIL,
							NIL, outer);
}

static bool
is_parallel_safe(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table)
{
	return type_converts_in_workers(get_rel_type_id(table->relid));
}

void
file_planning_install(FdwRoutine *routines)
{
	routines->GetForeignRelSize = estimate_size;
	routines->GetForeignPaths = add_paths;
	routines->GetForeignPlan = make_plan;
	routines->IsForeignScanParallelSafe = is_parallel_safe;
}
