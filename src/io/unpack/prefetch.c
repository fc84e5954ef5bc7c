/* Many small files, array elements or zip members, in groups of a task each. */
#include "postgres.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/task_pool.h"
#include "io/unpack/prefetch.h"

#define MAX_GROUPS 256
#define MAX_GROUP_ITEMS 64
#define GROUP_INPUT ((int64) 256 * 1024)

/* A larger plain file is read by tasks anyway, and straight into the window. */
#define MAX_PLAIN_SIZE ((int64) 1024 * 1024)
#define MAX_STORED_SIZE ((int64) 8 * 1024 * 1024)

#define TEXT_AHEAD_PER_THREAD ((size_t) 8 * 1024 * 1024)

/* How much stored bytes are expected to expand, until some have shown it. */
#define FIRST_RATIO 8

typedef struct GroupItem
{
	int index;
	PrefetchItem item;
	size_t copy_offset; /* of its path or value, in the group's copies */
	bool is_done;
	bool was_packed;
	size_t offset;
	size_t size;
} GroupItem;

typedef struct Group
{
	GroupItem *items; /* made on first use */
	int count;
	int next;
	int64 stored_size;
	Spill copies; /* an abort may free the source before it stops the tasks */
	Spill text;
} Group;

struct Prefetcher
{
	MemoryContext context;
	MemoryContextCallback cleanup;
	Job *job;
	Brake brake;

	PrefetchDescriber *describe;
	void *argument;
	int count;
	int next_index;
	uint32 added;
	uint32 retired;
	int64 stored_ahead;
	double ratio;
	Group groups[MAX_GROUPS];
};

static bool
copy_whole(Cursor *cursor, Spill *text)
{
	size_t count = 1;

	if (cursor->extent.size > MAX_PLAIN_SIZE || !spill_reserve(text, cursor->extent.size + 1))
		return false;
	for (int64 at = 0; at < cursor->extent.size && count > 0; at += (int64) count)
	{
		const uint8 *bytes = cursor_at(cursor, at, 1, &count);

		spill_append(text, bytes, count);
	}
	return !cursor->has_failed;
}

static bool
fetch_extent(GroupItem *own, const Extent *extent, CodecState *state, Spill *text, Brake *brake)
{
	const Codec *codec = own->item.codec;

	if (codec == NULL)
	{
		size_t count;

		cursor_begin(&state->cursor, extent);

		const uint8 *start = cursor_at(&state->cursor, 0, CODEC_MAGIC_SIZE, &count);

		if ((codec = codec_of((const char *) start, count)) == NULL)
			return copy_whole(&state->cursor, text);
	}
	if (extent->size > (int64) codec->whole_size)
		return false;
	own->was_packed = true;
	codec_begin(state, codec, extent, false);
	while (state->status == CODEC_GOING && codec_step_into(state, text, brake))
		;
	return state->status == CODEC_DONE;
}

/* A file of no size may still give bytes, as those in /proc do. */
static bool
fetch_file(GroupItem *own, const char *path, CodecState *state, Spill *text, Brake *brake)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (file < 0)
		return false;

	bool is_done =
		fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
		fetch_extent(own, &(Extent){.file = file, .size = status.st_size}, state, text, brake);

	close(file);
	return is_done;
}

static void
fetch_group(void *argument, uint32 task)
{
	Prefetcher *self = argument;
	Group *group = &self->groups[task % MAX_GROUPS];
	Spill *text = &group->text;
	CodecState state = {0};

	for (int i = 0; i < group->count && !brake_is_on(&self->brake); i++)
	{
		GroupItem *own = &group->items[i];
		const char *copy = group->copies.bytes + own->copy_offset;
		Extent extent = own->item.value != NULL ? (Extent){.bytes = copy, .size = own->item.size}
												: own->item.extent;

		own->offset = text->size;
		own->is_done = own->item.path != NULL
						   ? fetch_file(own, copy, &state, text, &self->brake)
						   : fetch_extent(own, &extent, &state, text, &self->brake);
		if (!own->is_done)
			text->size = own->offset;
		own->size = text->size - own->offset;
	}
	if (text->size == 0)
		spill_release(text);
	codec_release(&state);
}

static void
add_item(Prefetcher *self, Group *group, int index)
{
	GroupItem *own = &group->items[group->count];
	PrefetchItem *item = &own->item;

	*own = (GroupItem){.index = index, .copy_offset = group->copies.size};
	if (!self->describe(self->argument, index, item) || item->size > MAX_STORED_SIZE ||
		(item->path != NULL && !spill_append(&group->copies, item->path, strlen(item->path) + 1)) ||
		(item->value != NULL && !spill_append(&group->copies, item->value, item->size)))
		return;
	group->count++;
	group->stored_size += item->size;
}

static void
add_groups(Prefetcher *self)
{
	double most = (double) Min(task_pool_size() * TEXT_AHEAD_PER_THREAD, MAX_TEXT_AHEAD);

	while (self->next_index < self->count && self->added - self->retired < MAX_GROUPS &&
		   (double) self->stored_ahead * self->ratio < most)
	{
		Group *group = &self->groups[self->added % MAX_GROUPS];

		if (group->items == NULL)
			group->items = MemoryContextAlloc(self->context, MAX_GROUP_ITEMS * sizeof(GroupItem));
		while (self->next_index < self->count && group->count < MAX_GROUP_ITEMS &&
			   group->stored_size < GROUP_INPUT)
			add_item(self, group, self->next_index++);
		self->stored_ahead += group->stored_size;
		self->added += group->count > 0;
	}
	job_extend(self->job, self->added);
}

static void
drop_first(Prefetcher *self)
{
	Group *group = &self->groups[self->retired++ % MAX_GROUPS];

	if (group->text.size > 0 && group->stored_size > 0)
		self->ratio = (self->ratio + (double) group->text.size / (double) group->stored_size) / 2;
	self->stored_ahead -= group->stored_size;
	spill_release(&group->copies);
	spill_release(&group->text);
	*group = (Group){.items = group->items};
}

bool
prefetcher_take(Prefetcher *self, int index, Prefetched *into)
{
	for (add_groups(self); self->retired < self->added; add_groups(self))
	{
		Group *group = &self->groups[self->retired % MAX_GROUPS];

		if (group->items[0].index > index)
			return false;
		job_wait(self->job, self->retired + 1);
		while (group->next < group->count && group->items[group->next].index < index)
			group->next++;
		if (group->next < group->count)
		{
			const GroupItem *own = &group->items[group->next];

			*into = (Prefetched){own->size > 0 ? group->text.bytes + own->offset : "", own->size,
								 own->was_packed};
			return own->index == index && own->is_done;
		}
		drop_first(self);
	}
	return false;
}

static void
stop_with_context(void *argument)
{
	prefetcher_stop(argument);
}

/* The callback is registered after the job's, so it brakes the tasks before they are waited for. */
Prefetcher *
prefetcher_create(MemoryContext context)
{
	Prefetcher *self = MemoryContextAllocZero(context, sizeof(Prefetcher));

	self->context = context;
	self->job = job_create(context);
	self->cleanup = (MemoryContextCallback){.func = stop_with_context, .arg = self};
	MemoryContextRegisterResetCallback(context, &self->cleanup);
	return self;
}

void
prefetcher_start(Prefetcher *self, PrefetchDescriber *describe, void *argument, int count)
{
	Assert(self->added == 0);
	self->describe = describe;
	self->argument = argument;
	self->count = count > 1 && task_pool_size() > 1 ? count : 0;
	self->next_index = 0;
	self->ratio = FIRST_RATIO;
	brake_release(&self->brake);
	job_start(self->job, fetch_group, self, 0, MAX_GROUPS);
}

void
prefetcher_stop(Prefetcher *self)
{
	brake_apply(&self->brake);
	job_cancel(self->job);
	while (self->retired < self->added)
		drop_first(self);
	self->added = self->retired = 0;
	self->count = 0;
}
