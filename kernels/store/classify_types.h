/*
 * A table's CHECK constraints and partition bounds, as the kernel that classifies rows reads them.
 *
 * They lie in one block of memory that begins with a ClassifyHeader. A member whose name ends in
 * `_at` is an offset into that block, and a multiple of eight.
 */
#ifndef KERNELS_STORE_CLASSIFY_TYPES_H
#define KERNELS_STORE_CLASSIFY_TYPES_H

#include "kernels/lib/types.h"

/*
 * A row's tag is the number of its partition, or 0 if the table has none. NONE is for a row that
 * the kernel did not see whole. TAG_DOUBT leaves the row to the executor, which raises all errors.
 */
#define TAG_DOUBT (NONE - 1)

/* What it takes to step over one attribute of a tuple. */
typedef struct AttributeLayout
{
	i16 length;  /* attlen */
	u16 padding; /* one less than the alignment */
} AttributeLayout;

/* How values compare and hash. */
typedef enum OrderKind
{
	ORDER_INTEGER, /* signed, of any size */
	ORDER_FLOAT,
	ORDER_NUMERIC,
	ORDER_BYTES,
	ORDER_PADDED /* bytes, without trailing spaces */
} OrderKind;

/* A value's bytes, without a varlena header. */
typedef struct Constant
{
	u32 bytes_at;
	u32 size; /* or, in a range bound, one of these two */
} Constant;

#define SIZE_MINVALUE NONE
#define SIZE_MAXVALUE (NONE - 1)

/* Checks are in postfix order. The first three push a truth value, and the others combine them. */
typedef enum CheckOperation
{
	CHECK_ANY_CONSTANT, /* the attribute compares as `accepted` says with one of the constants */
	CHECK_ATTRIBUTES,   /* or with the other attribute */
	CHECK_IS_NULL,
	CHECK_AND,
	CHECK_OR,
	CHECK_NOT
} CheckOperation;

#define MAX_CHECK_DEPTH 32

#define ACCEPT_LESS 1
#define ACCEPT_EQUAL 2
#define ACCEPT_GREATER 4
#define ACCEPT_ALL 7

/* What is compared with the constants: the value itself, or its length. */
typedef enum Measure
{
	MEASURE_VALUE,
	MEASURE_BYTES,
	MEASURE_CHARACTERS /* of UTF-8 */
} Measure;

typedef struct CheckStep
{
	u8 operation;
	u8 kind;
	u8 accepted;
	u8 measure;
	u16 attribute; /* from 0 */
	u16 other_attribute;
	u32 constants_at;
	u32 constant_count;
} CheckStep;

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
	u16 kinds[MAX_KEY_COLUMNS];
	u32 bound_count; /* for a hash, the modulus */
	u32 bounds_at;   /* Constant[bound_count][key_count], ascending */

	/* u32[]: the partition of each value or remainder, or below each range bound and above all. */
	u32 partitions_at;
	u32 null_partition;
	u32 default_partition;
	u32 first_tag;
	u32 levels_at; /* u32[], by partition: where its own PartitionLevel is, or 0 */
} PartitionLevel;

typedef struct ClassifyHeader
{
	u32 attributes_at;
	u32 steps_at;
	u32 step_count;
	u32 level_at; /* 0 if the table is not partitioned */
} ClassifyHeader;

#endif
