/* Threads that help a backend to read. They must call nothing of PostgreSQL's. */
#ifndef GPUXML_SOURCE_THREAD_H
#define GPUXML_SOURCE_THREAD_H

#include <pthread.h>

/* Starts one with every signal blocked. Returns false if the system refuses. */
extern bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

extern int core_count(void);

#endif
