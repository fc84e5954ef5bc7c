/*
 * Imports that take each file once.
 *
 * Each file is appended by itself, so that it gets its entry and can fail alone. Before that the
 * new files are surveyed together, or else the first of them would decide the tables and types.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "api/import/logged.h"
#include "api/import/request.h"
#include "base/option_table.h"
#include "io/pattern.h"
#include "store/file_log.h"

typedef struct LoggedImport
{
	Importer *importer;
	Jsonb *options; /* for the import of any of the files */
} LoggedImport;

static Design *
design_for(const LoggedImport *import, Source *files)
{
	return request_design(request_read(files, import->options, NULL));
}

static FileCounts
survey_file(Source *file, void *import)
{
	(void) design_for(import, file);
	return (FileCounts){0};
}

static FileCounts
define_for_all(Source *files, void *argument)
{
	static const char *const styles[] = {"decimal", "date_order"};
	LoggedImport *import = argument;
	Design *design = design_for(import, files);

	if (design->loads == NIL)
		return (FileCounts){0};

	const ImportLoad *load = linitial(design->loads);

	/* By itself each file of TSV or CSV goes to the main table, whatever its header. */
	if (load->table != NULL)
		design->tables = list_make1(load->table);
	define_tables(design);

	/* One file alone may leave in doubt what they settle together. */
	for (size_t i = 0; i < lengthof(styles); i++)
	{
		JsonbValue *style = option_value(options_begin(load->options), styles[i]);
		Jsonb *json = style != NULL ? JsonbValueToJsonb(style) : NULL;

		if (json != NULL)
			import->options = options_with(import->options, styles[i],
										   JsonbToCString(NULL, &json->root, (int) VARSIZE(json)));
	}
	return (FileCounts){0};
}

static Source *
sound_files(const FileLog *log, LoggedImport *import, const Source *files)
{
	MemoryContext each =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml file", ALLOCSET_DEFAULT_SIZES);
	SourceFile *sound = palloc(files->count * sizeof(SourceFile));
	int count = 0;

	for (int i = 0; i < files->count; i++)
	{
		MemoryContext caller = MemoryContextSwitchTo(each);

		if (file_log_try(log, source_of_files(&files->files[i], 1), survey_file, import))
			sound[count++] = files->files[i];
		MemoryContextSwitchTo(caller);
		MemoryContextReset(each);
	}
	MemoryContextDelete(each);
	return source_of_files(sound, count);
}

static FileCounts
import_file(Source *file, void *argument)
{
	const LoggedImport *import = argument;
	Importer own = {.schema = import->importer->schema, .context = CurrentMemoryContext};
	char *source = psprintf("%s($1)", quote_qualified_identifier(own.schema, "gpu_file"));
	FileCounts counts = {0};
	ListCell *cell;

	importer_run(&own, design_for(import, file), source,
				 CStringGetTextDatum(pattern_for_path(file->files->path)), TEXTOID);
	file_check_unchanged(file);
	foreach (cell, own.outcomes)
	{
		const Outcome *outcome = lfirst(cell);

		counts.loaded += outcome->rows_loaded;
		counts.rejected += outcome->rows_rejected;
		importer_add(import->importer, *outcome);
	}
	return counts;
}

/* As the log spells it. The table need not exist yet. */
static char *
target_of(const ImportRequest *request)
{
	if (request->table == NULL || !request->appends)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"file_log\" needs the option \"table\", and \"if_exists\" set to "
					   "\"append\""));

	Oid schema = RangeVarGetCreationNamespace(makeRangeVar(request->schema, request->table, -1));

	return pstrdup(quote_qualified_identifier(
		isTempNamespace(schema) ? "pg_temp" : get_namespace_name(schema), request->table));
}

void
import_new_files(Importer *importer, const Source *source, Jsonb *options)
{
	FileLog *log = file_log_open(options_begin(options));
	LoggedImport import = {importer,
						   options_without(options_without(options, "file_log"), "on_file_error")};

	/* A fault in the call must not be taken for a fault in each file. */
	ImportRequest *request = request_read(NULL, import.options, NULL);
	char *target = target_of(request);

	options_check_names(request->options, OPTIONS_OF_XML | OPTIONS_OF_DELIMITED | OPTIONS_OF_LOADS);

	Source *files = file_log_new_files(log, target, source);

	if (files->count > 1 && !file_log_try(log, files, define_for_all, &import) &&
		(files = sound_files(log, &import, files))->count > 1)
		(void) file_log_try(log, files, define_for_all, &import);
	file_log_run(log, target, source, request->resolves_conflicts, import_file, &import);
}
