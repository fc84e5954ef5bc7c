/*
 * Runs libFuzzer inside a backend, since the parsers need PostgreSQL's memory and errors. Only the
 * library of tools/sanitize.mk has these functions; common.sql declares them.
 */
#include "postgres.h"

#include <signal.h>
#include <unistd.h>

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/compat.h"

/* A commit is slow, but empties the targets' temporary tables. */
#define INPUTS_PER_TRANSACTION 100

extern int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const uint8 *, size_t));

static SPIPlanPtr statement;
static MemoryContext input_context;

/* libFuzzer catches the signal, and saves the input. */
static void
report_error(void)
{
	MemoryContextSwitchTo(TopMemoryContext);

	ErrorData *error = CopyErrorData();

	(void) fprintf(stderr, "FAULT: %s\n%s\n%s\n", error->message,
				   error->detail != NULL ? error->detail : "",
				   error->context != NULL ? error->context : "");
	abort();
}

static int
test_input(const uint8 *data, size_t size)
{
	static uint64 inputs;
	bytea *input = MemoryContextAlloc(input_context, VARHDRSZ + size);
	Datum argument = PointerGetDatum(input);

	SET_VARSIZE(input, VARHDRSZ + size);
	memcpy(VARDATA(input), data, size);
	PG_TRY();
	{
		SPI_execute_plan(statement, &argument, NULL, false, 0);
		SPI_freetuptable(SPI_tuptable);
		if (++inputs % INPUTS_PER_TRANSACTION == 0)
			SPI_commit();
	}
	PG_CATCH();
	{
		report_error();
	}
	PG_END_TRY();
	MemoryContextReset(input_context);
	return 0;
}

/* Takes a statement with one bytea parameter, a log file, and libFuzzer's arguments. It exits. */
PG_FUNCTION_INFO_V1(fuzz_run);
Datum
fuzz_run(PG_FUNCTION_ARGS)
{
	Oid type = BYTEAOID;
	Datum *words;
	int count;

	deconstruct_array(PG_GETARG_ARRAYTYPE_P(2), TEXTOID, -1, false, TYPALIGN_INT, &words, NULL,
					  &count);

	char **arguments = palloc0((count + 1) * sizeof(char *));

	for (int i = 0; i < count; i++)
		arguments[i] = TextDatumGetCString(words[i]);
	if (freopen(text_to_cstring(PG_GETARG_TEXT_PP(1)), "w", stderr) == NULL)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not open the log: %m"));
	(void) setvbuf(stderr, NULL, _IONBF, 0);

	input_context = AllocSetContextCreate(TopMemoryContext, "fuzz input", ALLOCSET_SMALL_SIZES);
	SPI_connect_ext(SPI_OPT_NONATOMIC);
	statement = SPI_prepare(text_to_cstring(PG_GETARG_TEXT_PP(0)), 1, &type);

	/* libFuzzer times inputs with this signal, but leaves a handler that is there already. */
	(void) signal(SIGALRM, SIG_DFL);
	exit(LLVMFuzzerRunDriver(&count, &arguments, test_input));
}

/* The bytes less any that are zero or not UTF-8. */
PG_FUNCTION_INFO_V1(fuzz_text);
Datum
fuzz_text(PG_FUNCTION_ARGS)
{
	bytea *input = PG_GETARG_BYTEA_PP(0);
	const char *at = VARDATA_ANY(input);
	const char *end = at + VARSIZE_ANY_EXHDR(input);
	StringInfoData out;

	initStringInfo(&out);
	while (at < end)
	{
		int valid = pg_encoding_verifymbstr(PG_UTF8, at, (int) (end - at));

		appendBinaryStringInfo(&out, at, valid);
		at += valid + 1;
	}
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}

/* Writes a server file, for COPY to read. */
PG_FUNCTION_INFO_V1(fuzz_save);
Datum
fuzz_save(PG_FUNCTION_ARGS)
{
	text *content = PG_GETARG_TEXT_PP(1);
	size_t size = VARSIZE_ANY_EXHDR(content);
	FILE *file = fopen(text_to_cstring(PG_GETARG_TEXT_PP(0)), "w");

	if (file == NULL || fwrite(VARDATA_ANY(content), 1, size, file) != size || fclose(file) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not write the file: %m"));
	PG_RETURN_VOID();
}
