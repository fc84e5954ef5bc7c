/*
 * Calls input functions, and catches their errors.
 *
 * PostgreSQL's own input functions hold nothing but memory and what a resource owner tracks, so a
 * private owner is enough to recover from their errors. Domain checks and the types of extensions
 * can run any code, and get a subtransaction, which serves every value up to the next error.
 * A parallel query cannot have one before PostgreSQL 17; there, an error that comes from inside
 * another function is not recovered from.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "row/convert.h"

/* A hint looks no further into a value than the message shows. */
#define HINTED_LENGTH 100

static bool
is_built_in(Oid type)
{
	Oid element = get_element_type(type);

	if (OidIsValid(element))
		type = element;
	return type < FirstUnpinnedObjectId || type_is_enum(type);
}

void
converter_init(Converter *converter, const Shape *shape, int column, const ValueOptions *style)
{
	Form_pg_attribute attribute = TupleDescAttr(shape->desc, shape->columns[column].attnum - 1);
	Oid type = shape->columns[column].type;
	Oid function;

	getTypeInputInfo(attribute->atttypid, &function, &converter->parameter);
	fmgr_info(function, &converter->input);
	converter->typmod = attribute->atttypmod;
	converter->base_type = type;
	converter->style = style;
	converter->is_number = type == INT2OID || type == INT4OID || type == INT8OID ||
						   type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID;
	converter->checks_null = type != attribute->atttypid;
	converter->runs_any_code = !is_built_in(attribute->atttypid);
}

static void
guard_finish(Guard *guard, bool succeeded)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner inner = CurrentResourceOwner;

	if (!guard->is_subtransaction)
	{
		ResourceOwnerRelease(inner, RESOURCE_RELEASE_BEFORE_LOCKS, succeeded, false);
		ResourceOwnerRelease(inner, RESOURCE_RELEASE_LOCKS, succeeded, false);
		ResourceOwnerRelease(inner, RESOURCE_RELEASE_AFTER_LOCKS, succeeded, false);
		CurrentResourceOwner = guard->outer;
		ResourceOwnerDelete(inner);
	}
	else if (succeeded)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = guard->outer;
	guard->outer = NULL;
}

void
guard_close(Guard *guard)
{
	if (guard->outer != NULL)
		guard_finish(guard, true);
}

static void
guard_open(Guard *guard, bool for_any_code)
{
	MemoryContext context = CurrentMemoryContext;
	bool wants_subtransaction = for_any_code && CAN_BEGIN_SUBTRANSACTION();

	if (guard->outer != NULL && (guard->is_subtransaction || !wants_subtransaction))
		return;
	guard_close(guard);
	guard->outer = CurrentResourceOwner;
	guard->is_subtransaction = wants_subtransaction;
	if (wants_subtransaction)
		BeginInternalSubTransaction(NULL);
	else
		CurrentResourceOwner = ResourceOwnerCreate(CurrentResourceOwner, "gpuxml values");
	MemoryContextSwitchTo(context);
}

static char *
to_server_encoding(char *text)
{
	if (GetDatabaseEncoding() == PG_UTF8 || pg_is_ascii(text))
		return text;
	return pg_any_to_server(text, (int) strlen(text), PG_UTF8);
}

static size_t
count_digits(const char *text)
{
	return strspn(text, "0123456789");
}

static size_t
separator_at(const char *text, const char *separator)
{
	size_t size = separator != NULL ? strlen(separator) : 0;

	return size > 0 && strncmp(text, separator, size) == 0 ? size : 0;
}

/* Respells a number with a plain point and no groups, or returns NULL if it breaks the style. */
static char *
respell_number(const char *text, const ValueOptions *style)
{
	char *result = palloc(strlen(text) + 1);
	size_t lead = strspn(text, " \t\n\r\v\f");

	lead += text[lead] == '-' || text[lead] == '+';

	size_t digits = count_digits(text + lead);
	bool may_group = digits >= 1 && digits <= 3 && text[lead] != '0';
	char *to = (char *) memcpy(result, text, lead + digits) + lead + digits;
	size_t size;

	text += lead + digits;
	while (may_group && (size = separator_at(text, style->thousands)) > 0 &&
		   count_digits(text + size) == 3)
	{
		to = (char *) memcpy(to, text + size, 3) + 3;
		text += size + 3;
	}
	if ((size = separator_at(text, style->decimal != NULL ? style->decimal : ".")) > 0)
	{
		*to++ = '.';
		text += size;
	}
	memcpy(to, text, strlen(text) + 1);

	/* The input function would take these for a point or, from PostgreSQL 16, for grouping. */
	return strpbrk(text, "._") == NULL ? result : NULL;
}

static bool
has_number_style(const Converter *converter)
{
	return converter->is_number &&
		   (converter->style->decimal != NULL || converter->style->thousands != NULL);
}

/* Returns a soft error, raises a hard one, or returns NULL. */
static ErrorData *
call_input(Converter *converter, const char *text, uint32 length, Datum *value)
{
	char *string = NULL;

	if (text != NULL)
	{
		string = palloc(length + (size_t) 1);
		memcpy(string, text, length);
		string[length] = '\0';
		if (has_number_style(converter) &&
			(string = respell_number(string, converter->style)) == NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
					errmsg("invalid input syntax for type %s: \"%s\"",
						   format_type_be(converter->base_type), clip_value(text, length)));
		string = to_server_encoding(string);
	}
	return input_function_call_softly(&converter->input, string, converter->parameter,
									  converter->typmod, value);
}

/* A context means that the error came from inside some other function, such as a domain's check. */
static bool
is_data_error(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	if (category == ERRCODE_DATA_EXCEPTION || category == ERRCODE_INTEGRITY_CONSTRAINT_VIOLATION)
		return true;

	/* This is how types such as tsvector, jsonpath and regclass refuse a value. */
	return category == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION && error->context == NULL &&
		   error->sqlerrcode != ERRCODE_INSUFFICIENT_PRIVILEGE;
}

static void
hint_at_number_style(const Converter *converter, ErrorData *error, const char *text, uint32 length)
{
	if (!converter->is_number || text == NULL ||
		error->sqlerrcode != ERRCODE_INVALID_TEXT_REPRESENTATION)
		return;

	char *start = pnstrdup(text, Min(length, HINTED_LENGTH));
	bool has_separator = strpbrk(start, ",.' ") != NULL || !pg_is_ascii(start);

	if (!has_separator || strpbrk(start, "0123456789") == NULL)
		return;
	if (has_number_style(converter))
		error->hint =
			"Check the options \"decimal\" and \"thousands\". Groups must have three digits.";
	else
		error->hint = "Set the options \"decimal\" and \"thousands\" to read other number styles.";
}

bool
converter_read(Converter *converter, Guard *guard, const char *text, uint32 length, Datum *value,
			   Problem *problem)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorContextCallback *callbacks = error_context_stack;
	ErrorData *volatile error = NULL;
	volatile bool recovered = true;

	guard_open(guard, converter->runs_any_code);

	ResourceOwner owner = CurrentResourceOwner;

	PG_TRY();
	{
		/* The caller's context is added if the error is raised again. */
		error_context_stack = NULL;
		error = call_input(converter, text, length, value);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		recovered = guard->is_subtransaction || !converter->runs_any_code || error->context == NULL;
		CurrentResourceOwner = owner;
		if (guard->is_subtransaction || (recovered && is_data_error(error)))
			guard_finish(guard, false);
		else
		{
			/* The abort that follows cleans up. */
			CurrentResourceOwner = guard->outer;
			guard->outer = NULL;
		}
	}
	PG_END_TRY();
	error_context_stack = callbacks;
	if (error == NULL)
		return true;
	hint_at_number_style(converter, error, text, length);
	*problem = problem_from_error(error);
	problem->of_system = !recovered || !is_data_error(error);
	return false;
}
