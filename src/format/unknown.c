/* The options `unknown` and `unknown_into`. */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"

#include "format/unknown.h"

/* Adds the names of the other columns to `others`, for a hint. */
static int
find_column(const Shape *shape, const char *name, List **others)
{
	for (int i = 0; i < shape->column_count; i++)
	{
		const Column *column = &shape->columns[i];

		if (strcmp(column->name, name) != 0)
			*others = lappend(*others, unconstify(char *, column->name));
		else if (column->type == JSONBOID)
			return i;
		else
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("column \"%s\" in option \"unknown_into\" is not of type jsonb", name));
	}
	return -1;
}

void
unknown_read(Unknown *unknown, const Shape *shapes, int count, Options *options)
{
	static const char *const choices[] = {"ignore", "error", NULL};
	UnknownAction action = option_choice(options, "unknown", choices, UNKNOWN_NOTICE);
	char *column = option_string(options, "unknown_into");
	List *others = NIL;
	bool is_found = false;

	if (column != NULL && action == UNKNOWN_ERROR)
		option_error("unknown", "left out when \"unknown_into\" is set");
	*unknown = (Unknown){
		.action = action,
		.is_given = action != UNKNOWN_NOTICE || column != NULL,
		.into = palloc(count * sizeof(int)),
		.context = CurrentMemoryContext,
	};
	if (column != NULL || (action == UNKNOWN_NOTICE && !OidIsValid(shapes[0].relid)))
		unknown->action = UNKNOWN_IGNORE;
	for (int i = 0; i < count; i++)
	{
		unknown->into[i] = column != NULL ? find_column(&shapes[i], column, &others) : -1;
		is_found |= unknown->into[i] >= 0;
	}
	if (column != NULL && !is_found)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("\"%s\" in option \"unknown_into\" is not one of the columns to fill", column),
			errhint_closest(column, others));
}

void
unknown_note(Unknown *unknown, const char *name, size_t size)
{
	if (unknown->action != UNKNOWN_NOTICE || unknown->has_more)
		return;

	MemoryContext caller = MemoryContextSwitchTo(unknown->context);
	char *shown = clip_value(name, size);
	bool is_new = true;
	ListCell *cell;

	foreach (cell, unknown->names)
		is_new &= strcmp(lfirst(cell), shown) != 0;
	unknown->has_more = is_new && list_length(unknown->names) == MAX_UNKNOWN_NAMES;
	if (is_new && !unknown->has_more)
		unknown->names = lappend(unknown->names, shown);
	else
		pfree(shown);
	MemoryContextSwitchTo(caller);
}

Problem
unknown_problem(const char *kind, const char *name, size_t size)
{
	return problem_make(ERRCODE_BAD_COPY_FILE_FORMAT,
						psprintf("no column takes %s \"%s\"", kind, clip_value(name, size)),
						"Add a column for it, or set the option \"unknown\" to \"ignore\".");
}

void
unknown_report(Unknown *unknown)
{
	StringInfoData list;
	ListCell *cell;

	if (unknown->names == NIL)
		return;
	initStringInfo(&list);
	foreach (cell, unknown->names)
		appendStringInfo(&list, "%s\"%s\"", list.len > 0 ? ", " : "", (char *) lfirst(cell));
	ereport(NOTICE, errmsg("no column takes %s%s", list.data, unknown->has_more ? " and more" : ""),
			errhint("The option \"unknown_into\" keeps such values in a jsonb column, and "
					"\"unknown\" ignores or refuses them."));
	pfree(list.data);
	list_free_deep(unknown->names);
	unknown->names = NIL;
	unknown->has_more = false;
}
