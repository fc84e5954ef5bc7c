/* A shape as the tuple kernels see it. */
#ifndef GPUXML_ROW_LAYOUT_H
#define GPUXML_ROW_LAYOUT_H

#include "pgtime.h"

#include "row/types.h"

/* Buffers that no column needs are NULL. */
typedef struct Layout
{
	RowFormat format;
	DeviceBuffer *fields; /* Field[attributes] */
	DeviceBuffer *rooms;  /* Room[columns] */
	DeviceBuffer *constants;
	DeviceBuffer *zone;   /* ZoneSpan[zone_spans] */
	const pg_tz *zone_of; /* the time zone that `zone` describes */

	DeviceBuffer *rare;      /* RareColumn[all_rare_columns] */
	DeviceBuffer *labels;    /* EnumLabel[] */
	uint32 all_rare_columns; /* with those of dates */
	bool has_wide_rare;      /* some rare values do not fit a word */

	DeviceBuffer *styles;       /* u8[style_runs][columns] */
	DeviceBuffer *style_starts; /* u32[style_runs]: offsets in the window, from 0 */
} Layout;

/* With `compress`, values are compressed as the shape's table, which is locked, would have it. */
extern Layout *layout_create(Run *run, const Shape *shape, const ColumnType *types,
							 const ValueOptions *options, bool compress);

/* Catches up with TimeZone, DateStyle and IntervalStyle. */
extern void layout_follow_settings(Layout *layout);

/* Sets the styles of the window's stretches. With no runs, each column has the one it was given. */
extern void layout_set_styles(Layout *layout, const uint8 *styles, const uint32 *starts,
							  uint32 runs);

/* Has kernels convert dates that are not ISO from now on. False if they did so already. */
extern bool layout_use_other_dates(Layout *layout);

#endif
