/*
 * A table's conditions and partition bounds, as the kernel that classifies rows reads them.
 *
 * They lie in one block of memory that begins with a ClassifyHeader. A member whose name ends in
 * `_at` is an offset into that block.
 */
#ifndef KERNELS_STORE_CLASSIFY_TYPES_H
#define KERNELS_STORE_CLASSIFY_TYPES_H

#include "kernels/filter/condition_types.h"

/*
 * A row's tag is the number of its partition, or 0 if the table has none. NONE is for a row that
 * the kernel did not see whole. TAG_DOUBT leaves the row to the executor, which raises all errors.
 */
#define TAG_DOUBT (NONE - 1)
#define TAG_EXCLUDED (NONE - 2) /* by COPY's WHERE clause */

/* In a range bound, these stand for a constant's size. */
#define SIZE_MINVALUE NONE
#define SIZE_MAXVALUE (NONE - 1)

typedef enum PartitionMethod
{
	PARTITION_BY_RANGE,
	PARTITION_BY_LIST,
	PARTITION_BY_HASH
} PartitionMethod;

#define MAX_KEY_COLUMNS 4

/* One partitioned table. Its partitions count from 0 here, and NONE stands for no partition. */
typedef struct PartitionLevel
{
	u32 method;
	u32 key_count;
	u16 attributes[MAX_KEY_COLUMNS];
	u16 orderings[MAX_KEY_COLUMNS];
	u32 bound_count; /* for a hash, the modulus */
	u32 bounds_at;   /* ConditionConstant[bound_count][key_count], ascending */

	/* u32[]: the partition of each value or remainder, or below each range bound and above all. */
	u32 partitions_at;
	u32 null_partition;
	u32 default_partition;
	u32 first_tag;
	u32 levels_at; /* u32[], by partition: where its own PartitionLevel is, or 0 */
} PartitionLevel;

/* An offset is 0 where the table has no such thing. */
typedef struct ClassifyHeader
{
	u32 storages_at; /* see kernels/tuple/walk.h */
	u32 where_at;    /* programs of kernels/filter/condition.h */
	u32 checks_at;
	u32 level_at;
} ClassifyHeader;

#endif
