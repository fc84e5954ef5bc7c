/* Recognises calls of this library's functions in an expression. */
#include "postgres.h"

#include "nodes/pathnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/calls.h"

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

bool
is_same_for_all_rows(Node *node)
{
	return !contain_var_clause(node) && !contain_subplans(node) &&
		   !contain_volatile_functions(node);
}
