/* Whether a row passes its table's checks, and which partition it belongs to. */
#ifndef KERNELS_STORE_CLASSIFY_H
#define KERNELS_STORE_CLASSIFY_H

#include "kernels/store/order.h"

/* One work-item reads a whole value, so rows with longer ones are left to the executor. */
#define LONGEST_COMPARED 8192

#define BLOCK_AT(Type, block, at) ((GLOBAL const Type *) ((block) + (at)))

/* In this order AND is the lesser of two truth values, and OR the greater. */
#define TRUTH_FALSE 0u
#define TRUTH_UNKNOWN 1u
#define TRUTH_TRUE 2u
#define TRUTH_DOUBT 3u /* the kernel cannot tell */

FUNCTION DatumState
read_operand(TupleWalk *walk, u32 attribute, Span *value)
{
	DatumState state = walk_to(walk, attribute, value);

	return state == DATUM_PLAIN && value->size > LONGEST_COMPARED ? DATUM_OPAQUE : state;
}

INLINE Span
constant_span(GLOBAL const u8 *block, Constant constant)
{
	Span span = {block + constant.bytes_at, constant.size};

	return span;
}

INLINE bool
is_accepted(CheckStep step, int order)
{
	return step.accepted >> (order + 1) & 1;
}

INLINE bool
matches_any_constant(GLOBAL const u8 *block, CheckStep step, Span value)
{
	i64 length = value.size;

	for (u32 i = 0; step.measure == MEASURE_CHARACTERS && i < value.size; i++)
		length -= (value.bytes[i] & 0xC0) == 0x80;
	for (u32 i = 0; i < step.constant_count; i++)
	{
		Span constant = constant_span(block, BLOCK_AT(Constant, block, step.constants_at)[i]);

		if (is_accepted(step, step.measure == MEASURE_VALUE
								  ? compare_values(step.kind, value, constant)
								  : THREE_WAY(length, integer_of(constant))))
			return true;
	}
	return false;
}

INLINE u32
test_attribute(GLOBAL const u8 *block, CheckStep step, TupleWalk *walk)
{
	Span value = {block, 0};
	Span other = value;
	DatumState state = read_operand(walk, step.attribute, &value);

	if (step.operation == CHECK_IS_NULL)
		return state == DATUM_NULL ? TRUTH_TRUE : TRUTH_FALSE;
	if (step.operation == CHECK_ATTRIBUTES && state == DATUM_PLAIN)
		state = read_operand(walk, step.other_attribute, &other);
	if (state != DATUM_PLAIN)
		return state == DATUM_NULL ? TRUTH_UNKNOWN : TRUTH_DOUBT;

	bool holds = step.operation == CHECK_ATTRIBUTES
					 ? is_accepted(step, compare_values(step.kind, value, other))
					 : matches_any_constant(block, step, value);

	return holds ? TRUTH_TRUE : TRUTH_FALSE;
}

/* As in SQL, a check passes unless it is false. */
INLINE bool
passes_checks(GLOBAL const u8 *block, ClassifyHeader header, TupleWalk *walk)
{
	u64 stack = TRUTH_TRUE; /* two bits for each truth value, with the top one lowest */

	for (u32 i = 0; i < header.step_count; i++)
	{
		CheckStep step = BLOCK_AT(CheckStep, block, header.steps_at)[i];
		u32 top = stack & 3;
		u32 below = stack >> 2 & 3;

		if (step.operation == CHECK_NOT)
			stack = (stack >> 2 << 2) | (TRUTH_TRUE - top);
		else if (step.operation == CHECK_AND)
			stack = (stack >> 4 << 2) | MIN(top, below);
		else if (step.operation == CHECK_OR)
			stack = (stack >> 4 << 2) | MAX(top, below);
		else
			stack = stack << 2 | test_attribute(block, step, walk);
		if ((stack & 3) == TRUTH_DOUBT)
			return false;
	}
	return (stack & 3) != TRUTH_FALSE;
}

INLINE int
compare_with_bound(GLOBAL const u8 *block, GLOBAL const PartitionLevel *level, const Span *key,
				   u32 bound)
{
	GLOBAL const Constant *parts =
		BLOCK_AT(Constant, block, level->bounds_at) + (size_t) bound * level->key_count;
	int order = 0;

	for (u32 i = 0; order == 0 && i < level->key_count; i++)
		if (parts[i].size >= SIZE_MAXVALUE)
			order = parts[i].size == SIZE_MINVALUE ? 1 : -1;
		else
			order = compare_values(level->kinds[i], key[i], constant_span(block, parts[i]));
	return order;
}

/* The partition whose range or list has a key without NULLs, or NONE. */
INLINE u32
search_bounds(GLOBAL const u8 *block, GLOBAL const PartitionLevel *level, const Span *key)
{
	GLOBAL const u32 *partitions = BLOCK_AT(u32, block, level->partitions_at);
	u32 low = 0;
	u32 high = level->bound_count;

	while (low < high)
	{
		u32 middle = low + (high - low) / 2;
		int order = compare_with_bound(block, level, key, middle);

		if (order == 0 && level->method == PARTITION_BY_LIST)
			return partitions[middle];
		low = order >= 0 ? middle + 1 : low;
		high = order >= 0 ? high : middle;
	}
	return level->method == PARTITION_BY_RANGE ? partitions[low] : NONE;
}

/* NONE if the row has no partition, or the kernel cannot tell. */
INLINE u32
find_partition(GLOBAL const u8 *block, GLOBAL const PartitionLevel *level, TupleWalk *walk)
{
	Span key[MAX_KEY_COLUMNS] = {{block, 0}, {block, 0}, {block, 0}, {block, 0}};
	bool has_null = false;
	u64 hash = 0;

	for (u32 i = 0; i < level->key_count; i++)
	{
		DatumState state = read_operand(walk, level->attributes[i], &key[i]);

		if (state == DATUM_OPAQUE)
			return NONE;
		has_null |= state == DATUM_NULL;
		if (state == DATUM_PLAIN && level->method == PARTITION_BY_HASH)
			hash = hash_append(hash, hash_value(level->kinds[i], key[i]));
	}
	if (level->method == PARTITION_BY_HASH)
		return BLOCK_AT(u32, block, level->partitions_at)[hash % MAX(level->bound_count, 1u)];

	u32 partition = has_null ? level->null_partition : search_bounds(block, level, key);

	return partition != NONE ? partition : level->default_partition;
}

FUNCTION u32
classify_tuple(GLOBAL const u8 *block, GLOBAL const u8 *tuple, u32 length)
{
	ClassifyHeader header = *BLOCK_AT(ClassifyHeader, block, 0);
	TupleWalk walk =
		walk_begin(tuple, length, BLOCK_AT(AttributeLayout, block, header.attributes_at));
	u32 tag = 0;

	if (!passes_checks(block, header, &walk))
		return TAG_DOUBT;
	for (u32 level_at = header.level_at; level_at != 0;)
	{
		GLOBAL const PartitionLevel *level = BLOCK_AT(PartitionLevel, block, level_at);
		u32 partition = find_partition(block, level, &walk);

		if (partition == NONE)
			return TAG_DOUBT;
		tag = level->first_tag + partition;
		level_at = BLOCK_AT(u32, block, level->levels_at)[partition];
	}
	return tag;
}

#endif
