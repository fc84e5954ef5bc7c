/*
 * Memory for text that a task unpacks ahead of its turn, in an amount that nobody knows beforehand.
 *
 * Such work is never required: whatever a task gives up on is unpacked in order later. So a task
 * simply stops when it gets no more room, and that is also how a long one is told to stop.
 */
#ifndef GPUXML_IO_UNPACK_SPILL_H
#define GPUXML_IO_UNPACK_SPILL_H

#include <pthread.h>
#include <stdatomic.h>

/* How much text to plan for ahead. All of a backend's spills may hold somewhat more. */
#define MAX_TEXT_AHEAD ((size_t) 192 * 1024 * 1024)

typedef struct Brake
{
	atomic_bool is_on;
	pthread_t backend;
} Brake;

typedef struct Spill
{
	char *bytes;
	size_t size;
	size_t capacity;
} Spill;

/* The backend calls these: the first before it starts a job, the second before it cancels one. */
extern void brake_release(Brake *brake);
extern void brake_apply(Brake *brake);

/* Whether a task should give up. One that the backend runs also does so for an interrupt. */
extern bool brake_is_on(Brake *brake);

/* Makes room for `room` more bytes, which may move those before. Returns false if it cannot. */
extern bool spill_reserve(Spill *self, size_t room);
extern bool spill_append(Spill *self, const void *bytes, size_t size);
extern void spill_release(Spill *self);

#endif
