/* Ordering entries by their operator classes, in the backend. */
#ifndef GPUXML_STORE_INDEX_OPERATORS_H
#define GPUXML_STORE_INDEX_OPERATORS_H

#include "store/index/order.h"

/*
 * Returns the numbers of the entries at `offsets`, in the order of entry_precedes(). The nearer
 * they already are to that order, the fewer comparisons it makes.
 */
extern uint32 *order_by_operators(const KeyOrder *order, const char *entries, const uint32 *offsets,
								  uint32 count);

#endif
