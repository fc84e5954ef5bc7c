/*
 * Conditions that kernels evaluate on formed tuples; see kernels/filter/condition.h.
 *
 * These are tests of a column against another or against something that is the same for every row,
 * joined by AND, OR and NOT. Only tests that give exactly PostgreSQL's answer are taken, and none
 * can raise an error.
 */
#ifndef GPUXML_ROW_CONDITION_H
#define GPUXML_ROW_CONDITION_H

#include "nodes/execnodes.h"

#include "row/ordering.h"

/* Whether kernels can evaluate it. Its Vars stand for the attributes of `desc`, by varattno. */
extern bool condition_is_simple(Expr *condition, TupleDesc desc);

/*
 * The program for all of one or more simple conditions. Parameters and stable functions are
 * evaluated now, in `context`.
 */
extern StringInfo condition_compile(List *conditions, TupleDesc desc, ExprContext *context);

#endif
