/*
 * Threads that read one range of a file, a piece each at a time.
 *
 * One thread copies from the page cache at a fraction of what a GPU takes in.
 */
#include "postgres.h"

#include <unistd.h>

#include "lib/ilist.h"
#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/task_pool.h"
#include "base/thread.h"
#include "io/file_pool.h"

#define MAX_READERS 12
#define MAX_CPU_THREADS 4
#define MAX_PIECES 64
#define MIN_PIECE_SIZE ((size_t) 256 * 1024)

/* What became of a piece, if not an errno. */
#define PIECE_DONE (-1)
#define PIECE_PENDING (-2)

struct FilePool
{
	dlist_node node;
	pthread_t threads[MAX_READERS];
	int thread_count;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t work;
	pthread_cond_t progress;
	bool stopping;
	int file;
	int64 position;
	char *into;
	size_t size;
	size_t piece_size;
	int piece_count;
	int taken;
	int busy;
	int outcomes[MAX_PIECES];
};

static dlist_head pools = DLIST_STATIC_INIT(pools);

static int
read_fully(int file, char *into, size_t size, int64 position)
{
	for (size_t done = 0; done < size;)
	{
		ssize_t count = pread(file, into + done, size - done, position + done);

		if (count > 0)
			done += count;
		else if (count == 0)
			return 0;
		else if (errno != EINTR)
			return errno;
	}
	return PIECE_DONE;
}

/* Called with the lock held, which it lets go meanwhile. */
static void
read_piece(FilePool *pool)
{
	int piece = pool->taken++;
	size_t offset = piece * pool->piece_size;

	pool->busy++;
	pthread_mutex_unlock(&pool->lock);

	int outcome = read_fully(pool->file, pool->into + offset,
							 Min(pool->piece_size, pool->size - offset), pool->position + offset);

	pthread_mutex_lock(&pool->lock);
	pool->busy--;
	pool->outcomes[piece] = outcome;
	pthread_cond_signal(&pool->progress);
}

static void *
serve(void *argument)
{
	FilePool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (!pool->stopping)
	{
		if (pool->taken < pool->piece_count)
			read_piece(pool);
		else
			pthread_cond_wait(&pool->work, &pool->lock);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

/* A driver's exit handlers may unmap what the threads write to. */
static void
cancel_at_exit(int code, Datum argument)
{
	dlist_iter iterator;

	dlist_foreach (iterator, &pools)
		file_pool_cancel(dlist_container(FilePool, node, iterator.cur));
}

/* A CPU device needs the cores for its kernels. */
static int
threads_for(const Run *run)
{
	int cores = task_pool_size();

	if (run->type == DEVICE_GPU)
		return Min(cores - 1, MAX_READERS);
	return Min(run->type == DEVICE_CPU ? (cores + 2) / 4 : cores > 1, MAX_CPU_THREADS);
}

FilePool *
file_pool_create(const Run *run)
{
	static bool registered = false;

	if (!registered)
		on_proc_exit(cancel_at_exit, 0);
	registered = true;

	FilePool *pool = MemoryContextAllocZero(run->context, sizeof(FilePool));

	pthread_mutex_init(&pool->lock, NULL);
	pthread_cond_init(&pool->work, NULL);
	pthread_cond_init(&pool->progress, NULL);
	dlist_push_head(&pools, &pool->node);

	/* The backend does the work of any thread that cannot be started. */
	while (pool->thread_count < threads_for(run) &&
		   thread_start(&pool->threads[pool->thread_count], serve, pool))
		pool->thread_count++;
	return pool;
}

void
file_pool_destroy(FilePool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->stopping = true;
	pthread_cond_broadcast(&pool->work);
	pthread_mutex_unlock(&pool->lock);
	for (int i = 0; i < pool->thread_count; i++)
		pthread_join(pool->threads[i], NULL);

	pthread_cond_destroy(&pool->progress);
	pthread_cond_destroy(&pool->work);
	pthread_mutex_destroy(&pool->lock);
	dlist_delete(&pool->node);
	pfree(pool);
}

void
file_pool_start(FilePool *pool, int file, int64 position, char *into, size_t size)
{
	pthread_mutex_lock(&pool->lock);
	pool->file = file;
	pool->position = position;
	pool->into = into;
	pool->size = size;
	pool->piece_size = TYPEALIGN(MIN_PIECE_SIZE, (size + MAX_PIECES - 1) / MAX_PIECES);
	pool->piece_count = (int) ((size + pool->piece_size - 1) / pool->piece_size);
	pool->taken = 0;
	for (int i = 0; i < pool->piece_count; i++)
		pool->outcomes[i] = PIECE_PENDING;
	pthread_mutex_unlock(&pool->lock);
	pthread_cond_broadcast(&pool->work);
}

size_t
file_pool_wait(FilePool *pool, size_t size)
{
	for (;;)
	{
		int piece = 0;

		CHECK_FOR_INTERRUPTS();
		pthread_mutex_lock(&pool->lock);
		while (piece < pool->piece_count && pool->outcomes[piece] == PIECE_DONE)
			piece++;

		size_t ready = Min(piece * pool->piece_size, pool->size);
		int outcome = ready >= size ? PIECE_DONE : pool->outcomes[piece];

		if (outcome == PIECE_PENDING && pool->taken < pool->piece_count)
			read_piece(pool);
		else if (outcome == PIECE_PENDING)
			pthread_cond_wait(&pool->progress, &pool->lock);
		pthread_mutex_unlock(&pool->lock);

		if (outcome >= 0)
		{
			file_pool_cancel(pool);
			errno = outcome;
		}
		if (outcome != PIECE_PENDING)
			return ready;
	}
}

void
file_pool_cancel(FilePool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->taken = pool->piece_count;
	while (pool->busy > 0)
		pthread_cond_wait(&pool->progress, &pool->lock);
	pthread_mutex_unlock(&pool->lock);
}
