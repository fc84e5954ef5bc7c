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
#include "store/load.h"
#include "store/rejects.h"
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
	Sink **sinks;
	StorePlan **plans;
	MemoryContext reject_context;

	const TupleBatch *batch; /* the one being stored */
	XLogRecPtr wal_handed_over;
} Load;

List *
load_columns_option(Options *options)
{
	JsonbValue *array = option_value(options, "columns");
	List *names = NIL;

	if (array == NULL)
		return NIL;

	JsonbContainer *container = array->type == jbvBinary ? array->val.binary.data : NULL;
	int count =
		container != NULL && JsonContainerIsArray(container) ? JsonContainerSize(container) : 0;

	for (int i = 0; i < count; i++)
	{
		JsonbValue *name = getIthJsonbValueFromContainer(container, i);

		if (name->type == jbvString)
			names =
				lappend(names, makeString(pnstrdup(name->val.string.val, name->val.string.len)));
	}
	if (count == 0 || list_length(names) < count)
		option_error("columns", "an array of one or more column names");
	return names;
}

Oid
load_table_option(Options *options, const char *key)
{
	char *name = option_string(options, key);
	Oid relid = InvalidOid;

	if (name != NULL)
		relid = DatumGetObjectId(DirectFunctionCall1(regclassin, CStringGetDatum(name)));
	if (name != NULL && !OidIsValid(relid))
		option_error(key, "the name of a table");
	return relid;
}

static void
open_tables(Load *load, ParseState *pstate, const LoadTable *tables, Options *options)
{
	List *columns = load_columns_option(options);

	if (columns != NIL && load->table_count > 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"columns\" cannot serve several tables"),
				errhint("Put it in each table's own entry."));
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
	sink_start(sink, &batch);
	while (sink_step(sink))
		continue;
	error_context_stack = callback.previous;
	MemoryContextSwitchTo(caller);
	MemoryContextReset(load->reject_context);
}

static void
open_reject_table(Load *load, ParseState *pstate, ReadOptions *read_options, Options *options)
{
	Oid relid = load_table_option(options, "reject_table");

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
make_format(LoadFormat format, const Shape *shapes, const LoadTable *tables, int count,
			Options *options)
{
	if (format != LOAD_XML)
		return delimited_format(shapes, format == LOAD_CSV, options);

	XmlTable *xml = palloc(count * sizeof(XmlTable));

	for (int i = 0; i < count; i++)
		xml[i] = tables[i].xml;
	return xml_format(shapes, xml, count, options);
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
		rows += sink_rows_loaded(load->sinks[i]);

	int64 values[] = {PROGRESS_COPY_COMMAND_FROM,
					  kind == SOURCE_FILES      ? PROGRESS_COPY_TYPE_FILE
					  : kind == SOURCE_CALLBACK ? PROGRESS_COPY_TYPE_PIPE
												: PROGRESS_COPY_TYPE_CALLBACK,
					  Max(source_size(load->source), 0),
					  reader_progress(load->reader),
					  rows,
					  sink_rows_excluded(load->sinks[0])};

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

	bool has_more = sink_step(load->sinks[load->batch->shape]);

	error_context_stack = callback.previous;
	hand_over_wal(load);
	report_progress(load);
	reader_run(load->reader)->stats.write_ms += clock_ms() - start;
	return has_more;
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
		sink_start(load->sinks[table], load->batch);
		do
			reader_read_ahead(load->reader);
		while (store_step(load));
	}
}

static void
store_source(Load *load)
{
	Route route = ROUTE_NONE;

	report_progress(load);
	reader_start(load->reader, load->source);
	store_batches(load);
	report_progress(load);

	double start = clock_ms();

	index_load_flush(load->state.indexes);
	for (int i = 0; i < load->table_count; i++)
		route = Max(route, load->plans[i]->fastest_used);
	reader_run(load->reader)->stats.write_ms += clock_ms() - start;
	reader_run(load->reader)->stats.route = route_name(route);
}

static bool
tag_rows(void *argument, Run *run, int shape, DeviceBuffer *tuples, DeviceBuffer *formed,
		 uint32 rows, DeviceBuffer *tags)
{
	Classifier *classifier = ((Load *) argument)->plans[shape]->classifier;

	if (classifier != NULL)
		classifier_queue(classifier, run, tuples, formed, rows, tags);
	return classifier != NULL;
}

/* Plans each target, and tells the reader what the kernels can do for them. */
static void
make_plans(Load *load, Shape *shapes, ReadOptions *read_options)
{
	for (int i = 0; i < load->target_count; i++)
		load->plans[i] = sink_make_plan(load->sinks[i]);
	read_options->tag_rows = tag_rows;
	read_options->tag_argument = load;
	read_options->compress = true;
	for (int i = 0; i < load->table_count; i++)
	{
		shapes[i].constants = defaults_constants(load->plans[i]->defaults);
		read_options->compress &= load->plans[i]->compress;
	}
}

/* From here on the caller's code can run, in triggers and defaults. */
static void
run_statement(Load *load, LoadTable *tables, Shape *shapes, ReadOptions *read_options)
{
	AfterTriggerBeginQuery();
	for (int i = 0; i < load->target_count; i++)
		load->sinks[i] = sink_begin(&load->state, &load->targets[i]);
	for (int i = 0; i < load->target_count; i++)
		sink_fire_before_statement(load->sinks[i]);
	make_plans(load, shapes, read_options);

	load->reader = reader_create(load->format, shapes, load->table_count, read_options);
	if (load->source != NULL)
		store_source(load);
	for (int i = 0; i < load->table_count; i++)
	{
		tables[i].rows_loaded = sink_rows_loaded(load->sinks[i]);
		tables[i].rows_rejected = reader_rejected(load->reader, i);
	}
	reader_end(load->reader);

	/* Foreign keys are checked only now, so rows of one table may precede those they refer to. */
	foreign_keys_check(load->state.foreign_keys);
	for (int i = 0; i < load->target_count; i++)
		sink_fire_after_statement(load->sinks[i]);
	AfterTriggerEndQuery(load->state.estate);
	pgstat_progress_end_command();
}

static void
close_tables(Load *load)
{
	ExecResetTupleTable(load->state.estate->es_tupleTable, false);
	for (int i = 0; i < load->target_count; i++)
	{
		sink_end(load->sinks[i]);
		if (gpuxml_profile && i < load->table_count)
			plan_report(load->plans[i]);
		table_close(load->targets[i].rel, NoLock);
	}
	ExecCloseResultRelations(load->state.estate);
	ExecCloseRangeTableRelations(load->state.estate);
}

void
load_tables(LoadTable *tables, int count, Source *source, LoadFormat format, Options *options)
{
	EState *estate = CreateExecutorState();
	MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);
	ParseState *pstate = make_parsestate(NULL);
	Shape *shapes = palloc(count * sizeof(Shape));
	ReadOptions read_options;
	Load load = {
		.source = source,
		.table_count = count,
		.targets = palloc((count + 1) * sizeof(Target)),
		.sinks = palloc((count + 1) * sizeof(Sink *)),
		.plans = palloc((count + 1) * sizeof(StorePlan *)),
	};

	open_tables(&load, pstate, tables, options);
	read_options_read(&read_options, options);
	open_reject_table(&load, pstate, &read_options, options);
	for (int i = 0; i < count; i++)
		shapes[i] = shape_make(CreateTupleDescCopyConstr(RelationGetDescr(load.targets[i].rel)),
							   tables[i].relid, load.targets[i].attnums);
	load.format = make_format(format, shapes, tables, count, options);
	options_finish(options);

	INIT_RANGE_TABLE(estate, pstate);
	load.state = (LoadState){
		.estate = estate,
		.command = GetCurrentCommandId(true),
		.indexes = index_load_begin(estate),
		.foreign_keys = foreign_keys_begin(),
		.rings_left = MAX_RINGS,
		.group_context = AllocSetContextCreate(CurrentMemoryContext, "gpuxml waiting rows",
											   ALLOCSET_DEFAULT_SIZES),
	};
	run_statement(&load, tables, shapes, &read_options);
	close_tables(&load);
	MemoryContextSwitchTo(caller);
	FreeExecutorState(estate);
}
