/* How PostgreSQL 14 to 18 differ in constraints, sequences and index scans. */
#ifndef GPUXML_STORE_COMPAT_H
#define GPUXML_STORE_COMPAT_H

#include "base/compat.h"

#if PG_VERSION_NUM >= 180000
#define CHECK_IS_ENFORCED(check) ((check)->ccenforced)
#define ATTRIBUTE_IS_VIRTUAL(attribute) ((attribute)->attgenerated == ATTRIBUTE_GENERATED_VIRTUAL)
#define EXPAND_VIRTUAL_COLUMNS(node, rel) expand_generated_columns_in_expr(node, rel, 1)
#define CONSTRAINT_HAS_PERIOD(constraint) ((constraint)->conperiod)
#define BEGIN_INDEX_SCAN(table, index, snapshot, keys)                                             \
	index_beginscan(table, index, snapshot, NULL, keys, 0)
#else
#define CHECK_IS_ENFORCED(check) true
#define ATTRIBUTE_IS_VIRTUAL(attribute) false
#define EXPAND_VIRTUAL_COLUMNS(node, rel) (node)
#define CONSTRAINT_HAS_PERIOD(constraint) false
#define BEGIN_INDEX_SCAN(table, index, snapshot, keys)                                             \
	index_beginscan(table, index, snapshot, keys, 0)
#endif

#if PG_VERSION_NUM >= 160000
#define RELATION_FILE(rel) ((rel)->rd_locator)
#else
#define RELATION_FILE(rel) ((rel)->rd_node)
#endif

#if PG_VERSION_NUM >= 150000
#define READ_FOREIGN_KEY(tuple, count, referencing, referenced, operators)                         \
	DeconstructFkConstraintRow(tuple, count, referencing, referenced, operators, NULL, NULL, NULL, \
							   NULL)
#else
#define READ_FOREIGN_KEY(tuple, count, referencing, referenced, operators)                         \
	DeconstructFkConstraintRow(tuple, count, referencing, referenced, operators, NULL, NULL)
#endif

#endif
