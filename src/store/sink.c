/*
 * One target of a load: it takes batches of tuples, and stores them as its plan says.
 *
 * A row that the kernels have finished goes straight to the leaf that its tag names. Any other goes
 * through the executor. Either way it joins the group of waiting rows, in file order.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "store/executor.h"
#include "store/sink.h"
#include "store/tuple.h"

struct Sink
{
	LoadState *load;
	const Target *target;
	StorePlan *plan;
	InsertExecutor executor;
	RowGroup group;
	Leaf *only; /* NULL if the target is partitioned */

	const TupleBatch *batch;
	const bool *left_out;
	uint32 next_row;
	int64 rows_excluded; /* by the kernel */
	bool is_storing;     /* the group takes no more rows until it is stored */
};

Sink *
sink_begin(LoadState *load, const Target *target)
{
	Sink *sink = palloc0(sizeof(Sink));

	sink->load = load;
	sink->target = target;
	executor_begin(&sink->executor, load, &sink->group, target);
	group_init(&sink->group, load, sink->executor.routing != NULL);
	return sink;
}

void
sink_fire_before_statement(Sink *sink)
{
	ExecBSInsertTriggers(sink->load->estate, sink->executor.info);
}

StorePlan *
sink_make_plan(Sink *sink)
{
	InsertExecutor *executor = &sink->executor;

	sink->plan = executor->plan = plan_target(sink->load->estate, executor->info, sink->target);
	if (executor->routing == NULL)
		sink->only = executor_leaf(executor, executor->info);
	return sink->plan;
}

/* `tags` are the kernel's, or NULL if they will not do. The backend then runs the same code. */
static inline uint32
tag_of(const Sink *sink, const uint32 *tags, uint32 row)
{
	const Classifier *classifier = sink->plan->classifier;
	uint32 tag = tags != NULL ? tags[row] : NONE;

	if (tag == NONE || (tag < classifier->partition_count && classifier->partitions[tag].has_level))
		return classifier_tag(classifier, sink->batch->tuples[row], sink->batch->lengths[row]);
	return tag;
}

/* Adds rows to the group up to the first that lacks a NOT NULL value, which it returns. */
static uint32
add_plain_rows(Sink *sink, uint32 first, uint32 end)
{
	const bits8 *not_null = sink->only->plan.not_null;
	uint32 row = not_null != NULL ? first : end;

	while (row < end && tuple_has_values(sink->batch->tuples[row], not_null))
		row++;
	group_add_rows(&sink->group, sink->only, sink->batch, first, row - first);
	return row;
}

/* NULL if the tag is in doubt, or leads to no leaf yet. */
static inline Leaf *
leaf_of_tag(const Sink *sink, uint32 tag)
{
	const Classifier *classifier = sink->plan->classifier;

	if (sink->only != NULL)
		return tag == 0 ? sink->only : NULL;
	return tag < classifier->partition_count ? classifier->partitions[tag].leaf : NULL;
}

/* Adds rows to the group up to the first that needs the executor, which it returns. */
static uint32
add_finished_rows(Sink *sink, const uint32 *tags, uint32 first, uint32 end)
{
	if (sink->plan->by_executor)
		return first;
	if (sink->plan->classifier == NULL)
		return add_plain_rows(sink, first, end);
	for (uint32 row = first; row < end; row++)
	{
		HeapTupleHeader tuple = sink->batch->tuples[row];
		uint32 length = sink->batch->lengths[row];
		uint32 tag = tag_of(sink, tags, row);
		Leaf *leaf = leaf_of_tag(sink, tag);

		if (tag == TAG_EXCLUDED)
			sink->rows_excluded++;
		else if (leaf == NULL || leaf->plan.by_executor ||
				 !tuple_has_values(tuple, leaf->plan.not_null) ||
				 (leaf->plan.decompress &&
				  tuple_has_compressed(tuple, length, sink->plan->storages)))
			return row;
		else
			group_add(&sink->group, leaf, tuple, length, row);
	}
	return end;
}

/* Where the executor takes the row, later rows with its tag can follow by themselves. */
static void
insert_and_learn(Sink *sink, const uint32 *tags, uint32 row)
{
	Classifier *classifier = sink->plan->classifier;
	Leaf *leaf = executor_insert(&sink->executor, sink->batch, row, DEFAULT_CONSTANT);

	if (leaf == NULL || classifier == NULL || sink->only != NULL)
		return;

	Relation rel = leaf->info->ri_RelationDesc;

	plan_note(sink->plan, rel,
			  classifier_learn(classifier, tag_of(sink, tags, row), leaf, RelationGetRelid(rel)));
}

/* Takes rows that have all their values. */
static void
take_complete_rows(Sink *sink, const uint32 *tags, uint32 first, uint32 end)
{
	while ((first = add_finished_rows(sink, tags, first, end)) < end)
		insert_and_learn(sink, tags, first++);
}

/*
 * Takes rows that still need values written into them, such as those of a sequence. A value is
 * drawn no earlier than under COPY wherever a trigger or a constraint could tell the difference.
 */
static void
take_rows_writing_defaults(Sink *sink, uint32 first, uint32 end)
{
	const StorePlan *plan = sink->plan;
	const TupleBatch *batch = sink->batch;

	for (uint32 next; first < end; first = next)
	{
		if (plan->classifier != NULL &&
			defaults_are_pending(plan->defaults, plan->classifier->attnums))
		{
			/* The kernel saw only zeroes in a column that it tests or routes by. */
			next = plan->triggers_share_sequence ? first + 1 : end;
			defaults_write(plan->defaults, batch, first, next, &sink->load->row);
			take_complete_rows(sink, NULL, first, next);
			continue;
		}

		uint32 unfinished = add_finished_rows(sink, batch->tags, first, end);

		next = Min(unfinished + 1, end);
		defaults_write(plan->defaults, batch, first, next, &sink->load->row);
		if (unfinished < end)
			insert_and_learn(sink, batch->tags, unfinished);
	}
}

static void
take_rows_evaluating_defaults(Sink *sink, uint32 first, uint32 end, DefaultKind kind)
{
	if (sink->plan->indexes_row_by_row == NULL)
		plan_note(sink->plan, sink->plan->rel,
				  kind == DEFAULT_VOLATILE ? VOLATILE_DEFAULT_REASON
										   : "a default is evaluated for each row");
	for (uint32 row = first; row < end; row++)
		executor_insert(&sink->executor, sink->batch, row, kind);
}

static void
take_rows(Sink *sink, uint32 first, uint32 end)
{
	for (uint32 next; first < end; first = next)
	{
		DefaultKind kind;

		next = defaults_begin_run(sink->plan->defaults, sink->batch, first, end, &kind);
		if (kind == DEFAULT_CONSTANT)
			take_complete_rows(sink, sink->batch->tags, first, next);
		else if (kind == DEFAULT_IN_PLACE)
			take_rows_writing_defaults(sink, first, next);
		else
			take_rows_evaluating_defaults(sink, first, next, kind);
	}
}

static void
take_rows_left_in(Sink *sink, uint32 first, uint32 end)
{
	while (first < end)
	{
		const bool *out =
			sink->left_out != NULL ? memchr(sink->left_out + first, true, end - first) : NULL;
		uint32 next = out != NULL ? (uint32) (out - sink->left_out) : end;

		take_rows(sink, first, next);
		first = next + 1;
	}
}

/* Whether each step can be stored at once, while its tuples are still in the processor's cache. */
static bool
fills_pages_directly(const Sink *sink)
{
	return sink->only != NULL && sink->only->plan.route == ROUTE_PAGES;
}

/* How many rows make the next step. */
static uint32
count_step_rows(const Sink *sink)
{
	const uint32 *lengths = sink->batch->lengths + sink->next_row;
	uint32 left = sink->batch->rows - sink->next_row;
	uint32 count = 0;

	if (fills_pages_directly(sink))
		count = pages_capacity(&sink->only->writer.pages, lengths, left, STEP_PAGES);
	else
		for (size_t bytes = 0; count < left && bytes < STEP_PAGES * BLCKSZ; count++)
			bytes += lengths[count];

	/* A short last step is not worth its fixed costs. */
	return left - count < count / 4 ? left : count;
}

void
sink_start(Sink *sink, const TupleBatch *batch, const bool *left_out)
{
	Assert(batch->rows > 0 && sink->group.rows == 0 && !sink->is_storing);
	sink->batch = batch;
	sink->left_out = left_out;
	sink->next_row = 0;
}

bool
sink_step(Sink *sink)
{
	const TupleBatch *batch = sink->batch;

	CHECK_FOR_INTERRUPTS();
	if (!sink->is_storing)
	{
		uint32 first = sink->next_row;
		uint32 count = count_step_rows(sink);

		Assert(count > 0 && first + count <= batch->rows);
		take_rows_left_in(sink, first, sink->next_row += count);
		sink->is_storing = fills_pages_directly(sink) || group_is_full(&sink->group) ||
						   sink->next_row == batch->rows;
	}
	if (sink->is_storing)
		sink->is_storing = group_store_step(&sink->group);
	return sink->is_storing || sink->next_row < batch->rows;
}

Indexes *
sink_indexes(const Sink *sink)
{
	return sink->only->indexes;
}

int64
sink_rows_loaded(const Sink *sink)
{
	return sink->group.rows_loaded;
}

int64
sink_rows_excluded(const Sink *sink)
{
	return sink->rows_excluded + sink->executor.rows_excluded;
}

void
sink_fire_after_statement(Sink *sink)
{
	ExecASInsertTriggers(sink->load->estate, sink->executor.info,
						 sink->executor.modify->mt_transition_capture);
}

void
sink_end(Sink *sink)
{
	Assert(sink->group.rows == 0);
	executor_end(&sink->executor);
}
