/* Growing buffers that share one limit. */
#include "postgres.h"

#include "miscadmin.h"

#include "io/unpack/spill.h"

#define MAX_ALL_SPILLS ((size_t) 256 * 1024 * 1024)
#define MAX_ONE_SPILL (MAX_ALL_SPILLS / 2)

static atomic_size_t spilled;

void
brake_release(Brake *brake)
{
	brake->backend = pthread_self();
	atomic_store(&brake->is_on, false);
}

void
brake_apply(Brake *brake)
{
	atomic_store(&brake->is_on, true);
}

bool
brake_is_on(Brake *brake)
{
	return atomic_load(&brake->is_on) ||
		   (pthread_equal(pthread_self(), brake->backend) && InterruptPending);
}

bool
spill_reserve(Spill *self, size_t room)
{
	size_t needed = self->size + room;

	if (needed <= self->capacity)
		return true;
	if (needed > MAX_ONE_SPILL)
		return false;

	size_t added = needed + needed / 8 - self->capacity;
	char *bytes = atomic_fetch_add(&spilled, added) + added <= MAX_ALL_SPILLS
					  ? realloc(self->bytes, self->capacity + added)
					  : NULL;

	if (bytes == NULL)
	{
		atomic_fetch_sub(&spilled, added);
		return false;
	}
	self->bytes = bytes;
	self->capacity += added;
	return true;
}

bool
spill_append(Spill *self, const void *bytes, size_t size)
{
	if (!spill_reserve(self, size + 1))
		return false;
	memcpy(self->bytes + self->size, bytes, size);
	self->size += size;
	return true;
}

void
spill_release(Spill *self)
{
	atomic_fetch_sub(&spilled, self->capacity);
	free(self->bytes);
	*self = (Spill){0};
}
