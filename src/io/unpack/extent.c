/* Reads memory, a ring or a file through one kind of view. */
#include "postgres.h"

#include <unistd.h>

#include "io/unpack/extent.h"

void
cursor_begin(Cursor *self, const Extent *extent)
{
	*self = (Cursor){.extent = *extent, .buffer = self->buffer};
}

static void
copy_from_ring(Cursor *self, size_t size)
{
	const Extent *ring = &self->extent;
	size_t at = self->offset % ring->ring_size;
	size_t first = Min(size, ring->ring_size - at);

	memcpy(self->buffer, ring->bytes + at, first);
	memcpy(self->buffer + first, ring->bytes, size - first);
	self->size = size;
}

static void
read_from_file(Cursor *self, size_t size)
{
	while (self->size < size && !self->has_failed)
	{
		ssize_t count = pread(self->extent.file, self->buffer + self->size, size - self->size,
							  self->extent.start + self->offset + (int64) self->size);

		if (count > 0)
			self->size += count;
		else if (count == 0 || errno != EINTR)
		{
			self->has_failed = true;
			self->error = count == 0 ? 0 : errno;
		}
	}
}

static void
refill(Cursor *self, int64 offset, size_t size)
{
	self->offset = offset;
	self->size = 0;
	if (self->buffer == NULL && (self->buffer = malloc(CURSOR_SIZE)) == NULL)
	{
		self->has_failed = true;
		self->error = ENOMEM;
	}
	else if (self->extent.bytes != NULL)
		copy_from_ring(self, size);
	else
		read_from_file(self, size);
}

const uint8 *
cursor_at(Cursor *self, int64 offset, size_t wanted, size_t *count)
{
	const Extent *extent = &self->extent;
	size_t size = Min(Max(extent->size - offset, 0), (int64) CURSOR_SIZE);

	Assert(offset >= 0 && wanted > 0 && wanted <= CURSOR_SIZE);
	*count = size;
	if (size == 0)
		return (const uint8 *) "";
	if (extent->bytes != NULL && extent->ring_size == 0)
		return (const uint8 *) extent->bytes + extent->start + offset;
	if (offset < self->offset ||
		offset + (int64) Min(wanted, size) > self->offset + (int64) self->size)
		refill(self, offset, size);
	*count = self->size - (offset - self->offset);
	return *count > 0 ? self->buffer + (offset - self->offset) : (const uint8 *) "";
}

const char *
cursor_failure(const Cursor *self)
{
	return self->error == 0 ? "it shrank while being read" : strerror(self->error);
}

void
cursor_release(Cursor *self)
{
	free(self->buffer);
	*self = (Cursor){0};
}
