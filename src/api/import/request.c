/* Reads the options that are import's own, and hands a request to its format. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/varlena.h"

#include "api/import/heads.h"
#include "api/import/request.h"
#include "base/option_table.h"
#include "format/formats.h"
#include "read/reader.h"
#include "store/insert/conflict.h"

#define MIN_SAMPLE_SIZE 1024

/* The option `table` is a name as SQL spells it. */
static void
read_table(ImportRequest *request)
{
	char *given = option_string(request->unread, "table");

	if (given == NULL)
		return;

	RangeVar *name = makeRangeVarFromNameList(textToQualifiedNameList(cstring_to_text(given)));

	if (name->catalogname != NULL)
		option_error("table", "a table's name, with or without its schema");
	request->schema = name->schemaname;
	request->table = name->relname;
}

/* TSV has an option `format` of its own, which goes on into the load. */
static const char *
read_format(ImportRequest *request, const char *implied)
{
	static const char *const choices[] = {"xml", "csv", "tsv", "plain", "copy", NULL};
	int choice = option_choice(request->unread, "format", choices, -1);
	const char *format = choice < 0                           ? implied
						 : format_named(choices[choice]) >= 0 ? choices[choice]
															  : "tsv";
	InputOptions input;

	if (implied != NULL && strcmp(format, implied) != 0)
		option_error("format", psprintf("left out in gpu_%s_suggest", implied));
	if (choice >= 0 && format == choices[choice])
	{
		request->options = options_without(request->options, "format");
		request->unread = options_begin(request->options);
	}
	if (format != NULL || request->source == NULL)
		return format;
	input_options_read(&input, options_begin(request->options));
	return source_is_xml(request->source, &input) ? "xml" : NULL;
}

/*
 * An option that is null counts as absent, so it is not passed on to a step that may not know it.
 */
static Jsonb *
without_nulls(Jsonb *options)
{
	Options *given = options_begin(options);
	ListCell *cell;

	foreach (cell, option_names(~0))
		if (option_value(given, lfirst(cell)) == NULL)
			options = options_without(options, lfirst(cell));
	return options;
}

ImportRequest *
request_read(Source *source, Jsonb *options, const char *format)
{
	static const char *const own[] = {"table", "row_path", "types", "if_exists", "sample_size"};
	static const char *const typings[] = {"infer", "text", NULL};
	static const char *const actions[] = {"error", "append", NULL};
	ImportRequest *request = palloc0(sizeof(ImportRequest));
	ConflictOptions conflict = {0};
	ReadOptions passed_on;

	request->source = source;
	request->options = without_nulls(options);
	if (source != NULL && source_looks_like_path(source))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the source is a path, not data"),
				errhint("To read a file, use gpu_file()."));
	request->unread = options_begin(request->options);
	request->format = read_format(request, format);
	read_table(request);
	request->row_path = option_string(request->unread, "row_path");
	request->infers_types = option_choice(request->unread, "types", typings, 0) == 0;
	request->appends = option_choice(request->unread, "if_exists", actions, 0) == 1;
	request->survey.sample_size =
		option_int(request->unread, "sample_size", WHOLE_SOURCE, MIN_SAMPLE_SIZE, WHOLE_SOURCE);
	read_options_read(&passed_on, request->unread);
	(void) option_string(request->unread, "reject_table");
	conflict_options_read(&conflict, request->unread);
	request->resolves_conflicts = conflict.action != CONFLICT_ERROR;
	request->conflict_columns = conflict.columns;
	for (size_t i = 0; i < lengthof(own); i++)
		request->options = options_without(request->options, own[i]);
	return request;
}

static bool
is_xml(const ImportRequest *request)
{
	return request->format != NULL && strcmp(request->format, "xml") == 0;
}

/* A row that gave way to an earlier one would leave the rows within it without their parent. */
static void
prepare_for_conflicts(const Design *design, const ImportRequest *request)
{
	ImportTable *table = linitial(design->tables);

	if (request->resolves_conflicts && is_xml(request) &&
		((ImportColumn *) linitial(table->columns))->is_key)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"on_conflict\" cannot serve the related tables that this source "
					   "needs"),
				errdetail("Their keys are new in each import."),
				errhint("Use gpu_xml_shred with keys from the data. gpu_xml_suggest writes a call "
						"to start from."));
	if (request->conflict_columns != NIL && list_length(design->tables) > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"conflict_columns\" cannot serve several tables"),
				errhint("Give each table a primary key."));
	table->unique_key = request->conflict_columns;
}

Design *
request_design(ImportRequest *request)
{
	Design *design = is_xml(request) ? xml_design(request) : delimited_design(request);

	if (design->tables != NIL)
		prepare_for_conflicts(design, request);
	return design;
}

List *
request_findings(ImportRequest *request)
{
	return is_xml(request) ? xml_findings(request) : delimited_findings(request);
}
