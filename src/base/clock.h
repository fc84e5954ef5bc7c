/* A monotonic clock, in milliseconds. */
#ifndef GPUXML_BASE_CLOCK_H
#define GPUXML_BASE_CLOCK_H

#include <time.h>

static inline double
read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double) now.tv_sec * 1e3 + (double) now.tv_nsec * 1e-6;
}

static inline double
clock_ms(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

#endif
