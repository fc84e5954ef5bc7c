/* Building the block of memory that the classifying kernel reads; see classify_types.h. */
#ifndef GPUXML_STORE_CLASSIFY_BLOCK_H
#define GPUXML_STORE_CLASSIFY_BLOCK_H

#include "lib/stringinfo.h"
#include "partitioning/partdesc.h"
#include "utils/relcache.h"

#include "kernels/store/classify_types.h"

typedef struct ClassifyBlock
{
	StringInfoData bytes; /* it only grows, so offsets stay valid */
	Bitmapset *attnums;   /* the columns that the kernel reads */
} ClassifyBlock;

/* Appends to the block, and returns the offset. */
extern uint32 block_add(ClassifyBlock *block, const void *data, size_t size);
extern Constant block_add_constant(ClassifyBlock *block, Datum value, int length, bool by_value);

static inline void *
block_at(const ClassifyBlock *block, uint32 offset)
{
	Assert(offset % MAXIMUM_ALIGNOF == 0 && offset < (uint32) block->bytes.len);
	return block->bytes.data + offset;
}

/*
 * Whether the kernel can tell if two values of a type are equal, or with `needs_order` also which
 * is the lesser, as the type's default operator classes would.
 */
extern bool order_kind_of(Oid type, Oid collation, bool needs_order, OrderKind *kind);

/* Adds planned CHECK expressions. Returns false if one is beyond the kernel. */
extern bool block_add_checks(ClassifyBlock *block, List *checks);

/*
 * Adds the bounds of `rel`, which is `root` or lies below it, and returns the offset of their
 * PartitionLevel. Returns 0 if the kernel cannot route by this table's key.
 */
extern uint32 block_add_level(ClassifyBlock *block, Relation root, Relation rel, PartitionDesc desc,
							  uint32 first_tag);

#endif
