/* One load, from opening its tables to its last trigger. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "commands/progress.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "io/source.h"
#include "store/foreign_keys.h"
#include "store/index/indexes.h"
#include "store/insert/upsert.h"
#include "store/load.h"
#include "store/rejects.h"
#include "store/side_table.h"
#include "store/sink.h"

/* Each ring takes 16 MB of shared buffers and keeps a pin. COPY has as many at a time. */
#define MAX_RINGS 32

#define WAL_HANDOVER_BYTES (1024 * 1024)

typedef struct Load
{
	LoadState state;
	Source *source;
	Format *format;
	Reader *reader;

	/* The tables, and then the reject table if there is one. */
	int table_count;
	int target_count;
	Target *targets;
	Sink **sinks; /* NULL, as is the plan, where every row goes to the INSERT */
	StorePlan **plans;
	InsertLoad **inserts; /* NULL where none is needed */
	ReadOptions read_options;
	Shape *shapes;
	MemoryContext reject_context;

	const TupleBatch *batch; /* the one being stored */
	XLogRecPtr wal_handed_over;
} Load;

ConflictOptions
load_conflict_options(const LoadTable *table, Options *options)
{
	ConflictOptions conflict = {0};

	conflict_options_read(&conflict, options);
	if (table->has_own_action)
		conflict.action = table->conflict.action;
	if (table->conflict.columns != NIL)
		conflict.columns = table->conflict.columns;
	return conflict;
}

static void
refuse_for_several_tables(const Load *load, Options *options, const char *key)
{
	if (option_value(options, key) != NULL && load->table_count > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" cannot serve several tables", key),
				errhint("Put it in each table's own entry."));
}

static void
open_tables(Load *load, ParseState *pstate, const LoadTable *tables, Options *options)
{
	List *columns = option_column_names(options, "columns");

	refuse_for_several_tables(load, options, "columns");
	refuse_for_several_tables(load, options, "conflict_columns");
	if (columns != NIL && tables[0].columns != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"columns\" cannot be combined with a column list"));
	for (int i = 0; i < load->table_count; i++)
		load->targets[load->target_count++] = target_open(
			pstate, tables[i].relid, columns != NIL ? columns : tables[i].columns, tables[i].where);
}

static void
name_reject_table(void *argument)
{
	errcontext("writing to reject table \"%s\"", RelationGetRelationName((Relation) argument));
}

static void
store_reject(void *argument, const Reject *reject)
{
	Load *load = argument;
	const Target *target = &load->targets[load->table_count];
	ErrorContextCallback callback = {error_context_stack, name_reject_table, target->rel};
	MemoryContext caller = MemoryContextSwitchTo(load->reject_context);
	HeapTuple tuple = rejects_form(target, reject);
	TupleBatch batch = {.rows = 1, .tuples = &tuple->t_data, .lengths = &tuple->t_len};
	Sink *sink = load->sinks[load->table_count];

	/* The sinks share their memory. None has rows waiting, since this is called between batches. */
	MemoryContextSwitchTo(load->state.estate->es_query_cxt);
	error_context_stack = &callback;
	sink_start(sink, &batch, NULL);
	while (sink_step(sink))
		continue;
	error_context_stack = callback.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(load->reject_context);
}

static void
open_reject_table(Load *load, ParseState *pstate, ReadOptions *read_options, Options *options)
{
	Oid relid = table_option(options, "reject_table");

	if (!OidIsValid(relid))
		return;
	if (read_options->on_error == ON_ERROR_STOP)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"reject_table\" needs on_error \"skip\" or \"set_null\""));
	for (int i = 0; i < load->table_count; i++)
		if (RelationGetRelid(load->targets[i].rel) == relid)
			option_error("reject_table", "a table other than the one being loaded");
	load->targets[load->target_count++] = rejects_open(pstate, relid);
	load->reject_context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml reject", ALLOCSET_DEFAULT_SIZES);
	read_options->on_reject = store_reject;
	read_options->reject_argument = load;
}

static Format *
make_format(FormatKind format, const Shape *shapes, const LoadTable *tables, int count,
			Options *options)
{
	XmlTable *xml = palloc(count * sizeof(XmlTable));

	for (int i = 0; i < count; i++)
		xml[i] = tables[i].xml;
	return format_make(format, shapes, xml, count, options);
}

/* An aborted subtransaction or a nested command ends the report, so it may have to begin again. */
static void
report_progress(Load *load)
{
	static const int fields[] = {PROGRESS_COPY_COMMAND,          PROGRESS_COPY_TYPE,
								 PROGRESS_COPY_BYTES_TOTAL,      PROGRESS_COPY_BYTES_PROCESSED,
								 PROGRESS_COPY_TUPLES_PROCESSED, PROGRESS_COPY_TUPLES_EXCLUDED};
	SourceKind kind = load->source->kind;
	int64 rows = 0;

	for (int i = 0; i < load->table_count; i++)
		rows += load->sinks[i] != NULL ? sink_rows_loaded(load->sinks[i])
									   : row_spool_count(load->inserts[i]->spool);

	int64 values[] = {PROGRESS_COPY_COMMAND_FROM,
					  kind == SOURCE_FILES      ? PROGRESS_COPY_TYPE_FILE
					  : kind == SOURCE_CALLBACK ? PROGRESS_COPY_TYPE_PIPE
												: PROGRESS_COPY_TYPE_CALLBACK,
					  Max(source_size(load->source), 0),
					  reader_progress(load->reader),
					  rows,
					  load->sinks[0] != NULL ? sink_rows_excluded(load->sinks[0])
											 : load->inserts[0]->rows_excluded};

	if (MyBEEntry != NULL && MyBEEntry->st_progress_command != PROGRESS_COMMAND_COPY)
		pgstat_progress_start_command(PROGRESS_COMMAND_COPY,
									  RelationGetRelid(load->targets[0].rel));
	pgstat_progress_update_multi_param(lengthof(fields), fields, values);
}

static void
name_row(void *argument)
{
	Load *load = argument;
	const char *table = RelationGetRelationName(load->targets[load->batch->shape].rel);

	if (load->state.row == NO_ROW)
		errcontext("loading \"%s\"", table);
	else
		errcontext("%s %s%s, loading \"%s\"", load->format->name,
				   reader_row_text(load->reader, load->state.row),
				   load->state.or_later ? " or later" : "", table);
}

/*
 * Left alone, the WAL writer sleeps for 200 ms at a time, and this backend would write and flush
 * nearly all of the WAL itself. This wakes it, as an asynchronous commit does.
 */
static void
hand_over_wal(Load *load)
{
	if (XactLastRecEnd < load->wal_handed_over + WAL_HANDOVER_BYTES)
		return;
	load->wal_handed_over = XactLastRecEnd;
	XLogSetAsyncXactLSN(XactLastRecEnd);
}

/* Does a short piece of the work on the batch, and says whether there is more. */
static bool
store_step(Load *load)
{
	ErrorContextCallback callback = {error_context_stack, name_row, load};
	double start = clock_ms();

	load->state.row = NO_ROW;
	error_context_stack = &callback;

	int table = load->batch->shape;
	bool has_more = load->sinks[table] != NULL
						? sink_step(load->sinks[table])
						: insert_step(load->inserts[table], load->reader, &load->state.row);

	error_context_stack = callback.previous;
	hand_over_wal(load);
	report_progress(load);
	reader_run(load->reader)->stats.write_ms += clock_ms() - start;
	return has_more;
}

static void
start_batch(Load *load, Sink *sink, InsertLoad *insert)
{
	tuples_verify(load->batch->verifier, load->batch->tuples, load->batch->lengths,
				  load->batch->rows);
	if (insert != NULL)
		insert_start(insert, load->batch);
	if (sink != NULL)
		sink_start(sink, load->batch,
				   insert != NULL ? upsert_spool_conflicts(insert, load->reader) : NULL);
}

/*
 * The loop of a load. A batch is stored in short steps, and before each the reader hands the device
 * its next piece of work on the batch after it.
 */
static void
store_batches(Load *load)
{
	while ((load->batch = reader_next(load->reader)) != NULL)
	{
		int table = load->batch->shape;

		index_load_batch(load->state.indexes, load->reader, load->batch, load->format->name,
						 RelationGetRelationName(load->targets[table].rel));
		start_batch(load, load->sinks[table], load->inserts[table]);
		do
			reader_read_ahead(load->reader);
		while (store_step(load));
	}
}

static void
store_source(Load *load)
{
	Route route = ROUTE_NONE;
	bool has_insert = false;

	report_progress(load);
	reader_start(load->reader, load->source);
	store_batches(load);
	report_progress(load);

	double start = clock_ms();

	index_load_flush(load->state.indexes);
	for (int i = 0; i < load->table_count; i++)
		if (load->plans[i] != NULL)
			route = Max(route, load->plans[i]->fastest_used);
		else
			has_insert = true;
	reader_run(load->reader)->stats.write_ms += clock_ms() - start;
	reader_run(load->reader)->stats.route =
		route == ROUTE_NONE && has_insert ? "insert" : route_name(route);
}

static bool
tag_rows(void *argument, Run *run, int shape, DeviceBuffer *tuples, DeviceBuffer *formed,
		 uint32 rows, DeviceBuffer *tags)
{
	const StorePlan *plan = ((Load *) argument)->plans[shape];
	Classifier *classifier = plan != NULL ? plan->classifier : NULL;

	if (classifier != NULL)
		classifier_queue(classifier, run, tuples, formed, rows, tags);
	return classifier != NULL;
}

/* Plans each target, and tells the reader what the kernels can do for them. */
static void
make_plans(Load *load)
{
	ReadOptions *read_options = &load->read_options;

	read_options->tag_rows = tag_rows;
	read_options->tag_argument = load;
	read_options->compress = true;
	for (int i = 0; i < load->target_count; i++)
	{
		StorePlan *plan = load->sinks[i] != NULL ? sink_make_plan(load->sinks[i]) : NULL;

		if (plan != NULL && load->inserts[i] != NULL &&
			!upsert_begin(load->inserts[i], sink_indexes(load->sinks[i]), load->state.command))
		{
			sink_end(load->sinks[i]);
			load->sinks[i] = NULL;
			continue;
		}
		load->plans[i] = plan;
		if (i < load->table_count && plan != NULL)
			load->shapes[i].constants = defaults_constants(plan->defaults);
	}
	for (int i = 0; i < load->table_count; i++)
		read_options->compress &= load->plans[i] != NULL && load->plans[i]->compress;
}

/* From here on the caller's code can run, in triggers and defaults. */
static void
run_statement(Load *load, LoadTable *tables)
{
	AfterTriggerBeginQuery();
	for (int i = 0; i < load->target_count; i++)
		if (load->inserts[i] == NULL || upsert_is_possible(load->inserts[i]))
			load->sinks[i] = sink_begin(&load->state, &load->targets[i]);
	for (int i = 0; i < load->target_count; i++)
		if (load->sinks[i] != NULL)
			sink_fire_before_statement(load->sinks[i]);
	make_plans(load);

	load->reader =
		reader_create(load->format, load->shapes, load->table_count, &load->read_options);
	if (load->source != NULL)
		store_source(load);
	for (int i = 0; i < load->table_count; i++)
	{
		tables[i].rows_loaded = load->sinks[i] != NULL ? sink_rows_loaded(load->sinks[i]) : 0;
		tables[i].rows_rejected = reader_rejected(load->reader, i);
	}
	reader_end(load->reader);
	inserts_finish(load->inserts, load->table_count);
	for (int i = 0; i < load->table_count; i++)
		if (load->inserts[i] != NULL)
			tables[i].rows_loaded += load->inserts[i]->rows_loaded;

	/* Foreign keys are checked only now, so rows of one table may precede those they refer to. */
	foreign_keys_check(load->state.foreign_keys);
	for (int i = 0; i < load->target_count; i++)
		if (load->sinks[i] != NULL)
			sink_fire_after_statement(load->sinks[i]);
	AfterTriggerEndQuery(load->state.estate);
	pgstat_progress_end_command();
}

/* An INSERT has to know which columns the rows lack, so it asks for that of every column. */
static void
begin_insert(Load *load, int table, ConflictOptions conflict, FormatKind format)
{
	const Target *target = &load->targets[table];
	Shape *shape = &load->shapes[table];

	if (target->needs_insert == NULL && conflict.action == CONFLICT_ERROR &&
		conflict.columns == NIL)
		return;
	load->inserts[table] = insert_begin(target, &conflict, format);
	for (int i = 0; i < shape->column_count; i++)
		shape->columns[i].is_watched = true;
}

/* Everything that comes before the source is touched. It switches to the load's memory. */
static Load *
open_load(LoadTable *tables, int count, FormatKind format, Options *options)
{
	EState *estate = CreateExecutorState();

	MemoryContextSwitchTo(estate->es_query_cxt);

	ParseState *pstate = make_parsestate(NULL);
	Load *load = palloc(sizeof(Load));

	*load = (Load){
		.state.estate = estate,
		.table_count = count,
		.targets = palloc((count + 1) * sizeof(Target)),
		.sinks = palloc0((count + 1) * sizeof(Sink *)),
		.plans = palloc0((count + 1) * sizeof(StorePlan *)),
		.inserts = palloc0((count + 1) * sizeof(InsertLoad *)),
		.shapes = palloc(count * sizeof(Shape)),
	};
	open_tables(load, pstate, tables, options);
	read_options_read(&load->read_options, options);
	open_reject_table(load, pstate, &load->read_options, options);
	for (int i = 0; i < count; i++)
	{
		const Target *target = &load->targets[i];

		load->shapes[i] = shape_make(CreateTupleDescCopyConstr(RelationGetDescr(target->rel)),
									 tables[i].relid, target->attnums);
		begin_insert(load, i, load_conflict_options(&tables[i], options), format);
	}
	load->format = make_format(format, load->shapes, tables, count, options);
	options_finish(options);
	INIT_RANGE_TABLE(estate, pstate);
	return load;
}

static void
close_load(Load *load, MemoryContext caller)
{
	EState *estate = load->state.estate;

	ExecResetTupleTable(estate->es_tupleTable, false);
	for (int i = 0; i < load->target_count; i++)
	{
		if (load->sinks[i] != NULL)
			sink_end(load->sinks[i]);
		if (gpuxml_profile && i < load->table_count && load->plans[i] != NULL)
			plan_report(load->plans[i]);
		if (load->inserts[i] != NULL)
			insert_end(load->inserts[i]);
		table_close(load->targets[i].rel, NoLock);
	}
	ExecCloseResultRelations(estate);
	ExecCloseRangeTableRelations(estate);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(estate);
}

void
load_check(LoadTable *tables, int count, FormatKind format, Options *options)
{
	MemoryContext caller = CurrentMemoryContext;

	close_load(open_load(tables, count, format, options), caller);
}

int64
load_run(LoadTable *tables, int count, Source *source, FormatKind format, Options *options)
{
	MemoryContext caller = CurrentMemoryContext;
	Load *load = open_load(tables, count, format, options);
	EState *estate = load->state.estate;

	/*
	 * The load knows its rows by their command, which an earlier call in the statement may share.
	 */
	CommandCounterIncrement();
	load->source = source;
	load->state = (LoadState){
		.estate = estate,
		.command = GetCurrentCommandId(true),
		.indexes = index_load_begin(estate),
		.foreign_keys = foreign_keys_begin(),
		.rings_left = MAX_RINGS,
		.group_context = AllocSetContextCreate(CurrentMemoryContext, "gpuxml waiting rows",
											   ALLOCSET_DEFAULT_SIZES),
	};
	run_statement(load, tables);

	int64 last_id = load->format->last_id;

	close_load(load, caller);
	return last_id;
}
