/* What the peers written in C share. */
#ifndef BENCH_PROGRAMS_TIMING_H
#define BENCH_PROGRAMS_TIMING_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double
seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

/* Exits if an allocation or an open failed. */
static inline void *
checked(void *pointer)
{
	if (pointer == NULL)
	{
		perror("benchmark");
		exit(1);
	}
	return pointer;
}

#endif
