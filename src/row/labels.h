/* An enum's labels, for the kernels. */
#ifndef GPUXML_ROW_LABELS_H
#define GPUXML_ROW_LABELS_H

#include "lib/stringinfo.h"

/* Appends an EnumLabel for each that kernels may use, in their order. Returns how many. */
extern uint32 append_enum_labels(StringInfo list, Oid type);

#endif
