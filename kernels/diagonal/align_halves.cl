/*
 * Alignment scores on a GPU, with two 16-bit entries in each word. The rules are align.h's, but
 * strips run along the query and steps along the target, so that one load fetches a letter's scores
 * against many columns. A work-item has a whole target:
 *
 *   stage 0      copies the target's letters to the state, where neighbours' reads coalesce
 *   stages 1..   sweep a strip each
 *
 * The low halves hold the first columns of a strip. The high halves hold the others, and run a step
 * behind, so that they can start from what the low halves have just left.
 */
#include "kernels/diagonal/align_types.h"
#include "kernels/lib/halves.h"

typedef Halves Element;

#include "kernels/diagonal/vector.h"

typedef u32 Value;
typedef AlignParameters Parameters;
typedef Alignment Result;

#define DIAGONAL diagonal_align_halves

#include "kernels/diagonal/problem.h"

#define WORDS (PROFILE_STRIP / 2)
#define STEP_COST 20

/* Steps go in blocks, whose letters share a Value. */
#define BLOCK 4

/* The high halves take one more step than the target has letters. */
INLINE u32
block_count(const Problem *problem)
{
	return problem->size / BLOCK + 1;
}

/*
 * The state begins with the steps' edges, each a score and the best that ends in a gap. They start
 * at 1, since step -1 leaves one too. The letters follow.
 */
INLINE u32
first_letters(const Problem *problem)
{
	return 1 + block_count(problem) * BLOCK;
}

INLINE u64
state_size(const Problem *problem)
{
	return first_letters(problem) + block_count(problem);
}

INLINE u32
stage_count(const Problem *problem)
{
	return 1 + divide_up(problem->parameters.query_length, PROFILE_STRIP);
}

INLINE Stage
stage_of(const Problem *problem, u32 number)
{
	Stage stage = {
		.width = 1, .cost = 20 + problem->size * (number > 0 ? STEP_COST : 2), .level = number};

	return stage;
}

/* FOREIGN_LETTER scores no more than 0 against anything, so it can follow the target's end. */
INLINE void
prepare(const Problem *problem, Task task)
{
	GLOBAL const u8 *text = problem->input + task.input;
	Alignment nothing = {0, 0, 0, 0};

	for (u32 block = 0; block < block_count(problem); block++)
	{
		u32 letters = 0;

		UNROLLED
		for (u32 i = 0; i < BLOCK; i++)
		{
			u32 step = block * BLOCK + i;

			letters |= (u32) (step < task.size ? text[step] : FOREIGN_LETTER) << 8 * i;
			store(problem, 1 + step, 0);
		}
		store(problem, first_letters(problem) + block, letters);
	}
	problem->results[task.number] = nothing;
}

typedef struct Block
{
	u32 letters;
	Halves edges[BLOCK];
} Block;

INLINE Block
load_block(const Problem *problem, u32 number)
{
	Block block;

	block.letters = load(problem, first_letters(problem) + number);
	UNROLLED
	for (u32 i = 0; i < BLOCK; i++)
		block.edges[i] = load(problem, 1 + number * BLOCK + i);
	return block;
}

/* What one step leaves for the next. */
typedef struct Row
{
	Halves scores[WORDS];
	Halves deletions[WORDS];
	Halves corner;    /* the score before the first column */
	Halves insertion; /* the best for the entry after the last column that ends in a gap */
	u32 letter;
} Row;

/* Returns the highest score of each half, or `floor` if that is higher. */
INLINE Halves
take_step(const Problem *problem, GLOBAL const ProfileChunk *profile, Row *row, u32 letter,
		  Halves edge, Halves floor)
{
	u32 rows = problem->parameters.profile_rows;
	Halves open = halves_of(-problem->parameters.gap_open, -problem->parameters.gap_open);
	Halves extend = halves_of(-problem->parameters.gap_extend, -problem->parameters.gap_extend);
	Halves diagonal = row->corner;
	Halves insertion = edge >> 16 | row->insertion << 16;
	Halves highest = floor;

	row->corner = (edge & 0xFFFF) | row->scores[WORDS - 1] << 16;
	UNROLLED
	for (u32 chunk = 0; chunk < WORDS / PROFILE_CHUNK; chunk++)
	{
		ProfileChunk low = profile[chunk * rows + letter];
		ProfileChunk high = profile[(WORDS / PROFILE_CHUNK + chunk) * rows + row->letter];

		UNROLLED
		for (u32 i = 0; i < PROFILE_CHUNK; i++)
		{
			u32 c = chunk * PROFILE_CHUNK + i;
			Halves pair = halves_of_bytes(low.words[i / 4], high.words[i / 4], i % 4);
			Halves uninserted = add_and_max_or_zero(diagonal, pair, row->deletions[c]);
			Halves opened = add_halves(uninserted, open);

			diagonal = row->scores[c];
			row->scores[c] = max_halves(uninserted, insertion);
			row->deletions[c] = add_and_max(row->deletions[c], extend, opened);
			insertion = add_and_max(insertion, extend, opened);
			if (c % 2 == 1)
				highest = max_of_three(highest, row->scores[c - 1], row->scores[c]);
		}
	}
	row->insertion = insertion;
	row->letter = letter;
	return highest;
}

/* For each half, the first column that has its highest score. */
INLINE Halves
first_columns(const Row *row, Halves highest)
{
	Halves lowered = halves_of(1 - half_of(highest, 0), 1 - half_of(highest, 1));
	u32 bits[2] = {0, 0};

	/* A half of `bits` gets a bit for each of 16 columns, set where the score is the highest. */
	UNROLLED
	for (u32 c = 0; c < WORDS; c++)
		bits[c / 16] = 2 * bits[c / 16] + add_and_max(row->scores[c], lowered, 0);

	u32 low = bits[0] << 16 | (bits[1] & 0xFFFF);
	u32 high = (bits[0] & 0xFFFF0000) | bits[1] >> 16;

	return halves_of(CLZ64(low | 1) - 32, CLZ64(high | 1) - 32);
}

/* Columns come in order, so of two equal scores in one step the first stays. */
INLINE bool
is_better(i32 score, u32 target_end, const Alignment *best)
{
	return score > best->score || (score == best->score && target_end < best->target_end);
}

INLINE void
raise_best(Alignment *best, const Row *row, Halves highest, u32 strip, u32 step)
{
	if (!is_better(half_of(highest, 0), step + 1, best) &&
		!is_better(half_of(highest, 1), step, best))
		return;

	Halves columns = first_columns(row, highest);

	UNROLLED
	for (u32 which = 0; which < 2; which++)
		if (is_better(half_of(highest, which), step + 1 - which, best))
		{
			best->score = half_of(highest, which);
			best->query_end = strip * PROFILE_STRIP + which * WORDS + half_of(columns, which) + 1;
			best->target_end = step + 1 - which;
		}
}

/* A step with no higher score than this changes nothing. */
INLINE Halves
beaten_by(const Alignment *best)
{
	return halves_of(MAX(best->score - 1, 0), MAX(best->score - 1, 0));
}

INLINE void
sweep(const Problem *problem, u32 strip, Alignment *best)
{
	GLOBAL const ProfileChunk *profile =
		(GLOBAL const ProfileChunk *) (problem->table + problem->parameters.profile) +
		strip * (PROFILE_STRIP / PROFILE_CHUNK) * problem->parameters.profile_rows;
	Halves beaten = beaten_by(best);
	Block coming = load_block(problem, 0);
	Row row;

	row.corner = row.insertion = 0;
	row.letter = FOREIGN_LETTER;
	UNROLLED
	for (u32 c = 0; c < WORDS; c++)
		row.scores[c] = row.deletions[c] = 0;

	/* Each block is asked for while the one before is worked on: a GPU waits long for memory. */
	for (u32 number = 0; number < block_count(problem); number++)
	{
		Block block = coming;

		coming = load_block(problem, MIN(number + 1, block_count(problem) - 1));
		ROLLED
		for (u32 step = number * BLOCK; step < (number + 1) * BLOCK; step++)
		{
			Halves highest =
				take_step(problem, profile, &row, block.letters & 0xFF, block.edges[0], beaten);

			store(problem, step, row.scores[WORDS - 1] >> 16 | (row.insertion & 0xFFFF0000));
			if (UNLIKELY(highest != beaten))
			{
				raise_best(best, &row, highest, strip, step);
				beaten = beaten_by(best);
			}
			block.letters >>= 8;
			UNROLLED
			for (u32 i = 1; i < BLOCK; i++)
				block.edges[i - 1] = block.edges[i];
		}
	}
}

INLINE void
cell(const Problem *problem, const Stage *stage, u32 index)
{
	Task task = problem->tasks[0];

	if (stage->level == 0)
	{
		prepare(problem, task);
		return;
	}

	Alignment best = problem->results[task.number];

	if (best.score == OVERFLOWED)
		return;
	sweep(problem, stage->level - 1, &best);

	/* No sum can wrap around before some score has passed this. */
	if (best.score > 0x7FFF - problem->parameters.best_pair)
		best.score = OVERFLOWED;
	problem->results[task.number] = best;
}

#include "kernels/diagonal/schedule.h"
