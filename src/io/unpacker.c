/*
 * A thread that decompresses a file into a ring.
 *
 * Inflating gzip takes about as long as everything else in a load together, so the two overlap.
 */
#include "postgres.h"

#include <time.h>
#include <unistd.h>

#include "miscadmin.h"

#include "base/thread.h"
#include "io/unpacker.h"

/* What the thread reads, or writes, between two looks at whether it should stop. */
#define STEP ((size_t) 256 * 1024)
#define MIN_RING_SIZE (8 * STEP)
#define MAX_RING_SIZE (128 * STEP)

#define INTERRUPT_CHECK_NS (20 * 1000 * 1000)
#define NS_PER_SECOND (1000 * 1000 * 1000)

struct Unpacker
{
	pthread_t thread;
	Codec *codec;
	int file;
	char *packed; /* STEP bytes */
	char *ring;
	size_t ring_size;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t change;
	bool stopping;
	bool ended;
	int64 position;
	uint64 written; /* bytes of text in all */
	uint64 taken;
};

Unpacker *
unpacker_create(const Run *run)
{
	Unpacker *self = MemoryContextAllocZero(run->context, sizeof(Unpacker));

	self->ring_size = Min(Max(run_batch_size(run), MIN_RING_SIZE), MAX_RING_SIZE);
	self->ring = MemoryContextAlloc(run->context, self->ring_size);
	self->packed = MemoryContextAlloc(run->context, STEP);
	return self;
}

/* Publishes a step, and waits for room for the next. Returns false if there is to be none. */
static bool
publish(Unpacker *self, size_t used, size_t written)
{
	pthread_mutex_lock(&self->lock);
	self->position += (int64) used;
	self->written += written;
	pthread_cond_signal(&self->change);
	while (!self->stopping && self->written - self->taken + STEP > self->ring_size)
		pthread_cond_wait(&self->change, &self->lock);

	bool go_on = !self->stopping;

	pthread_mutex_unlock(&self->lock);
	return go_on;
}

static void *
unpack(void *argument)
{
	Unpacker *self = argument;
	const char *next = self->packed;
	const char *end = next;

	for (bool go_on = true; go_on && !codec_failed(self->codec);)
	{
		if (next == end)
		{
			ssize_t count = pread(self->file, self->packed, STEP, self->position);

			if (count <= 0)
				break;
			next = self->packed;
			end = next + count;
		}

		const char *before = next;
		size_t at = self->written % self->ring_size;
		size_t written = codec_step(self->codec, &next, end - next, self->ring + at,
									Min(STEP, self->ring_size - at));

		go_on = publish(self, next - before, written);
	}
	pthread_mutex_lock(&self->lock);
	self->ended = true;
	pthread_cond_signal(&self->change);
	pthread_mutex_unlock(&self->lock);
	return NULL;
}

static void
destroy_locks(Unpacker *self)
{
	pthread_cond_destroy(&self->change);
	pthread_mutex_destroy(&self->lock);
}

bool
unpacker_start(Unpacker *self, Codec *codec, int file, int64 position)
{
	self->codec = codec;
	self->file = file;
	self->position = position;
	self->stopping = self->ended = false;
	self->written = self->taken = 0;
	pthread_mutex_init(&self->lock, NULL);
	pthread_cond_init(&self->change, NULL);
	if (thread_start(&self->thread, unpack, self))
		return true;
	destroy_locks(self);
	return false;
}

/* Called with the lock held. */
static void
wait_briefly(Unpacker *self)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += INTERRUPT_CHECK_NS;
	until.tv_sec += until.tv_nsec / NS_PER_SECOND;
	until.tv_nsec %= NS_PER_SECOND;
	pthread_cond_timedwait(&self->change, &self->lock, &until);
}

size_t
unpacker_take(Unpacker *self, char *into, size_t room, int64 *position)
{
	size_t at = self->taken % self->ring_size;
	size_t count = 0;

	for (bool ended = false; count == 0 && !ended;)
	{
		CHECK_FOR_INTERRUPTS();
		pthread_mutex_lock(&self->lock);
		if (self->written == self->taken && !self->ended)
			wait_briefly(self);
		count = Min(self->written - self->taken, Min(room, self->ring_size - at));
		ended = self->ended;
		*position = self->position;
		pthread_mutex_unlock(&self->lock);
	}
	memcpy(into, self->ring + at, count);

	pthread_mutex_lock(&self->lock);
	self->taken += count;
	pthread_cond_signal(&self->change);
	pthread_mutex_unlock(&self->lock);
	return count;
}

void
unpacker_stop(Unpacker *self)
{
	pthread_mutex_lock(&self->lock);
	self->stopping = true;
	pthread_cond_signal(&self->change);
	pthread_mutex_unlock(&self->lock);
	pthread_join(self->thread, NULL);
	destroy_locks(self);
}
