/* Many values from a sequence in one step. */
#ifndef GPUXML_STORE_SEQUENCE_H
#define GPUXML_STORE_SEQUENCE_H

typedef struct SequenceBlock
{
	int64 before; /* the value that precedes the first */
	int64 increment;
	uint32 count;
} SequenceBlock;

/*
 * Takes the values that up to `wanted` calls of nextval() would give. It takes fewer where they
 * would pass the sequence's limits or those of an integer of `size` bytes, and none if sessions
 * cache the sequence's values.
 *
 * Call nextval() before, which locks the sequence and checks the caller's rights, and again after,
 * since currval() does not move.
 */
extern SequenceBlock sequence_reserve(Oid sequence, uint32 wanted, int size);

#endif
