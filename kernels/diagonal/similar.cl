/*
 * The targets within an edit distance of each query. A problem is one query:
 *
 *   stage 0      makes the table of its letters
 *   stages 1..   each lane goes through some blocks of targets, and keeps the best pairs in a heap
 *   last stage   reports how much room the lanes needed
 *
 * Three tests keep most pairs from being measured. The backend gives a query only the targets of a
 * fitting length. A signature has a bit for the first and for the second occurrence of each of 32
 * classes of letters, and an edit takes away one such bit at most and adds one at most. And a
 * measurement covers only the band of the table that is within the cutoff, and ends once the
 * diagonal that leads to the last entry, which never falls, has passed the cutoff.
 */
#include "kernels/diagonal/similar_types.h"

typedef u64 Element;

#include "kernels/diagonal/myers.h"

typedef u64 Value;
typedef SimilarParameters Parameters;
typedef u32 Result;

#define DIAGONAL diagonal_similar

#include "kernels/diagonal/problem.h"

/* Nanoseconds for a word and a letter. Few pairs get far, so this is a part of the worst case. */
#define STEP_COST 1

#define STEPS_BETWEEN_CHECKS 65536

/* What a measurement gives besides a distance. */
#define TOO_FAR (NONE - 1)
#define STOPPED NONE

INLINE u32
word_count(const Problem *problem)
{
	return MAX(divide_up(problem->size, 64), 1);
}

/* The state is the table, a row after another, and then each lane's words of differences. */
INLINE u64
state_size(const Problem *problem)
{
	u32 words = word_count(problem);

	return (u64) words *
		   (problem->parameters.rows + (words > 1 ? 2 * problem->parameters.lanes : 0));
}

INLINE u32
blocks_per_cell(const Problem *problem)
{
	return problem->size <= 64 ? 16 : 1;
}

INLINE u32
stage_count(const Problem *problem)
{
	u32 blocks = divide_up(problem->parameters.span, TARGET_BLOCK);

	return divide_up(blocks, problem->parameters.lanes * blocks_per_cell(problem)) + 2;
}

INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	Parameters parameters = problem->parameters;
	u64 letters = MIN((u64) problem->size + parameters.cutoff, parameters.longest) + 1;
	u64 band = MIN(word_count(problem), parameters.cutoff / 64 + 2);
	u64 cost =
		STEP_COST * letters * band * MIN(blocks_per_cell(problem) * TARGET_BLOCK, parameters.span);
	Stage stage = {.width = parameters.lanes, .cost = (u32) MIN(cost, NONE), .level = number};

	if (number == 0 || number == stage_count(problem) - 1)
	{
		stage.width = 1;
		stage.cost = number == 0 ? word_count(problem) * (parameters.rows + 128) : parameters.lanes;
	}
	return stage;
}

/* Whether the call is over. It looks only now and then, since a GPU waits long for the flag. */
INLINE bool
is_over(const Problem *problem, u32 *steps, u32 more)
{
	if (LIKELY((*steps += more) < STEPS_BETWEEN_CHECKS))
		return false;
	*steps = 0;
	return IS_STOPPED(problem->stop);
}

INLINE void
make_table(const Problem *problem, GLOBAL const SimilarQuery *query)
{
	GLOBAL const u8 *text = (GLOBAL const u8 *) (query + 1);
	u32 words = word_count(problem);
	u32 steps = 0;

	for (u32 i = 0; i < words * problem->parameters.rows; i++)
	{
		if (is_over(problem, &steps, 1))
			return;
		store(problem, i, 0);
	}
	for (u32 at = 0, letter = NONE, place = 0; at < query->size; at++)
	{
		bool goes_on = (text[at] & 0xC0) == 0x80 && at > 0;

		letter += !goes_on;
		place = goes_on ? place + 1 : 0;

		u32 row = ROW_OF(text[at], place);
		u32 index = row * words + letter / 64;

		if (row >= problem->parameters.rows || is_over(problem, &steps, 1))
			return;
		store(problem, index, load(problem, index) | (u64) 1 << letter % 64);
	}
}

/* One word of the places in the query that hold a letter of `size` bytes. */
INLINE u64
places_of(const Problem *problem, GLOBAL const u8 *letter, u32 size, u32 words, u32 word)
{
	u64 places = ~(u64) 0;

	if (LIKELY(letter[0] < ASCII_ROWS))
		return load(problem, letter[0] * words + word);
	for (u32 place = 0; place < size; place++)
	{
		u32 row = ROW_OF(letter[place], place);

		places &= row < problem->parameters.rows ? load(problem, row * words + word) : 0;
	}
	return places;
}

INLINE u32
letter_size(GLOBAL const u8 *text, u32 at, u32 end)
{
	u32 size = 1;

	while (UNLIKELY(text[at] >= ASCII_ROWS) && at + size < end && (text[at + size] & 0xC0) == 0x80)
		size++;
	return size;
}

/* A target against the query. Entry i of step j is on the last diagonal if i is j + `lead`. */
typedef struct Measure
{
	GLOBAL const u8 *text;
	u32 size;
	i32 lead;
	u32 cutoff; /* no less than the lead's magnitude, and no more than the longer length */
} Measure;

INLINE u32
measure_short(const Problem *problem, Measure m, u32 *steps)
{
	Differences word = {~(u64) 0, 0};
	u32 distance = MAX(m.lead, -m.lead);

	for (u32 at = 0, entry = m.lead, size; at < m.size; at += size, entry++)
	{
		Differences edge = {1, 0};

		size = letter_size(m.text, at, m.size);

		u64 level = level_entries(word, places_of(problem, m.text + at, size, 1, 0), edge);

		word = advance(word, level, &edge);
		distance += entry < 64 && !(level >> (entry & 63) & 1);
		if (distance > m.cutoff)
			return TOO_FAR;
		if (is_over(problem, steps, 1))
			return STOPPED;
	}
	return distance;
}

/* Entries outside the band count as one more than their neighbour, which is never too little. */
INLINE u32
measure_long(const Problem *problem, Measure m, u32 lane, u32 *steps)
{
	u32 words = word_count(problem);
	u32 own = words * (problem->parameters.rows + 2 * lane);
	i32 above = ((i32) m.cutoff - m.lead + 1) / 2;
	i32 below = ((i32) m.cutoff + m.lead + 1) / 2;
	u32 distance = MAX(m.lead, -m.lead);
	u32 begun = 0; /* the words that the band has reached */
	i32 step = 0;

	for (u32 at = 0, size; at < m.size; at += size, step++)
	{
		u32 first = MAX(step - above, 0) / 64;
		u32 end = MIN((u32) (step + below) / 64 + 1, words);
		u32 entry = step + m.lead;
		Differences edge = {1, 0};

		size = letter_size(m.text, at, m.size);
		for (u32 w = first; w < end; w++)
		{
			Differences word = {w < begun ? load(problem, own + 2 * w) : ~(u64) 0,
								w < begun ? load(problem, own + 2 * w + 1) : 0};
			u64 level = level_entries(word, places_of(problem, m.text + at, size, words, w), edge);

			word = advance(word, level, &edge);
			store(problem, own + 2 * w, word.rises);
			store(problem, own + 2 * w + 1, word.falls);
			distance += entry / 64 == w && !(level >> entry % 64 & 1);
		}
		begun = end;
		if (distance > m.cutoff)
			return TOO_FAR;
		if (is_over(problem, steps, end - first))
			return STOPPED;
	}
	return distance;
}

/* One lane's pairs. The first `room` places are a heap, with the worst on top. */
typedef struct Best
{
	GLOBAL u64 *keys;
	u32 room;
	u32 count;
	u32 cutoff;
} Best;

/* With `top` pairs in hand, only better ones are wanted. */
INLINE void
tighten(Best *best, u32 top)
{
	if (best->count == top && best->room == top)
		best->cutoff = (u32) (best->keys[0] >> 32);
}

/* Pairs that find no room are only counted, unless there is room for `top`. */
INLINE void
keep_pair(Best *best, u64 key, u32 top)
{
	GLOBAL u64 *keys = best->keys;
	u32 at = 0;

	if (best->count < best->room)
	{
		for (at = best->count++; at > 0 && keys[(at - 1) / 2] < key; at = (at - 1) / 2)
			keys[at] = keys[(at - 1) / 2];
		keys[at] = key;
	}
	else if (best->room < top)
		best->count++;
	else if (key < keys[0])
	{
		for (u32 child; (child = 2 * at + 1) < best->room; at = child)
		{
			child += child + 1 < best->room && keys[child + 1] > keys[child];
			if (keys[child] < key)
				break;
			keys[at] = keys[child];
		}
		keys[at] = key;
	}
	tighten(best, top);
}

/* Which of n signatures differ from one in no more than `most` bits. */
INLINE u64
near_signatures(GLOBAL const u64 *signatures, u32 n, u64 signature, u32 most)
{
	u64 near = 0;

	for (u32 i = 0; i < n; i++)
		near |= (u64) (POPCOUNT64(signatures[i] ^ signature) <= most) << i;
	return near;
}

/* Compares the query with n targets from `first` on. Returns false if the call is over. */
INLINE bool
search_block(const Problem *problem, u64 signature, u32 first, u32 n, u32 lane, Best *best,
			 u32 *steps)
{
	u32 count = problem->parameters.target_count;
	GLOBAL const u64 *signatures = (GLOBAL const u64 *) problem->table;
	GLOBAL const SimilarTarget *targets = (GLOBAL const SimilarTarget *) (signatures + count);
	GLOBAL const u8 *texts = (GLOBAL const u8 *) (targets + count);

	for (u64 near = near_signatures(signatures + first, n, signature, 2 * best->cutoff); near;
		 near &= near - 1)
	{
		SimilarTarget target = targets[first + CTZ64(near)];
		u64 other = signatures[first + CTZ64(near)];
		Measure m = {texts + target.begin, target.size, (i32) problem->size - (i32) target.length,
					 MIN(best->cutoff, MAX(problem->size, target.length))};

		/* What only the shorter text has takes edits besides those that make up the length. */
		if (POPCOUNT64(signature & ~other) + MAX(-m.lead, 0) > m.cutoff ||
			POPCOUNT64(other & ~signature) + MAX(m.lead, 0) > m.cutoff)
			continue;

		u32 distance = problem->size <= 64 ? measure_short(problem, m, steps)
										   : measure_long(problem, m, lane, steps);

		if (distance == STOPPED)
			return false;
		if (distance != TOO_FAR)
			keep_pair(best, PAIR_KEY(distance, target.number), problem->parameters.top);
	}
	return true;
}

/* The search starts at the query's own length, where the pairs are that tighten the cutoff. */
INLINE void
search(const Problem *problem, GLOBAL const SimilarQuery *query, u32 round, u32 lane,
	   GLOBAL u64 *list)
{
	Parameters parameters = problem->parameters;
	Best best = {list + 1, query->room, round > 0 ? (u32) list[0] : 0, parameters.cutoff};
	u32 blocks = divide_up(query->count, TARGET_BLOCK);
	u32 steps = 0;

	tighten(&best, parameters.top);
	for (u32 i = 0; i < blocks_per_cell(problem); i++)
	{
		u32 turn = (round * blocks_per_cell(problem) + i) * parameters.lanes + lane;

		if (turn >= blocks)
			break;

		u32 block = turn + query->middle / TARGET_BLOCK;
		u32 first = (block - (block >= blocks ? blocks : 0)) * TARGET_BLOCK;

		if (!search_block(problem, query->signature, query->first + first,
						  MIN(query->count - first, TARGET_BLOCK), lane, &best, &steps))
			break;
	}
	list[0] = best.count;
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 lane)
{
	Task task = problem->tasks[0];
	GLOBAL const SimilarQuery *query = (GLOBAL const SimilarQuery *) (problem->input + task.input);
	GLOBAL u64 *lists = (GLOBAL u64 *) problem->output + task.output;
	u32 needed = 0;

	/* A cell of short texts takes a GPU less time than looking at the flag does. */
	if ((!GPU_SHAPE || stage->cost > STEPS_BETWEEN_CHECKS) && IS_STOPPED(problem->stop))
		return;
	if (stage->level == 0)
		make_table(problem, query);
	else if (stage->level < stage_count(problem) - 1)
		search(problem, query, stage->level - 1, lane, lists + (size_t) lane * (query->room + 1));
	else
	{
		for (u32 i = 0; i < problem->parameters.lanes; i++)
			needed = MAX(needed, (u32) lists[(size_t) i * (query->room + 1)]);
		problem->results[task.number] = needed;
	}
}

#include "kernels/diagonal/schedule.h"
