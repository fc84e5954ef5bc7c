/* Recognises calls of this library's functions in an expression. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "nodes/pathnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/calls.h"
#include "base/compat.h"

/* The name comes first, because looking an address up loads the function's library. */
bool
is_call_of(const Node *node, const char *name, PGFunction address)
{
	if (!IsA(node, FuncExpr))
		return false;

	Oid function = ((const FuncExpr *) node)->funcid;
	const char *found = get_func_name(function);
	FmgrInfo info;

	if (found == NULL || strcmp(found, name) != 0)
		return false;
	fmgr_info(function, &info);
	return info.fn_addr == address;
}

/* Whether an expression has a part that only a node above the scan can evaluate. */
static bool
needs_upper_node(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	return IsA(node, Aggref) || IsA(node, GroupingFunc) || IsA(node, WindowFunc) ||
		   IS_MERGE_ACTION(node) || expression_tree_walker(node, needs_upper_node, NULL);
}

bool
is_same_for_all_rows(Node *node)
{
	return !contain_var_clause(node) && !contain_subplans(node) &&
		   !contain_volatile_functions(node) && !expression_returns_set(node) &&
		   !needs_upper_node(node, NULL);
}
