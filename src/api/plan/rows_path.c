/* Puts GpuRows in place of the scan of a _rows function, and estimates such a function's rows. */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "api/plan/estimate.h"
#include "api/plan/plan.h"
#include "api/rows_call.h"
#include "base/compat.h"

extern Datum gpu_xml_rows(PG_FUNCTION_ARGS);
extern Datum gpu_tsv_rows(PG_FUNCTION_ARGS);
extern Datum gpu_csv_rows(PG_FUNCTION_ARGS);

int
rows_format_of(const Node *node)
{
	return is_call_of(node, "gpu_xml_rows", gpu_xml_rows)   ? FORMAT_XML
		   : is_call_of(node, "gpu_tsv_rows", gpu_tsv_rows) ? FORMAT_TSV
		   : is_call_of(node, "gpu_csv_rows", gpu_csv_rows) ? FORMAT_CSV
															: -1;
}

bool
uses_whole_row(const RelOptInfo *rel)
{
	Bitmapset *used = NULL;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &used);
	pull_varattnos((Node *) extract_actual_clauses(rel->baserestrictinfo, false), rel->relid,
				   &used);
	return bms_is_member(InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, used);
}

static List *
append_column(List *columns, Var *value, char *name)
{
	return lappend(columns, makeTargetEntry((Expr *) value, list_length(columns) + 1, name, false));
}

static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list, List *clauses,
		  List *children)
{
	RangeTblEntry *table = root->simple_rte_array[rel->relid];
	const RangeTblFunction *function = linitial(table->functions);
	CustomScan *plan = scan_for_path(path, target_list, extract_actual_clauses(clauses, false),
									 &rows_scan_methods);
	List *columns = NIL;

	for (int i = 0; i < function->funccolcount; i++)
		columns = append_column(columns,
								makeVar(rel->relid, i + 1, list_nth_oid(function->funccoltypes, i),
										list_nth_int(function->funccoltypmods, i),
										list_nth_oid(function->funccolcollations, i), 0),
								strVal(list_nth(function->funccolnames, i)));
	if (table->funcordinality)
		columns = append_column(
			columns, makeVar(rel->relid, function->funccolcount + 1, INT8OID, -1, InvalidOid, 0),
			NULL);
	else if (list_nth_int(path->custom_private, ROWS_PRIVATE_HAS_WHOLE_ROW))
		columns = append_column(columns, makeWholeRowVar(table, rel->relid, 0, false), NULL);
	plan->custom_scan_tlist = columns;
	plan->custom_exprs = list_make1(function->funcexpr);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "GpuRows",
											   .PlanCustomPath = plan_scan};

/*
 * A row mark means that EvalPlanQual may ask for a row again, which only a function scan can give.
 * Nor does the node form a whole row that differs from the column definition list.
 */
static bool
can_stream(PlannerInfo *root, const RelOptInfo *rel, const RangeTblEntry *table)
{
	bool is_reshaped =
		table->funcordinality || (table->alias != NULL && table->alias->colnames != NIL);

	return get_plan_rowmark(root->rowMarks, rel->relid) == NULL &&
		   !(is_reshaped && uses_whole_row(rel));
}

void
rows_replace_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table)
{
	const RangeTblFunction *function = linitial(table->functions);
	int format = list_length(table->functions) == 1 ? rows_format_of(function->funcexpr) : -1;
	ListCell *cell;

	if (format < 0 || function->funccolnames == NIL || !can_stream(root, rel, table))
		return;
	foreach (cell, rel->pathlist)
	{
		const Path *plain = lfirst(cell);

		if (plain->pathtype != T_FunctionScan)
			continue;

		CustomPath *path = path_in_place_of(plain, &path_methods);

		path->custom_private = list_make5_int(format, function->funccolcount, uses_whole_row(rel),
											  plain->param_info != NULL, rel->consider_startup);
		lfirst(cell) = path;
	}
}

/*
 * Whether text may become a value of this type in a parallel worker. PostgreSQL keeps every domain
 * out of workers, because its checks can change without the plan being made again.
 */
bool
type_converts_in_workers(Oid type)
{
	char kind = get_typtype(type);
	Oid element = get_element_type(type);
	Oid input, parameter;

	check_stack_depth();
	getTypeInputInfo(type, &input, &parameter);
	if (kind == TYPTYPE_DOMAIN || func_parallel(input) != PROPARALLEL_SAFE)
		return false;
	if (OidIsValid(element))
		return type_converts_in_workers(element);
	if (kind == TYPTYPE_RANGE)
		return type_converts_in_workers(get_range_subtype(type));
	if (kind == TYPTYPE_MULTIRANGE)
		return type_converts_in_workers(get_multirange_range(type));
	if (kind != TYPTYPE_COMPOSITE)
		return true;

	TupleDesc desc = lookup_rowtype_tupdesc_copy(type, -1);

	for (int i = 0; i < desc->natts; i++)
		if (!TupleDescAttr(desc, i)->attisdropped &&
			!type_converts_in_workers(TupleDescAttr(desc, i)->atttypid))
			return false;
	return true;
}

static bool
can_run_in_workers(const RangeTblFunction *function)
{
	ListCell *cell;

	if (rows_format_of(function->funcexpr) < 0)
		return true;
	foreach (cell, function->funccoltypes)
		if (!type_converts_in_workers(lfirst_oid(cell)))
			return false;
	return true;
}

void
rows_check_parallel_safety(RelOptInfo *rel, const RangeTblEntry *table)
{
	ListCell *cell;

	foreach (cell, table->functions)
		rel->consider_parallel = rel->consider_parallel && can_run_in_workers(lfirst(cell));
	foreach (cell, rel->pathlist)
		((Path *) lfirst(cell))->parallel_safe &= rel->consider_parallel;
}

PG_FUNCTION_INFO_V1(gpuxml_rows_support);
Datum
gpuxml_rows_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || request->root == NULL || request->node == NULL)
		PG_RETURN_POINTER(NULL);

	int format = rows_format_of(request->node);

	if (format < 0)
		PG_RETURN_POINTER(NULL);

	Node *source = linitial(((FuncExpr *) request->node)->args);
	double bytes = estimate_source(estimate_expression_value(request->root, source));

	if (bytes < 0)
		PG_RETURN_POINTER(NULL);
	request->rows = clamp_row_est(bytes / format_table[format].bytes_per_row);
	PG_RETURN_POINTER(request);
}
