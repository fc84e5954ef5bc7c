/* Errors that wait for their turn, and the words that place them. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"

#include "base/problem.h"

/* As much of a value as COPY shows. */
#define CLIPPED_LENGTH 100

Problem
problem_make(int sqlstate, const char *message, const char *hint)
{
	return (Problem){.sqlstate = sqlstate,
					 .message = message,
					 .hint = hint,
					 .of_system = sqlstate == ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					 .offset = NONE};
}

Problem *
problem_create(int sqlstate, const char *message)
{
	Problem *problem = palloc(sizeof(Problem));

	*problem = problem_make(sqlstate, message, NULL);
	return problem;
}

Problem
problem_from_error(ErrorData *error)
{
	Problem problem = problem_make(error->sqlerrcode, error->message, error->hint);

	problem.detail = error->detail;
	problem.cause = error;
	return problem;
}

static void
add_context(void *text)
{
	errcontext("%s", (char *) text);
}

void
problem_raise(const Problem *problem)
{
	ErrorData error = {.filename = __FILE__, .lineno = __LINE__, .funcname = __func__};
	ErrorContextCallback callback = {error_context_stack, add_context,
									 unconstify(char *, problem->context)};

	Assert(problem->message != NULL);

	/* The cause has fields that clients read, such as the name of a domain's constraint. */
	if (problem->cause != NULL)
		error = *problem->cause;
	error.elevel = ERROR;
	error.sqlerrcode = problem->sqlstate;
	error.message = unconstify(char *, problem->message);
	error.detail = unconstify(char *, problem->detail);
	error.hint = unconstify(char *, problem->hint);
	if (problem->context != NULL)
		error_context_stack = &callback;
	ThrowErrorData(&error);
	pg_unreachable();
}

char *
location_text(const Location *where)
{
	if (where->file != NULL)
		return psprintf("file \"%s\", line %lld", where->file, (long long) where->line);
	if (where->one_of_many)
		return psprintf("document %lld, line %lld", (long long) where->document,
						(long long) where->line);
	return psprintf("line %lld", (long long) where->line);
}

/* A character that the database's encoding lacks is written as an XML character reference. */
static void
append_character(StringInfo into, const char *character, int size)
{
	int encoding = GetDatabaseEncoding();
	unsigned char converted[MAX_MULTIBYTE_CHAR_LEN * MAX_CONVERSION_GROWTH + 1];

	if (size == 1 || encoding == PG_UTF8 || encoding == PG_SQL_ASCII)
	{
		appendBinaryStringInfo(into, character, size);
		return;
	}

	Oid conversion = FindDefaultConversionProc(PG_UTF8, encoding);

	if (OidIsValid(conversion) &&
		pg_do_encoding_conversion_buf(conversion, PG_UTF8, encoding, (unsigned char *) character,
									  size, converted, sizeof(converted), true) == size)
		appendStringInfoString(into, (char *) converted);
	else
		appendStringInfo(into, "&#%u;", utf8_to_unicode((const unsigned char *) character));
}

char *
clip_value(const char *text, size_t length)
{
	int shown = pg_encoding_verifymbstr(PG_UTF8, text, (int) Min(length, CLIPPED_LENGTH));
	StringInfoData clipped;

	initStringInfo(&clipped);
	for (int at = 0, size; at < shown; at += size)
	{
		size = pg_utf_mblen((const unsigned char *) text + at);
		append_character(&clipped, text + at, size);
	}
	if ((size_t) shown < length)
		appendStringInfoString(&clipped, "...");
	return clipped.data;
}
