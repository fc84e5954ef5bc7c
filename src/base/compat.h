/* Every difference between the supported PostgreSQL majors, 14 to 18. */
#ifndef GPUXML_BASE_COMPAT_H
#define GPUXML_BASE_COMPAT_H

#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif

#if PG_VERSION_NUM < 150000
#define CUSTOMPATH_SUPPORT_PROJECTION 0 /* every custom scan has to */
#define MarkGUCPrefixReserved(prefix) EmitWarningsOnPlaceholders(prefix)
#define FirstUnpinnedObjectId FirstBootstrapObjectId
#endif

#if PG_VERSION_NUM < 150001
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/tuplestore.h"

/* For a function with OUT parameters; `flags` must be 0. */
static inline void
InitMaterializedSRF(FunctionCallInfo fcinfo, bits32 flags)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (result == NULL || !IsA(result, ReturnSetInfo) || !(result->allowedModes & SFRM_Materialize))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("set-valued function called in context that cannot accept a set"));

	MemoryContext caller = MemoryContextSwitchTo(result->econtext->ecxt_per_query_memory);

	get_call_result_type(fcinfo, NULL, &result->setDesc);
	result->returnMode = SFRM_Materialize;
	result->setResult =
		tuplestore_begin_heap(result->allowedModes & SFRM_Materialize_Random, false, work_mem);
	MemoryContextSwitchTo(caller);
}
#endif

#if PG_VERSION_NUM >= 170000
#define CAN_BEGIN_SUBTRANSACTION() true
#else
#define CAN_BEGIN_SUBTRANSACTION() (!IsInParallelMode())
#endif

#if PG_VERSION_NUM >= 180000
#define COLLATES_AS_C(collation) (pg_newlocale_from_collation(collation)->collate_is_c)
#else
#define COLLATES_AS_C(collation) lc_collate_is_c(collation)
#endif

/* For the foreign-data wrapper. */
#if PG_VERSION_NUM >= 180000
#define PLAIN_FOREIGN_PATH(root, rel, startup, total)                                              \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, 0, startup, total, NIL,                  \
							(rel)->lateral_relids, NULL, NIL, NIL)
#elif PG_VERSION_NUM >= 170000
#define PLAIN_FOREIGN_PATH(root, rel, startup, total)                                              \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, startup, total, NIL,                     \
							(rel)->lateral_relids, NULL, NIL, NIL)
#else
#define PLAIN_FOREIGN_PATH(root, rel, startup, total)                                              \
	create_foreignscan_path(root, rel, NULL, (rel)->rows, startup, total, NIL,                     \
							(rel)->lateral_relids, NULL, NIL)
#endif

#if PG_VERSION_NUM >= 150000
#define RESERVOIR_FRACTION(reservoir) sampler_random_fract(&(reservoir)->randstate)
#else
#define RESERVOIR_FRACTION(reservoir) sampler_random_fract((reservoir)->randstate)
#endif

#include "fmgr.h"
#if PG_VERSION_NUM >= 160000
#include "nodes/miscnodes.h"
#endif

/* Calls an input function. Returns its error if it can report that softly, and else raises it. */
static inline ErrorData *
input_function_call_softly(FmgrInfo *input, char *text, Oid parameter, int32 typmod, Datum *value)
{
#if PG_VERSION_NUM >= 160000
	ErrorSaveContext saved = {.type = T_ErrorSaveContext, .details_wanted = true};

	InputFunctionCallSafe(input, text, parameter, typmod, (Node *) &saved, value);
	return saved.error_data;
#else
	*value = InputFunctionCall(input, text, parameter, typmod);
	return NULL;
#endif
}

/* Inserting rows as COPY does. */
#if PG_VERSION_NUM >= 160000
#define FORGET_BULK_EXTENSIONS(state) ((state)->already_extended_by = 0)
#define ITEM_PERMISSIONS(item) ((item)->p_perminfo)
#define CHECK_PERMISSIONS(pstate)                                                                  \
	ExecCheckPermissions((pstate)->p_rtable, (pstate)->p_rteperminfos, true)
#define ROOT_TO_CHILD_MAP(info, estate) ExecGetRootToChildMap(info, estate)
#define INSERT_INDEX_TUPLES(info, slot, estate)                                                    \
	ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL, false)
#define HAVE_BULK_EXTENSION
#else
#define ITEM_PERMISSIONS(item) ((item)->p_rte)
#define CHECK_PERMISSIONS(pstate) ExecCheckRTPerms((pstate)->p_rtable, true)
#define ROOT_TO_CHILD_MAP(info, estate) ((info)->ri_RootToPartitionMap)
#define INSERT_INDEX_TUPLES(info, slot, estate)                                                    \
	ExecInsertIndexTuples(info, slot, estate, false, false, NULL, NIL)
#define FORGET_BULK_EXTENSIONS(state) ((void) 0)
#endif

#if PG_VERSION_NUM >= 180000
#define INIT_RANGE_TABLE(estate, pstate)                                                           \
	ExecInitRangeTable(estate, (pstate)->p_rtable, (pstate)->p_rteperminfos,                       \
					   bms_add_range(NULL, 1, list_length((pstate)->p_rtable)))
#define CHECK_VALID_FOR_INSERT(info) CheckValidResultRel(info, CMD_INSERT, ONCONFLICT_NONE, NIL)
#elif PG_VERSION_NUM >= 160000
#define INIT_RANGE_TABLE(estate, pstate)                                                           \
	ExecInitRangeTable(estate, (pstate)->p_rtable, (pstate)->p_rteperminfos)
#else
#define INIT_RANGE_TABLE(estate, pstate) ExecInitRangeTable(estate, (pstate)->p_rtable)
#endif

#if PG_VERSION_NUM < 170000
#define CHECK_VALID_FOR_INSERT(info) CheckValidResultRel(info, CMD_INSERT)
#elif PG_VERSION_NUM < 180000
#define CHECK_VALID_FOR_INSERT(info) CheckValidResultRel(info, CMD_INSERT, NIL)
#endif

#if PG_VERSION_NUM >= 180000
#define CHECK_CONSTRAINT_STATES(info) ((info)->ri_CheckConstraintExprs)
#else
#define CHECK_CONSTRAINT_STATES(info) ((info)->ri_ConstraintExprs)
#endif

#if PG_VERSION_NUM >= 170000
#define RIGHTMOST_BTREE_LEAF(index) _bt_get_endpoint(index, 0, true)
#else
#define RIGHTMOST_BTREE_LEAF(index) _bt_get_endpoint(index, 0, true, NULL)
#endif

#if PG_VERSION_NUM >= 170000
#define IS_MERGE_ACTION(node) IsA(node, MergeSupportFunc)
#else
#define IS_MERGE_ACTION(node) false
#endif

#endif
