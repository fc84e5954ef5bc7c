/*
 * Calls input functions, and catches their errors.
 *
 * From PostgreSQL 16, the types in our table report a bad value softly. Everything else runs in a
 * subtransaction, which serves every value up to the next error, so good values cost no more.
 *
 * A parallel query cannot have a subtransaction before PostgreSQL 17. There a private resource
 * owner stands in, which is enough for PostgreSQL's own input functions: they hold nothing but
 * memory and what an owner tracks. An error that comes from inside another function is then not
 * recovered from.
 */
#include "postgres.h"

#include "access/transam.h"
#include "access/xact.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "row/compat.h"
#include "row/convert.h"
#include "row/number_text.h"
#include "row/spelling.h"
#include "row/text_clues.h"

void
converter_init(Converter *converter, const Shape *shape, const ColumnType *type,
			   const ValueOptions *options)
{
	Form_pg_attribute attribute = TupleDescAttr(shape->desc, type->column->attnum - 1);
	bool is_in_table = OidIsValid(type->entry->oid);
	Oid function;

	getTypeInputInfo(attribute->atttypid, &function, &converter->parameter);
	fmgr_info(function, &converter->input);
	converter->type = type;
	converter->options = options;
	converter->typmod = attribute->atttypmod;
	converter->checks_null = type->column->type != attribute->atttypid;
	converter->runs_any_code =
		converter->checks_null || type->has_inner_domain ||
		(!is_in_table && type->value_type >= FirstUnpinnedObjectId) ||
		(type->container == CONTAINER_RANGE && type->column->type >= FirstUnpinnedObjectId);
	converter->may_raise = !HAS_SOFT_ERRORS || converter->runs_any_code || !is_in_table ||
						   type->container == CONTAINER_RANGE || type->pattern != NULL ||
						   GetDatabaseEncoding() != PG_UTF8;
}

/* Aborting a subtransaction ends the command's progress report, which is the load's own. */
static void
roll_back_subtransaction(void)
{
	ProgressCommandType command = MyBEEntry->st_progress_command;
	Oid target = MyBEEntry->st_progress_command_target;
	int64 values[PGSTAT_NUM_PROGRESS_PARAM];
	int indexes[PGSTAT_NUM_PROGRESS_PARAM];

	for (int i = 0; i < PGSTAT_NUM_PROGRESS_PARAM; i++)
	{
		indexes[i] = i;
		values[i] = MyBEEntry->st_progress_param[i];
	}
	RollbackAndReleaseCurrentSubTransaction();
	if (command == PROGRESS_COMMAND_INVALID)
		return;
	pgstat_progress_start_command(command, target);
	pgstat_progress_update_multi_param(PGSTAT_NUM_PROGRESS_PARAM, indexes, values);
}

static void
guard_finish(ErrorGuard *guard, bool succeeded)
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
		roll_back_subtransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = guard->outer;
	*guard = (ErrorGuard){0};
}

void
guard_close(ErrorGuard *guard)
{
	if (guard->outer != NULL)
		guard_finish(guard, true);
}

void
guard_rethrow(ErrorGuard *guard, MemoryContext context)
{
	if (guard->outer == NULL || !guard->is_subtransaction)
		PG_RE_THROW();
	MemoryContextSwitchTo(context);

	ErrorData *error = CopyErrorData();

	FlushErrorState();
	guard_finish(guard, false);
	ReThrowError(error);
}

static void
guard_open(ErrorGuard *guard)
{
	MemoryContext context = CurrentMemoryContext;

	if (guard->outer != NULL)
		return;

	ResourceOwner outer = CurrentResourceOwner;

	guard->is_subtransaction = CAN_BEGIN_SUBTRANSACTION();
	if (guard->is_subtransaction)
		BeginInternalSubTransaction(NULL);
	else
		CurrentResourceOwner = ResourceOwnerCreate(CurrentResourceOwner, "gpuxml values");
	guard->outer = outer;
	MemoryContextSwitchTo(context);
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

/* Cleans up after an error that was caught. False if only the transaction's abort can do that. */
static bool
guard_recover(ErrorGuard *guard, const Converter *converter, const ErrorData *error)
{
	if (guard->outer == NULL)
		return false;
	if (guard->is_subtransaction ||
		(is_data_error(error) && (!converter->runs_any_code || error->context == NULL)))
	{
		guard_finish(guard, false);
		return true;
	}
	CurrentResourceOwner = guard->outer;
	guard->outer = NULL;
	return false;
}

static char *
to_server_encoding(char *text)
{
	if (GetDatabaseEncoding() == PG_UTF8 || pg_is_ascii(text))
		return text;
	return pg_any_to_server(text, (int) strlen(text), PG_UTF8);
}

/* Sets the problem if the value is refused softly, and else raises the error. It sets DateOrder. */
static void
call_input(Converter *converter, ColumnStyle style, const char *text, uint32 length, Datum *value,
		   Problem *problem)
{
	static const int date_orders[] = {
		[STYLE_MDY] = DATEORDER_MDY, [STYLE_DMY] = DATEORDER_DMY, [STYLE_YMD] = DATEORDER_YMD};
	const ColumnType *type = converter->type;
	char *string = NULL;

	if (text != NULL)
	{
		string = respell(type, converter->options, style, spelling_copy(text, length));
		if (string == NULL)
		{
			*problem =
				problem_make(ERRCODE_INVALID_TEXT_REPRESENTATION,
							 psprintf("invalid input syntax for type %s: \"%s\"",
									  format_type_be(type->column->type), clip_value(text, length)),
							 NULL);
			return;
		}
		string = to_server_encoding(string);
		if (type->is_styled && holds_dates(type))
			DateOrder = date_orders[style_in_effect(type, style, text, length)];
	}

	ErrorData *error = input_function_call_softly(&converter->input, string, converter->parameter,
												  converter->typmod, value);

	if (error != NULL)
	{
		*problem = problem_from_error(error);
		problem->of_system = !is_data_error(error);
	}
}

bool
converter_read(Converter *converter, ErrorGuard *guard, ColumnStyle style, const char *text,
			   uint32 length, Datum *value, Problem *problem)
{
	MemoryContext context = CurrentMemoryContext;
	ErrorContextCallback *callbacks = error_context_stack;
	int date_order = DateOrder;

	if (converter->may_raise)
		guard_open(guard);

	ResourceOwner owner = CurrentResourceOwner;

	problem->message = NULL;
	PG_TRY();
	{
		/* The caller's context is added if the error is raised again. */
		error_context_stack = NULL;
		call_input(converter, style, text, length, value, problem);
		DateOrder = date_order;
	}
	PG_CATCH();
	{
		DateOrder = date_order;
		MemoryContextSwitchTo(context);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		CurrentResourceOwner = owner;
		*problem = problem_from_error(error);
		problem->of_system = !guard_recover(guard, converter, error) || !is_data_error(error);
	}
	PG_END_TRY();
	error_context_stack = callbacks;
	return problem->message == NULL;
}
