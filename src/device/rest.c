/* Runs that are kept from one call to the next. */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/memutils.h"

#include "device/rest.h"

/* Making a run again costs little next to the work that filled more than this. */
#define MOST_RESTING_BYTES ((size_t) 32 * 1024 * 1024)
#define MEMORY_LIMIT_SHARE 8

/* A run for short texts holds less than this, and is not worth the bookkeeping on every row. */
#define LEAST_LISTED_BYTES ((size_t) 64 * 1024)

/* Lives in its run's context. */
typedef struct RestingRun
{
	dlist_node link;
	MemoryContextCallback cleanup;
	Run **run;
	size_t bytes; /* 0 while it is in use */
} RestingRun;

static dlist_head listed = DLIST_STATIC_INIT(listed); /* the latest to rest comes first */
static size_t resting_bytes;

static void
set_bytes(RestingRun *entry, size_t bytes)
{
	resting_bytes += bytes - entry->bytes;
	entry->bytes = bytes;
}

static void
unlist(void *argument)
{
	RestingRun *entry = argument;

	set_bytes(entry, 0);
	dlist_delete(&entry->link);
}

static RestingRun *
find_entry(Run **run)
{
	dlist_iter iterator;

	dlist_foreach (iterator, &listed)
		if (dlist_container(RestingRun, link, iterator.cur)->run == run)
			return dlist_container(RestingRun, link, iterator.cur);
	return NULL;
}

static void
end_run(Run **run)
{
	Run *ending = *run;

	*run = NULL;
	run_end(ending);
}

static void
end_oldest_runs(size_t most)
{
	for (dlist_node *node = listed.head.prev; resting_bytes > most;)
	{
		RestingRun *entry = dlist_container(RestingRun, link, node);

		node = node->prev;
		if (entry->bytes > 0)
			end_run(entry->run);
	}
}

bool
run_resume(Run **run, Device *device, MemoryContext parent)
{
	if (*run != NULL && !run_is_on(*run, device))
		end_run(run);

	bool is_new = *run == NULL;
	RestingRun *entry = is_new ? NULL : find_entry(run);

	if (entry != NULL)
		set_bytes(entry, 0);
	if (is_new)
	{
		MemoryContext caller = MemoryContextSwitchTo(parent);

		*run = run_begin(device);
		MemoryContextSwitchTo(caller);
	}
	if (resting_bytes > 0)
		end_oldest_runs(Min(MOST_RESTING_BYTES, run_memory_limit(*run) / MEMORY_LIMIT_SHARE));
	return is_new;
}

void
run_rest(Run **run)
{
	MemoryContext context = (*run)->context;
	size_t bytes = run_buffer_bytes(*run) + MemoryContextMemAllocated(context, true);

	if (bytes < LEAST_LISTED_BYTES)
		return;

	RestingRun *entry = find_entry(run);

	if (entry == NULL)
	{
		entry = MemoryContextAlloc(context, sizeof(RestingRun));
		*entry = (RestingRun){.cleanup = {.func = unlist, .arg = entry}, .run = run};
		MemoryContextRegisterResetCallback(context, &entry->cleanup);
		dlist_push_head(&listed, &entry->link);
	}
	dlist_move_head(&listed, &entry->link);
	set_bytes(entry, bytes);
}
