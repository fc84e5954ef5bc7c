/*
 * Walks through the items of a source, and through the members of those that are archives.
 *
 *   item ──► codecs ──► document
 *                  └──► archive ──► member ──► codecs ──► document
 *
 * Everything is recognised by its content.
 */
#include "postgres.h"

#include <fnmatch.h>

#include "miscadmin.h"
#include "utils/memutils.h"

#include "io/archive/directory.h"
#include "io/archive/seekable.h"
#include "io/members.h"
#include "io/unpack/prefetch.h"
#include "io/unpack/unpacker.h"
#include "io/unpack/zip_header.h"

/* How often an item, or a member, may have been compressed. Some data unpacks to itself. */
#define MAX_LAYERS 2

#define DISCARD_SIZE ((size_t) 256 * 1024)

/* The codecs around an item or a member. */
typedef struct Layers
{
	Unpacker *unpackers[MAX_LAYERS]; /* made on first use */
	int count;
	Prefetcher *prefetcher; /* likewise */
	bool is_prefetching;
} Layers;

struct Members
{
	Run *run;
	const InputOptions *options;
	MemoryContextCallback cleanup;
	MemoryContext names;   /* lasts for a source; made on first use */
	MemoryContext listing; /* lasts for an archive, or for an entry of a tar; likewise */
	Stream made_up;        /* a fault that no other stream has, or a member that was prefetched */

	Source *source;
	int next_item;
	int64 passed; /* stored bytes in the items before the open one */
	Stored stored;
	Layers outer;
	bool reads_file_itself; /* the first of them, or the archive, bypasses the stored stream */

	/* The open archive. */
	ContainerKind kind;
	Container container;
	SeekableCopy copy;
	Cursor scratch;
	Extent extent;
	Directory directory;
	bool *is_wanted; /* by the options, for each in the directory */
	int next_listed;
	int container_at;      /* entries that the container has passed or is in */
	const char *last_name; /* in a tar */
	Unpacker *inflater;    /* for a deflated zip member; made on first use */
	Layers inner;

	Member member;
	int64 number;
	const char *unmatched; /* a member that the option `members` passed over */
	bool has_matched;
};

/* Runs before the run frees its buffers, since it was registered later. */
static void
release(void *argument)
{
	members_stop(argument);
}

Members *
members_create(Run *run, const InputOptions *options)
{
	Members *self = MemoryContextAllocZero(run->context, sizeof(Members));

	self->run = run;
	self->options = options;
	stored_init(&self->stored, run);
	self->made_up.context = self->container.stream.context = run->context;
	self->cleanup = (MemoryContextCallback){.func = release, .arg = self};
	MemoryContextRegisterResetCallback(run->context, &self->cleanup);
	return self;
}

static void
stop_unpackers(Layers *layers)
{
	for (int i = 0; i < MAX_LAYERS; i++)
		if (layers->unpackers[i] != NULL)
			unpacker_stop(layers->unpackers[i]);
	layers->count = 0;
}

static void
start_prefetching(Members *self, Layers *layers, PrefetchDescriber *describe, int count)
{
	if (count < 2)
		return;
	if (layers->prefetcher == NULL)
		layers->prefetcher = prefetcher_create(self->run->context);
	prefetcher_start(layers->prefetcher, describe, self, count);
	layers->is_prefetching = true;
}

static void
stop_prefetching(Layers *layers)
{
	if (layers->is_prefetching)
		prefetcher_stop(layers->prefetcher);
	layers->is_prefetching = false;
}

static void
leave_member(Members *self)
{
	stop_unpackers(&self->inner);
	if (self->inflater != NULL)
		unpacker_stop(self->inflater);
}

static void
leave_item(Members *self)
{
	if (self->kind != CONTAINER_NONE)
	{
		leave_member(self);
		stop_prefetching(&self->inner);
		container_close(&self->container);
		cursor_release(&self->scratch);
		seekable_release(&self->copy);
		self->kind = CONTAINER_NONE;
	}
	stop_unpackers(&self->outer);
	stored_close(&self->stored);
	self->reads_file_itself = false;
}

/* Gives a stream that is empty, for the caller to fail or to point at some bytes. */
static Stream *
make_up(Members *self)
{
	stream_begin(&self->made_up, NULL);
	self->made_up.finished = true;
	return &self->made_up;
}

static Stream *
refuse(Members *self, int sqlstate, const char *message, const char *hint)
{
	Problem *fault = stream_fail(make_up(self), sqlstate, "%s", message);

	fault->hint = hint;
	fault->of_system = true;
	return &self->made_up;
}

/* Tasks can read a file themselves. Returns false if the stream is not one. */
static bool
take_file(Members *self, const Stream *stream, Extent *extent)
{
	const Stored *stored = &self->stored;

	if (stream != &stored->stream || stored->file < 0 || stored->size < stored->position)
		return false;
	*extent = (Extent){.file = stored->file, .size = stored->size};
	return self->reads_file_itself = true;
}

/* Puts codecs behind a stream until it gives something else, which is then pending. */
static Stream *
unwrap(Members *self, Layers *layers, Stream *stream)
{
	for (;;)
	{
		size_t size = stream_peek(stream, CONTAINER_MAGIC_SIZE);
		const Codec *codec = codec_of(stream->next, size);
		Extent extent;

		if (codec == NULL)
			return stream;
		if (layers->count == MAX_LAYERS)
			return refuse(self, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
						  "data that was compressed more than twice cannot be read", NULL);

		Unpacker **unpacker = &layers->unpackers[layers->count++];

		if (*unpacker == NULL)
			*unpacker = unpacker_create(self->run->context, run_batch_size(self->run));
		stream = take_file(self, stream, &extent) ? unpacker_read_extent(*unpacker, codec, &extent)
												  : unpacker_read_stream(*unpacker, codec, stream);
	}
}

static int
compare_numbers(const void *a, const void *b)
{
	return (*(const int64 *) a > *(const int64 *) b) - (*(const int64 *) a < *(const int64 *) b);
}

static bool
is_chosen(const Members *self, int64 number)
{
	const InputOptions *options = self->options;

	return options->documents == NULL ||
		   bsearch(&number, options->documents, options->document_count, sizeof(int64),
				   compare_numbers) != NULL;
}

static bool
is_past_last_chosen(const Members *self)
{
	const InputOptions *options = self->options;

	return options->documents != NULL &&
		   (options->document_count == 0 ||
			self->number >= options->documents[options->document_count - 1]);
}

/* macOS puts a file's attributes beside it, or in a folder of their own. */
static bool
is_document(const Entry *entry)
{
	const char *slash = strrchr(entry->name, '/');

	return (entry->is_file || entry->is_hard_link) &&
		   strncmp(slash != NULL ? slash + 1 : entry->name, "._", 2) != 0 &&
		   strncmp(entry->name, "__MACOSX/", strlen("__MACOSX/")) != 0 &&
		   strstr(entry->name, "/__MACOSX/") == NULL;
}

static bool
is_named(const List *patterns, const char *name)
{
	ListCell *cell;

	foreach (cell, patterns)
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(lfirst(cell), name) == 0 || fnmatch(lfirst(cell), name, 0) == 0)
			return true;
	}
	return patterns == NIL;
}

/* Whether an entry gets a number. */
static bool
counts(Members *self, const Entry *entry)
{
	if (!is_document(entry))
		return false;
	if (is_named(self->options->members, entry->name))
		return self->has_matched = true;
	if (self->unmatched == NULL)
		self->unmatched = MemoryContextStrdup(self->names, entry->name);
	return false;
}

/* `name` is that of a member, or NULL for the item itself. */
static const Member *
give(Members *self, Stream *stream, int64 number, const char *name)
{
	self->member = (Member){stream, number, self->stored.name, NULL};
	if (name != NULL)
	{
		const char *archive = self->stored.name;
		MemoryContext caller = MemoryContextSwitchTo(self->names);
		char *file = archive != NULL ? psprintf("%s/%s", archive, name) : pstrdup(name);

		self->member.file = MemoryContextStrdup(self->names, file);
		self->member.name = self->member.file + strlen(file) - strlen(name);
		pfree(file);
		MemoryContextSwitchTo(caller);
	}
	return &self->member;
}

static const Member *
give_member(Members *self, const Entry *entry, Stream *stream)
{
	const char *hint = "Choose the members to read with the option \"members\".";

	if (entry->is_encrypted)
		stream = refuse(self, ERRCODE_FEATURE_NOT_SUPPORTED, "the member is encrypted", NULL);
	else if (entry->is_hard_link && entry->size == 0)
		stream = refuse(self, ERRCODE_FEATURE_NOT_SUPPORTED,
						"the member is a hard link, and has no data of its own",
						"Make the archive with tar's --hard-dereference.");
	else
		stream = unwrap(self, &self->inner, stream);
	if (container_kind_of(stream->next, stream_pending(stream)) != CONTAINER_NONE)
		stream = refuse(self, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
						"an archive within an archive cannot be read", hint);
	return give(self, stream, self->number, entry->name);
}

/* A tar is always read to its end, where the checksum of the codec around it is. */
static const Member *
next_in_tar(Members *self)
{
	Stream *stream = &self->container.stream;
	Entry entry;

	for (;;)
	{
		char *before = self->last_name != NULL ? pstrdup(self->last_name) : NULL;

		MemoryContextReset(self->listing);

		MemoryContext caller = MemoryContextSwitchTo(self->listing);
		bool has_entry = container_next(&self->container, &entry);

		MemoryContextSwitchTo(self->names);
		if (!has_entry && stream->fault != NULL && before != NULL)
			stream->fault->detail = psprintf("The last member before that is \"%s\".", before);
		MemoryContextSwitchTo(caller);
		if (before != NULL)
			pfree(before);
		self->last_name = has_entry ? entry.name : NULL;
		if (!has_entry)
			return stream->fault != NULL ? give(self, stream, self->number + 1, NULL) : NULL;
		if (counts(self, &entry) && is_chosen(self, ++self->number))
			return give_member(self, &entry, stream);
	}
}

/* Skipping in a 7z unpacks too, and could not be cancelled if libarchive did it. */
static void
discard(Stream *stream)
{
	while (stream_peek(stream, DISCARD_SIZE) > 0)
		stream->next = stream->end;
}

static Stream *
move_container_to(Members *self, int index)
{
	Container *container = &self->container;
	MemoryContext caller = MemoryContextSwitchTo(self->listing);
	Entry entry;

	if (self->container_at == 0)
	{
		container_open(container, self->kind, &self->extent);
		container->watches_memory = self->directory.text_size > MAX_DECODER_SIZE;
	}
	for (; self->container_at <= index && container->stream.fault == NULL; self->container_at++)
	{
		if (self->kind == CONTAINER_7Z)
			discard(&container->stream);
		if (!container_next(container, &entry) && container->stream.fault == NULL)
			stream_fail(&container->stream, ERRCODE_DATA_EXCEPTION,
						"the archive changed while being read");
	}
	MemoryContextSwitchTo(caller);
	return &container->stream;
}

static Stream *
open_listed(Members *self, int index)
{
	const Listed *listed = &self->directory.items[index];
	Prefetched fetched;

	if (listed->deflated.size == 0)
		return move_container_to(self, index);
	if (self->inner.is_prefetching && prefetcher_take(self->inner.prefetcher, index, &fetched))
	{
		make_up(self)->next = fetched.bytes;
		self->made_up.end = fetched.bytes + fetched.size;
		return &self->made_up;
	}
	if (self->inflater == NULL)
		self->inflater = unpacker_create(self->run->context, run_batch_size(self->run));
	return unpacker_read_extent(self->inflater, &zip_member_codec, &listed->deflated);
}

static const Member *
next_in_directory(Members *self)
{
	while (self->next_listed < self->directory.count && !is_past_last_chosen(self))
	{
		int index = self->next_listed++;
		const Entry *entry = &self->directory.items[index].entry;

		self->number += counts(self, entry);
		if (self->is_wanted[index])
			return give_member(self, entry, entry->is_encrypted ? NULL : open_listed(self, index));
	}
	return NULL;
}

static bool
describe_listed(void *argument, int index, PrefetchItem *item)
{
	const Members *self = argument;
	const Extent *deflated = &self->directory.items[index].deflated;

	*item = (PrefetchItem){.extent = *deflated, .size = deflated->size, .codec = &zip_member_codec};
	return self->is_wanted[index] && deflated->size > 0;
}

/* Returns a stream with a fault, or NULL if the archive is fit to be read. */
static Stream *
list_archive(Members *self, Stream *stream)
{
	Directory *directory = &self->directory;
	int64 number = self->number;

	/* libarchive does not recognise an empty zip. */
	if (stream_pending(stream) == ZIP_END_SIZE && STREAM_STARTS_WITH(stream, ZIP_END_MAGIC))
	{
		stream->next = stream->end;
		return stream->fault != NULL ? stream : NULL;
	}
	if (!take_file(self, stream, &self->extent))
	{
		seekable_fill(&self->copy, stream, self->run->context);
		self->extent = self->copy.extent;
		if (stream->fault != NULL)
			return stream;
	}
	container_open(&self->container, self->kind, &self->extent);
	directory_read(directory, &self->container, &self->scratch);
	if (self->container.stream.fault != NULL)
		return &self->container.stream;
	if (self->options->members == NIL && directory_office_kind(directory) != NULL)
		return refuse(self, ERRCODE_FEATURE_NOT_SUPPORTED,
					  psprintf("%s cannot be read", directory_office_kind(directory)),
					  "Save each sheet as CSV.");
	self->is_wanted = palloc(directory->count * sizeof(bool));
	for (int i = 0; i < directory->count; i++)
		self->is_wanted[i] = counts(self, &directory->items[i].entry) && is_chosen(self, ++number);
	start_prefetching(self, &self->inner, describe_listed, directory->count);
	return NULL;
}

/* The same. */
static Stream *
open_archive(Members *self, Stream *stream)
{
	if (self->names == NULL)
	{
		MemoryContext parent = self->run->context;

		self->listing = AllocSetContextCreate(parent, "gpuxml archive", ALLOCSET_DEFAULT_SIZES);
		self->names = AllocSetContextCreate(parent, "gpuxml member names", ALLOCSET_DEFAULT_SIZES);
	}
	MemoryContextReset(self->listing);
	self->directory = (Directory){0};
	self->next_listed = self->container_at = 0;
	self->last_name = NULL;
	if (self->kind == CONTAINER_TAR)
	{
		container_open_tar(&self->container, stream);
		return NULL;
	}

	MemoryContext caller = MemoryContextSwitchTo(self->listing);
	Stream *failed = list_archive(self, stream);

	MemoryContextSwitchTo(caller);
	return failed;
}

static bool
describe_item(void *argument, int index, PrefetchItem *item)
{
	const Source *source = ((Members *) argument)->source;

	if (source->kind == SOURCE_FILES)
	{
		*item =
			(PrefetchItem){.path = source->files[index].path, .size = source->files[index].size};
		return true;
	}
	if (source->nulls[index])
		return false;

	const char *element = DatumGetPointer(source->elements[index]);

	*item = (PrefetchItem){.value = VARDATA_ANY(element), .size = VARSIZE_ANY_EXHDR(element)};
	return codec_of(item->value, item->size) != NULL;
}

static Stream *
open_stored(Members *self, int item)
{
	Prefetched fetched;

	self->passed += self->stored.size;
	if (!self->outer.is_prefetching || !prefetcher_take(self->outer.prefetcher, item, &fetched))
		return stored_open(&self->stored, self->source, item);
	self->outer.count = fetched.was_packed;
	return stored_open_copy(&self->stored, self->source, item, fetched.bytes, fetched.size);
}

/* Returns NULL if the item is an archive, or is not to be read. */
static const Member *
open_item(Members *self, int item)
{
	Stream *stream = open_stored(self, item);

	if (!self->source->is_text)
	{
		stream = unwrap(self, &self->outer, stream);
		self->kind = container_kind_of(stream->next, stream_pending(stream));
	}
	if (self->kind != CONTAINER_NONE)
	{
		stream = open_archive(self, stream);
		return stream != NULL ? give(self, stream, self->number + 1, NULL) : NULL;
	}

	/* What could not be looked at may have been an archive, so later numbers would be in doubt. */
	if (is_chosen(self, ++self->number) || stream->fault != NULL)
		return give(self, stream, self->number, NULL);
	return NULL;
}

static const Member *
report_no_match(Members *self)
{
	Stream *stream = refuse(self, ERRCODE_UNDEFINED_FILE,
							"no member of an archive matches the option \"members\"", NULL);
	MemoryContext caller = MemoryContextSwitchTo(self->names);

	stream->fault->detail = psprintf("One member is named \"%s\".", self->unmatched);
	MemoryContextSwitchTo(caller);
	self->unmatched = NULL;
	return give(self, stream, self->number + 1, NULL);
}

const Member *
members_next(Members *self)
{
	const Source *source = self->source;
	const Member *member = NULL;

	while (member == NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (self->kind != CONTAINER_NONE)
		{
			leave_member(self);
			member = self->kind == CONTAINER_TAR ? next_in_tar(self) : next_in_directory(self);
			if (member != NULL)
				break;
		}
		leave_item(self);
		if (self->next_item == source->count || is_past_last_chosen(self))
		{
			self->stored.position = self->stored.size;
			stream_begin(&self->stored.stream, NULL);
			return self->unmatched != NULL && !self->has_matched && !is_past_last_chosen(self)
					   ? report_no_match(self)
					   : NULL;
		}

		int item = self->next_item++;

		if (source->nulls != NULL && source->nulls[item])
			self->number++;
		else
			member = open_item(self, item);
	}
	return member;
}

void
members_start(Members *self, Source *source)
{
	members_stop(self);
	if (self->names != NULL)
		MemoryContextReset(self->names);
	self->source = source;
	self->next_item = 0;
	self->passed = self->number = 0;
	self->stored.position = self->stored.size = 0;
	stream_begin(&self->stored.stream, NULL);
	self->unmatched = NULL;
	self->has_matched = false;
	if (!source->is_text)
		start_prefetching(self, &self->outer, describe_item, source->count);
}

Stored *
members_stored(Members *self)
{
	return &self->stored;
}

static int64
progress_in_item(const Members *self)
{
	if (!self->reads_file_itself)
		return self->stored.position - (int64) stream_pending(&self->stored.stream);
	if (self->outer.count > 0)
		return unpacker_progress(self->outer.unpackers[0]);
	if (self->kind == CONTAINER_NONE || self->next_listed == 0)
		return 0;

	const Extent *deflated = &self->directory.items[self->next_listed - 1].deflated;

	if (deflated->size == 0)
		return self->container_at > 0 ? self->container.position : 0;
	return deflated->start +
		   (self->inflater != NULL ? Min(unpacker_progress(self->inflater), deflated->size) : 0);
}

int64
members_progress(const Members *self)
{
	int64 progress = progress_in_item(self);

	/* What was prefetched is longer than it was stored. */
	return self->passed +
		   (self->outer.is_prefetching ? Min(progress, self->stored.size) : progress);
}

void
members_stop(Members *self)
{
	leave_item(self);
	stop_prefetching(&self->outer);
}
