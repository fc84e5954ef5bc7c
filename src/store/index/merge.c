/*
 * Merging sorted runs of entries, through a tree of losers.
 *
 * If comparisons need nothing of PostgreSQL's, a task merges the next entries while the backend
 * puts the last ones into the index. The backend reads the file between tasks.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "port/pg_bswap.h"

#include "base/task_pool.h"
#include "store/index/merge.h"

#define MAX_RUN_BUFFER ((size_t) 1024 * 1024)
#define OUTPUT_SIZE ((size_t) 512 * 1024)

/* Entries whose prefixes differ are in the order of those. */
typedef struct Prefix
{
	uint64 high;
	uint64 low;
} Prefix;

#define LAST_PREFIX ((Prefix){PG_UINT64_MAX, PG_UINT64_MAX})

typedef struct Cursor
{
	Prefix prefix; /* of the next entry */
	char *at;      /* the run's next entry, which is whole unless the run is used up */
	char *end;
	char *buffer;
	SortedRun unread;
} Cursor;

struct Merge
{
	const KeyOrder *order;
	bool by_bytes;
	const Spill *spill;
	Cursor *cursors;
	int count;
	size_t buffer_size;

	/* Node n has the children 2n and 2n + 1, and node count + i is cursor i. */
	int *losers;
	int winner;

	Job *job; /* NULL if the backend merges */
	Entries outputs[2];
	int filling;
};

static void
refill(Merge *merge, Cursor *cursor)
{
	size_t kept = cursor->end - cursor->at;
	size_t size =
		Min(merge->buffer_size - kept, (size_t) (cursor->unread.end - cursor->unread.begin));

	if (size == 0 || kept > merge->buffer_size / 2)
		return;
	CHECK_FOR_INTERRUPTS();
	memmove(cursor->buffer, cursor->at, kept);
	spill_read(merge->spill, cursor->unread.begin, cursor->buffer + kept, size);
	cursor->unread.begin += (off_t) size;
	cursor->at = cursor->buffer;
	cursor->end = cursor->buffer + kept + size;
}

/* The first `size` bytes, or eight if there are more, as a number. All eight must be readable. */
static inline uint64
leading_word(const char *bytes, size_t size)
{
	uint64 word;

	memcpy(&word, bytes, sizeof(word));
	return pg_ntoh64(word) & (size >= sizeof(word) ? PG_UINT64_MAX : ~(PG_UINT64_MAX >> 8 * size));
}

/* The start of the first column. A lone integer leaves room for what breaks ties. */
static inline Prefix
entry_prefix(const KeyOrder *order, IndexTuple entry)
{
	const KeyColumn *column = &order->columns[0];
	const char *value = (const char *) entry + IndexInfoFindDataOffset(entry->t_info);
	uint64 flip = column->is_descending ? PG_UINT64_MAX : 0;

	if (entry_is_null(entry, 0))
		return column->nulls_come_first ? (Prefix){0, 0} : LAST_PREFIX;
	if (column->kind <= KEY_UNSIGNED)
		return (Prefix){integer_at(value, column) ^ flip,
						order->column_count == 1 ? entry_tie(order, entry) : 0};

	size_t size = column->kind == KEY_TEXT ? VARSIZE_ANY_EXHDR(value) : column->size;
	const char *bytes = column->kind == KEY_TEXT ? VARDATA_ANY(value) : value;

	return (Prefix){leading_word(bytes, size) ^ flip,
					leading_word(bytes + sizeof(uint64), size - Min(size, sizeof(uint64))) ^ flip};
}

static inline void
take_prefix(const Merge *merge, Cursor *cursor)
{
	if (cursor->at == cursor->end)
		cursor->prefix = LAST_PREFIX;
	else if (merge->by_bytes)
		cursor->prefix = entry_prefix(merge->order, (IndexTuple) cursor->at);
}

static inline bool
beats(const Merge *merge, int a, int b)
{
	const Cursor *x = &merge->cursors[a];
	const Cursor *y = &merge->cursors[b];

	/* This takes no branch on which is lower, since that could not be predicted. */
	if (likely((x->prefix.high ^ y->prefix.high) | (x->prefix.low ^ y->prefix.low)))
		return (x->prefix.high < y->prefix.high) |
			   ((x->prefix.high == y->prefix.high) & (x->prefix.low < y->prefix.low));
	if (x->at == x->end || y->at == y->end)
		return x->at != x->end;
	return entry_precedes(merge->order, (IndexTuple) x->at, (IndexTuple) y->at);
}

/* Plays all the matches below a node, and returns their winner. */
static int
play(Merge *merge, int node)
{
	if (node >= merge->count)
		return node - merge->count;

	int left = play(merge, 2 * node);
	int right = play(merge, 2 * node + 1);
	bool left_wins = beats(merge, left, right);

	merge->losers[node] = left_wins ? right : left;
	return left_wins ? left : right;
}

/* Plays the matches of the last winner's run again. */
static inline int
replay(Merge *merge, int winner)
{
	for (int node = (merge->count + winner) / 2; node > 0; node /= 2)
	{
		int other = merge->losers[node];
		int swap = (other ^ winner) & -(int) beats(merge, other, winner);

		merge->losers[node] = other ^ swap;
		winner ^= swap;
	}
	return winner;
}

/* Whether the run has an entry, and the buffer surely holds the whole of any that follows it. */
static inline bool
can_advance(const Cursor *cursor)
{
	return cursor->unread.begin == cursor->unread.end
			   ? cursor->at < cursor->end
			   : (size_t) (cursor->end - cursor->at) >= 2 * MAX_ENTRY_SIZE;
}

/* Merges until the output is full or a run has to be read. */
static void
fill_output(void *argument, uint32 task)
{
	Merge *merge = argument;
	Entries output = {.data = merge->outputs[merge->filling].data};
	int winner = merge->winner;

	while (output.size + MAX_ENTRY_SIZE <= OUTPUT_SIZE && can_advance(&merge->cursors[winner]))
	{
		Cursor *cursor = &merge->cursors[winner];
		size_t size = entry_size(merge->order, (IndexTuple) cursor->at);

		copy_words(output.data + output.size, cursor->at, size);
		output.size += size;
		output.count++;
		cursor->at += size;
		take_prefix(merge, cursor);
		winner = replay(merge, winner);
	}
	merge->winner = winner;
	merge->outputs[merge->filling] = output;
}

static void
start_output(Merge *merge)
{
	for (int i = 0; i < merge->count; i++)
		refill(merge, &merge->cursors[i]);
	if (merge->job != NULL)
		job_start(merge->job, fill_output, merge, 1, 1);
}

Merge *
merge_begin(const KeyOrder *order, const Spill *spill, List *runs, size_t memory, bool by_bytes)
{
	StaticAssertStmt(MIN_RUN_BUFFER / 2 >= 2 * MAX_ENTRY_SIZE, "a refill must allow progress");

	int count = list_length(runs);
	Merge *merge = palloc(sizeof(Merge));

	*merge = (Merge){
		.order = order,
		.by_bytes = by_bytes,
		.spill = spill,
		.cursors = palloc(count * sizeof(Cursor)),
		.count = count,
		.buffer_size = Max(Min(memory / count, MAX_RUN_BUFFER), MIN_RUN_BUFFER),
		.losers = palloc(count * sizeof(int)),
		.job = by_bytes ? job_create(CurrentMemoryContext) : NULL,
		.outputs = {{.data = palloc(OUTPUT_SIZE)}, {.data = palloc(OUTPUT_SIZE)}},
	};
	for (int i = 0; i < count; i++)
	{
		const SortedRun *run = list_nth(runs, i);
		size_t size = Min(merge->buffer_size, (size_t) (run->end - run->begin));
		char *buffer = palloc(size + sizeof(Prefix)); /* a prefix may be read past the last entry */

		merge->cursors[i] = (Cursor){{0, 0}, buffer, buffer, buffer, *run};
		refill(merge, &merge->cursors[i]);
		take_prefix(merge, &merge->cursors[i]);
	}
	merge->winner = play(merge, 1);
	start_output(merge);
	return merge;
}

Entries
merge_next(Merge *merge)
{
	if (merge->job != NULL)
		job_wait(merge->job, 1);
	else
		fill_output(merge, 0);

	Entries output = merge->outputs[merge->filling];

	merge->filling = !merge->filling;
	if (output.count > 0)
		start_output(merge);
	return output;
}
