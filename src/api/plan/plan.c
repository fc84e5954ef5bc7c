/* The planner's hook, and what the two nodes share. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/paths.h"
#include "utils/guc.h"
#include "utils/ruleutils.h"

#include "api/plan/plan.h"
#include "base/compat.h"
#include "read/reader.h"

static bool enable_batching = true;
static bool enable_streaming = true;
static set_rel_pathlist_hook_type previous_hook;

/* Other extensions come afterwards, since some discard a table's paths as unfit for it. */
static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *table)
{
	if (table->rtekind == RTE_RELATION && enable_batching)
		contains_add_paths(root, rel, table);
	if (table->rtekind == RTE_FUNCTION)
		rows_check_parallel_safety(rel, table);
	if (table->rtekind == RTE_FUNCTION && enable_streaming)
	{
		rows_replace_paths(root, rel, table);
		pairs_replace_paths(root, rel, table);
	}
	if (previous_hook != NULL)
		previous_hook(root, rel, index, table);
}

void
plan_install(void)
{
	DefineCustomBoolVariable("gpuxml.enable_batching",
							 "Lets the planner gather rows into batches for gpu_contains.", NULL,
							 &enable_batching, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	DefineCustomBoolVariable("gpuxml.enable_streaming",
							 "Lets the planner stream the rows of functions in FROM.", NULL,
							 &enable_streaming, true, PGC_USERSET, GUC_EXPLAIN, NULL, NULL, NULL);
	RegisterCustomScanMethods(&contains_scan_methods);
	RegisterCustomScanMethods(&rows_scan_methods);
	RegisterCustomScanMethods(&pairs_scan_methods);
	previous_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_paths;
}

CustomPath *
path_in_place_of(const Path *plain, const CustomPathMethods *methods)
{
	CustomPath *path = makeNode(CustomPath);

	path->path = *plain;
	NodeSetTag(path, T_CustomPath);
	path->path.pathtype = T_CustomScan;
	path->flags = CUSTOMPATH_SUPPORT_BACKWARD_SCAN | CUSTOMPATH_SUPPORT_PROJECTION;
	path->methods = methods;
	return path;
}

CustomScan *
scan_for_path(const CustomPath *path, List *target_list, List *quals,
			  const CustomScanMethods *methods)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->scan.plan.targetlist = target_list;
	plan->scan.plan.qual = quals;
	plan->flags = path->flags;
	plan->custom_private = path->custom_private;
	plan->methods = methods;
	return plan;
}

Node *
state_for_scan(size_t size, const CustomExecMethods *methods)
{
	CustomScanState *node = palloc0(size);

	NodeSetTag(node, T_CustomScanState);
	node->methods = methods;
	return (Node *) node;
}

const TupleBatch *
next_batch_with_usage(Reader *reader, Usage *usage)
{
	int64 dropped = reader_dropped(reader);
	const TupleBatch *batch = reader_next(reader);

	usage->device = run_device_name(reader_run(reader));
	usage->batches += batch != NULL;
	usage->rows_dropped += reader_dropped(reader) - dropped;
	return batch;
}

static Node *
number_parameters(Node *node, void *unused)
{
	if (node == NULL || !IsA(node, Param))
		return expression_tree_mutator(node, number_parameters, NULL);

	Param *parameter = copyObject((Param *) node);

	parameter->paramkind = PARAM_EXTERN;
	return (Node *) parameter;
}

/* A wrapper is not shown its node's ancestors, which name the parameters, so they go by number. */
void
explain_device_filter(List *conditions, PlanState *node, ExplainState *explain)
{
	if (conditions == NIL)
		return;

	List *context = set_deparse_context_plan(explain->deparse_cxt, node->plan, NIL);
	Node *filter = number_parameters((Node *) make_ands_explicit(conditions), NULL);

	ExplainPropertyText("Device Filter",
						deparse_expression(filter, context, explain->verbose, false), explain);
}

void
explain_expression(const char *label, Node *expression, CustomScanState *node, List *ancestors,
				   ExplainState *explain)
{
	List *context = set_deparse_context_plan(explain->deparse_cxt, node->ss.ps.plan, ancestors);

	ExplainPropertyText(label, deparse_expression(expression, context, explain->verbose, false),
						explain);
}

void
explain_usage(Usage usage, ExplainState *explain)
{
	if (!explain->analyze || usage.device == NULL)
		return;
	ExplainPropertyText("Device", usage.device, explain);
	ExplainPropertyInteger("Batches", NULL, usage.batches, explain);
	if (usage.rows_dropped > 0)
		ExplainPropertyInteger("Rows Removed by Device Filter", NULL, usage.rows_dropped, explain);
}
