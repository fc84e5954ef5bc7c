/*
 * Has a kernel test each row against its table's CHECK constraints and find its partition.
 *
 * The kernel gives each row a tag, which stands for a partition. What a tag leads to is learnt from
 * the executor, which routes the first row that has it. So a load opens and locks just the
 * partitions that COPY would, and the bounds of a lower level are added when a row first gets
 * there.
 */
#ifndef GPUXML_STORE_CLASSIFIER_H
#define GPUXML_STORE_CLASSIFIER_H

#include "nodes/execnodes.h"

#include "device/device.h"
#include "kernels/store/classify_types.h"

/* What a tag stands for. */
typedef struct TaggedPartition
{
	struct Leaf *leaf; /* NULL unless rows with this tag can go straight there */
	bool is_learnt;
	bool has_level; /* the block has its partitions now, so a row's tag can be made more exact */
	Relation parent;
	uint32 parent_at; /* the parent's PartitionLevel */
} TaggedPartition;

typedef struct Classifier
{
	EState *estate;
	Relation rel;
	StringInfoData block;        /* what the kernel reads. It only grows, so offsets stay valid */
	Bitmapset *attnums;          /* the columns that the kernel looks at */
	TaggedPartition *partitions; /* by tag */
	uint32 partition_count;
	struct DeviceBlock *on_device; /* the latest run's copy, or NULL */
} Classifier;

/*
 * `where` and `checks` are lists of expressions: a row is kept if it makes all the first true, and
 * must make none of the others false. A partitioned table's tuple routing has to be set up. Returns
 * NULL, and sets *reason, if the kernel cannot do the work.
 */
extern Classifier *classifier_create(EState *estate, Relation rel, List *where, List *checks,
									 const char **reason);

/* Queues the kernel; see ReadOptions.tag_rows. */
extern void classifier_queue(Classifier *classifier, Run *run, DeviceBuffer *tuples,
							 DeviceBuffer *formed, uint32 rows, DeviceBuffer *tags);

/* Runs the kernel's code on a tuple that the backend has made or changed. */
extern uint32 classifier_tag(const Classifier *classifier, HeapTupleHeader tuple, uint32 length);

/*
 * Says that the executor has routed a row with this tag to `leaf`, whose table is `relid`. Returns
 * NULL, or why such rows will go on needing the executor.
 */
extern const char *classifier_learn(Classifier *classifier, uint32 tag, struct Leaf *leaf,
									Oid relid);

#endif
