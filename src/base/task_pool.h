/*
 * The threads that help a backend.
 *
 * A job is a function and a count: its tasks are the calls function(argument, 0), (argument, 1) and
 * so on. They begin in that order, on the pool's threads and on the backend while it waits, so a
 * job also completes with no thread at all.
 *
 * A task calls nothing of PostgreSQL's, never waits for another task, and takes some milliseconds,
 * since a cancel waits for the tasks that have begun.
 */
#ifndef GPUXML_BASE_TASK_POOL_H
#define GPUXML_BASE_TASK_POOL_H

typedef void TaskFunction(void *argument, uint32 task);
typedef struct Job Job;

/* The threads that one call may use, the backend's own included: see gpuxml.max_threads. */
extern int task_pool_size(void);

/*
 * Runs `count` tasks and waits for them. It can be cancelled, and `argument` may be on the stack.
 */
extern void tasks_run(TaskFunction *function, void *argument, uint32 count);

/* memcpy(), in tasks if it is large: one thread alone is slower than a GPU's bus. */
extern void copy_on_threads(void *to, const void *from, size_t size);

/*
 * A job that goes on while the backend does something else. Deleting or resetting `context` cancels
 * it. PostgreSQL deletes a context's children first, so tasks must not use their memory.
 */
extern Job *job_create(MemoryContext context);

/* Starts an idle job, with at most `most_at_once` of its tasks under way at a time. */
extern void job_start(Job *job, TaskFunction *function, void *argument, uint32 count,
					  int most_at_once);

/* Raises the count of a job that was started. */
extern void job_extend(Job *job, uint32 count);

/*
 * Like job_extend(), but the new tasks begin only when all earlier ones are done, and see what
 * those wrote. At most MAX_STAGES may be waiting.
 */
#define MAX_STAGES 128
extern void job_add_stage(Job *job, uint32 count);

/* How many tasks from the first on are done. What they wrote is then visible to the backend. */
extern uint32 job_done(Job *job);

/* Waits until job_done() is at least `count`, and returns it. It can be cancelled. */
extern uint32 job_wait(Job *job, uint32 count);

/* Drops the tasks that have not begun, and waits for the rest. It raises no error. */
extern void job_cancel(Job *job);

#endif
