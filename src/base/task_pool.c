/* The threads that help a backend. They start when first needed, and last until it exits. */
#include "postgres.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/latch.h"
#include "utils/wait_event.h"

#include "base/clock.h"
#include "base/settings.h"
#include "base/task_pool.h"

/* Sleeping and waking take about this long, so a wait polls for as long first. */
#define POLL_MS 0.05

#define WAKE_UPS_PER_TASK 2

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

	/* The first task of each stage, in a ring, from the next one that will begin. */
	uint32 stages[MAX_STAGES];
	uint32 stages_begun;
	uint32 stages_added;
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
	atomic_uint changes; /* lets a thread watch for work or progress without taking the lock */
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
		  .has_work = PTHREAD_COND_INITIALIZER,
		  .has_progress = PTHREAD_COND_INITIALIZER,
		  .jobs = DLIST_STATIC_INIT(pool.jobs),
		  .wake_up_file = -1};

int
task_pool_size(void)
{
	return gpuxml_max_threads > 0 ? gpuxml_max_threads : default_thread_count();
}

static bool
is_at_stage(const Job *job)
{
	return job->stages_begun != job->stages_added &&
		   job->taken == job->stages[job->stages_begun % MAX_STAGES];
}

static bool
can_begin_task(const Job *job)
{
	return job->taken < job->count && job->running < (is_at_stage(job) ? 1 : job->most_at_once);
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

/* Called with the lock held, whenever a task may have become ready or has ended. */
static void
announce_change(void)
{
	atomic_fetch_add_explicit(&pool.changes, 1, memory_order_relaxed);
}

/* Called with the lock held, which it lets go meanwhile. Returns false if nothing has happened. */
static bool
poll_for_change(void)
{
	unsigned seen = atomic_load_explicit(&pool.changes, memory_order_relaxed);
	double until = clock_ms() + POLL_MS;

	pthread_mutex_unlock(&pool.lock);
	while (atomic_load_explicit(&pool.changes, memory_order_relaxed) == seen && clock_ms() < until)
		;
	pthread_mutex_lock(&pool.lock);
	return atomic_load_explicit(&pool.changes, memory_order_relaxed) != seen;
}

/*
 * Called with the lock held, which it lets go while the task runs. Whoever takes a task wakes
 * threads for those that are left, so the backend never pays for waking them all.
 */
static void
run_next_task(Job *job, Worker *worker)
{
	job->stages_begun += is_at_stage(job);
	*worker = (Worker){job, job->taken++};
	job->running++;
	if (job->taken == job->count)
		dlist_delete(&job->link);

	bool has_more = find_job() != NULL;

	pthread_mutex_unlock(&pool.lock);
	for (int i = 0; has_more && i < WAKE_UPS_PER_TASK; i++)
		pthread_cond_signal(&pool.has_work);
	job->function(job->argument, worker->task);
	pthread_mutex_lock(&pool.lock);
	job->running--;
	worker->job = NULL;
	announce_change();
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
			if (pool.busy >= pool.most_busy || !poll_for_change())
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
		pthread_setname_np(thread, "gpuxml task");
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
	job->count = job->taken = job->stages_begun = job->stages_added = 0;
	job->most_at_once = Max(most_at_once, 1);
	job_extend(job, count);
}

static void
add_tasks(Job *job, uint32 count, bool as_stage)
{
	if (count <= job->count)
		return;

	int most_busy = task_pool_size() - 1;

	start_threads(most_busy);
	pthread_mutex_lock(&pool.lock);
	if (job->taken == job->count)
		dlist_push_tail(&pool.jobs, &job->link);
	Assert(job->stages_added - job->stages_begun + as_stage <= MAX_STAGES);
	if (as_stage)
		job->stages[job->stages_added++ % MAX_STAGES] = job->count;
	job->count = count;
	pool.most_busy = most_busy;
	announce_change();

	bool has_work = find_job() != NULL;

	pthread_mutex_unlock(&pool.lock);
	if (has_work)
		pthread_cond_signal(&pool.has_work);
}

void
job_extend(Job *job, uint32 count)
{
	add_tasks(job, count, false);
}

void
job_add_stage(Job *job, uint32 count)
{
	add_tasks(job, count, true);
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

			/* The end of this task may have let others begin, which the backend may leave. */
			if (find_job() != NULL)
				pthread_cond_signal(&pool.has_work);
		}
		else if (done < count)
			must_sleep = pool.is_backend_asleep = !poll_for_change();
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
	job->stages_added = job->stages_begun;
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
