/* Threads that help a backend to read and copy. */
#include "postgres.h"

#include <signal.h>
#include <unistd.h>

#include "base/thread.h"

bool
thread_start(pthread_t *thread, void *(*body)(void *), void *argument)
{
	sigset_t all;
	sigset_t saved;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);

	bool started = pthread_create(thread, NULL, body, argument) == 0;

	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return started;
}
