/* A shape as the tuple kernels see it. */
#ifndef GPUXML_ROW_LAYOUT_H
#define GPUXML_ROW_LAYOUT_H

#include "pgtime.h"

#include "row/style.h"
#include "kernels/tuple/tuple_types.h"

typedef struct Layout
{
	RowFormat format;
	DeviceBuffer *fields;    /* Field[attributes] */
	DeviceBuffer *rooms;     /* Room[columns] */
	DeviceBuffer *constants; /* NULL if there are none */
	DeviceBuffer *zone;      /* ZoneSpan[zone_spans]; NULL unless a column needs it */
	const pg_tz *zone_of;    /* the time zone that `zone` describes */
} Layout;

/* With `compress`, values are compressed as the shape's table, which is locked, would have it. */
extern Layout *layout_create(Run *run, const Shape *shape, const ValueOptions *style,
							 bool compress);

/* Catches up with the TimeZone setting. */
extern void layout_follow_zone(Layout *layout);

#endif
