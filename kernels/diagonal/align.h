/*
 * Smith-Waterman alignment with Gotoh's affine gaps. Strips run along the target and steps along
 * the query, so that all the problems of a batch take the same steps. Of equal scores, the one that
 * ends first in the target wins, and then the one that ends first in the query.
 *
 * The includer defines Element, and TRACED as 0 or 1. An Element must hold every score, unless it
 * is a byte. Then scores count from near its lowest value, and a target may end as OVERFLOWED.
 */
#include "kernels/diagonal/align_types.h"
#include "kernels/diagonal/vector.h"

/* A score, and the best for the next entry that ends in a gap. Other Values are just two words. */
typedef struct __attribute__((aligned(MAX(sizeof(Vector), 2 * sizeof(Element))))) Value
{
	Vector score;
	Vector gap;
} Value;

typedef AlignParameters Parameters;
typedef Alignment Result;

#include "kernels/diagonal/grid.h"

/* A traceback keeps four bits of each entry, and a Value for each step of each strip. */
#define STOP 0
#define FROM_PAIR 1
#define FROM_DELETION 2
#define FROM_INSERTION 3
#define DELETION_GOES_ON 4
#define INSERTION_GOES_ON 8
#define MOVES_PER_ELEMENT (2 * (u32) sizeof(Element))

#define STRIP_FOR(gpu_shape) (TRACED ? 2 * MOVES_PER_ELEMENT : (gpu_shape) ? 32 : 8)
#define STRIP STRIP_FOR(GPU_SHAPE)

#define IS_NARROW (sizeof(Element) == 1)

/* A place is kept as digits, each in an Element: two for a step, and PLACE_DIGITS for a column. */
#define DIGIT_BITS (IS_NARROW ? 7 : 15)
#define PLACE_DIGITS (IS_NARROW ? 4 : 2)
#define DIGIT(number, i) splat((number) >> (i) *DIGIT_BITS & ((1 << DIGIT_BITS) - 1))

/* A summary has the peak's score, its step, and its column in the target. */
#define SUMMARY_STEP 1
#define SUMMARY_PLACE 2

/* The best entry of a piece so far. */
typedef struct Peak
{
	Vector score;
	Value step;    /* within the piece */
	Vector column; /* within the strip, or -1 if it lies in an earlier one */
	Vector beaten; /* a step whose scores are all at most this cannot replace it */
} Peak;

INLINE Grid
grid_of(const Problem *problem)
{
	u32 strip = STRIP_FOR(problem->gpu_shape);
	Grid grid = {.strips = divide_up(problem->size, strip),
				 .steps = problem->parameters.query_length,
				 .step_cost = strip * (TRACED ? 3 : 1) * (problem->lanes > 1 ? 2 : 1),
				 .steps_per_edge = 1,
				 .carry_values = strip + 1,
				 .summary_values = SUMMARY_PLACE + PLACE_DIGITS / 2};

	grid.kept_values = TRACED ? (u64) MAX(grid.strips, 1) * grid.steps : 0;
	return grid;
}

INLINE Value
value_of(Vector score, Vector gap)
{
	Value value = {score, gap};

	return value;
}

/* The Element that stands for a score of 0. */
INLINE i32
zero_level(const Problem *problem)
{
	return IS_NARROW ? problem->parameters.headroom - 128 : 0;
}

/* No sum of bytes can wrap around before some score has passed this. */
INLINE i32
safe_level(const Problem *problem)
{
	return 127 - problem->parameters.best_pair;
}

/* Column `column` of each lane's target: its letter, or with a matrix its residue. */
INLINE Vector
target_letters(const Problem *problem, u32 column, bool has_matrix)
{
	GLOBAL const AlignMatrix *matrix = (GLOBAL const AlignMatrix *) problem->table;
	Vector letters = splat(has_matrix ? NO_RESIDUE : NO_LETTER);

	for (u32 lane = 0; lane < problem->task_count; lane++)
	{
		Task task = problem->tasks[lane];
		GLOBAL const u8 *text = problem->input + task.input;

		if (column < task.size)
			LANE_OF(letters, lane) =
				(Element) (has_matrix ? matrix->residues[text[column]]
									  : LETTER_AT(text, column, problem->parameters.is_wide));
	}
	return letters;
}

INLINE Vector
look_up(GLOBAL const i32 *row, Vector residues)
{
	Vector scores = splat(0);

#if VECTOR_LANES == MATRIX_PITCH && defined(__AVX512BW__)
	UNROLLED
	for (u32 i = 0; i < MATRIX_PITCH; i++)
		scores[i] = (Element) row[i];
	return __builtin_ia32_permvarhi512(scores, residues);
#elif VECTOR_LANES > 1 && ELEMENT_BYTES == 1 && defined(__SSSE3__)
	union
	{
		Vector whole;
		Chars parts[VECTOR_LANES / 16];
	} places = {residues}, low, high;
	union
	{
		char bytes[MATRIX_PITCH];
		Chars halves[2];
	} table;

	UNROLLED
	for (u32 i = 0; i < MATRIX_PITCH; i++)
		table.bytes[i] = (char) row[i];
	UNROLLED
	for (u32 i = 0; i < VECTOR_LANES / 16; i++)
	{
		low.parts[i] = __builtin_ia32_pshufb128(table.halves[0], places.parts[i]);
		high.parts[i] = __builtin_ia32_pshufb128(table.halves[1], places.parts[i]);
	}
	scores = choose(is_less(residues, splat(16)), low.whole, high.whole);
	return scores;
#else
	UNROLLED
	for (u32 lane = 0; lane < VECTOR_LANES; lane++)
		LANE_OF(scores, lane) = (Element) row[(u32) LANE_OF(residues, lane)];
	return scores;
#endif
}

INLINE void
raise_peak(Peak *peak, const Vector *scores, Vector highest, u32 step)
{
	Vector column = splat(0);

	UNROLLED
	for (u32 c = STRIP; c > 0; c--)
		column = choose(is_equal(scores[c - 1], highest), splat(c - 1), column);

	Mask is_better = is_less(peak->score, highest) |
					 (is_equal(peak->score, highest) & is_less(column, peak->column));

	peak->score = choose(is_better, highest, peak->score);
	peak->step.score = choose(is_better, DIGIT(step, 0), peak->step.score);
	if (IS_NARROW)
		peak->step.gap = choose(is_better, DIGIT(step, 1), peak->step.gap);
	peak->column = choose(is_better, column, peak->column);
	peak->beaten = choose(is_less(splat(0), peak->column), peak->score - splat(1), peak->score);
}

INLINE void
store_peak(const Problem *problem, const Tile *tile, const Peak *peak)
{
	u32 first = tile->strip * STRIP;
	Mask is_older = is_less(peak->column, splat(0));

	store(problem, tile->summary, value_of(peak->score, splat(0)));
	store(problem, tile->summary + SUMMARY_STEP, peak->step);
	UNROLLED
	for (u32 i = 0; i < PLACE_DIGITS; i += 2)
	{
		u32 index = tile->summary + SUMMARY_PLACE + i / 2;
		Value older = tile->strip > 0 ? load(problem, index) : value_of(splat(0), splat(0));
		Vector low = DIGIT(first, i) + (i == 0 ? peak->column : splat(0));

		store(problem, index,
			  value_of(choose(is_older, older.score, low),
					   choose(is_older, older.gap, DIGIT(first, i + 1))));
	}
}

/* The number whose digits a lane has in the Values from `index` on. */
INLINE u32
load_number(const Problem *problem, u32 index, u32 digits, u32 lane)
{
	u32 number = 0;

	for (u32 i = 0; i < digits; i += 2)
	{
		Value value = load(problem, index + i / 2);

		number |= ((u32) LANE_OF(value.gap, lane) << DIGIT_BITS | (u32) LANE_OF(value.score, lane))
				  << i * DIGIT_BITS;
	}
	return number;
}

/* The four bits of an entry, moved to their place in an Element. */
#define MOVE(bits, column) splat((u32) (bits) << (column) % MOVES_PER_ELEMENT * 4)

INLINE void
sweep(const Problem *problem, const Tile *tile, bool has_matrix)
{
	GLOBAL const AlignMatrix *matrix = (GLOBAL const AlignMatrix *) problem->table;
	GLOBAL const u16 *query = (GLOBAL const u16 *) (matrix + 1);
	Vector zero = splat(zero_level(problem));
	Vector match = splat(problem->parameters.match);
	Vector mismatch = splat(problem->parameters.mismatch);
	Vector open = splat(problem->parameters.gap_open);
	Vector extend = splat(problem->parameters.gap_extend);
	Value nothing = {zero, zero};
	Vector letters[STRIP];
	Vector scores[STRIP]; /* of the step before */
	Vector insertions[STRIP];
	Vector corner = tile->first_step > 0 ? load(problem, tile->carry + STRIP).score : zero;
	Peak peak = {zero, value_of(splat(0), splat(0)), splat(-1), zero};

	if (tile->strip > 0)
	{
		peak.score = peak.beaten = load(problem, tile->summary).score;
		peak.step = load(problem, tile->summary + SUMMARY_STEP);
	}

	UNROLLED
	for (u32 c = 0; c < STRIP; c++)
	{
		Value carry = tile->first_step > 0 ? load(problem, tile->carry + c) : nothing;

		letters[c] = target_letters(problem, tile->strip * STRIP + c, has_matrix);
		scores[c] = carry.score;
		insertions[c] = carry.gap;
	}

	/* Targets that have ended or overflowed need no more work, but another piece needs a carry. */
	if (IS_NARROW && tile->strip > 0 && tile->first_step == 0 && tile->is_last_piece &&
		!any_lane(is_less(choose(is_equal(letters[0], splat(has_matrix ? NO_RESIDUE : NO_LETTER)),
								 splat(127), peak.score),
						  splat(safe_level(problem) + 1))))
		return;

#if VECTOR_LANES > 1
	/* A look-up costs vectors too much to repeat at every step. */
	Vector profile[RESIDUES][STRIP];

	for (u32 residue = 0; has_matrix && residue < RESIDUES; residue++)
	{
		UNROLLED
		for (u32 c = 0; c < STRIP; c++)
			profile[residue][c] = look_up(matrix->scores[residue], letters[c]);
	}
#define MATRIX_SCORE(residue, c) profile[residue][c]
#else
#define MATRIX_SCORE(residue, c) look_up(matrix->scores[residue], letters[c])
#endif

	/* Each edge is asked for a step early, since a GPU waits long for memory. */
	Value coming = tile->strip > 0 && tile->first_step < tile->end_step
					   ? load(problem, tile->edges + tile->first_step)
					   : nothing;

	for (u32 step = tile->first_step; step < tile->end_step; step++)
	{
		u32 letter = query[step];
		Vector diagonal = corner;
		Vector deletion = coming.gap;
		Vector highest = zero;
		Vector moves[2] __attribute__((unused)) = {zero, zero};

		corner = coming.score;
		if (tile->strip > 0)
			coming = load(problem, tile->edges + MIN(step + 1, tile->end_step - 1));
		UNROLLED
		for (u32 c = 0; c < STRIP; c++)
		{
			Vector pair = diagonal + (has_matrix ? MATRIX_SCORE(letter, c)
												 : choose(is_equal(letters[c], splat(letter)),
														  match, mismatch));
			Vector undeleted = larger(larger(pair, insertions[c]), zero);
			Vector score = larger(undeleted, deletion);

			/*
			 * No gap need open after a deletion: an insertion could as well come before it. So one
			 * entry waits for the last only through `deletion`.
			 */
			Vector opened = undeleted - open;
			Vector longer_deletion = deletion - extend;
			Vector longer_insertion = insertions[c] - extend;

#if TRACED
			Vector from =
				choose(is_equal(score, deletion), MOVE(FROM_DELETION, c), MOVE(FROM_INSERTION, c));

			from = choose(is_equal(score, pair), MOVE(FROM_PAIR, c), from);
			moves[c / MOVES_PER_ELEMENT] |=
				choose(is_equal(score, zero), MOVE(STOP, c), from) |
				choose(is_less(longer_deletion, opened), zero, MOVE(DELETION_GOES_ON, c)) |
				choose(is_less(longer_insertion, opened), zero, MOVE(INSERTION_GOES_ON, c));
#endif
			deletion = larger(longer_deletion, opened);
			insertions[c] = larger(longer_insertion, opened);
			diagonal = scores[c];
			scores[c] = score;
			highest = larger(highest, score);
		}
		if (TRACED)
			store(problem, tile->kept + tile->strip * problem->parameters.query_length + step,
				  value_of(moves[0], moves[1]));
		if (!tile->is_last_strip)
			store(problem, tile->edges + step, value_of(scores[STRIP - 1], deletion));
		if (UNLIKELY(any_lane(is_less(peak.beaten, highest))))
			raise_peak(&peak, scores, highest, step - tile->first_step);
	}

	store_peak(problem, tile, &peak);
	if (tile->is_last_piece)
		return;
	UNROLLED
	for (u32 c = 0; c < STRIP; c++)
		store(problem, tile->carry + c, value_of(scores[c], insertions[c]));
	store(problem, tile->carry + STRIP, value_of(corner, zero));
}

INLINE void
fill_tile(const Problem *problem, const Tile *tile)
{
	if (problem->parameters.has_matrix)
		sweep(problem, tile, true);
	else
		sweep(problem, tile, false);
}

/* Follows the moves back from the alignment's end, and returns how many steps it wrote. */
INLINE u32
trace_back(const Problem *problem, const Layout *layout, u32 lane, Alignment end, GLOBAL u8 *steps)
{
	u32 row = end.query_end;
	u32 column = end.target_end;
	u32 count = 0;
	u32 from = FROM_PAIR;

	while (row > 0 && column > 0)
	{
		u32 strip = (column - 1) / STRIP;
		u32 c = (column - 1) % STRIP;
		Value kept =
			load(problem, (u32) layout->kept + strip * problem->parameters.query_length + row - 1);
		u32 word =
			(u32) (c < MOVES_PER_ELEMENT ? LANE_OF(kept.score, lane) : LANE_OF(kept.gap, lane));
		u32 move = word >> c % MOVES_PER_ELEMENT * 4;

		if (!(from == FROM_DELETION && (move & DELETION_GOES_ON)) &&
			!(from == FROM_INSERTION && (move & INSERTION_GOES_ON)))
			from = move & 3;
		if (from == STOP)
			break;
		steps[count++] = from == FROM_PAIR ? 'M' : from == FROM_DELETION ? 'D' : 'I';
		row -= from != FROM_DELETION;
		column -= from != FROM_INSERTION;
	}
	return count;
}

INLINE void
finish_grid(const Problem *problem, const Layout *layout)
{
	for (u32 lane = 0; lane < problem->task_count; lane++)
	{
		Task task = problem->tasks[lane];
		Alignment best = {0, 0, 0, 0};

		for (u32 piece = 0; piece < layout->pieces; piece++)
		{
			u32 summary = piece * grid_of(problem).summary_values;
			Value peak = load(problem, summary);
			Alignment found = {
				LANE_OF(peak.score, lane) - zero_level(problem),
				piece * problem->grain + load_number(problem, summary + SUMMARY_STEP, 2, lane) + 1,
				load_number(problem, summary + SUMMARY_PLACE, PLACE_DIGITS, lane) + 1, 0};

			if (found.score > best.score ||
				(found.score == best.score && found.target_end < best.target_end))
				best = found;
		}
		if (IS_NARROW && best.score + zero_level(problem) > safe_level(problem))
			best.score = OVERFLOWED;
		if (TRACED)
			best.steps = trace_back(problem, layout, lane, best, problem->output + task.output);
		problem->results[task.number] = best;
	}
}

#include "kernels/diagonal/schedule.h"
