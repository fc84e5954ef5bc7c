/* Has a kernel test each row against its table's CHECK constraints and find its partition. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "partitioning/partbounds.h"
#include "utils/rel.h"

#include "launch/store/classify.h"
#include "row/condition.h"
#include "store/attempt.h"
#include "store/bounds.h"
#include "store/classifier.h"
#include "store/tuple.h"

#include "kernels/store/classify.h"

/* It lives in its run's memory context. */
typedef struct DeviceBlock
{
	Classifier *owner;
	Run *run;
	DeviceBuffer *buffer;
	int size; /* of the block when it was uploaded, which grows with every change */
	MemoryContextCallback at_run_end;
} DeviceBlock;

/* The partitions that the executor's tuple routing sees, which stay the same for the whole load. */
static PartitionDesc
partitions_of(const Classifier *classifier, Relation rel)
{
	return PartitionDirectoryLookup(classifier->estate->es_partition_directory, rel);
}

/* Returns the offset of the new PartitionLevel, or 0. The partition directory keeps `rel` open. */
static uint32
add_level(Classifier *classifier, Relation rel)
{
	PartitionDesc desc = partitions_of(classifier, rel);
	uint32 first = classifier->partition_count;
	uint32 level_at =
		bounds_append(&classifier->block, classifier->rel, rel, desc, first, &classifier->attnums);

	if (level_at == 0)
		return 0;
	classifier->partition_count += desc->nparts;
	classifier->partitions =
		repalloc(classifier->partitions, classifier->partition_count * sizeof(TaggedPartition));
	for (uint32 tag = first; tag < classifier->partition_count; tag++)
		classifier->partitions[tag] = (TaggedPartition){.parent = rel, .parent_at = level_at};
	return level_at;
}

static void *
block_at(const Classifier *classifier, uint32 offset)
{
	Assert(offset % MAXIMUM_ALIGNOF == 0 && offset < (uint32) classifier->block.len);
	return classifier->block.data + offset;
}

typedef struct Compilation
{
	List *conditions;
	TupleDesc desc;
	StringInfo program; /* stays NULL if they are not simple */
} Compilation;

static void
compile_conditions(void *argument)
{
	Compilation *compilation = argument;
	Expr *planned = expression_planner(make_ands_explicit(compilation->conditions));
	ExprContext *context = CreateStandaloneExprContext();

	if (condition_is_simple(planned, compilation->desc))
		compilation->program = condition_compile(list_make1(planned), compilation->desc, context);
	FreeExprContext(context, true);
}

/* Compiling evaluates stable parts, whose errors have to wait until a row gets that far. */
static bool
add_conditions(Classifier *classifier, List *conditions, uint32 *program_at)
{
	Compilation compilation = {conditions, RelationGetDescr(classifier->rel), NULL};
	ListCell *cell;

	if (conditions == NIL)
		return true;
	if (!attempt(compile_conditions, &compilation) || compilation.program == NULL)
		return false;
	*program_at =
		program_append(&classifier->block, compilation.program->data, compilation.program->len);
	foreach (cell, pull_var_clause((Node *) conditions, 0))
		if (lfirst_node(Var, cell)->varattno > 0)
			classifier->attnums =
				bms_add_member(classifier->attnums, lfirst_node(Var, cell)->varattno);
	return true;
}

Classifier *
classifier_create(EState *estate, Relation rel, List *where, List *checks, const char **reason)
{
	TupleDesc desc = RelationGetDescr(rel);
	Classifier *classifier = palloc(sizeof(Classifier));
	ClassifyHeader header = {0};

	*classifier = (Classifier){.estate = estate, .rel = rel, .partitions = palloc(0)};
	initStringInfo(&classifier->block);
	program_append(&classifier->block, &header, sizeof(header));
	header.storages_at =
		program_append(&classifier->block, tuple_storages(desc), desc->natts * sizeof(uint32));
	if (!add_conditions(classifier, where, &header.where_at))
		*reason = "kernels cannot evaluate the WHERE clause";
	else if (!add_conditions(classifier, checks, &header.checks_at))
		*reason = "kernels cannot evaluate one of its constraints";
	else if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
			 (header.level_at = add_level(classifier, rel)) == 0)
		*reason = "kernels cannot route by its partition key";
	else
	{
		*(ClassifyHeader *) block_at(classifier, 0) = header;
		return classifier;
	}
	return NULL;
}

static void
forget_run(void *argument)
{
	DeviceBlock *copy = argument;

	if (copy->owner->on_device == copy)
		copy->owner->on_device = NULL;
}

static DeviceBuffer *
upload_block(Classifier *classifier, Run *run)
{
	const StringInfoData *bytes = &classifier->block;
	DeviceBlock *copy = classifier->on_device;

	if (copy == NULL || copy->run != run)
	{
		copy = MemoryContextAlloc(run->context, sizeof(DeviceBlock));
		*copy = (DeviceBlock){classifier, run, buffer_create(run), 0, {forget_run, copy, NULL}};
		MemoryContextRegisterResetCallback(run->context, &copy->at_run_end);
		classifier->on_device = copy;
	}
	if (copy->size != bytes->len)
		buffer_set(copy->buffer, bytes->data, bytes->len);
	copy->size = bytes->len;
	return copy->buffer;
}

void
classifier_queue(Classifier *classifier, Run *run, DeviceBuffer *tuples, DeviceBuffer *formed,
				 uint32 rows, DeviceBuffer *tags)
{
	DeviceBuffer *block = upload_block(classifier, run);

	buffer_reserve(tags, rows * sizeof(uint32));
	launch_classify_rows(run, rows, block, tuples, formed, tags);
}

uint32
classifier_tag(const Classifier *classifier, HeapTupleHeader tuple, uint32 length)
{
	return classify_tuple((u8 *) classifier->block.data, (u8 *) tuple, length);
}

/*
 * A partition that was attached since the load began takes its keys from the default partition. No
 * more can be, now that the load has locked that.
 */
static bool
has_same_partitions(Relation parent, PartitionDesc desc)
{
	PartitionDesc now = RelationGetPartitionDesc(parent, !IsolationUsesXactSnapshot());

	return now->nparts == desc->nparts &&
		   memcmp(now->oids, desc->oids, desc->nparts * sizeof(Oid)) == 0;
}

static const char *
learn_level(Classifier *classifier, uint32 tag, Oid relid)
{
	Relation rel = table_open(relid, RowExclusiveLock);
	uint32 level_at = add_level(classifier, rel);
	TaggedPartition *partition = &classifier->partitions[tag];
	const PartitionLevel *parent = block_at(classifier, partition->parent_at);
	uint32 *levels = block_at(classifier, parent->levels_at);

	table_close(rel, NoLock);
	levels[tag - parent->first_tag] = level_at;
	partition->has_level = level_at != 0;
	return level_at != 0 ? NULL : "kernels cannot route by the key of a table above it";
}

const char *
classifier_learn(Classifier *classifier, uint32 tag, struct Leaf *leaf, Oid relid)
{
	if (tag >= classifier->partition_count || classifier->partitions[tag].is_learnt)
		return NULL;

	TaggedPartition *partition = &classifier->partitions[tag];
	const PartitionLevel *parent = block_at(classifier, partition->parent_at);
	PartitionDesc desc = partitions_of(classifier, partition->parent);
	uint32 index = tag - parent->first_tag;

	partition->is_learnt = true;
	if (index == parent->default_partition && !has_same_partitions(partition->parent, desc))
		return "a partition was attached or detached during the load";
	if (!desc->is_leaf[index])
		return learn_level(classifier, tag, desc->oids[index]);
	if (desc->oids[index] != relid)
		elog(ERROR, "a kernel and the executor disagree on the partition of a row");
	partition->leaf = leaf;
	return NULL;
}
