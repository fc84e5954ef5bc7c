/*
 * The option `formats`. The result goes back to text, so that the column's input function applies
 * its typmod and its domain as it does to any other value.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/json.h"

#include "row/pattern.h"

static Datum
call_with_pattern(PGFunction function, const char *text, const char *pattern)
{
	return DirectFunctionCall2Coll(
		function, DEFAULT_COLLATION_OID,
		CStringGetTextDatum(pg_any_to_server(text, (int) strlen(text), PG_UTF8)),
		CStringGetTextDatum(pattern));
}

static bool
reads_offset(const char *pattern)
{
	bool is_quoted = false;

	for (; *pattern != '\0'; pattern++)
	{
		is_quoted ^= *pattern == '"';
		if (!is_quoted &&
			(pg_strncasecmp(pattern, "TZ", 2) == 0 || pg_strncasecmp(pattern, "OF", 2) == 0))
			return true;
	}
	return false;
}

/* In the session's time zone, a time that the clocks skip would come back an hour later. */
static Datum
read_local_time(const char *text, const char *pattern)
{
	pg_tz *zone = session_timezone;
	volatile Datum value = 0;

	if (reads_offset(pattern))
		return DirectFunctionCall1(timestamptz_timestamp,
								   call_with_pattern(to_timestamp, text, pattern));
	session_timezone = pg_tzset("GMT");
	PG_TRY();
	{
		value = call_with_pattern(to_timestamp, text, pattern);
	}
	PG_FINALLY();
	{
		session_timezone = zone;
	}
	PG_END_TRY();
	return value;
}

char *
pattern_read(const ColumnType *type, const char *text)
{
	const int utc = 0;
	Datum value;

	switch (type->value_type)
	{
		case DATEOID:
			value = call_with_pattern(to_date, text, type->pattern);
			break;
		case TIMESTAMPTZOID:
			value = call_with_pattern(to_timestamp, text, type->pattern);
			break;
		case TIMESTAMPOID:
			value = read_local_time(text, type->pattern);
			break;
		case TIMEOID:
			value = DirectFunctionCall1(timestamp_time, read_local_time(text, type->pattern));
			break;
		default:
			value = call_with_pattern(numeric_to_number, text, type->pattern);
			return DatumGetCString(DirectFunctionCall1(numeric_out, value));
	}
	return JsonEncodeDateTime(NULL, value, type->value_type, &utc);
}
