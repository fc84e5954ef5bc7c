/* Adding empty pages to a table, several at a time. */
#include "postgres.h"

#include <fcntl.h>

#include "storage/bufmgr.h"
#include "storage/fd.h"
#include "storage/lmgr.h"
#include "storage/smgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "store/extend.h"

#ifdef HAVE_BULK_EXTENSION

uint32
extend_table(Extension *extension, Relation rel, BufferAccessStrategy strategy, Buffer *buffers,
			 uint32 count)
{
	uint32 kept = 0;

	ExtendBufferedRelBy(BMR_REL(rel), MAIN_FORKNUM, strategy, 0, count, buffers, &count);
	for (uint32 i = 0; i < count; i++)
	{
		LockBuffer(buffers[i], BUFFER_LOCK_EXCLUSIVE);

		/* Until it is locked, a new page is there for any inserter to take. */
		if (PageIsNew(BufferGetPage(buffers[i])))
			buffers[kept++] = buffers[i];
		else
			UnlockReleaseBuffer(buffers[i]);
	}
	return kept;
}

#else

/* Space is reserved ahead by an eighth of what the load has added, up to this many blocks. */
#define MAX_BLOCKS_AHEAD 1024

/*
 * Has the file system set space aside for these blocks. The file's size and contents stay as they
 * are. The load's lock keeps VACUUM from truncating the file, which would give the space back.
 */
static bool
reserve_space(Extension *extension, Relation rel, BlockNumber first, uint32 count)
{
	BlockNumber within = first % RELSEG_SIZE;

	if (first >= extension->reserved_begin && first + count <= extension->reserved_end)
		return true;

	/* The first block of a segment makes its file. */
	if (extension->cannot_reserve || count == 1 || within == 0 || within + count > RELSEG_SIZE ||
		first > MaxBlockNumber - RELSEG_SIZE)
		return false;
	count = Min(count + Min(extension->added / 8, MAX_BLOCKS_AHEAD), RELSEG_SIZE - within);

	char *path = relpathbackend(rel->rd_node, rel->rd_backend, MAIN_FORKNUM);
	int file = OpenTransientFile(
		first < RELSEG_SIZE ? path : psprintf("%s.%u", path, first / RELSEG_SIZE), O_RDWR);

	extension->cannot_reserve =
		file < 0 ||
		fallocate(file, FALLOC_FL_KEEP_SIZE, (off_t) within * BLCKSZ, (off_t) count * BLCKSZ) != 0;
	if (file >= 0)
		CloseTransientFile(file);
	extension->reserved_begin = first;
	extension->reserved_end = extension->cannot_reserve ? first : first + count;
	return !extension->cannot_reserve;
}

/*
 * P_NEW writes each block as zeroes, so that a full disk is met now and not at a checkpoint. Once
 * the space is reserved, writing the last block is enough. Either way a page is locked before the
 * file's size lets anyone else find it.
 */
uint32
extend_table(Extension *extension, Relation rel, BufferAccessStrategy strategy, Buffer *buffers,
			 uint32 count)
{
	bool is_shared = !RELATION_IS_LOCAL(rel);

	if (is_shared)
		LockRelationForExtension(rel, ExclusiveLock);

	BlockNumber first = RelationGetNumberOfBlocks(rel);
	bool is_reserved = reserve_space(extension, rel, first, count);

	for (uint32 i = 0; i < count; i++)
	{
		buffers[i] = ReadBufferExtended(rel, MAIN_FORKNUM, is_reserved ? first + i : P_NEW,
										RBM_ZERO_AND_LOCK, strategy);
		if (!PageIsNew(BufferGetPage(buffers[i])))
			ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
					errmsg("block %u of relation \"%s\" should be empty but is not", first + i,
						   RelationGetRelationName(rel)));
	}
	if (is_reserved)
		smgrextend(RelationGetSmgr(rel), MAIN_FORKNUM, first + count - 1,
				   BufferGetPage(buffers[count - 1]), false);
	if (is_shared)
		UnlockRelationForExtension(rel, ExclusiveLock);
	extension->added += count;
	return count;
}

#endif
