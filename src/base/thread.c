/* Threads that help a backend to read and copy. */
#include "postgres.h"

#include <signal.h>
#include <unistd.h>

#include "base/thread.h"

#define MAX_COPIERS 8
#define MIN_COPY_SHARE ((size_t) 4 * 1024 * 1024)

typedef struct Share
{
	char *to;
	const char *from;
	size_t size;
	pthread_t thread;
	bool has_thread;
} Share;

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

static void *
copy_share(void *argument)
{
	const Share *share = argument;

	return memcpy(share->to, share->from, share->size);
}

void
copy_on_threads(void *to, const void *from, size_t size)
{
	size_t count = Min(size / MIN_COPY_SHARE, (size_t) Min(core_count(), MAX_COPIERS));
	Share shares[MAX_COPIERS];

	if (count < 2)
	{
		memcpy(to, from, size);
		return;
	}
	for (size_t i = 0; i < count; i++)
	{
		size_t begin = size * i / count;
		Share *share = &shares[i];

		*share = (Share){.to = (char *) to + begin,
						 .from = (const char *) from + begin,
						 .size = size * (i + 1) / count - begin};
		share->has_thread = i < count - 1 && thread_start(&share->thread, copy_share, share);
		if (!share->has_thread)
			copy_share(share);
	}
	for (size_t i = 0; i < count; i++)
		if (shares[i].has_thread)
			pthread_join(shares[i].thread, NULL);
}
