/* Every option that a function knows. The code that reads one checks its value. */
#include "postgres.h"

#include "base/option_table.h"

#define OPTIONS_OF_READERS (OPTIONS_OF_XML | OPTIONS_OF_DELIMITED)

static const struct
{
	int scopes;
	const char *const *names;
} groups[] = {
#define GROUP(scopes, ...)                                                                         \
	{                                                                                              \
		scopes, (const char *const[])                                                              \
		{                                                                                          \
			__VA_ARGS__, NULL                                                                      \
		}                                                                                          \
	}
	GROUP(OPTIONS_OF_READERS, "date_order", "decimal", "documents", "encoding", "formats", "limit",
		  "members", "missing", "null", "on_error", "reject_limit", "thousands", "trim", "unknown",
		  "unknown_into"),
	GROUP(OPTIONS_OF_XML, "allow_empty", "dtd", "html_entities", "id_offset", "invalid_chars",
		  "namespaces", "skip_doctype", "strict"),
	GROUP(OPTIONS_OF_DELIMITED, "comment", "delimiter", "escape", "fields", "format", "header",
		  "headings", "keep_empty_rows", "quote", "ragged", "skip"),
	GROUP(OPTIONS_OF_LOADS, "columns", "conflict_columns", "file_log", "on_conflict",
		  "on_file_error", "reject_table"),
	GROUP(OPTIONS_OF_OTHERS, "gap_extend", "gap_open", "html", "if_exists", "ignore_case", "large",
		  "match", "matrix", "max_distance", "min_score", "mismatch", "network", "paths",
		  "row_path", "sample_size", "table", "top", "traceback", "types", "whole_word"),
};

List *
option_names(int scopes)
{
	List *names = NIL;

	for (size_t i = 0; i < lengthof(groups); i++)
		for (const char *const *name = groups[i].names; *name != NULL; name++)
			if (groups[i].scopes & scopes)
				names = lappend(names, unconstify(char *, *name));
	return names;
}

bool
option_is_declared(const char *name, int scopes)
{
	for (size_t i = 0; i < lengthof(groups); i++)
		for (const char *const *known = groups[i].names; *known != NULL; known++)
			if ((groups[i].scopes & scopes) && strcmp(name, *known) == 0)
				return true;
	return false;
}
