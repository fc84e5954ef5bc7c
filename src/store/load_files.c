/* The way into a load. Under a file log, each file is a load of its own. */
#include "postgres.h"

#include "store/file_log.h"
#include "store/load.h"
#include "store/side_table.h"

typedef struct FileLoads
{
	LoadTable *totals;
	int count;
	FormatKind format;
	const Options *options;
	int64 last_id; /* -1 before the first file */
} FileLoads;

/* #id goes on from one file to the next, as it does within one source. */
static FileCounts
load_one_file(Source *file, void *argument)
{
	FileLoads *loads = argument;
	LoadTable *tables = palloc(loads->count * sizeof(LoadTable));
	Options *options = options_copy(loads->options);
	FileCounts counts = {0};

	memcpy(tables, loads->totals, loads->count * sizeof(LoadTable));
	if (loads->format == FORMAT_XML && loads->last_id >= 0)
		options_set(options, "id_offset", psprintf("%lld", (long long) loads->last_id));

	int64 last_id = load_run(tables, loads->count, file, loads->format, options);

	file_check_unchanged(file);
	loads->last_id = last_id;
	for (int i = 0; i < loads->count; i++)
	{
		counts.loaded += tables[i].rows_loaded;
		counts.rejected += tables[i].rows_rejected;
		loads->totals[i].rows_loaded += tables[i].rows_loaded;
		loads->totals[i].rows_rejected += tables[i].rows_rejected;
	}
	return counts;
}

void
load_tables(LoadTable *tables, int count, Source *source, FormatKind format, Options *options)
{
	FileLog *log = file_log_open(options);
	FileLoads loads = {tables, count, format, options, -1};
	bool may_reload = true;

	if (log == NULL)
	{
		load_run(tables, count, source, format, options);
		return;
	}

	/* A fault in the call must not be taken for a fault in each file. */
	load_check(tables, count, format, options_copy(options));
	for (int i = 0; i < count; i++)
	{
		tables[i].rows_loaded = tables[i].rows_rejected = 0;
		may_reload &= load_conflict_options(&tables[i], options).action != CONFLICT_ERROR;
	}
	if (source != NULL)
		file_log_run(log, qualified_table_name(tables[0].relid), source, may_reload, load_one_file,
					 &loads);
}
