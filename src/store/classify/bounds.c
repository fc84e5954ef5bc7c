/* Copies a partitioned table's bounds for the classifying kernel. */
#include "postgres.h"

#include "catalog/partition.h"
#include "partitioning/partbounds.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "store/classify/block.h"

#include "kernels/store/classify.h"

StaticAssertDecl(PARTITION_SEED == HASH_PARTITION_SEED && (uint32) -1 == NONE,
				 "the classifying kernel disagrees with PostgreSQL's headers");

static bool
read_key_column(PartitionKey key, int column, OrderKind *kind)
{
	Oid type = key->partopcintype[column];
	TypeCacheEntry *defaults =
		lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY | TYPECACHE_HASH_OPFAMILY);

	if (key->partattrs[column] <= 0 ||
		!order_kind_of(type, key->partcollation[column], key->strategy == PARTITION_STRATEGY_RANGE,
					   kind))
		return false;
	if (key->strategy != PARTITION_STRATEGY_HASH)
		return key->partopfamily[column] == defaults->btree_opf;
	return key->partopfamily[column] == defaults->hash_opf && *kind != ORDER_FLOAT &&
		   *kind != ORDER_NUMERIC;
}

/* Tuples have the root's order of columns, which a partition need not share. */
static bool
read_key(ClassifyBlock *block, Relation root, Relation rel, PartitionLevel *level)
{
	PartitionKey key = RelationGetPartitionKey(rel);

	if (key->partnatts > MAX_KEY_COLUMNS)
		return false;
	for (int i = 0; i < key->partnatts; i++)
	{
		OrderKind kind;

		if (!read_key_column(key, i, &kind))
			return false;

		AttrNumber attnum = get_attnum(
			RelationGetRelid(root), get_attname(RelationGetRelid(rel), key->partattrs[i], false));

		Assert(attnum > 0);
		level->attributes[i] = attnum - 1;
		level->kinds[i] = kind;
		block->attnums = bms_add_member(block->attnums, attnum);
	}
	level->key_count = key->partnatts;
	return true;
}

static Constant
add_bound_part(ClassifyBlock *block, PartitionKey key, PartitionBoundInfo bounds, int bound,
			   int column)
{
	if (bounds->kind != NULL && bounds->kind[bound][column] == PARTITION_RANGE_DATUM_MINVALUE)
		return (Constant){0, SIZE_MINVALUE};
	if (bounds->kind != NULL && bounds->kind[bound][column] == PARTITION_RANGE_DATUM_MAXVALUE)
		return (Constant){0, SIZE_MAXVALUE};
	return block_add_constant(block, bounds->datums[bound][column], key->parttyplen[column],
							  key->parttypbyval[column]);
}

static void
add_ranges(ClassifyBlock *block, PartitionKey key, PartitionBoundInfo bounds, PartitionLevel *level)
{
	size_t size = sizeof(Constant) * bounds->ndatums * key->partnatts;
	Constant *parts = palloc(size);

	Assert(bounds->nindexes == bounds->ndatums + 1);
	for (int i = 0; i < bounds->ndatums; i++)
		for (int column = 0; column < key->partnatts; column++)
			parts[i * key->partnatts + column] = add_bound_part(block, key, bounds, i, column);
	level->method = PARTITION_BY_RANGE;
	level->bound_count = bounds->ndatums;
	level->bounds_at = block_add(block, parts, size);
	level->partitions_at = block_add(block, bounds->indexes, bounds->nindexes * sizeof(uint32));
}

typedef struct ListValue
{
	Constant value;
	uint32 kind;
	uint32 partition;
} ListValue;

static int
compare_list_values(const void *a, const void *b, void *bytes)
{
	const ListValue *left = a;
	const ListValue *right = b;

	return compare_values(left->kind, constant_span(bytes, left->value),
						  constant_span(bytes, right->value));
}

/* A list needs only equality, so any collation will do once its values are in the kernel's order.
 */
static void
add_lists(ClassifyBlock *block, PartitionKey key, PartitionBoundInfo bounds, PartitionLevel *level)
{
	int count = bounds->ndatums;
	ListValue *sorted = palloc(count * sizeof(ListValue));
	Constant *values = palloc(count * sizeof(Constant));
	uint32 *partitions = palloc(count * sizeof(uint32));

	for (int i = 0; i < count; i++)
		sorted[i] = (ListValue){add_bound_part(block, key, bounds, i, 0), level->kinds[0],
								bounds->indexes[i]};
	qsort_arg(sorted, count, sizeof(ListValue), compare_list_values, block->bytes.data);
	for (int i = 0; i < count; i++)
	{
		values[i] = sorted[i].value;
		partitions[i] = sorted[i].partition;
	}
	level->method = PARTITION_BY_LIST;
	level->bound_count = count;
	level->bounds_at = block_add(block, values, count * sizeof(Constant));
	level->partitions_at = block_add(block, partitions, count * sizeof(uint32));
}

static void
add_remainders(ClassifyBlock *block, PartitionBoundInfo bounds, PartitionLevel *level)
{
	level->method = PARTITION_BY_HASH;
	level->bound_count = bounds->nindexes;
	level->partitions_at = block_add(block, bounds->indexes, bounds->nindexes * sizeof(uint32));
}

uint32
block_add_level(ClassifyBlock *block, Relation root, Relation rel, PartitionDesc desc,
				uint32 first_tag)
{
	PartitionKey key = RelationGetPartitionKey(rel);
	PartitionBoundInfo bounds = desc->boundinfo;
	PartitionLevel level = {.first_tag = first_tag};
	size_t levels_size = desc->nparts * sizeof(uint32);

	if (desc->nparts == 0 || !read_key(block, root, rel, &level))
		return 0;
	if (key->strategy == PARTITION_STRATEGY_RANGE)
		add_ranges(block, key, bounds, &level);
	else if (key->strategy == PARTITION_STRATEGY_LIST)
		add_lists(block, key, bounds, &level);
	else
		add_remainders(block, bounds, &level);
	level.null_partition = bounds->null_index;
	level.default_partition = bounds->default_index;
	level.levels_at = block_add(block, palloc0(levels_size), levels_size);
	return block_add(block, &level, sizeof(level));
}
