/* Walks through the items of a source. */
#include "postgres.h"

#include "miscadmin.h"

#include "io/decompress.h"
#include "io/members.h"

struct Members
{
	const InputOptions *options;
	MemoryContextCallback cleanup;
	Stored stored;
	Decompressor decompressor;

	Source *source;
	int next_item;
	int next_chosen; /* an index into options->documents */
	int64 passed;    /* stored bytes in the items before the open one */
	Member member;
};

static void
release(void *argument)
{
	Members *self = argument;

	members_stop(self);
	codec_release(&self->decompressor.codec);
}

Members *
members_create(Run *run, const InputOptions *options)
{
	Members *self = MemoryContextAllocZero(run->context, sizeof(Members));

	self->options = options;
	stored_init(&self->stored, run);
	self->decompressor.stream.context = run->context;
	self->cleanup = (MemoryContextCallback){.func = release, .arg = self};
	MemoryContextRegisterResetCallback(run->context, &self->cleanup);
	return self;
}

void
members_start(Members *self, Source *source)
{
	members_stop(self);
	self->source = source;
	self->next_item = self->next_chosen = 0;
	self->passed = self->stored.position = 0;
	self->member = (Member){0};
	stream_begin(&self->stored.stream, NULL);
}

const Member *
members_next(Members *self)
{
	const InputOptions *options = self->options;
	Source *source = self->source;

	while (self->next_item < source->count)
	{
		int item = self->next_item++;

		if (options->documents != NULL)
		{
			if (self->next_chosen == options->document_count ||
				options->documents[self->next_chosen] != item + 1)
				continue;
			self->next_chosen++;
		}
		if (source->nulls != NULL && source->nulls[item])
			continue;
		decompressor_stop(&self->decompressor);
		self->passed += self->stored.position;

		Stream *stream = stored_open(&self->stored, source, item);
		size_t size = source->is_text ? 0 : stream_peek(stream, COMPRESSION_MAGIC_SIZE);
		Compression compression = compression_of(stream->next, size);

		if (compression != COMPRESSION_NONE)
			stream = decompressor_begin(&self->decompressor, &self->stored, compression);
		self->member = (Member){stream, item + 1, self->stored.name};
		return &self->member;
	}
	return NULL;
}

Stored *
members_stored(Members *self)
{
	return &self->stored;
}

int64
members_progress(const Members *self)
{
	return self->passed + self->stored.position - (int64) stream_pending(&self->stored.stream);
}

void
members_stop(Members *self)
{
	decompressor_stop(&self->decompressor);
	stored_close(&self->stored);
}
