/* Copies a partitioned table's bounds for the classifying kernel; see classify_types.h. */
#ifndef GPUXML_STORE_BOUNDS_H
#define GPUXML_STORE_BOUNDS_H

#include "lib/stringinfo.h"
#include "partitioning/partdesc.h"
#include "utils/relcache.h"

/*
 * Appends the bounds of `rel`, which is `root` or lies below it, and returns the offset of their
 * PartitionLevel. Returns 0 if the kernel cannot route by this table's key. The key's columns are
 * added to *attnums, by the root's numbers.
 */
extern uint32 bounds_append(StringInfo block, Relation root, Relation rel, PartitionDesc desc,
							uint32 first_tag, Bitmapset **attnums);

#endif
