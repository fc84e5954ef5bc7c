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
#include "row/filter.h"
#include "row/former.h"

#define WORD_SIZE 8
#define MIN_BUDGET (64 * 1024)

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

struct Former
{
	Run *run;
	RowTagger *tag_rows;
	void *tag_argument;
	bool has_tags;       /* the queued slice */
	DeviceBuffer *slots; /* scanned sizes, in words, of the rows from `measured_from` on */
	DeviceBuffer *tally;
	DeviceBuffer *pieces;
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

Former *
former_create(Run *run, RowTagger *tag_rows, void *tag_argument)
{
	Former *former = palloc0(sizeof(Former));

	former->run = run;
	former->tag_rows = tag_rows;
	former->tag_argument = tag_argument;
	former->slots = buffer_create(run);
	former->tally = buffer_create(run);
	former->pieces = buffer_create(run);
	former->compression = (Compression){buffer_create(run), buffer_create(run), buffer_create(run),
										buffer_create(run), buffer_create(run)};
	for (int i = 0; i < 2; i++)
		former->sets[i] = (SliceBuffers){buffer_create(run), buffer_create(run), buffer_create(run),
										 buffer_create(run)};
	return former;
}

size_t
former_budget(const Former *former)
{
	return former->budget;
}

void
former_set_filter(Former *former, const StringInfoData *program)
{
	former->is_filtering = program != NULL;
	if (program == NULL)
		return;
	if (former->filter == NULL)
		former->filter = tuple_filter_create(former->run);
	tuple_filter_set(former->filter, program);
}

void
former_keep(Former *former)
{
	former->kept = former->latest;
}

static void
queue_measuring(Former *former, uint32 first)
{
	const CellBatch *cells = former->cells;
	uint32 rows = cells->rows - first;
	size_t scratch_size = cells->scratch != NULL ? buffer_capacity(cells->scratch) : 0;

	buffer_reserve(former->slots, (rows + (size_t) 1) * sizeof(uint32));
	buffer_fill(former->tally, TALLY_WORDS, 0);
	launch_tuple_measure(former->run, rows, cells->cells, former->layout->rooms, former->slots,
						 former->tally, former->layout->format, first,
						 Min(buffer_capacity(cells->window->buffer), NONE),
						 Min(scratch_size, NONE));
	buffer_download(former->tally, 0, TALLY_WORDS * sizeof(uint32));
	scan(former->run, former->slots, rows, SCAN_SUM);
	former->measured_from = first;
	former->has_slots_on_host = false;
}

static void
read_measures(Former *former)
{
	former->total_words = scan_total(former->slots, former->cells->rows - former->measured_from);
	former->has_long = ((uint32 *) buffer_host(former->tally))[TALLY_HAS_LONG];
	former->has_large = ((uint32 *) buffer_host(former->tally))[TALLY_HAS_LARGE];
}

void
former_start(Former *former, Layout *layout, const CellBatch *cells)
{
	Run *run = former->run;
	RowFormat *format = &layout->format;
	size_t most = Min(Min(run_buffer_limit(run) / 2, run_memory_limit(run) / 16), MaxAllocSize / 2);
	size_t wanted = Max(2 * (size_t) run_batch_size(run), MIN_BUDGET);

	former->layout = layout;
	former->cells = cells;
	former->budget = Min(wanted, most);
	format->row_limit = most;
	format->long_value = run->gpu_shape ? GPU_LONG_VALUE : CPU_PIECE_SIZE;
	format->piece_size = run->gpu_shape ? GPU_PIECE_SIZE : CPU_PIECE_SIZE;
	layout_follow_zone(layout);
	queue_measuring(former, 0);
}

/* The scanned sizes, from the one of row `first` on. */
static const uint32 *
slots_from(Former *former, uint32 first)
{
	if (!former->has_slots_on_host)
	{
		size_t rows = former->cells->rows - former->measured_from;

		buffer_download(former->slots, 0, (rows + 1) * sizeof(uint32));
		run_wait(former->run);
		former->has_slots_on_host = true;
	}
	return (uint32 *) buffer_host(former->slots) + (first - former->measured_from);
}

/* Decides how many rows go into the slice, and returns the bytes that they need. */
static size_t
cut(Former *former, Slice *slice, uint32 max_rows)
{
	uint32 budget = former->budget / WORD_SIZE;
	uint32 left = former->cells->rows - slice->first;

	/* Sums saturate, so rows beyond that point are measured again. */
	if (slice->first > 0 && slots_from(former, slice->first)[1] == NONE)
		queue_measuring(former, slice->first);
	if (slice->first == former->measured_from)
		read_measures(former);
	slice->rows = left;
	if (former->measured_from == slice->first && former->total_words <= budget && left <= max_rows)
		return (size_t) former->total_words * WORD_SIZE;

	const uint32 *slots = slots_from(former, slice->first);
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
weigh_long_values(Former *former, const Slice *slice, size_t size)
{
	const CellBatch *cells = former->cells;
	const Layout *layout = former->layout;
	const Compression *c = &former->compression;
	size_t most_values = size / SHORTEST_COMPRESSED;
	uint32 planned[PLANNED_WORDS];

	buffer_reserve(c->rows, slice->rows * sizeof(LargeRow));
	buffer_reserve(c->values, most_values * sizeof(LongValue));
	buffer_reserve(c->pieces, (most_values + size / LZ_PIECE_SIZE) * sizeof(LzPiece));
	buffer_fill(c->planned, PLANNED_WORDS, 0);
	launch_compress_plan(former->run, slice->rows, cells->cells, layout->fields, former->slots,
						 c->rows, c->values, c->pieces, c->planned, layout->format, slice->first,
						 slice->first - former->measured_from);
	buffer_get(c->planned, 0, sizeof(planned), planned);
	if (planned[PLANNED_PIECES] == 0)
		return 0;
	buffer_reserve(c->matches, planned[PLANNED_MATCHES] * sizeof(Match));
	launch_compress_match(former->run, planned[PLANNED_PIECES], cells->window->buffer,
						  cells->scratch, c->values, c->pieces, c->matches);
	launch_compress_choose(former->run, slice->rows, c->rows, c->values, c->pieces, c->matches,
						   layout->format);
	return planned[PLANNED_PIECES];
}

static void
write_tuples(Former *former, const Slice *slice, SliceBuffers *into, size_t size)
{
	const CellBatch *cells = former->cells;
	const Layout *layout = former->layout;
	const RowFormat *format = &layout->format;
	uint32 pieces = former->has_long ? size / format->long_value + size / format->piece_size : 0;
	const Compression *c = &former->compression;
	uint32 lz_pieces = former->has_large ? weigh_long_values(former, slice, size) : 0;

	buffer_reserve(into->tuples, size);
	buffer_reserve(into->formed, slice->rows * sizeof(FormedRow));
	if (format->has_defaults)
		buffer_reserve(into->missing, (size_t) slice->rows * format->columns);
	if (former->has_long)
	{
		buffer_reserve(former->pieces, pieces * sizeof(CopyPiece));
		buffer_fill(former->tally, TALLY_WORDS, 0);
	}
	launch_tuple_write(former->run, slice->rows, cells->cells, cells->spans, cells->window->buffer,
					   cells->scratch, layout->fields, layout->constants, layout->zone,
					   former->slots, into->tuples, into->formed, into->missing, former->tally,
					   former->pieces, c->rows, c->values, *format, slice->first,
					   slice->first - former->measured_from, pieces, lz_pieces > 0);
	launch_compress_write(former->run, lz_pieces, cells->window->buffer, cells->scratch, c->values,
						  c->pieces, c->matches, into->tuples);
	if (pieces > 0)
		launch_tuple_copy(former->run, pieces, former->pieces, former->tally, cells->window->buffer,
						  cells->scratch, into->tuples);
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
download_slice(Former *former, SliceBuffers *set)
{
	buffer_download(set->formed, 0, former->queued.rows * sizeof(FormedRow));
	buffer_download(set->tuples, 0, former->queued_size);
}

void
former_queue_slice(Former *former, uint32 first, uint32 max_rows)
{
	Slice slice = {.first = first};
	size_t size = cut(former, &slice, max_rows);
	SliceBuffers *set = &former->sets[former->latest = !former->kept];

	size = Max(size, WORD_SIZE);
	write_tuples(former, &slice, set, size);
	former->has_tags = former->tag_rows != NULL &&
					   former->tag_rows(former->tag_argument, former->run, former->cells->shape,
										set->tuples, set->formed, slice.rows, set->tags);
	if (former->has_tags)
		buffer_download(set->tags, 0, slice.rows * sizeof(uint32));
	former->queued = slice;
	former->queued_size = size;
	if (former->is_filtering)
		tuple_filter_queue(former->filter, set->tuples, set->formed, slice.rows);
	else
		download_slice(former, set);
}

Slice
former_take_slice(Former *former)
{
	SliceBuffers *set = &former->sets[former->latest];
	Slice slice = former->queued;
	PassedTuples passed;

	if (former->is_filtering && tuple_filter_take(former->filter, former->latest, &passed))
	{
		slice.dropped = slice.rows - passed.rows;
		slice.formed = passed.formed;
		slice.tuples = passed.tuples;
		check_rows(&slice, passed.size);
		return slice;
	}
	if (former->is_filtering)
		download_slice(former, set);
	run_wait(former->run);
	slice.formed = buffer_host(set->formed);
	slice.tuples = buffer_host(set->tuples);
	slice.tags = former->has_tags ? buffer_host(set->tags) : NULL;
	check_rows(&slice, former->queued_size);
	if (slice.flags & ROW_HAS_MISSING)
	{
		buffer_download(set->missing, 0, (size_t) slice.rows * former->layout->format.columns);
		run_wait(former->run);
		slice.missing = buffer_host(set->missing);
	}
	return slice;
}
