/*
 * Loads that take each file once.
 *
 * A file's entry is written in the transaction that holds its rows, so a crash keeps both or
 * neither. Loads of one target through one log take turns: each holds a lock until its transaction
 * ends, and reads the log only once it has that.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "store/file_log.h"
#include "store/side_table.h"

static const SideColumn entry_columns[] = {
	{"file", TEXTOID},
	{"size", INT8OID},
	{"modified", TIMESTAMPTZOID},
	{"target", TEXTOID},
	{"rows_loaded", INT8OID},
	{"rows_rejected", INT8OID},
	{"error", TEXTOID},
	{"loaded_at", TIMESTAMPTZOID},
};

struct FileLog
{
	Oid relid;
	bool skips_bad_files;
	const char *target;
	SPIPlanPtr insert;
};

/* A file of the source, and what the log knows of it. */
typedef struct LoggedFile
{
	SourceFile file;
	char *name;     /* absolute, so that it does not matter how a pattern spells it */
	bool is_repeat; /* the source has named it before */
	bool has_entry;
	int64 entry_size;
	TimestampTz entry_modified;
} LoggedFile;

FileLog *
file_log_open(Options *options)
{
	static const char *const actions[] = {"stop", "skip", NULL};
	Oid relid = table_option(options, "file_log");
	bool skips = option_choice(options, "on_file_error", actions, 0) == 1;

	if (!OidIsValid(relid) && option_value(options, "on_file_error") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"on_file_error\" needs the option \"file_log\""));
	if (!OidIsValid(relid))
		return NULL;
	if (option_value(options, "limit") != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"limit\" cannot be combined with the option \"file_log\""),
				errdetail("A file that was read in part would be logged as loaded."));
	side_table_check(relid, "file log", "gpu_file_entry", entry_columns, lengthof(entry_columns));

	FileLog *log = palloc0(sizeof(FileLog));

	log->relid = relid;
	log->skips_bad_files = skips;
	return log;
}

static SPIPlanPtr
prepare(const char *query, int count, Oid *types)
{
	SPIPlanPtr plan = SPI_prepare(query, count, types);

	if (plan == NULL)
		elog(ERROR, "SPI_prepare failed: %s", SPI_result_code_string(SPI_result));
	return plan;
}

/*
 * Finds each file's latest entry that has no error. The transaction's own snapshot may be older
 * than the entries of the load that this one has waited for, so a new one is taken.
 */
static void
read_entries(const FileLog *log, LoggedFile *files, int count)
{
	char *query = psprintf(
		"SELECT f.number, f.number OPERATOR(pg_catalog.>) "
		"  pg_catalog.min(f.number) OVER (PARTITION BY f.file), e.found, e.size, e.modified "
		"FROM pg_catalog.unnest($1) WITH ORDINALITY f(file, number) LEFT JOIN ("
		"  SELECT DISTINCT ON (file) file, true AS found, size, modified FROM %s"
		"  WHERE target OPERATOR(pg_catalog.=) $2 AND error IS NULL ORDER BY file, loaded_at DESC"
		") e ON e.file OPERATOR(pg_catalog.=) f.file",
		qualified_table_name(log->relid));
	Datum *names = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		names[i] = CStringGetTextDatum(files[i].name);

	Datum arguments[] = {
		PointerGetDatum(construct_array(names, count, TEXTOID, -1, false, TYPALIGN_INT)),
		CStringGetTextDatum(log->target)};

	if (SPI_execute_snapshot(prepare(query, 2, (Oid[]){TEXTARRAYOID, TEXTOID}), arguments, NULL,
							 GetLatestSnapshot(), InvalidSnapshot, false, false,
							 0) != SPI_OK_SELECT)
		elog(ERROR, "could not read the file log");
	for (uint64 row = 0; row < SPI_processed; row++)
	{
		Datum values[5];
		bool nulls[5];

		heap_deform_tuple(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, values, nulls);

		LoggedFile *file = &files[DatumGetInt64(values[0]) - 1];

		/* An entry that somebody wrote with no size or time holds for the file as it is. */
		file->is_repeat = DatumGetBool(values[1]);
		file->has_entry = !nulls[2];
		file->entry_size = nulls[3] ? file->file.size : DatumGetInt64(values[3]);
		file->entry_modified = nulls[4] ? file->file.modified : DatumGetTimestampTz(values[4]);
	}
	SPI_freetuptable(SPI_tuptable);
}

static void
prepare_insert(FileLog *log)
{
	Oid types[lengthof(entry_columns)];

	for (size_t i = 0; i < lengthof(entry_columns); i++)
		types[i] = entry_columns[i].type;
	log->insert = prepare(
		psprintf("INSERT INTO %s (file, size, modified, target, rows_loaded, rows_rejected, error, "
				 "loaded_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
				 qualified_table_name(log->relid)),
		lengthof(types), types);
}

static void
write_entry(const FileLog *log, const LoggedFile *file, FileCounts counts, const char *error)
{
	MemoryContext caller = CurrentMemoryContext;
	Datum values[] = {CStringGetTextDatum(file->name),
					  Int64GetDatum(file->file.size),
					  TimestampTzGetDatum(file->file.modified),
					  CStringGetTextDatum(log->target),
					  Int64GetDatum(counts.loaded),
					  Int64GetDatum(counts.rejected),
					  error != NULL ? CStringGetTextDatum(error) : 0,
					  TimestampTzGetDatum(GetCurrentTimestamp())};

	if (SPI_execute_plan(log->insert, values, error != NULL ? NULL : "      n ", false, 0) < 0)
		elog(ERROR, "could not write to the file log");
	MemoryContextSwitchTo(caller);
}

static FileCounts
refuse_changed(Source *file, void *argument)
{
	ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
			errmsg("file \"%s\" has changed since it was loaded", file->files->name),
			errhint("Set the option \"on_conflict\" to load it again, or delete its rows and its "
					"entry in the file log."));
}

void
file_check_unchanged(const Source *source)
{
	const SourceFile *before = source->files;
	SourceFile after = *before;

	if (source_file_stat(&after) &&
		(after.size != before->size || after.modified != before->modified))
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("file \"%s\" changed while it was being loaded", before->name),
				errhint("Write a file under another name, and rename it when it is complete."));
}

/* These say nothing about a file, and would strike the next one too. */
static bool
is_fault_of_file(const ErrorData *error)
{
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_CONNECTION_EXCEPTION:
		case ERRCODE_INVALID_TRANSACTION_STATE:
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
			return false;
		default:
			return error->sqlerrcode != ERRCODE_INTERNAL_ERROR;
	}
}

/* The message, and the line of its context that places it in the file. */
static char *
describe_error(const ErrorData *error, const LoggedFile *file)
{
	const char *place = error->context != NULL ? strstr(error->context, file->file.name) : NULL;

	while (place != NULL && place > error->context && place[-1] != '\n')
		place--;
	return psprintf("%s%s%s%s%.*s", error->message, error->detail != NULL ? "\n" : "",
					error->detail != NULL ? error->detail : "", place != NULL ? "\n" : "",
					place != NULL ? (int) strcspn(place, "\n") : 0, place != NULL ? place : "");
}

/* Returns NULL, or the fault for which on_file_error has undone the step. */
static ErrorData *
try_step(const FileLog *log, Source *files, FileLoader *step, void *argument, FileCounts *counts)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	if (!log->skips_bad_files)
	{
		*counts = step(files, argument);
		return NULL;
	}
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		FileCounts loaded = step(files, argument);

		ReleaseCurrentSubTransaction();
		*counts = loaded;
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	if (error != NULL && !is_fault_of_file(error))
		ReThrowError(error);
	return error;
}

bool
file_log_try(const FileLog *log, Source *files, FileLoader *step, void *argument)
{
	FileCounts counts;

	return try_step(log, files, step, argument, &counts) == NULL;
}

static bool
is_loaded(const LoggedFile *file)
{
	return file->has_entry && file->entry_size == file->file.size &&
		   file->entry_modified == file->file.modified;
}

/* Returns false if the file had a fault. */
static bool
take_file(const FileLog *log, LoggedFile *file, bool may_reload, FileLoader *load, void *argument)
{
	FileCounts counts = {0};

	/* The file was listed before the wait for the lock. If it has gone, reading it says so. */
	if (!is_loaded(file))
		(void) source_file_stat(&file->file);
	if (file->is_repeat || is_loaded(file))
		return true;
	CommandCounterIncrement();

	ErrorData *error =
		try_step(log, source_of_files(&file->file, 1),
				 file->has_entry && !may_reload ? refuse_changed : load, argument, &counts);

	write_entry(log, file, counts, error != NULL ? describe_error(error, file) : NULL);
	return error == NULL;
}

/* It goes a step at a time, since PostgreSQL 14 resolves "." and ".." only at the end of a path. */
static char *
canonical_name(const char *name)
{
	char *absolute = make_absolute_path(name);
	char *steps = pstrdup(absolute);

	free(absolute);

	size_t size = strlen(steps) + 2;
	char *path = palloc0(size);

	for (const char *step; (step = strsep(&steps, "/")) != NULL;)
	{
		strlcat(path, "/", size);
		strlcat(path, step, size);
		canonicalize_path(path);
	}
	return path;
}

/* Waits for the target's turn, and then looks up the files. SPI is connected. */
static LoggedFile *
look_up_files(FileLog *log, const char *target, const Source *source)
{
	LoggedFile *files = palloc0(source->count * sizeof(LoggedFile));

	if (source->kind != SOURCE_FILES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"file_log\" is only for files on the server"),
				errhint("Use gpu_file() or gpu_files() as the source."));

	/* No other command locks a table as an object. Targets that share a number only take turns. */
	LockDatabaseObject(RelationRelationId, log->relid,
					   (uint16) hash_bytes((const unsigned char *) target, (int) strlen(target)),
					   ExclusiveLock);
	log->target = target;
	for (int i = 0; i < source->count; i++)
	{
		files[i].file = source->files[i];
		files[i].name = canonical_name(source->files[i].name);
	}
	read_entries(log, files, source->count);
	return files;
}

Source *
file_log_new_files(FileLog *log, const char *target, const Source *source)
{
	SourceFile *new_files = palloc(source->count * sizeof(SourceFile));
	int count = 0;

	SPI_connect();

	LoggedFile *files = look_up_files(log, target, source);

	for (int i = 0; i < source->count; i++)
		if (!files[i].is_repeat && !is_loaded(&files[i]))
			new_files[count++] = files[i].file;
	SPI_finish();
	return source_of_files(new_files, count);
}

void
file_log_run(FileLog *log, const char *target, const Source *source, bool may_reload,
			 FileLoader *load, void *argument)
{
	SPI_connect();

	MemoryContext each =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml file", ALLOCSET_DEFAULT_SIZES);
	LoggedFile *files = look_up_files(log, target, source);
	int failures = 0;

	prepare_insert(log);
	for (int i = 0; i < source->count; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(each);

		CHECK_FOR_INTERRUPTS();
		failures += !take_file(log, &files[i], may_reload, load, argument);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(each);
	}
	SPI_finish();
	if (failures > 0)
		ereport(
			WARNING,
			errmsg_plural("%d file was skipped for a fault", "%d files were skipped for faults",
						  failures, failures),
			errhint("The column \"error\" of table \"%s\" says why.", get_rel_name(log->relid)));
}
