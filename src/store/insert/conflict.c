/* The options on_conflict and conflict_columns, and the key that they mean in a table. */
#include "postgres.h"

#include "access/genam.h"
#include "commands/copy.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "store/insert/conflict.h"

void
conflict_options_read(ConflictOptions *into, Options *options)
{
	static const char *const actions[] = {"error", "skip", "update", NULL};
	List *columns = option_column_names(options, "conflict_columns");

	into->action = option_choice(options, "on_conflict", actions, into->action);
	if (columns != NIL)
		into->columns = columns;
}

/* `key` is NULL for the primary key. */
static bool
is_arbiter(Oid oid, const Bitmapset *key)
{
	Relation index = index_open(oid, AccessShareLock);
	Form_pg_index form = index->rd_index;
	Bitmapset *columns = NULL;

	for (int i = 0; i < form->indnkeyatts; i++)
		columns = bms_add_member(columns, form->indkey.values[i]);

	bool fits = form->indisunique && form->indisvalid && RelationGetIndexPredicate(index) == NIL &&
				(key != NULL ? bms_equal(columns, key) : form->indisprimary);

	index_close(index, NoLock);
	return fits;
}

static Bitmapset *
key_columns(List *names, Relation rel)
{
	Bitmapset *key = NULL;
	ListCell *cell;

	foreach (cell, names)
	{
		AttrNumber attnum = get_attnum(RelationGetRelid(rel), strVal(lfirst(cell)));

		if (attnum <= 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("column \"%s\" of relation \"%s\" does not exist", strVal(lfirst(cell)),
						   RelationGetRelationName(rel)));
		key = bms_add_member(key, attnum);
	}
	return key;
}

Oid
conflict_find_arbiter(const ConflictOptions *options, Relation rel)
{
	const Bitmapset *key = key_columns(options->columns, rel);
	ListCell *cell;

	if (options->action == CONFLICT_ERROR && key != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"conflict_columns\" needs on_conflict \"skip\" or \"update\""));
	if (options->action == CONFLICT_ERROR)
		return InvalidOid;
	foreach (cell, RelationGetIndexList(rel))
		if (is_arbiter(lfirst_oid(cell), key))
			return lfirst_oid(cell);
	if (key != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
			errmsg("table \"%s\" has no unique index on just the columns in \"conflict_columns\"",
				   RelationGetRelationName(rel)));
	if (options->action == CONFLICT_UPDATE)
		ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg("table \"%s\" has no primary key to find the rows to update by",
					   RelationGetRelationName(rel)),
				errhint("Name the columns of a unique index in the option \"conflict_columns\"."));
	return InvalidOid;
}
