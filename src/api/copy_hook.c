/*
 * COPY ... FROM (FORMAT gpu_xml | gpu_tsv | gpu_csv).
 *
 * PostgreSQL has no way to add a format, so a utility hook takes these statements and passes on
 * every other. The load makes the checks that COPY would.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/analyze.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "api/copy_client.h"
#include "api/copy_hook.h"
#include "base/compat.h"
#include "io/source.h"
#include "store/load.h"

/* The options before FIRST_SHARED are the statement's own; the rest also exist in OPTIONS. */
typedef enum CopyOption
{
	OPTION_FORMAT,
	OPTION_ROW_PATH,
	OPTION_PATHS,
	OPTION_OPTIONS,
	OPTION_INLINE,
	FIRST_SHARED,
	OPTION_HEADER = FIRST_SHARED
} CopyOption;

static const char *const copy_option_names[] = {
	"format",    "row_path", "paths", "options", "inline",   "header",
	"delimiter", "null",     "quote", "escape",  "encoding",
};

/* A statement on its way through other extensions' hooks. */
typedef struct PassedCopy
{
	const CopyStmt *statement;
	QueryCompletion *completion;
} PassedCopy;

static PassedCopy *passed_copy;
static ProcessUtility_hook_type next_hook;
static post_parse_analyze_hook_type next_analyze_hook;

/* The FormatKind of a statement, or -1 if it is somebody else's. */
static int
format_of(const Node *statement)
{
	ListCell *cell;

	if (!IsA(statement, CopyStmt))
		return -1;
	foreach (cell, ((const CopyStmt *) statement)->options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "format") != 0 || option->arg == NULL ||
			!IsA(option->arg, String))
			continue;
		if (strncmp(strVal(option->arg), "gpu_", strlen("gpu_")) == 0)
			return format_named(strVal(option->arg) + strlen("gpu_"));
	}
	return -1;
}

static void
check_statement(const CopyStmt *statement, const char *format)
{
	if (!statement->is_from)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("COPY format \"gpu_%s\" is only for COPY FROM", format));
	if (statement->is_program)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("COPY format \"gpu_%s\" cannot read from a program", format),
				errhint("psql's \\copy can. Compressed files need no program."));
}

static bool
is_option_of(int option, FormatKind format)
{
	if (option == OPTION_ROW_PATH || option == OPTION_PATHS)
		return format == FORMAT_XML;
	return format != FORMAT_XML || option < FIRST_SHARED ||
		   strcmp(copy_option_names[option], "encoding") == 0;
}

/* Fills `given`, which is in the order of copy_option_names. */
static void
sort_options(ParseState *pstate, const CopyStmt *statement, FormatKind format, DefElem **given)
{
	ListCell *cell;

	foreach (cell, statement->options)
	{
		DefElem *option = lfirst_node(DefElem, cell);
		int found = -1;

		for (int i = 0; i < (int) lengthof(copy_option_names); i++)
			if (is_option_of(i, format) && strcmp(option->defname, copy_option_names[i]) == 0)
				found = i;
		if (found < 0)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("option \"%s\" is not recognized for COPY format \"gpu_%s\"",
						   option->defname, format_table[format].name),
					errhint("The options of gpu_%s_load go in OPTIONS, as JSON.",
							format_table[format].name),
					parser_errposition(pstate, option->location));
		if (given[found] != NULL)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("conflicting or redundant options"),
					parser_errposition(pstate, option->location));
		given[found] = option;
	}
}

static Jsonb *
json_of(DefElem *option)
{
	if (option == NULL)
		return NULL;
	return DatumGetJsonbP(DirectFunctionCall1(jsonb_in, CStringGetDatum(defGetString(option))));
}

/* OPTIONS, with those that COPY spells as words added. */
static Options *
load_options(DefElem **given)
{
	Jsonb *object = json_of(given[OPTION_OPTIONS]);

	for (int i = FIRST_SHARED; i < (int) lengthof(copy_option_names); i++)
	{
		const char *key = copy_option_names[i];

		if (given[i] == NULL)
			continue;
		if (option_value(options_begin(object), key) != NULL)
			ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
					errmsg("option \"%s\" is given both by itself and in OPTIONS", key));
		object = options_with(object, key,
							  i != OPTION_HEADER        ? json_string(defGetString(given[i]))
							  : defGetBoolean(given[i]) ? "true"
														: "false");
	}
	return options_begin(object);
}

/* Returns the number of rows loaded. */
static int64
copy_from(ParseState *pstate, const CopyStmt *statement, FormatKind format)
{
	DefElem *given[lengthof(copy_option_names)] = {0};
	LoadTable table = {.columns = statement->attlist, .where = statement->whereClause};

	check_statement(statement, format_table[format].name);
	sort_options(pstate, statement, format, given);
	if (format == FORMAT_XML && given[OPTION_ROW_PATH] == NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("COPY format \"gpu_xml\" needs the option ROW_PATH"));
	if (format == FORMAT_XML)
		table.xml = (XmlTable){.row_path = defGetString(given[OPTION_ROW_PATH]),
							   .paths = json_of(given[OPTION_PATHS])};

	Options *options = load_options(given);
	bool is_inline = given[OPTION_INLINE] != NULL && defGetBoolean(given[OPTION_INLINE]);

	if (is_inline && statement->filename != NULL)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("option INLINE is only for COPY FROM STDIN"));

	ClientStream *client = statement->filename == NULL ? client_stream_create(is_inline) : NULL;
	Source *source = client != NULL
						 ? client_stream_source(client)
						 : source_from_patterns(list_make1(statement->filename),
												option_value(options, "file_log") != NULL);

	table.relid = RangeVarGetRelid(statement->relation, RowExclusiveLock, false);
	load_tables(&table, 1, source, format, options);
	if (client != NULL)
		client_stream_finish(client);
	return table.rows_loaded;
}

static void
run_copy(const CopyStmt *statement, const char *text, QueryCompletion *completion)
{
	ParseState *pstate = make_parsestate(NULL);

	check_stack_depth();
	pstate->p_sourcetext = text;

	int64 rows = copy_from(pstate, statement, format_of((const Node *) statement));

	if (completion != NULL)
		SetQueryCompletion(completion, CMDTAG_COPY, rows);
	free_parsestate(pstate);
	CommandCounterIncrement();
}

/*
 * The hooks that were installed before ours, such as pgaudit's, have to see the statement while it
 * runs. But the last of them calls standard_ProcessUtility(), which would refuse the format. So
 * they are given the statement inside an EXPLAIN ANALYZE. PostgreSQL does nothing with a utility
 * statement there but show it to post_parse_analyze_hook, which is where it comes back to us.
 */
static PlannedStmt *
wrap_in_explain(const PlannedStmt *plan)
{
	PlannedStmt *wrapped = makeNode(PlannedStmt);
	ExplainStmt *explain = makeNode(ExplainStmt);
	Query *query = makeNode(Query);

	query->commandType = CMD_UTILITY;
	query->canSetTag = true;
	query->utilityStmt = copyObject(plan->utilityStmt);
	query->stmt_location = plan->stmt_location;
	query->stmt_len = plan->stmt_len;
	explain->query = (Node *) query;
	explain->options = list_make1(makeDefElem("analyze", NULL, -1));
	*wrapped = *plan;
	wrapped->utilityStmt = (Node *) explain;
	return wrapped;
}

static void
take_back_copy(ParseState *pstate, Query *query, JumbleState *jumble)
{
	PassedCopy *copy = passed_copy;

	if (copy == NULL || query->utilityStmt == NULL || !equal(query->utilityStmt, copy->statement))
	{
		if (next_analyze_hook != NULL)
			next_analyze_hook(pstate, query, jumble);
		return;
	}
	passed_copy = NULL;
	run_copy(copy->statement, pstate->p_sourcetext, copy->completion);
}

static void
process_utility(PlannedStmt *plan, const char *query, bool is_read_only,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *receiver, QueryCompletion *completion)
{
	PassedCopy copy = {(const CopyStmt *) plan->utilityStmt, completion};

	if (format_of(plan->utilityStmt) < 0)
	{
		(next_hook != NULL ? next_hook : standard_ProcessUtility)(
			plan, query, is_read_only, context, parameters, environment, receiver, completion);
		return;
	}
	if (next_hook == NULL)
	{
		run_copy(copy.statement, query, completion);
		return;
	}

	passed_copy = &copy;
	PG_TRY();
	{
		next_hook(wrap_in_explain(plan), query, false, context, parameters, environment,
				  None_Receiver, completion);
		if (passed_copy != NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("another extension kept this COPY from running"),
					errhint("List gpuxml first in shared_preload_libraries."));
	}
	PG_FINALLY();
	{
		passed_copy = NULL;
	}
	PG_END_TRY();
}

void
copy_hook_install(void)
{
	next_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	next_analyze_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = take_back_copy;
}
