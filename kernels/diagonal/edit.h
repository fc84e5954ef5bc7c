/* Levenshtein distance. Strips run along the query and steps along the target. */
#include "kernels/diagonal/edit_types.h"

typedef u64 Element;

#include "kernels/diagonal/myers.h"

typedef Vector Value;
typedef EditParameters Parameters;
typedef i32 Result;

#include "kernels/diagonal/grid.h"

#define STRIP_WORDS 4

/* An edge has the rises of this many steps in its low half, and their falls in its high half. */
#define EDGE_STEPS 32

INLINE Grid
grid_of(const Problem *problem)
{
	Grid grid = {.strips = divide_up(problem->parameters.words, STRIP_WORDS),
				 .steps = problem->size,
				 .step_cost = 8 + 2 * problem->lanes,
				 .steps_per_edge = EDGE_STEPS,
				 .carry_values = 2 * STRIP_WORDS,
				 .summary_values = 1};

	return grid;
}

/* Adds what the distance gains over the strip, at the end of the target, to the summary. */
INLINE void
sum_strip(const Problem *problem, const Tile *tile, const Differences *words)
{
	Vector sum = tile->strip > 0 ? load(problem, tile->summary) : splat(0);

	UNROLLED
	for (u32 w = 0; w < STRIP_WORDS; w++)
	{
		u32 first = (tile->strip * STRIP_WORDS + w) * 64;
		u32 left = MAX(problem->parameters.query_length, first) - first;
		Vector used = splat(left >= 64 ? ~(u64) 0 : ((u64) 1 << left) - 1);
		Vector rises = words[w].rises & used;
		Vector falls = words[w].falls & used;

		UNROLLED
		for (u32 lane = 0; lane < VECTOR_LANES; lane++)
			LANE_OF(sum, lane) +=
				(u64) POPCOUNT64(LANE_OF(rises, lane)) - POPCOUNT64(LANE_OF(falls, lane));
	}
	store(problem, tile->summary, sum);
}

INLINE void
fill_tile(const Problem *problem, const Tile *tile)
{
	Parameters parameters = problem->parameters;
	GLOBAL const u64 *table = (GLOBAL const u64 *) problem->table + tile->strip * STRIP_WORDS;
	u32 word_count = parameters.words - tile->strip * STRIP_WORDS;
	Differences words[STRIP_WORDS];
	GLOBAL const u8 *texts[VECTOR_LANES];
	Vector sizes = splat(0);

	UNROLLED
	for (u32 lane = 0; lane < VECTOR_LANES; lane++)
	{
		texts[lane] = problem->input + task_in_lane(problem, lane).input;
		LANE_OF(sizes, lane) = task_in_lane(problem, lane).size;
	}
	UNROLLED
	for (u32 w = 0; w < STRIP_WORDS; w++)
	{
		words[w].rises = tile->first_step > 0 ? load(problem, tile->carry + 2 * w) : ~splat(0);
		words[w].falls = tile->first_step > 0 ? load(problem, tile->carry + 2 * w + 1) : splat(0);
	}

	for (u32 first = tile->first_step; first < tile->end_step; first += EDGE_STEPS)
	{
		u32 place = tile->edges + first / EDGE_STEPS;
		Vector before = tile->strip > 0 ? load(problem, place) : splat(0xFFFFFFFF);
		Vector after = splat(0);

		for (u32 i = 0; i < MIN(EDGE_STEPS, tile->end_step - first); i++)
		{
			Differences edge = {before >> i & splat(1), before >> (EDGE_STEPS + i) & splat(1)};
			Mask is_running __attribute__((unused)) = is_less(splat(first + i), sizes);
			GLOBAL const u64 *rows[VECTOR_LANES];

			UNROLLED
			for (u32 lane = 0; lane < VECTOR_LANES; lane++)
			{
				u32 at = VECTOR_LANES == 1 || first + i < LANE_OF(sizes, lane) ? first + i : NONE;
				u32 letter = at != NONE ? LETTER_AT(texts[lane], at, parameters.is_wide) : 0;

				rows[lane] = table + letter * parameters.words;
			}
			UNROLLED
			for (u32 w = 0; w < STRIP_WORDS; w++)
				if (w < word_count)
				{
					Vector matches = splat(0);

					UNROLLED
					for (u32 lane = 0; lane < VECTOR_LANES; lane++)
						LANE_OF(matches, lane) = rows[lane][w];

					Differences next =
						advance(words[w], level_entries(words[w], matches, edge), &edge);

					if (VECTOR_LANES > 1)
					{
						next.rises = choose(is_running, next.rises, words[w].rises);
						next.falls = choose(is_running, next.falls, words[w].falls);
					}
					words[w] = next;
				}
			after |= (edge.rises | edge.falls << EDGE_STEPS) << i;
		}
		if (!tile->is_last_strip)
			store(problem, place, after);
	}

	if (tile->is_last_piece)
	{
		sum_strip(problem, tile, words);
		return;
	}
	UNROLLED
	for (u32 w = 0; w < STRIP_WORDS; w++)
	{
		store(problem, tile->carry + 2 * w, words[w].rises);
		store(problem, tile->carry + 2 * w + 1, words[w].falls);
	}
}

INLINE void
finish_grid(const Problem *problem, const Layout *layout)
{
	Vector gain = load(problem, layout->pieces - 1);

	for (u32 lane = 0; lane < problem->task_count; lane++)
	{
		Task task = problem->tasks[lane];

		problem->results[task.number] = (i32) (task.size + LANE_OF(gain, lane));
	}
}

#include "kernels/diagonal/schedule.h"
