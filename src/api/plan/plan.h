/*
 * Plan nodes that make up for how PostgreSQL calls functions: GpuContains gathers a table's rows
 * into batches for gpu_contains(), GpuRows streams the _rows functions, and GpuPairs streams
 * gpu_align() and gpu_similar().
 *
 * Those functions have planner support functions, which PostgreSQL calls while it simplifies a
 * query. That loads this library before any path is made, so it needs no preloading.
 */
#ifndef GPUXML_API_PLAN_PLAN_H
#define GPUXML_API_PLAN_PLAN_H

#include "commands/explain.h"
#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

#include "base/calls.h"
#include "device/device.h"

/* Defines the settings and installs the planner's hook. */
extern void plan_install(void);

/* A path that gives the rows of `plain`, at the same cost for now. */
extern CustomPath *path_in_place_of(const Path *plain, const CustomPathMethods *methods);

/* The plan for such a path. It evaluates `quals` and projects; the rest is left to fill in. */
extern CustomScan *scan_for_path(const CustomPath *path, List *target_list, List *quals,
								 const CustomScanMethods *methods);

/* A zeroed node of `size` bytes that begins with a CustomScanState. */
extern Node *state_for_scan(size_t size, const CustomExecMethods *methods);

extern bool uses_whole_row(const RelOptInfo *rel);

/* Whether an expression may read one of these executor parameters. */
extern bool depends_on(Node *expression, Bitmapset *parameters);

/* What a node has done so far, for EXPLAIN ANALYZE. */
typedef struct Usage
{
	const char *device; /* the latest, or NULL */
	int64 batches;
	int64 rows_dropped; /* by a reader's filter */
} Usage;

/* reader_next(), and the counting of it. */
struct Reader;
extern const struct TupleBatch *next_batch_with_usage(struct Reader *reader, Usage *usage);

extern void explain_expression(const char *label, Node *expression, CustomScanState *node,
							   List *ancestors, ExplainState *explain);
extern void explain_device_filter(List *conditions, PlanState *node, ExplainState *explain);
extern void explain_usage(Usage usage, ExplainState *explain);

/*
 * GpuContains. custom_exprs has the conditions that come first and then the batched one;
 * custom_private has the rows that one process expects to read.
 */
extern const CustomScanMethods contains_scan_methods;
extern void contains_add_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table);

/* The call in a condition "gpu_contains(...)" or "NOT gpu_contains(...)". */
extern FuncExpr *contains_call_in(Expr *condition);

/*
 * GpuRows. custom_exprs has the call. custom_scan_tlist has the function's columns, and then
 * perhaps its ordinality or its whole row. custom_private is a list of RowsPrivate integers.
 */
typedef enum RowsPrivate
{
	ROWS_PRIVATE_FORMAT,
	ROWS_PRIVATE_COLUMNS,
	ROWS_PRIVATE_HAS_WHOLE_ROW,
	ROWS_PRIVATE_IS_LATERAL,
	ROWS_PRIVATE_MAY_STOP_EARLY
} RowsPrivate;

extern const CustomScanMethods rows_scan_methods;
extern void rows_replace_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table);

/* The _rows functions are parallel safe, but the types of their columns may not be. */
extern void rows_check_parallel_safety(RelOptInfo *rel, const RangeTblEntry *table);
extern bool type_converts_in_workers(Oid type);

/* The FormatKind of the function that `node` calls, or -1. */
extern int rows_format_of(const Node *node);

/* GpuPairs. Its custom_exprs is the call, and its custom_scan_tlist the function's columns. */
extern const CustomScanMethods pairs_scan_methods;
extern void pairs_replace_paths(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *table);

#endif
