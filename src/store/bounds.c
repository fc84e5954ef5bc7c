/* Copies a partitioned table's bounds for the classifying kernel. */
#include "postgres.h"

#include "catalog/partition.h"
#include "partitioning/partbounds.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "row/ordering.h"
#include "store/bounds.h"

#include "kernels/store/classify.h"

StaticAssertDecl(PARTITION_SEED == HASH_PARTITION_SEED && (uint32) -1 == NONE,
				 "the classifying kernel disagrees with PostgreSQL's headers");

/* -1 unless the kernel knows the column's operator class. */
static int
key_ordering(PartitionKey key, int column)
{
	Oid type = key->parttypid[column];
	Oid collation = key->partcollation[column];
	bool is_hash = key->strategy == PARTITION_STRATEGY_HASH;
	TypeCacheEntry *defaults =
		lookup_type_cache(getBaseType(type), TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);
	int ordering = key->strategy == PARTITION_STRATEGY_RANGE
					   ? ordering_of(type, collation)
					   : equality_ordering_of(type, collation);

	if (key->partattrs[column] <= 0 ||
		key->partopfamily[column] != (is_hash ? defaults->hash_opf : defaults->btree_opf) ||
		(is_hash && (ordering == ORDERING_FLOAT || ordering == ORDERING_NUMERIC)))
		return -1;
	return ordering;
}

/* Tuples have the root's order of columns, which a partition need not share. */
static bool
read_key(Relation root, Relation rel, PartitionLevel *level)
{
	PartitionKey key = RelationGetPartitionKey(rel);

	if (key->partnatts > MAX_KEY_COLUMNS)
		return false;
	for (int i = 0; i < key->partnatts; i++)
	{
		int ordering = key_ordering(key, i);

		if (ordering < 0)
			return false;

		AttrNumber attnum = get_attnum(
			RelationGetRelid(root), get_attname(RelationGetRelid(rel), key->partattrs[i], false));

		Assert(attnum > 0);
		level->attributes[i] = attnum - 1;
		level->orderings[i] = ordering;
	}
	level->key_count = key->partnatts;
	return true;
}

static ConditionConstant
add_bound_part(StringInfo block, PartitionKey key, PartitionBoundInfo bounds, int bound, int column)
{
	if (bounds->kind != NULL && bounds->kind[bound][column] == PARTITION_RANGE_DATUM_MINVALUE)
		return (ConditionConstant){0, SIZE_MINVALUE};
	if (bounds->kind != NULL && bounds->kind[bound][column] == PARTITION_RANGE_DATUM_MAXVALUE)
		return (ConditionConstant){0, SIZE_MAXVALUE};
	return program_add_constant(block, bounds->datums[bound][column], key->parttypid[column]);
}

static void
add_ranges(StringInfo block, PartitionKey key, PartitionBoundInfo bounds, PartitionLevel *level)
{
	size_t size = sizeof(ConditionConstant) * bounds->ndatums * key->partnatts;
	ConditionConstant *parts = palloc(size);

	Assert(bounds->nindexes == bounds->ndatums + 1);
	for (int i = 0; i < bounds->ndatums; i++)
		for (int column = 0; column < key->partnatts; column++)
			parts[i * key->partnatts + column] = add_bound_part(block, key, bounds, i, column);
	level->method = PARTITION_BY_RANGE;
	level->bound_count = bounds->ndatums;
	level->bounds_at = program_append(block, parts, size);
	level->partitions_at =
		program_append(block, bounds->indexes, bounds->nindexes * sizeof(uint32));
}

/*
 * A list needs only equality, so any collation will do once its values are in the kernel's order.
 */
static void
add_lists(StringInfo block, PartitionKey key, PartitionBoundInfo bounds, PartitionLevel *level)
{
	int count = bounds->ndatums;
	ConditionConstant *values = palloc(count * sizeof(ConditionConstant));
	ConditionConstant *sorted = palloc(count * sizeof(ConditionConstant));
	uint32 *partitions = palloc(count * sizeof(uint32));
	uint32 order;

	for (int i = 0; i < count; i++)
		sorted[i] = values[i] = add_bound_part(block, key, bounds, i, 0);
	program_sort_constants(block, sorted, count, level->orderings[0]);
	for (int i = 0; i < count; i++)
	{
		const u8 *bytes = (u8 *) block->data;
		uint32 place = search_constants(bytes, sorted, count, level->orderings[0],
										bytes + values[i].at, values[i].size, &order);

		Assert(order == ORDER_EQUAL);
		partitions[place] = bounds->indexes[i];
	}
	level->method = PARTITION_BY_LIST;
	level->bound_count = count;
	level->bounds_at = program_append(block, sorted, count * sizeof(ConditionConstant));
	level->partitions_at = program_append(block, partitions, count * sizeof(uint32));
}

static void
add_remainders(StringInfo block, PartitionBoundInfo bounds, PartitionLevel *level)
{
	level->method = PARTITION_BY_HASH;
	level->bound_count = bounds->nindexes;
	level->partitions_at =
		program_append(block, bounds->indexes, bounds->nindexes * sizeof(uint32));
}

uint32
bounds_append(StringInfo block, Relation root, Relation rel, PartitionDesc desc, uint32 first_tag,
			  Bitmapset **attnums)
{
	PartitionKey key = RelationGetPartitionKey(rel);
	PartitionBoundInfo bounds = desc->boundinfo;
	PartitionLevel level = {.first_tag = first_tag};
	size_t levels_size = desc->nparts * sizeof(uint32);

	if (desc->nparts == 0 || !read_key(root, rel, &level))
		return 0;
	if (key->strategy == PARTITION_STRATEGY_RANGE)
		add_ranges(block, key, bounds, &level);
	else if (key->strategy == PARTITION_STRATEGY_LIST)
		add_lists(block, key, bounds, &level);
	else
		add_remainders(block, bounds, &level);
	for (uint32 i = 0; i < level.key_count; i++)
		*attnums = bms_add_member(*attnums, level.attributes[i] + 1);
	level.null_partition = bounds->null_index;
	level.default_partition = bounds->default_index;
	level.levels_at = program_append(block, palloc0(levels_size), levels_size);
	return program_append(block, &level, sizeof(level));
}
