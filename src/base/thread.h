/* Threads that help a backend to read and copy. They must call nothing of PostgreSQL's. */
#ifndef GPUXML_BASE_THREAD_H
#define GPUXML_BASE_THREAD_H

#include <pthread.h>

/* Starts one with every signal blocked. Returns false if the system refuses. */
extern bool thread_start(pthread_t *thread, void *(*body)(void *), void *argument);

#endif
