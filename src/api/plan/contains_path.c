/*
 * Offers GpuContains in place of a sequential scan that has gpu_contains() among its conditions, or
 * one of whose columns the query passes to gpu_matches().
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "api/plan/plan.h"
#include "base/compat.h"
#include "text/matcher.h"

/* In operators: filling the first batch, and what a row then saves of the function's COST 20. */
#define STARTUP_OPERATORS 20000
#define SAVED_OPERATORS 16

extern Datum gpu_contains(PG_FUNCTION_ARGS);
extern Datum gpu_matches(PG_FUNCTION_ARGS);

typedef struct MatchesSearch
{
	Index relid;
	FuncExpr *call;
} MatchesSearch;

FuncExpr *
contains_call_in(Expr *condition)
{
	return (FuncExpr *) (is_notclause(condition) ? get_notclausearg(condition) : condition);
}

static bool
can_be_batched(Expr *condition)
{
	FuncExpr *call = contains_call_in(condition);

	return is_call_of((Node *) call, "gpu_contains", gpu_contains) &&
		   is_same_for_all_rows(linitial(call->args)) && contain_var_clause(lsecond(call->args)) &&
		   is_same_for_all_rows(lthird(call->args));
}

/* Looks for a call of gpu_matches() whose text is a column as it is stored. */
static bool
find_matches_call(Node *node, MatchesSearch *search)
{
	if (node == NULL || IsA(node, Query))
		return false;

	/* The scan evaluates the keywords, which CASE may be there to prevent. */
	if (IsA(node, CaseExpr))
		return find_matches_call((Node *) ((CaseExpr *) node)->arg, search) ||
			   find_matches_call((Node *) linitial_node(CaseWhen, ((CaseExpr *) node)->args)->expr,
								 search);
	if (!is_call_of(node, "gpu_matches", gpu_matches))
		return expression_tree_walker(node, find_matches_call, search);

	FuncExpr *call = (FuncExpr *) node;
	Var *column = lsecond(call->args);

	while (IsA(column, RelabelType))
		column = (Var *) ((RelabelType *) column)->arg;
	if (!IsA(column, Var) || (Index) column->varno != search->relid || column->varlevelsup != 0 ||
		!is_same_for_all_rows(linitial(call->args)) || !is_same_for_all_rows(lthird(call->args)))
		return false;
	search->call = call;
	return true;
}

/* A join with another table would give the function copies, which it cannot recognise. */
static FuncExpr *
matches_call_for(PlannerInfo *root, const RelOptInfo *rel)
{
	MatchesSearch search = {.relid = rel->relid};

	if (rel->reloptkind != RELOPT_BASEREL)
		return NULL;
	for (int other = -1; (other = bms_next_member(root->all_baserels, other)) >= 0;)
		if ((Index) other != rel->relid && planner_rt_fetch(other, root)->rtekind != RTE_FUNCTION)
			return NULL;
	query_tree_walker(root->parse, find_matches_call, &search, QTW_IGNORE_RC_SUBQUERIES);
	return search.call != NULL &&
				   (!rel->consider_parallel || is_parallel_safe(root, (Node *) search.call))
			   ? search.call
			   : NULL;
}

/* Whether a condition, and all after it, have to wait for the batch. */
static bool
needs_batch(Expr *condition, const RelOptInfo *rel, const FuncExpr *matches)
{
	return matches != NULL
			   ? find_matches_call((Node *) condition, &(MatchesSearch){.relid = rel->relid})
			   : can_be_batched(condition);
}

/*
 * The conditions arrive in the order that row security and barrier views demand. The node keeps
 * it: a row's text is not even computed unless the conditions before the batched one hold.
 */
static Plan *
plan_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list, List *clauses,
		  List *children)
{
	List *conditions = extract_actual_clauses(clauses, false);
	FuncExpr *matches = lsecond(path->custom_private);
	int batched = 0;

	while (batched < list_length(conditions) &&
		   !needs_batch(list_nth(conditions, batched), rel, matches))
		batched++;
	if (matches != NULL)
		conditions = list_insert_nth(conditions, batched, copyObject(matches));

	CustomScan *plan = scan_for_path(path, target_list, list_copy_tail(conditions, batched + 1),
									 &contains_scan_methods);

	plan->scan.scanrelid = rel->relid;
	plan->custom_exprs = list_truncate(conditions, batched + 1);
	plan->custom_private = linitial(path->custom_private);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "GpuContains",
											   .PlanCustomPath = plan_scan};

static bool
has_condition_to_batch(const RelOptInfo *rel)
{
	bool found = false;
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
		found |= can_be_batched(lfirst_node(RestrictInfo, cell)->clause);
	return found;
}

static bool
can_read_ahead(const RelOptInfo *rel, const RangeTblEntry *table)
{
	ListCell *cell;

	foreach (cell, rel->baserestrictinfo)
	{
		Node *condition = (Node *) lfirst_node(RestrictInfo, cell)->clause;

		if (IsA(condition, CurrentOfExpr) || contain_volatile_functions(condition))
			return false;
	}

	Relation relation = table_open(table->relid, NoLock);
	bool is_heap = relation->rd_tableam == GetHeapamTableAmRoutine();

	table_close(relation, NoLock);
	return is_heap;
}

/* NULL unless one of the paths is a sequential scan. */
static Path *
batched_path(const RelOptInfo *rel, List *paths, FuncExpr *matches)
{
	ListCell *cell;

	foreach (cell, paths)
	{
		const Path *plain = lfirst(cell);

		if (plain->pathtype != T_SeqScan || plain->param_info != NULL)
			continue;

		CustomPath *path = path_in_place_of(plain, &path_methods);
		double rows = Max(rel->tuples, 0) * plain->rows / Max(rel->rows, 1);
		Cost saved = Min(rows * SAVED_OPERATORS * cpu_operator_cost,
						 plain->total_cost - plain->startup_cost);

		path->path.startup_cost += STARTUP_OPERATORS * cpu_operator_cost;
		path->path.total_cost += STARTUP_OPERATORS * cpu_operator_cost - saved;
		path->custom_private = list_make2(list_make1_int((int) Min(rows, PG_INT32_MAX)), matches);
		return &path->path;
	}
	return NULL;
}

void
contains_add_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table)
{
	bool has_condition = has_condition_to_batch(rel);
	FuncExpr *matches = has_condition ? NULL : matches_call_for(root, rel);

	if (table->inh || (!has_condition && matches == NULL) || !can_read_ahead(rel, table))
		return;

	Path *whole = batched_path(rel, rel->pathlist, matches);
	Path *partial = batched_path(rel, rel->partial_pathlist, matches);

	if (whole != NULL)
		add_path(rel, whole);
	if (partial != NULL)
		add_partial_path(rel, partial);
}

/* PL/pgSQL evaluates a query with no FROM itself, and keeps its state while variables change. */
static bool
goes_to_executor(const PlannerInfo *root)
{
	ListCell *cell;

	if (root == NULL || root->parse == NULL)
		return false;
	foreach (cell, root->parse->rtable)
		if (lfirst_node(RangeTblEntry, cell)->rtekind != RTE_RESULT)
			return true;
	return false;
}

static bool
is_computed_once(Node *argument)
{
	if (IsA(argument, Param))
		return ((Param *) argument)->paramkind == PARAM_EXTERN;
	if (!IsA(argument, SubLink))
		return false;

	/* This changes exactly the references to anything outside the subquery. */
	Node *moved = copyObject(argument);

	IncrementVarSublevelsUp(moved, 1, 0);
	return equal(moved, argument);
}

/*
 * Marks keywords that cannot change while the query runs. Without the mark, a function has to
 * compare them with its compiled set for every row.
 */
PG_FUNCTION_INFO_V1(gpuxml_keywords_support);
Datum
gpuxml_keywords_support(PG_FUNCTION_ARGS)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSimplify) || !goes_to_executor(request->root) ||
		request->fcall->args == NIL)
		PG_RETURN_POINTER(NULL);

	Node *keywords = linitial(request->fcall->args);

	if (exprType(keywords) != TEXTARRAYOID || !is_computed_once(keywords))
		PG_RETURN_POINTER(NULL);

	FuncExpr *call = copyObject(request->fcall);

	linitial(call->args) =
		makeRelabelType(linitial(call->args), TEXTARRAYOID, FIXED_KEYWORDS_TYPMOD,
						exprCollation(keywords), COERCE_IMPLICIT_CAST);
	PG_RETURN_POINTER(call);
}
