/*
 * Launches the tuple kernels: measure, scan, write.
 *
 * Many cells can share one text, so a batch's tuples may be far larger than its window. They are
 * written in slices, into two sets of buffers in turn: one is stored while the other is filled.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "launch/tuple/compress.h"
#include "launch/tuple/form.h"
#include "launch/tuple/rare.h"
#include "row/filter.h"
#include "row/builder.h"

#define WORD_SIZE 8
#define MIN_BUDGET (64 * 1024)

/* Rare values wait on a stage of their row's. This keeps those of a small source small. */
#define MAX_STAGE_SIZE 2048

/* A GPU's work-item is slow at copying; a CPU's only must not keep the other cores waiting. */
#define GPU_LONG_VALUE 512
#define GPU_PIECE_SIZE 8192
#define CPU_PIECE_SIZE (128 * 1024)

typedef struct SliceBuffers
{
	DeviceBuffer *tuples;
	DeviceBuffer *formed;
	DeviceBuffer *missing;
	DeviceBuffer *tags;
} SliceBuffers;

/* What the compression kernels pass to one another. */
typedef struct Compression
{
	DeviceBuffer *rows;
	DeviceBuffer *values;
	DeviceBuffer *pieces;
	DeviceBuffer *matches;
	DeviceBuffer *planned;
} Compression;

struct TupleBuilder
{
	Run *run;
	RowTagger *tag_rows;
	void *tag_argument;
	bool has_tags;       /* the queued slice */
	DeviceBuffer *slots; /* scanned sizes, in words, of the rows from `measured_from` on */
	DeviceBuffer *tally;
	DeviceBuffer *pieces;
	DeviceBuffer *rare_values; /* RareValue[rows][rare_columns] */
	DeviceBuffer *stage;       /* stage_size bytes for each row */
	uint32 stage_size;
	Compression compression;
	TupleFilter *filter; /* NULL until it is needed */
	bool is_filtering;
	SliceBuffers sets[2];
	int latest; /* the set of the latest slice */
	int kept;

	Layout *layout;
	const CellBatch *cells;
	size_t budget;
	Slice queued;
	size_t queued_size;
	uint32 measured_from;
	uint32 total_words;
	bool has_long;
	bool has_large;
	bool has_slots_on_host;
};

TupleBuilder *
builder_create(Run *run, RowTagger *tag_rows, void *tag_argument)
{
	TupleBuilder *builder = palloc0(sizeof(TupleBuilder));

	builder->run = run;
	builder->tag_rows = tag_rows;
	builder->tag_argument = tag_argument;
	builder->slots = buffer_create(run);
	builder->tally = buffer_create(run);
	builder->pieces = buffer_create(run);
	builder->rare_values = buffer_create(run);
	builder->stage = buffer_create(run);
	builder->compression = (Compression){buffer_create(run), buffer_create(run), buffer_create(run),
										 buffer_create(run), buffer_create(run)};
	for (int i = 0; i < 2; i++)
		builder->sets[i] = (SliceBuffers){buffer_create(run), buffer_create(run),
										  buffer_create(run), buffer_create(run)};
	return builder;
}

size_t
builder_budget(const TupleBuilder *builder)
{
	return builder->budget;
}

void
builder_set_filter(TupleBuilder *builder, const StringInfoData *program)
{
	builder->is_filtering = program != NULL;
	if (program == NULL)
		return;
	if (builder->filter == NULL)
		builder->filter = tuple_filter_create(builder->run);
	tuple_filter_set(builder->filter, program);
}

void
builder_keep(TupleBuilder *builder)
{
	builder->kept = builder->latest;
}

/* Finds the sizes of the rare values, or with `tuples` writes them there. */
static void
convert_rare(TupleBuilder *builder, uint32 first, uint32 rows, DeviceBuffer *tuples)
{
	const CellBatch *cells = builder->cells;
	const Layout *layout = builder->layout;

	launch_rare_convert(builder->run, rows, cells->cells, cells->spans, cells->window->buffer,
						cells->scratch, layout->rare, layout->labels, layout->zone, layout->styles,
						layout->style_starts, builder->rare_values, builder->stage, tuples,
						layout->format, first, buffer_extent(cells->window->buffer),
						buffer_extent(cells->scratch), builder->stage_size, tuples != NULL);
}

static void
queue_measuring(TupleBuilder *builder, uint32 first)
{
	const CellBatch *cells = builder->cells;
	uint32 rows = cells->rows - first;

	buffer_reserve(builder->slots, (rows + (size_t) 1) * sizeof(uint32));
	buffer_fill(builder->tally, TALLY_WORDS, 0);
	launch_tuple_measure(builder->run, rows, cells->cells, builder->layout->rooms,
						 builder->rare_values, builder->slots, builder->tally,
						 builder->layout->format, first, buffer_extent(cells->window->buffer),
						 buffer_extent(cells->scratch));
	buffer_download(builder->tally, 0, TALLY_WORDS * sizeof(uint32));
	scan(builder->run, builder->slots, rows, SCAN_SUM);
	builder->measured_from = first;
	builder->has_slots_on_host = false;
}

static void
read_measures(TupleBuilder *builder)
{
	builder->total_words =
		scan_total(builder->slots, builder->cells->rows - builder->measured_from);
	builder->has_long = ((uint32 *) buffer_host(builder->tally))[TALLY_HAS_LONG];
	builder->has_large = ((uint32 *) buffer_host(builder->tally))[TALLY_HAS_LARGE];
}

void
builder_start(TupleBuilder *builder, Layout *layout, const CellBatch *cells, uint32 first)
{
	Run *run = builder->run;
	RowFormat *format = &layout->format;
	size_t most = Min(Min(run_buffer_limit(run) / 2, run_memory_limit(run) / 16), MaxAllocSize / 2);
	size_t wanted = Max(2 * (size_t) run_batch_size(run), MIN_BUDGET);

	builder->layout = layout;
	builder->cells = cells;
	builder->budget = Min(wanted, most);
	format->row_limit = most;
	format->long_value = run->gpu_shape ? GPU_LONG_VALUE : CPU_PIECE_SIZE;
	format->piece_size = run->gpu_shape ? GPU_PIECE_SIZE : CPU_PIECE_SIZE;
	layout_follow_settings(layout);
	if (format->rare_columns > 0)
	{
		buffer_reserve(builder->rare_values,
					   (size_t) cells->rows * format->rare_columns * sizeof(RareValue));
		builder->stage_size =
			layout->has_wide_rare ? Min(builder->budget / cells->rows, MAX_STAGE_SIZE) : 0;
		buffer_reserve(builder->stage, (size_t) cells->rows * builder->stage_size);
		convert_rare(builder, first, cells->rows - first, NULL);
	}
	queue_measuring(builder, first);
}

/* The scanned sizes, from the one of row `first` on. */
static const uint32 *
slots_from(TupleBuilder *builder, uint32 first)
{
	if (!builder->has_slots_on_host)
	{
		size_t rows = builder->cells->rows - builder->measured_from;

		buffer_download(builder->slots, 0, (rows + 1) * sizeof(uint32));
		run_wait(builder->run);
		builder->has_slots_on_host = true;
	}
	return (uint32 *) buffer_host(builder->slots) + (first - builder->measured_from);
}

/* Decides how many rows go into the slice, and returns the bytes that they need. */
static size_t
cut(TupleBuilder *builder, Slice *slice, uint32 max_rows)
{
	uint32 budget = builder->budget / WORD_SIZE;
	uint32 left = builder->cells->rows - slice->first;

	/* Sums saturate, so rows beyond that point are measured again. */
	if (slice->first > builder->measured_from && slots_from(builder, slice->first)[1] == NONE)
		queue_measuring(builder, slice->first);
	if (slice->first == builder->measured_from)
		read_measures(builder);
	slice->rows = left;
	if (builder->measured_from == slice->first && builder->total_words <= budget &&
		left <= max_rows)
		return (size_t) builder->total_words * WORD_SIZE;

	const uint32 *slots = slots_from(builder, slice->first);
	uint32 too_many = Min(left, max_rows) + 1;

	for (slice->rows = 1; too_many - slice->rows > 1;)
	{
		uint32 middle = slice->rows + (too_many - slice->rows) / 2;

		if (slots[middle] != NONE && slots[middle] - slots[0] <= budget)
			slice->rows = middle;
		else
			too_many = middle;
	}
	return (size_t) (slots[slice->rows] - slots[0]) * WORD_SIZE;
}

/* Decides which values are stored compressed. Returns the number of pieces that were looked at. */
static uint32
weigh_long_values(TupleBuilder *builder, const Slice *slice, size_t size)
{
	const CellBatch *cells = builder->cells;
	const Layout *layout = builder->layout;
	const Compression *c = &builder->compression;
	size_t most_values = size / SHORTEST_COMPRESSED;
	uint32 planned[PLANNED_WORDS];

	buffer_reserve(c->rows, slice->rows * sizeof(LargeRow));
	buffer_reserve(c->values, most_values * sizeof(LongValue));
	buffer_reserve(c->pieces, (most_values + size / LZ_PIECE_SIZE) * sizeof(LzPiece));
	buffer_fill(c->planned, PLANNED_WORDS, 0);
	launch_compress_plan(builder->run, slice->rows, cells->cells, layout->fields, builder->slots,
						 c->rows, c->values, c->pieces, c->planned, layout->format, slice->first,
						 slice->first - builder->measured_from);
	buffer_get(c->planned, 0, sizeof(planned), planned);
	if (planned[PLANNED_PIECES] == 0)
		return 0;
	buffer_reserve(c->matches, planned[PLANNED_MATCHES] * sizeof(Match));
	launch_compress_match(builder->run, planned[PLANNED_PIECES], cells->window->buffer,
						  cells->scratch, c->values, c->pieces, c->matches);
	launch_compress_choose(builder->run, slice->rows, c->rows, c->values, c->pieces, c->matches,
						   layout->format);
	return planned[PLANNED_PIECES];
}

static void
write_tuples(TupleBuilder *builder, const Slice *slice, SliceBuffers *into, size_t size)
{
	const CellBatch *cells = builder->cells;
	const Layout *layout = builder->layout;
	const RowFormat *format = &layout->format;
	uint32 pieces = builder->has_long ? size / format->long_value + size / format->piece_size : 0;
	const Compression *c = &builder->compression;
	uint32 lz_pieces = builder->has_large ? weigh_long_values(builder, slice, size) : 0;

	buffer_reserve(into->tuples, size);
	buffer_reserve(into->formed, slice->rows * sizeof(FormedRow));
	if (format->has_defaults)
		buffer_reserve(into->missing, (size_t) slice->rows * format->columns);
	if (builder->has_long)
	{
		buffer_reserve(builder->pieces, pieces * sizeof(CopyPiece));
		buffer_fill(builder->tally, TALLY_WORDS, 0);
	}
	launch_tuple_write(builder->run, slice->rows, cells->cells, cells->spans, cells->window->buffer,
					   cells->scratch, layout->fields, layout->constants, layout->zone,
					   layout->styles, layout->style_starts, builder->rare_values, builder->slots,
					   into->tuples, into->formed, into->missing, builder->tally, builder->pieces,
					   c->rows, c->values, *format, slice->first,
					   slice->first - builder->measured_from, pieces, lz_pieces > 0);
	if (layout->has_wide_rare)
		convert_rare(builder, slice->first, slice->rows, into->tuples);
	launch_compress_write(builder->run, lz_pieces, cells->window->buffer, cells->scratch, c->values,
						  c->pieces, c->matches, into->tuples);
	if (pieces > 0)
		launch_tuple_copy(builder->run, pieces, builder->pieces, builder->tally,
						  cells->window->buffer, cells->scratch, into->tuples);
}

/* Checks that the tuples are aligned, in order and within the buffer, and gathers their flags. */
static void
check_rows(Slice *slice, size_t size)
{
	uint64 end = 0;
	uint32 flags = 0;
	bool faulty = false;

	for (uint32 i = 0; i < slice->rows - slice->dropped; i++)
	{
		FormedRow row = slice->formed[i];

		flags |= row.flags;
		if (unlikely(row.flags & ROW_UNFORMED))
		{
			flags |= ROW_NEEDS_HOST;
			continue;
		}
		faulty |=
			(row.offset < end) | (row.offset % WORD_SIZE != 0) | (row.length < TUPLE_PLAIN_HEADER);
		end = (uint64) row.offset + row.length;
	}
	if (faulty || end > size)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the device produced a row of impossible length"));
	slice->flags = flags;
}

static void
download_slice(TupleBuilder *builder, SliceBuffers *set)
{
	buffer_download(set->formed, 0, builder->queued.rows * sizeof(FormedRow));
	buffer_download(set->tuples, 0, builder->queued_size);
}

void
builder_queue_slice(TupleBuilder *builder, uint32 first, uint32 max_rows, uint32 wanted_clues)
{
	Slice slice = {.first = first};
	size_t size = cut(builder, &slice, max_rows);
	SliceBuffers *set = &builder->sets[builder->latest = !builder->kept];

	size = Max(size, WORD_SIZE);
	write_tuples(builder, &slice, set, size);
	builder->has_tags =
		builder->tag_rows != NULL &&
		builder->tag_rows(builder->tag_argument, builder->run, builder->cells->shape, set->tuples,
						  set->formed, slice.rows, set->tags);
	if (builder->has_tags)
		buffer_download(set->tags, 0, slice.rows * sizeof(uint32));
	builder->queued = slice;
	builder->queued_size = size;
	if (builder->is_filtering)
		tuple_filter_queue(builder->filter, set->tuples, set->formed, slice.rows, wanted_clues);
	else
		download_slice(builder, set);
}

Slice
builder_take_slice(TupleBuilder *builder)
{
	SliceBuffers *set = &builder->sets[builder->latest];
	Slice slice = builder->queued;
	PassedTuples passed;

	if (builder->is_filtering && tuple_filter_take(builder->filter, builder->latest, &passed))
	{
		slice.dropped = slice.rows - passed.rows;
		slice.formed = passed.formed;
		slice.tuples = passed.tuples;
		check_rows(&slice, passed.size);
		slice.flags = passed.flags;
		slice.is_filtered = true;
		return slice;
	}
	if (builder->is_filtering)
		download_slice(builder, set);
	run_wait(builder->run);
	slice.formed = buffer_host(set->formed);
	slice.tuples = buffer_host(set->tuples);
	slice.tags = builder->has_tags ? buffer_host(set->tags) : NULL;
	check_rows(&slice, builder->queued_size);
	if (slice.flags & ROW_HAS_MISSING)
	{
		buffer_download(set->missing, 0, (size_t) slice.rows * builder->layout->format.columns);
		run_wait(builder->run);
		slice.missing = buffer_host(set->missing);
	}
	return slice;
}
