/* What scan.cl shares with the backend and with kernels that use its results. */
#ifndef KERNELS_LIB_SCAN_TYPES_H
#define KERNELS_LIB_SCAN_TYPES_H

#include "kernels/lib/types.h"

typedef enum ScanOperator
{
	SCAN_SUM,    /* saturating at NONE */
	SCAN_MAX,    /* unsigned */
	SCAN_COMPOSE /* of transitions */
} ScanOperator;

/* A transition of a machine of up to eight states: nibble s holds where state s leads. */
#define TRANSITION_IDENTITY 0x76543210u
#define TRANSITION_APPLY(transition, state) (((transition) >> (4 * (state))) & 7)

#endif
