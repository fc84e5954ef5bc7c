/* Has a kernel test each row against its table's CHECK constraints and find its partition. */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "optimizer/optimizer.h"
#include "partitioning/partbounds.h"
#include "utils/rel.h"

#include "launch/store/classify.h"
#include "store/classify/classifier.h"
#include "store/tuple.h"

#include "kernels/store/classify.h"

#define KEY_REASON "kernels cannot route by its partition key"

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
	uint32 level_at = block_add_level(&classifier->block, classifier->rel, rel, desc, first);

	if (level_at == 0)
		return 0;
	classifier->partition_count += desc->nparts;
	classifier->partitions =
		repalloc(classifier->partitions, classifier->partition_count * sizeof(TaggedPartition));
	for (uint32 tag = first; tag < classifier->partition_count; tag++)
		classifier->partitions[tag] = (TaggedPartition){.parent = rel, .parent_at = level_at};
	return level_at;
}

Classifier *
classifier_create(EState *estate, Relation rel, List *checks, const char **reason)
{
	TupleDesc desc = RelationGetDescr(rel);
	Classifier *classifier = palloc(sizeof(Classifier));
	ClassifyBlock *block = &classifier->block;
	ClassifyHeader header = {0};

	*classifier = (Classifier){.estate = estate, .rel = rel, .partitions = palloc(0)};
	initStringInfo(&block->bytes);
	block_add(block, &header, sizeof(header));
	header.attributes_at =
		block_add(block, tuple_layouts(desc), desc->natts * sizeof(AttributeLayout));
	if (rel->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
		(header.level_at = add_level(classifier, rel)) == 0)
	{
		*reason = KEY_REASON;
		return NULL;
	}
	*(ClassifyHeader *) block_at(block, 0) = header;
	if (!block_add_checks(block, (List *) expression_planner((Expr *) checks)))
	{
		*reason = "kernels cannot evaluate one of its constraints";
		return NULL;
	}
	return classifier;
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
	const StringInfoData *bytes = &classifier->block.bytes;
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
	return classify_tuple((u8 *) classifier->block.bytes.data, (u8 *) tuple, length);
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
	const PartitionLevel *parent = block_at(&classifier->block, partition->parent_at);
	uint32 *levels = block_at(&classifier->block, parent->levels_at);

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
	const PartitionLevel *parent = block_at(&classifier->block, partition->parent_at);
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
