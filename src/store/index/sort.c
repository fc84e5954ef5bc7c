/*
 * Sorting entries that are in memory.
 *
 * Kernels or the backend put the entries' numbers in order, and tasks then move the entries. A
 * device gives back nothing but those numbers, so no byte of an index comes from it. They are right
 * if each is in range and the entries ascend strictly, which the tasks check.
 *
 * Where kernels cannot tell the order, the backend asks the operator classes. A Tuplesortstate
 * cannot share its memory and its file with those of a thousand partitions, nor carry a row's
 * number beside an index tuple.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "base/task_pool.h"
#include "launch/keys/sort.h"
#include "store/index/operators.h"
#include "store/index/sort.h"

#define HOST_MS_PER_ENTRY 1e-4

/* How many items a work-item merges. A GPU wants many work-items, and a CPU few searches. */
#define GPU_SPAN 8
#define CPU_SPAN 4096

#define TASK_ENTRIES 16384

/* Entries are fetched from memory this many before their turn. */
#define PREFETCH_ENTRIES 16

typedef enum SortBuffer
{
	ENTRIES,
	OFFSETS,
	COLUMNS,
	ITEMS,
	MERGED_ITEMS,
	NUMBERS,
	SORT_BUFFERS
} SortBuffer;

struct Sorter
{
	MemoryContext context;
	Run *run; /* or NULL */
	DeviceBuffer *buffers[SORT_BUFFERS];
};

/* The entries that one task moves. */
typedef struct Share
{
	size_t begin; /* where they go */
	size_t size;
	bool is_wrong;
} Share;

typedef struct EntrySort
{
	const KeyOrder *order;
	const Entries *entries;
	uint32 *offsets;       /* of each entry, and of the end */
	const char *unsorted;  /* a copy of the entries */
	const uint32 *numbers; /* the entries, in order */
	bool is_from_kernels;
	Share *shares;
} EntrySort;

static uint32 *
find_offsets(const KeyOrder *order, const Entries *entries)
{
	uint32 *offsets = palloc((entries->count + 1) * sizeof(uint32));

	offsets[0] = 0;
	for (uint32 i = 0; i < entries->count; i++)
		offsets[i + 1] = offsets[i] + entry_size(order, (IndexTuple) (entries->data + offsets[i]));
	Assert(offsets[entries->count] == entries->size);
	return offsets;
}

Sorter *
sorter_create(void)
{
	Sorter *sorter = palloc0(sizeof(Sorter));

	sorter->context = CurrentMemoryContext;
	return sorter;
}

void
sorter_finish(Sorter *sorter)
{
	if (sorter->run == NULL)
		return;
	if (gpuxml_profile)
		run_publish(sorter->run);
	run_end(sorter->run);
	sorter->run = NULL;
}

static void
move_to(Sorter *sorter, Device *device)
{
	if (sorter->run != NULL && run_is_on(sorter->run, device))
		return;
	sorter_finish(sorter);

	MemoryContext caller = MemoryContextSwitchTo(sorter->context);

	sorter->run = run_begin(device);
	for (int i = 0; i < SORT_BUFFERS; i++)
		sorter->buffers[i] = buffer_create(sorter->run);
	MemoryContextSwitchTo(caller);
}

/* The reader has buffers on the device too, so a sort may take only a part of its memory. */
static Run *
choose_run(Sorter *sorter, const Entries *entries)
{
	move_to(sorter, device_choose(&program_keys_sort, entries->count * HOST_MS_PER_ENTRY));
	if (sort_memory(entries) >
		Min(run_memory_limit(sorter->run) / 4, run_buffer_limit(sorter->run)))
		move_to(sorter, device_host());
	return sorter->run;
}

/* The results lie in the sorter's buffers. */
static void
sort_in_kernels(Sorter *sorter, EntrySort *sort)
{
	uint32 count = sort->entries->count;
	KeyLayout layout = {sort->order->column_count, sort->order->trailer_size > 0};
	Run *run = choose_run(sorter, sort->entries);
	DeviceBuffer *entries = sorter->buffers[ENTRIES];
	DeviceBuffer *offsets = sorter->buffers[OFFSETS];
	DeviceBuffer *columns = sorter->buffers[COLUMNS];
	DeviceBuffer *numbers = sorter->buffers[NUMBERS];
	DeviceBuffer *items[2] = {sorter->buffers[ITEMS], sorter->buffers[MERGED_ITEMS]};
	int latest = 0;

	buffer_set(entries, sort->entries->data, sort->entries->size);
	buffer_set(offsets, sort->offsets, count * sizeof(uint32));
	buffer_set(columns, sort->order->columns, layout.column_count * sizeof(KeyColumn));
	buffer_reserve(items[0], count * sizeof(SortItem));
	buffer_reserve(items[1], count * sizeof(SortItem));
	buffer_reserve(numbers, count * sizeof(uint32));
	launch_keys_extract(run, (count - 1) / SORT_TILE + 1, entries, offsets, columns, layout,
						items[0], count);
	for (uint32 width = SORT_TILE; width < count; width *= 2, latest = !latest)
	{
		uint32 span = Min(run->gpu_shape ? GPU_SPAN : CPU_SPAN, 2 * width);

		/* A cancel has to wait for all that is queued, which on a CPU could take seconds. */
		if (run->type == DEVICE_CPU)
			run_wait(run);
		launch_keys_merge(run, (count - 1) / span + 1, entries, offsets, columns, layout,
						  items[latest], items[!latest], count, width, span);
	}
	launch_keys_number(run, count, items[latest], numbers);
	buffer_download(numbers, 0, count * sizeof(uint32));
	run_wait(run);
	sort->unsorted = buffer_host(entries);
	sort->numbers = buffer_host(numbers);
	sort->is_from_kernels = true;
}

static void
sort_in_backend(EntrySort *sort)
{
	const Entries *entries = sort->entries;
	char *unsorted = palloc(entries->size);

	copy_on_threads(unsorted, entries->data, entries->size);
	sort->unsorted = unsorted;
	sort->numbers = order_by_operators(sort->order, unsorted, sort->offsets, entries->count);
}

static void
measure_share(void *argument, uint32 task)
{
	const EntrySort *sort = argument;
	uint32 count = sort->entries->count;
	Share share = {0};

	for (uint32 i = task * TASK_ENTRIES; i < Min((task + 1) * TASK_ENTRIES, count); i++)
	{
		uint32 number = sort->numbers[i];

		if (number < count)
			share.size += sort->offsets[number + 1] - sort->offsets[number];
		else
			share.is_wrong = true;
	}
	sort->shares[task] = share;
}

static inline IndexTuple
entry_of_rank(const EntrySort *sort, uint32 rank)
{
	return (IndexTuple) (sort->unsorted + sort->offsets[sort->numbers[rank]]);
}

static void
move_share(void *argument, uint32 task)
{
	const EntrySort *sort = argument;
	uint32 end = Min((task + 1) * TASK_ENTRIES, sort->entries->count);
	char *to = sort->entries->data + sort->shares[task].begin;

	for (uint32 i = task * TASK_ENTRIES; i < end; i++)
	{
		IndexTuple entry = entry_of_rank(sort, i);
		size_t size = entry_size(sort->order, entry);

		__builtin_prefetch(entry_of_rank(sort, Min(i + PREFETCH_ENTRIES, end - 1)));
		if (sort->is_from_kernels && i > 0 &&
			!entry_precedes(sort->order, entry_of_rank(sort, i - 1), entry))
			sort->shares[task].is_wrong = true;
		copy_words(to, entry, size);
		to += size;
	}
}

/* Places the shares one after another. It raises an error unless they are sound and fit exactly. */
static void
check_shares(EntrySort *sort, uint32 share_count)
{
	size_t size = 0;
	bool is_wrong = false;

	for (uint32 i = 0; i < share_count; i++)
	{
		sort->shares[i].begin = size;
		size += sort->shares[i].size;
		is_wrong |= sort->shares[i].is_wrong;
	}
	if (is_wrong || size != sort->entries->size)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the device put the keys of index \"%s\" in a wrong order",
					   RelationGetRelationName(sort->order->index)));
}

void
sort_entries(Sorter *sorter, const KeyOrder *order, const Entries *entries, bool by_bytes)
{
	Assert(entries->count > 0 && entries->size < MaxAllocSize);
	Assert(!by_bytes || order->columns != NULL);

	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "gpuxml index sort", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	uint32 share_count = (entries->count - 1) / TASK_ENTRIES + 1;
	EntrySort sort = {.order = order,
					  .entries = entries,
					  .offsets = find_offsets(order, entries),
					  .shares = palloc(share_count * sizeof(Share))};

	if (by_bytes && entries->count >= MIN_KERNEL_ENTRIES)
		sort_in_kernels(sorter, &sort);
	else
		sort_in_backend(&sort);
	tasks_run(measure_share, &sort, share_count);
	check_shares(&sort, share_count);
	tasks_run(move_share, &sort, share_count);
	check_shares(&sort, share_count);
	for (int i = 0; i < SORT_BUFFERS && sort.is_from_kernels; i++)
		buffer_release(sorter->buffers[i]);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}
