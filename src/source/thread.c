/* Threads that help a backend to read. */
#include "postgres.h"

#include <signal.h>
#include <unistd.h>

#include "source/thread.h"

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

int
core_count(void)
{
	static int cores = 0;

	if (cores == 0)
		cores = Max(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return cores;
}
