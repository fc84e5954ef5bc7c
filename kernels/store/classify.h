/* Whether a row passes its table's checks, and which partition it belongs to. */
#ifndef KERNELS_STORE_CLASSIFY_H
#define KERNELS_STORE_CLASSIFY_H

#include "kernels/filter/condition.h"
#include "kernels/store/classify_types.h"
#include "kernels/store/hash.h"

#define BLOCK_AT(Type, block, at) ((GLOBAL const Type *) ((block) + (at)))

/* A row's values of a partition key. */
typedef struct RowKey
{
	GLOBAL const u8 *tuple;
	Attribute values[MAX_KEY_COLUMNS];
} RowKey;

INLINE u32
compare_with_bound(GLOBAL const u8 *block, GLOBAL const PartitionLevel *level, const RowKey *key,
				   u32 bound)
{
	GLOBAL const ConditionConstant *parts =
		BLOCK_AT(ConditionConstant, block, level->bounds_at) + (size_t) bound * level->key_count;
	u32 order = ORDER_EQUAL;

	for (u32 i = 0; order == ORDER_EQUAL && i < level->key_count; i++)
		if (parts[i].size >= SIZE_MAXVALUE)
			order = parts[i].size == SIZE_MINVALUE ? ORDER_GREATER : ORDER_LESS;
		else
			order = compare_values(level->orderings[i], key->tuple + key->values[i].at,
								   key->values[i].size, block + parts[i].at, parts[i].size);
	return order;
}

/* The partition whose range or list has a key without NULLs, or NONE. */
INLINE u32
search_bounds(GLOBAL const u8 *block, GLOBAL const PartitionLevel *level, const RowKey *key)
{
	GLOBAL const u32 *partitions = BLOCK_AT(u32, block, level->partitions_at);
	u32 low = 0;
	u32 high = level->bound_count;

	while (low < high)
	{
		u32 middle = low + (high - low) / 2;
		u32 order = compare_with_bound(block, level, key, middle);

		if (order == ORDER_EQUAL && level->method == PARTITION_BY_LIST)
			return partitions[middle];
		low = order == ORDER_LESS ? low : middle + 1;
		high = order == ORDER_LESS ? middle : high;
	}
	return level->method == PARTITION_BY_RANGE ? partitions[low] : NONE;
}

/* NONE if the row has no partition, or the kernel cannot tell. */
INLINE u32
find_partition(GLOBAL const u8 *block, GLOBAL const PartitionLevel *level,
			   GLOBAL const u32 *storages, GLOBAL const u8 *tuple, u32 length)
{
	RowKey key = {tuple, {{0, 0, 0}}};
	bool has_null = false;
	u64 hash = 0;

	for (u32 i = 0; i < level->key_count; i++)
	{
		Attribute value = attribute_find(tuple, length, storages, level->attributes[i]);

		if (value.state == ATTRIBUTE_NULL)
			has_null = true;
		else if (value.state == ATTRIBUTE_OPAQUE || value.size > LONGEST_SEARCHED)
			return NONE;
		else if (level->method == PARTITION_BY_HASH)
			hash = hash_append(hash, hash_value(level->orderings[i], tuple + value.at, value.size));
		key.values[i] = value;
	}
	if (level->method == PARTITION_BY_HASH)
		return BLOCK_AT(u32, block, level->partitions_at)[hash % MAX(level->bound_count, 1u)];

	u32 partition = has_null ? level->null_partition : search_bounds(block, level, &key);

	return partition != NONE ? partition : level->default_partition;
}

/* Not inlined, so that a driver compiles the evaluator once. */
OUTLINE Truth
evaluate_program(GLOBAL const u8 *program, GLOBAL const u8 *tuple, u32 length)
{
	return condition_evaluate(program, tuple, length);
}

/* As in SQL, WHERE keeps a row only if it is true, and a check passes unless it is false. */
FUNCTION u32
classify_tuple(GLOBAL const u8 *block, GLOBAL const u8 *tuple, u32 length)
{
	ClassifyHeader header = *BLOCK_AT(ClassifyHeader, block, 0);
	u32 tag = 0;

	if (header.where_at != 0)
	{
		Truth where = evaluate_program(block + header.where_at, tuple, length);

		if (where.least != TRUTH_TRUE)
			return where.most != TRUTH_TRUE ? TAG_EXCLUDED : TAG_DOUBT;
	}
	if (header.checks_at != 0 &&
		evaluate_program(block + header.checks_at, tuple, length).least == TRUTH_FALSE)
		return TAG_DOUBT;
	for (u32 level_at = header.level_at; level_at != 0;)
	{
		GLOBAL const PartitionLevel *level = BLOCK_AT(PartitionLevel, block, level_at);
		u32 partition =
			find_partition(block, level, BLOCK_AT(u32, block, header.storages_at), tuple, length);

		if (partition == NONE)
			return TAG_DOUBT;
		tag = level->first_tag + partition;
		level_at = BLOCK_AT(u32, block, level->levels_at)[partition];
	}
	return tag;
}

#endif
