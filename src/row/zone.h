/* The session's time zone as a table of offsets, for the kernels. */
#ifndef GPUXML_ROW_ZONE_H
#define GPUXML_ROW_ZONE_H

#include "kernels/tuple/tuple_types.h"

/* The spans stay valid until the next call under another time zone. */
extern const ZoneSpan *session_zone_spans(uint32 *count);

#endif
