/*
 * The statement that stores spooled rows:
 *
 *   INSERT INTO t (a, b) SELECT (r).a, (r).b FROM (SELECT gpuxml_spooled_rows(NULL::t) AS r) s
 *
 * In a select list the function gives a row at a time, so an error can name the row's line.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/xact.h"
#include "executor/spi.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/defaults.h"
#include "store/insert/statement.h"
#include "store/insert/superseded.h"
#include "store/side_table.h"

/* The statement under way. */
typedef struct InsertStatement
{
	InsertLoad *load;
	EState *estate;
	ExprState **defaults;    /* by column: for those that only some rows give */
	const uint8 *superseded; /* or NULL */
	const FmgrInfo *caller;  /* the one call of gpuxml_spooled_rows() that gets the rows */
	int64 position;
	int64 repeats;
	SpoolEntry entry; /* of the row last given */
	bool has_row;
} InsertStatement;

/* A trigger may load another table, so statements nest. */
static InsertStatement *innermost;

static Form_pg_attribute
column_of(const InsertLoad *load, int column)
{
	return TupleDescAttr(RelationGetDescr(load->target->rel),
						 list_nth_int(load->target->attnums, column) - 1);
}

/* What a row gets for a column that it lacks and others have. */
static ExprState *
prepare_default(const InsertStatement *statement, int column)
{
	const InsertLoad *load = statement->load;
	Form_pg_attribute attribute = column_of(load, column);
	Node *expression = build_column_default(load->target->rel, attribute->attnum);

	if (load->action == CONFLICT_UPDATE && load->format != FORMAT_XML)
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("column \"%s\" is in some documents and missing from others",
					   NameStr(attribute->attname)),
				errdetail("The rows of the others would overwrite its stored values."),
				errhint("Load the documents separately, or leave the column out of the option "
						"\"columns\"."));
	if (expression != NULL && default_examine((Expr *) expression, attribute, false).uses_sequence)
		refuse_mixed_sequence(attribute);

	/* A domain may refuse the NULL. */
	if (expression == NULL)
	{
		Oid base = getBaseType(attribute->atttypid);

		expression = coerce_to_domain((Node *) makeNullConst(base, -1, attribute->attcollation),
									  base, -1, attribute->atttypid, COERCION_IMPLICIT,
									  COERCE_IMPLICIT_CAST, -1, false);
	}
	return ExecPrepareExpr((Expr *) expression, statement->estate);
}

static void
append_item(StringInfo list, const char *item)
{
	appendStringInfo(list, "%s%s", list->len > 0 ? ", " : "", item);
}

/* An identity column that is GENERATED ALWAYS cannot be updated, and a key need not be. */
static char *
conflict_clause(const InsertLoad *load)
{
	StringInfo key = makeStringInfo();
	StringInfo updates = makeStringInfo();
	Bitmapset *key_attnums = NULL;

	if (!OidIsValid(load->arbiter))
		return load->action == CONFLICT_SKIP ? "ON CONFLICT DO NOTHING" : "";

	Relation index = index_open(load->arbiter, NoLock);

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
	{
		AttrNumber attnum = index->rd_index->indkey.values[i];

		key_attnums = bms_add_member(key_attnums, attnum);
		append_item(key, quote_identifier(get_attname(index->rd_index->indrelid, attnum, false)));
	}
	index_close(index, NoLock);
	for (int i = 0; load->action == CONFLICT_UPDATE && i < list_length(load->target->attnums); i++)
	{
		Form_pg_attribute column = column_of(load, i);
		const char *name = quote_identifier(NameStr(column->attname));

		if (row_spool_presence(load->spool, i) != IN_NO_ROW &&
			!bms_is_member(column->attnum, key_attnums) &&
			column->attidentity != ATTRIBUTE_IDENTITY_ALWAYS)
			append_item(updates, psprintf("%s = excluded.%s", name, name));
	}
	return psprintf("ON CONFLICT (%s) DO %s%s", key->data,
					updates->len > 0 ? "UPDATE SET " : "NOTHING", updates->data);
}

/* COPY's formats work without the extension's functions, and an old version lacks this one. */
static char *
spool_function(void)
{
	if (SPI_execute(
			"SELECT extnamespace FROM pg_catalog.pg_extension WHERE extname OPERATOR(pg_catalog.=) "
			"'gpuxml' AND extversion OPERATOR(pg_catalog.<>) '0.1.0'",
			false, 1) != SPI_OK_SELECT ||
		SPI_processed == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("this load needs a current version of the extension gpuxml in this database"),
			errhint("Run CREATE EXTENSION gpuxml, or ALTER EXTENSION gpuxml UPDATE."));

	bool is_null;
	Datum schema = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &is_null);

	return quote_qualified_identifier(get_namespace_name(DatumGetObjectId(schema)),
									  "gpuxml_spooled_rows");
}

/* The alias keeps a table named "excluded" from being ambiguous. */
static char *
statement_text(const InsertLoad *load)
{
	const char *table = qualified_table_name(RelationGetRelid(load->target->rel));
	StringInfo names = makeStringInfo();
	StringInfo values = makeStringInfo();

	for (int i = 0; i < list_length(load->target->attnums); i++)
	{
		const char *name = quote_identifier(NameStr(column_of(load, i)->attname));

		/* A row that a sink found to conflict has its key, and a default might give it another. */
		if (row_spool_presence(load->spool, i) == IN_NO_ROW && !bms_is_member(i, load->key_columns))
			continue;
		append_item(names, name);
		append_item(values, psprintf("(r).%s", name));
	}

	/* Without RETURNING, Citus counts the rows that it skipped too. */
	bool returns = load->target->needs_insert != NULL && load->action != CONFLICT_ERROR;

	return psprintf(
		"INSERT INTO %s AS target %s SELECT %s FROM (SELECT %s(NULL::%s) AS r) s %s%s", table,
		names->len > 0 ? psprintf("(%s) OVERRIDING SYSTEM VALUE", names->data) : "", values->data,
		spool_function(), table, conflict_clause(load), returns ? " RETURNING 1" : "");
}

static void
name_row(void *argument)
{
	const InsertStatement *statement = argument;
	const char *table = RelationGetRelationName(statement->load->target->rel);

	if (statement->has_row)
		errcontext("%s %s, row %lld, loading \"%s\"", format_table[statement->load->format].label,
				   location_text(&statement->entry.place.where),
				   (long long) statement->entry.place.row_number, table);
	else
		errcontext("loading \"%s\"", table);
}

/* Returns the rows that it inserted or updated. */
static int64
execute(InsertStatement *statement)
{
	ErrorContextCallback callback = {error_context_stack, name_row, statement};
	InsertStatement *outer = innermost;
	const char *text = statement_text(statement->load);

	row_spool_rewind(statement->load->spool);
	error_context_stack = &callback;
	innermost = statement;
	PG_TRY();
	{
		if (SPI_execute_extended(text, &(SPIExecuteOptions){.dest = None_Receiver}) < 0)
			elog(ERROR, "could not run the INSERT of a load");
	}
	PG_FINALLY();
	{
		innermost = outer;
	}
	PG_END_TRY();
	error_context_stack = callback.previous;
	return (int64) SPI_processed;
}

int64
statement_run(InsertLoad *load)
{
	int columns = list_length(load->target->attnums);

	SPI_connect();

	InsertStatement statement = {.load = load,
								 .estate = CreateExecutorState(),
								 .defaults = palloc0(columns * sizeof(ExprState *))};

	for (int i = 0; i < columns; i++)
		if (row_spool_presence(load->spool, i) == IN_SOME_ROWS)
			statement.defaults[i] = prepare_default(&statement, i);
	if (load->action == CONFLICT_UPDATE)
		statement.superseded = find_superseded_rows(load->spool, load->target, load->arbiter);

	int64 rows = execute(&statement);

	FreeExecutorState(statement.estate);
	SPI_finish();
	return Max(rows - statement.repeats, 0);
}

/*
 * A later row with the same key is usually in the spool too. But it has been stored as a new row if
 * another transaction deleted the old one in between.
 */
static bool
is_superseded(const InsertStatement *statement, int64 position, TupleTableSlot *row)
{
	KeyProbe *probe = statement->load->probe;

	return statement->superseded != NULL &&
		   ((statement->superseded[position / 8] >> position % 8 & 1) ||
			(probe != NULL && !statement->entry.is_repeat &&
			 key_probe(probe, row) == HELD_BY_LOADED_ROW));
}

Datum
statement_next_row(FunctionCallInfo fcinfo)
{
	InsertStatement *statement = innermost;
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (statement == NULL || result == NULL || !IsA(result, ReturnSetInfo) ||
		(statement->caller != fcinfo->flinfo &&
		 (statement->caller != NULL ||
		  get_fn_expr_rettype(fcinfo->flinfo) != statement->load->target->rel->rd_rel->reltype)))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("gpuxml_spooled_rows is only for the statement that a load makes"));
	statement->caller = fcinfo->flinfo;

	const InsertLoad *load = statement->load;
	const bool *missing;
	TupleTableSlot *row;

	do
		row = row_spool_next(load->spool, &missing, &statement->entry);
	while (row != NULL && is_superseded(statement, statement->position++, row));
	statement->has_row = row != NULL;
	result->isDone = row != NULL ? ExprMultipleResult : ExprEndResult;
	if (row == NULL)
		PG_RETURN_NULL();

	ResetPerTupleExprContext(statement->estate);
	for (int i = 0; i < list_length(load->target->attnums); i++)
		if (missing[i] && statement->defaults[i] != NULL)
		{
			int index = column_of(load, i)->attnum - 1;

			row->tts_values[index] = ExecEvalExprSwitchContext(
				statement->defaults[i], GetPerTupleExprContext(statement->estate),
				&row->tts_isnull[index]);
		}
	statement->repeats += statement->entry.is_repeat && load->action == CONFLICT_UPDATE;
	return HeapTupleGetDatum(
		heap_form_tuple(row->tts_tupleDescriptor, row->tts_values, row->tts_isnull));
}
