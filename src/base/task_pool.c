/* The threads that help a backend. They start when first needed, and last until it exits. */
#include "postgres.h"

#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "base/clock.h"
#include "base/cores.h"
#include "base/settings.h"
#include "base/task_pool.h"

/* Beyond this many, threads only contend for memory bandwidth and for other backends' cores. */
#define DEFAULT_MOST_THREADS 16

/* Sleeping and waking take about this long, so a wait polls for as long first. */
#define POLL_MS 0.05

#define COPY_TASK_SIZE ((size_t) 4 * 1024 * 1024)

struct Job
{
	dlist_node link; /* in pool.jobs, while taken < count */
	MemoryContextCallback cleanup;
	TaskFunction *function;
	void *argument;
	uint32 count;
	uint32 taken;
	int running;
	int most_at_once;
};

/* What a thread is doing. */
typedef struct Worker
{
	const Job *job; /* NULL if nothing */
	uint32 task;
} Worker;

/* The lock covers all of this, and every Job. */
static struct
{
	pthread_mutex_t lock;
	pthread_cond_t has_work;
	pthread_cond_t has_progress;
	dlist_head jobs;
	Worker workers[MAX_THREADS]; /* the first is the backend */
	int started;                 /* threads, without the backend */
	int busy;
	int most_busy;
	int wake_up_file; /* an eventfd, which lets the backend wait for a task and its latch at once */
	bool is_backend_asleep;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
		  .has_work = PTHREAD_COND_INITIALIZER,
		  .has_progress = PTHREAD_COND_INITIALIZER,
		  .jobs = DLIST_STATIC_INIT(pool.jobs),
		  .wake_up_file = -1};

int
task_pool_size(void)
{
	return gpuxml_max_threads > 0 ? gpuxml_max_threads : Min(usable_cores(), DEFAULT_MOST_THREADS);
}

static bool
can_begin_task(const Job *job)
{
	return job->taken < job->count && job->running < job->most_at_once;
}

/* Called with the lock held, which it lets go while the task runs. */
static void
run_next_task(Job *job, Worker *worker)
{
	*worker = (Worker){job, job->taken++};
	job->running++;
	if (job->taken == job->count)
		dlist_delete(&job->link);
	pthread_mutex_unlock(&pool.lock);
	job->function(job->argument, worker->task);
	pthread_mutex_lock(&pool.lock);
	job->running--;
	worker->job = NULL;
}

/* The oldest job comes first, since the backend will want it first. */
static Job *
find_job(void)
{
	dlist_iter iterator;

	if (pool.busy >= pool.most_busy)
		return NULL;
	dlist_foreach (iterator, &pool.jobs)
		if (can_begin_task(dlist_container(Job, link, iterator.cur)))
			return dlist_container(Job, link, iterator.cur);
	return NULL;
}

static void *
serve(void *worker)
{
	pthread_mutex_lock(&pool.lock);
	for (;;)
	{
		Job *job = find_job();

		if (job == NULL)
		{
			pthread_cond_wait(&pool.has_work, &pool.lock);
			continue;
		}
		pool.busy++;
		run_next_task(job, worker);
		pool.busy--;
		pthread_cond_signal(&pool.has_progress);
		if (pool.is_backend_asleep)
			(void) eventfd_write(pool.wake_up_file, 1);
		pool.is_backend_asleep = false;
	}
	return NULL;
}

/* A driver's exit handlers may unmap the memory that tasks write to. */
static void
stop_at_exit(int code, Datum argument)
{
	pthread_mutex_lock(&pool.lock);
	pool.most_busy = 0;
	while (pool.busy > 0)
		pthread_cond_wait(&pool.has_progress, &pool.lock);
	pthread_mutex_unlock(&pool.lock);
}

/*
 * Threads inherit a mask that blocks every signal, so that PostgreSQL's handlers run only on the
 * backend. If the system refuses a thread, the backend does that thread's share.
 */
static void
start_threads(int wanted)
{
	sigset_t all;
	sigset_t saved;
	pthread_t thread;

	if (pool.started >= wanted)
		return;
	if (pool.wake_up_file < 0)
	{
		if ((pool.wake_up_file = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) < 0)
			return;
		on_proc_exit(stop_at_exit, 0);
	}
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	while (pool.started < wanted &&
		   pthread_create(&thread, NULL, serve, &pool.workers[pool.started + 1]) == 0)
	{
		pthread_detach(thread);
		pthread_mutex_lock(&pool.lock);
		pool.started++;
		pthread_mutex_unlock(&pool.lock);
	}
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

static void
cancel_with_context(void *job)
{
	job_cancel(job);
}

Job *
job_create(MemoryContext context)
{
	Job *job = MemoryContextAllocZero(context, sizeof(Job));

	job->cleanup = (MemoryContextCallback){.func = cancel_with_context, .arg = job};
	MemoryContextRegisterResetCallback(context, &job->cleanup);
	return job;
}

void
job_start(Job *job, TaskFunction *function, void *argument, uint32 count, int most_at_once)
{
	Assert(job_done(job) == job->count);
	job->function = function;
	job->argument = argument;
	job->count = job->taken = 0;
	job->most_at_once = Max(most_at_once, 1);
	job_extend(job, count);
}

void
job_extend(Job *job, uint32 count)
{
	int most_busy = task_pool_size() - 1;

	if (count <= job->count)
		return;
	start_threads(most_busy);
	pthread_mutex_lock(&pool.lock);
	if (job->taken == job->count)
		dlist_push_tail(&pool.jobs, &job->link);

	uint32 added = count - job->count;

	job->count = count;
	pool.most_busy = most_busy;
	pthread_mutex_unlock(&pool.lock);
	if (added == 1)
		pthread_cond_signal(&pool.has_work);
	else
		pthread_cond_broadcast(&pool.has_work);
}

/* Tasks begin in order, so all are done that come before the first one that is running. */
static uint32
count_done(const Job *job)
{
	uint32 done = job->taken;

	for (int i = 1; i <= pool.started && job->running > 0; i++)
		if (pool.workers[i].job == job)
			done = Min(done, pool.workers[i].task);
	return done;
}

uint32
job_done(Job *job)
{
	pthread_mutex_lock(&pool.lock);

	uint32 done = count_done(job);

	pthread_mutex_unlock(&pool.lock);
	return done;
}

static void
sleep_until_progress(void)
{
	eventfd_t count;

	(void) WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_SOCKET_READABLE | WL_EXIT_ON_PM_DEATH,
							 pool.wake_up_file, -1, PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	(void) eventfd_read(pool.wake_up_file, &count);
}

uint32
job_wait(Job *job, uint32 count)
{
	double poll_until = 0;

	Assert(count <= job->count);
	for (;;)
	{
		CHECK_FOR_INTERRUPTS();
		pthread_mutex_lock(&pool.lock);

		uint32 done = count_done(job);
		bool must_sleep = false;

		if (done < count && can_begin_task(job))
		{
			run_next_task(job, &pool.workers[0]);

			/* A thread may have been waiting for this task's place. */
			if (job->most_at_once <= pool.most_busy && can_begin_task(job))
				pthread_cond_signal(&pool.has_work);
		}
		else if (done < count && poll_until == 0)
			poll_until = clock_ms() + POLL_MS;
		else if (done < count)
			must_sleep = pool.is_backend_asleep = clock_ms() > poll_until;
		pthread_mutex_unlock(&pool.lock);

		if (done >= count)
			return done;
		if (must_sleep)
			sleep_until_progress();
	}
}

void
job_cancel(Job *job)
{
	pthread_mutex_lock(&pool.lock);
	if (job->taken < job->count)
		dlist_delete(&job->link);
	job->count = job->taken;
	while (job->running > 0)
		pthread_cond_wait(&pool.has_progress, &pool.lock);
	pthread_mutex_unlock(&pool.lock);
}

static void
cancel_on_error(int code, Datum job)
{
	job_cancel((Job *) DatumGetPointer(job));
}

void
tasks_run(TaskFunction *function, void *argument, uint32 count)
{
	Job job = {0};

	if (count == 1)
	{
		function(argument, 0);
		return;
	}
	job_start(&job, function, argument, count, MAX_THREADS);

	/* Unlike PG_FINALLY, this also runs when the backend is terminated. */
	PG_ENSURE_ERROR_CLEANUP(cancel_on_error, PointerGetDatum(&job));
	job_wait(&job, count);
	PG_END_ENSURE_ERROR_CLEANUP(cancel_on_error, PointerGetDatum(&job));
}

typedef struct CopyRequest
{
	char *to;
	const char *from;
	size_t size;
} CopyRequest;

static void
copy_piece(void *argument, uint32 piece)
{
	const CopyRequest *request = argument;
	size_t offset = piece * COPY_TASK_SIZE;

	memcpy(request->to + offset, request->from + offset,
		   Min(COPY_TASK_SIZE, request->size - offset));
}

void
copy_on_threads(void *to, const void *from, size_t size)
{
	if (size < 2 * COPY_TASK_SIZE)
		memcpy(to, from, size);
	else
		tasks_run(copy_piece, &(CopyRequest){to, from, size}, (size - 1) / COPY_TASK_SIZE + 1);
}
