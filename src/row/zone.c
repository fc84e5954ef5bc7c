/* The session's time zone as a table of offsets, for the kernels. */
#include "postgres.h"

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "row/zone.h"

/* Kernels know the time zone from 1850 to 2100, in which no zone changes this often. */
#define MAX_ZONE_SPANS 1024
#define ZONE_FIRST_TIME INT64CONST(-3786825600)
#define ZONE_LAST_TIME INT64CONST(4102444800)
#define UNIX_TIME_OF_2000 ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* PostgreSQL looks at one change of offset at a time, and expects them to be two days apart. */
#define ZONE_MARGIN ((pg_time_t) 3 * SECS_PER_DAY)

typedef struct ZoneTable
{
	const pg_tz *of;
	uint32 count;
	ZoneSpan spans[MAX_ZONE_SPANS];
} ZoneTable;

/* It replaces those that begin no earlier. */
static void
add_span(ZoneTable *table, pg_time_t from, int64 offset)
{
	while (table->count > 0 && table->spans[table->count - 1].from >= from - UNIX_TIME_OF_2000)
		table->count--;
	Assert(table->count < MAX_ZONE_SPANS);
	table->spans[table->count++] = (ZoneSpan){from - UNIX_TIME_OF_2000, offset};
}

/*
 * A local time that is skipped takes the earlier offset and one that is repeated takes the later,
 * so either way an offset applies from the first time that clocks show under it.
 *
 * Changes that lie close together are left to the input function, with a margin around them. So are
 * those at the very same moment, as in a zone with daylight time all year. Only one of them is
 * reported, and the others show in that the next change starts from another offset.
 */
static void
list_zone_spans(ZoneTable *table, const pg_tz *zone)
{
	pg_time_t time = ZONE_FIRST_TIME;
	int64 expected = ZONE_UNKNOWN; /* the offset from `time` on, if the table gives it */
	long before;

	table->count = 0;
	if (pg_get_timezone_offset(zone, &before))
	{
		add_span(table, time, before);
		return;
	}
	while (time < ZONE_LAST_TIME && table->count < MAX_ZONE_SPANS - 4)
	{
		long after;
		int is_dst;
		pg_time_t change;
		int found = pg_next_dst_boundary(&time, &before, &is_dst, &change, &after, &is_dst, zone);
		bool is_close = found > 0 && change - time <= 2 * ZONE_MARGIN;

		if (found < 0 || (found > 0 && change <= time))
			break;
		if (expected != ZONE_UNKNOWN ? before != expected || is_close : table->count == 0)
			add_span(table, time - ZONE_MARGIN, ZONE_UNKNOWN);
		if (before != expected && !is_close)
			add_span(table, time + ZONE_MARGIN, before);
		if (found == 0)
			return;
		if (!is_close)
			add_span(table, change + after, after);
		expected = is_close ? ZONE_UNKNOWN : after;
		time = change;
	}
	add_span(table, time - ZONE_MARGIN, ZONE_UNKNOWN);
}

const ZoneSpan *
session_zone_spans(uint32 *count)
{
	static ZoneTable table;

	if (table.of != session_timezone)
	{
		table.of = NULL;
		list_zone_spans(&table, session_timezone);
		table.of = session_timezone;
	}
	*count = table.count;
	return table.spans;
}
