/*
 * Takes one codec state through the data. Its text comes in three ways:
 *
 * - a unit that a piece has unpacked ahead, whenever the state stands at the start of one;
 * - otherwise a chunk that the backend unpacks itself, which is all that a small document needs;
 * - if that does not reach the next unit, further chunks from a job that runs one task at a time.
 *   The state is then that job's, until it reports a halt.
 *
 * Data from a stream is first copied to a ring, since only the backend can read a stream.
 */
#include "postgres.h"

#include "base/settings.h"
#include "io/unpack/pieces.h"
#include "io/unpack/unpacker.h"

#define MEGABYTE ((size_t) 1024 * 1024)

/* A chunk ends at any of these, so that even data that gives no text keeps a task short. */
#define CHUNK_SIZE (MEGABYTE / 2)
#define MAX_CHUNK_INPUT (MEGABYTE / 4)
#define MAX_CHUNK_STEPS 256

/* Enough are unpacked ahead to fill a batch, within these bounds. */
#define MIN_CHUNKS 4
#define MAX_CHUNKS 64

#define MAX_PIECE_INPUT (4 * MEGABYTE)
#define MIN_PIECE_INPUT ((size_t) 16)

/* Data that has shrunk by less is mostly stored, and copying it is quicker than searching it. */
#define MIN_SPLIT_RATIO 1.1

/* A codec may look at bytes again that lie this far before its position. */
#define LOOK_BACK 64

typedef struct Chunk
{
	Extent extent;
	char *text;
	size_t size;
	int64 position; /* after it */
	bool halts;     /* the state has ended, or stands before a unit that it might adopt */
} Chunk;

struct Unpacker
{
	Stream stream;
	MemoryContextCallback cleanup;
	const Codec *codec; /* NULL while stopped */
	CodecState state;
	bool splits;
	int variant;    /* the state's, when the backend last had it */
	int64 position; /* likewise, or after the latest chunk */
	int64 text_size;

	Extent extent;
	Stream *from; /* or NULL */
	char *ring;
	size_t ring_size;

	Pieces pieces;
	int64 pieces_end;

	Job *job;
	bool in_background;
	bool has_halted; /* the job's own */
	uint32 chunk_count;
	uint32 taken; /* chunks from the job; its task n fills chunk n + 1 */
	uint32 queued;
	Chunk chunks[MAX_CHUNKS];

	/* The unit or chunk that is being given out. */
	const char *text;
	size_t left;
	bool has_placeholders;
};

/* Registered after the jobs, so it runs first, and brakes the tasks before they are waited for. */
static void
release(void *argument)
{
	Unpacker *self = argument;

	unpacker_stop(self);
	codec_release(&self->state);
}

Unpacker *
unpacker_create(MemoryContext context, size_t batch_size)
{
	Unpacker *self = MemoryContextAllocZero(context, sizeof(Unpacker));

	self->chunk_count = Min(Max(batch_size / CHUNK_SIZE, MIN_CHUNKS), MAX_CHUNKS);
	self->stream.context = context;
	self->job = job_create(context);
	self->pieces.job = job_create(context);
	self->cleanup = (MemoryContextCallback){.func = release, .arg = self};
	MemoryContextRegisterResetCallback(context, &self->cleanup);
	return self;
}

/* Reads a stream on towards `end`, as far as nobody needs the bytes that this overwrites. */
static void
fill_ring(Unpacker *self, int64 end)
{
	Extent *extent = &self->extent;
	const Piece *piece = pieces_first(&self->pieces);
	int64 oldest = piece != NULL ? Min(piece->from, self->position) : self->position;

	end = Min(end, oldest / 8 - LOOK_BACK + (int64) extent->ring_size);
	while (extent->is_growing && extent->size < end)
	{
		size_t at = extent->size % extent->ring_size;
		size_t wanted = Min(Min((size_t) (end - extent->size), extent->ring_size - at), MEGABYTE);
		size_t count = stream_read(self->from, self->ring + at, wanted);

		extent->size += (int64) count;
		extent->is_growing = count == wanted;
	}
}

/* Small batches make small pieces, as they make every other part of the work small. */
static size_t
piece_text(const Unpacker *self)
{
	size_t size = self->codec->piece_text;

	return gpuxml_batch_size > 0 ? Min(size, (size_t) gpuxml_batch_size * 16) : size;
}

/* Keeps about two pieces ahead for each thread, once the data has shown how much it expands. */
static void
add_pieces(Unpacker *self)
{
	Pieces *pieces = &self->pieces;
	size_t text = piece_text(self);
	double ratio = (double) self->text_size * 8 / (double) Max(self->position, 1);
	uint32 most = Min(Min((size_t) task_pool_size() * 2 + 1, MAX_TEXT_AHEAD / text), MAX_PIECES);

	if ((size_t) self->text_size < Min(text / 4, CHUNK_SIZE / 2) || ratio < MIN_SPLIT_RATIO)
		return;

	int64 size =
		(int64) Min(Max((size_t) ((double) text / ratio), MIN_PIECE_INPUT), MAX_PIECE_INPUT);

	/* A piece's last unit runs on past its range. */
	int64 overrun = (int64) Min(Max((size_t) size * 8, MEGABYTE), self->extent.ring_size / 2);

	/* While one unit goes on and on, there is no telling that another will ever come. */
	while ((self->in_background ? pieces->added : pieces_count(pieces)) < most)
	{
		int64 from = Max(self->pieces_end, self->position);
		int64 needed = from / 8 + size + overrun;

		fill_ring(self, needed);
		if (self->extent.size < (self->extent.is_growing ? needed : from / 8 + 1))
			return;
		self->pieces_end = from + size * 8;
		pieces_add(pieces, &self->extent, self->variant, from, self->pieces_end);
	}
}

static void
offer(Unpacker *self, const char *text, size_t size, int64 position)
{
	self->text = text;
	self->left = size;
	self->text_size += (int64) size;
	self->position = position;
}

static bool
adopt_unit(Unpacker *self)
{
	CodecState *state = &self->state;
	const char *text;
	const Unit *unit = state->at_unit ? pieces_find(&self->pieces, state->position, &text) : NULL;

	if (unit == NULL)
		return false;
	state->at_unit = false;
	if (!self->codec->adopt(state, unit, text))
	{
		state->at_unit = true;
		return false;
	}
	state->position = unit->end;
	self->has_placeholders = unit->has_placeholders;
	offer(self, text, unit->size, unit->end);
	return true;
}

static void
fill_chunk(CodecState *state, Chunk *chunk)
{
	int64 end = state->position + (int64) MAX_CHUNK_INPUT * 8;

	state->cursor.extent = chunk->extent;
	state->status = CODEC_GOING;
	for (int steps = 0; steps < MAX_CHUNK_STEPS && state->position < end &&
						chunk->size < CHUNK_SIZE && state->status == CODEC_GOING && !chunk->halts;
		 steps++)
	{
		chunk->size +=
			state->codec->step(state, chunk->text + chunk->size, CHUNK_SIZE - chunk->size);
		chunk->halts = state->status >= CODEC_DONE || (state->splits && state->at_unit);
	}
	chunk->position = state->position;
}

static void
fill_chunk_in_task(void *argument, uint32 task)
{
	Unpacker *self = argument;
	Chunk *chunk = &self->chunks[(task + 1) % self->chunk_count];

	if (self->has_halted)
		return;
	fill_chunk(&self->state, chunk);
	self->has_halted = chunk->halts;
}

/* `ahead` chunks will be filled before this one. */
static Chunk *
prepare_chunk(Unpacker *self, uint32 number, uint32 ahead)
{
	Chunk *chunk = &self->chunks[number % self->chunk_count];

	if (chunk->text == NULL)
		chunk->text = MemoryContextAlloc(self->stream.context, CHUNK_SIZE);
	fill_ring(self, self->position / 8 + (int64) ((ahead + 2) * MAX_CHUNK_INPUT));
	*chunk = (Chunk){.extent = self->extent, .text = chunk->text};
	return chunk;
}

/* It runs further ahead the longer the data turns out to be. */
static void
queue_chunks(Unpacker *self)
{
	uint32 ahead = Min(self->chunk_count - 1, Min(self->taken, MAX_CHUNKS) * 2 + 2);

	for (; self->queued < self->taken + ahead; self->queued++)
		prepare_chunk(self, self->queued + 1, self->queued - self->taken);
	job_extend(self->job, self->queued);
}

static void
take_chunk_from_job(Unpacker *self)
{
	job_wait(self->job, ++self->taken);

	const Chunk *chunk = &self->chunks[self->taken % self->chunk_count];

	offer(self, chunk->text, chunk->size, chunk->position);
	self->in_background = !chunk->halts;
	if (chunk->halts)
		job_cancel(self->job);
	else
		queue_chunks(self);
}

static void
take_own_chunk(Unpacker *self)
{
	Chunk *chunk = prepare_chunk(self, 0, 0);

	fill_chunk(&self->state, chunk);
	offer(self, chunk->text, chunk->size, chunk->position);
	self->variant = self->state.variant;
	if (chunk->halts || task_pool_size() == 1)
		return;
	self->in_background = true;
	self->has_halted = false;
	self->taken = self->queued = 0;
	job_start(self->job, fill_chunk_in_task, self, 0, 1);
	queue_chunks(self);
}

static void
finish(Unpacker *self)
{
	const CodecState *state = &self->state;
	Stream *stream = &self->stream;
	const char *name = self->codec->name;

	pieces_stop(&self->pieces);
	if (state->status == CODEC_OUT_OF_MEMORY ||
		(state->status == CODEC_UNREADABLE && state->cursor.error == ENOMEM))
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"),
				errdetail("Failed while decompressing."));
	if (state->status == CODEC_DAMAGED)
		stream_fail(stream, ERRCODE_DATA_EXCEPTION, "%s data cannot be read: %s", name,
					state->damage);
	else if (state->status == CODEC_PAST_LIMIT)
		stream_fail(stream, ERRCODE_PROGRAM_LIMIT_EXCEEDED,
					"%s data needs more than %d MB of memory to unpack", name, MAX_DECODER_MB);
	else if (state->status == CODEC_UNREADABLE)
		stream_fail(stream, ERRCODE_IO_ERROR, "could not read file: %s",
					cursor_failure(&state->cursor))
			->of_system = true;
	else if (self->from != NULL && self->from->fault != NULL)
		stream_finish_like(stream, self->from);
	else if (state->status == CODEC_TRUNCATED)
		stream_fail(stream, ERRCODE_DATA_EXCEPTION, "%s data is truncated", name);
	stream->finished = true;
}

/* Finds more text, which may turn out to be none. */
static void
advance(Unpacker *self)
{
	self->has_placeholders = false;
	if (!self->in_background && self->state.status >= CODEC_DONE)
	{
		finish(self);
		return;
	}
	if (self->splits)
	{
		pieces_retire(&self->pieces, self->position);
		add_pieces(self);
	}
	if (self->in_background)
		take_chunk_from_job(self);
	else if (!adopt_unit(self))
		take_own_chunk(self);
}

static size_t
produce(Stream *stream, char *into, size_t room)
{
	Unpacker *self = (Unpacker *) stream;

	if (self->left == 0)
		advance(self);

	size_t size = Min(self->left, room);

	if (size == 0)
		return 0;
	if (self->has_placeholders)
		self->codec->deliver(&self->state, (const uint16 *) self->text, into, size);
	else
		copy_on_threads(into, self->text, size);
	self->text += self->has_placeholders ? size * sizeof(uint16) : size;
	self->left -= size;
	return size;
}

Stream *
unpacker_read_extent(Unpacker *self, const Codec *codec, const Extent *extent)
{
	Assert(self->codec == NULL);
	self->codec = codec;
	self->extent = *extent;
	self->from = NULL;
	self->splits = task_pool_size() >= codec->min_threads;
	self->position = self->text_size = self->pieces_end = 0;
	self->left = 0;
	codec_begin(&self->state, codec, extent, self->splits);
	pieces_begin(&self->pieces, codec);
	stream_begin(&self->stream, produce);
	return &self->stream;
}

Stream *
unpacker_read_stream(Unpacker *self, const Codec *codec, Stream *from)
{
	if (self->ring == NULL)
	{
		self->ring_size = Min(Max(task_pool_size(), 2), 8) * (2 * MAX_PIECE_INPUT);
		self->ring = MemoryContextAlloc(self->stream.context, self->ring_size);
	}
	unpacker_read_extent(
		self, codec,
		&(Extent){.bytes = self->ring, .ring_size = self->ring_size, .is_growing = true});
	self->from = from;
	return &self->stream;
}

int64
unpacker_progress(const Unpacker *self)
{
	return self->position / 8;
}

void
unpacker_stop(Unpacker *self)
{
	if (self->codec == NULL)
		return;
	pieces_stop(&self->pieces);
	job_cancel(self->job);
	self->in_background = false;
	self->codec = NULL;
}
